/* The duality gap of a lasso follows the largest error of a gradient, and under a diagonal metric
 * that lies in the few most frequent columns long after F has converged. One Newton step on those
 * alone, with their own Gram matrix, removes it. */
#pragma once

#include "solver/metric.h"
#include "solver/working_set.h"

typedef struct {
    int32_t *positions;
    double *gram, *slope, *scores;
} Polish;

void polish_reserve(Polish *polish, const Problem *problem, Pool *pool);

/* Collective, with the rows placed. Sets z, over the working set, and returns (z − x)ᵀ B (z − x).
 */
double polish_propose(const Polish *polish, const WorkingSet *set, const Metric *metric,
                      double lambda, double decrease, double *z);
