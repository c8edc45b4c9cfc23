/* Predictions as CSV, from all ranks in order. */
#pragma once

#include "model/model.h"

#include <stdio.h>

/* Only rank 0's stream is used. `lead` is NULL, or the name of a first column of numbers. */
typedef struct {
    const pf_model *model;
    pf_prediction type;
    bool numbered; /* classes are written as their positions */
    const char *lead;
    FILE *stream;
    Comm *comm;
} PredictionTable;

/* Local. */
void predictions_write_header(const PredictionTable *table);

/* Collective; also agrees on `error`. Appends every rank's rows, in rank order, and overwrites
 * `eta`. `lead` has one value a row if the table has that column. */
bool predictions_write(const PredictionTable *table, int64_t rows, double *eta, const double *lead,
                       pf_error *error);
