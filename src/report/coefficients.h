#pragma once

#include "model/model.h"

#include <stdio.h>

/* As pf_write_coefficients. */
bool coefficients_write(FILE *stream, const pf_model *model, int fit, const char *format,
                        bool nonzero_only, pf_error *error);
