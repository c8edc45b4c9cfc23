/* The area under the ROC curve, from scores that arrive a batch at a time on many ranks. */
#pragma once

#include "comm/comm.h"

/* The weight of each class at one score. */
typedef struct {
    uint64_t key; /* sorts as the score does */
    double positive, negative;
} RocBin;

/* Start with only `most` set: the distinct scores to keep. Free it by its pool. */
typedef struct {
    int64_t most;
    Pool pool;
    RocBin *bins, *spare;
    int64_t count, capacity;
    int dropped_bits; /* of every key, to stay within `most` */
} Roc;

/* `target` holds each row's positive share; `weights` may be NULL. Local. */
bool roc_add(Roc *roc, int64_t rows, const double *target, const double *scores,
             const double *weights, pf_error *error);
/* Collective. Ties count half. NaN unless both classes have weight. */
bool roc_area(Roc *roc, Comm *comm, double *area, pf_error *error);
