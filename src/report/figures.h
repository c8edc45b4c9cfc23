/* The report's figures. Each has a bounded size, whatever the model's. */
#pragma once

#include "model/model.h"

#include <stdio.h>

/* `fit` is the fit to mark. The first and the last fail only for want of memory. */
bool draw_paths(FILE *stream, const pf_model *model, int fit, pf_error *error);
void draw_validation(FILE *stream, const pf_model *model, int fit);
void draw_convergence(FILE *stream, const pf_model *model, int fit);
bool draw_largest(FILE *stream, const pf_model *model, int fit, pf_error *error);
