/* The file of --fold-predictions. */
#pragma once

#include "model/model.h"

/* Collective. CSV in input order: each row's fold from 1, and its response as `predict` gives it.
 * `eta` (rows × K) is overwritten. */
bool fold_predictions_write(const char *path, const pf_model *model, const Loss *loss, int64_t rows,
                            const int32_t *folds, double *eta, Comm *comm, pf_error *error);
