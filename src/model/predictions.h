/* From rows to predictions, and from predictions to CSV. */
#pragma once

#include "model/model.h"

#include <stdio.h>

/* eta (rows × K) = b + Xβ + offset. `coefficients` are as model_coefficients gives them, and
 * `offset` may be NULL. Where `weights` is given, rows of weight 0 are left unspecified. Local. */
bool predict_link(const Matrix *matrix, int outputs, const double *coefficients,
                  const double *offset, const double *weights, double *eta, int threads,
                  pf_error *error);

/* The likeliest class of one row: the first of equals, and class 0 at η = 0. */
static inline int predicted_class(const double *eta, int outputs) {
    if (outputs == 1)
        return eta[0] > 0;
    int best = 0;
    for (int k = 1; k < outputs; k++)
        best = eta[k] > eta[best] ? k : best;
    return best;
}

/* Refuses classes from a regression. */
bool prediction_check(const pf_model *model, pf_prediction type, pf_error *error);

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
