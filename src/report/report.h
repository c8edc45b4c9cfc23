#pragma once

#include "model/model.h"

#include <stdio.h>

/* As pf_write_report. */
bool report_write(FILE *stream, const pf_model *model, int fit, const char *title, pf_error *error);
