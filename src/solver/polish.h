/* The duality gap of a lasso follows the largest error of a gradient, and under a diagonal metric
 * that lies in a few columns, mostly the frequent ones, long after F has converged. One Newton step
 * on those alone, with their own Gram matrix, removes it. */
#pragma once

#include "solver/metric.h"
#include "solver/working_set.h"

typedef struct {
    int32_t *positions;
    double *gram, *slope, *scores;
} Polish;

void polish_reserve(Polish *polish, const Problem *problem, Pool *pool);

/* Among standardised columns no few stand out. */
static inline bool polish_suits(const WorkingSet *set, const Metric *metric) {
    return metric->now.shape == METRIC_DIAGONAL && !set->penalty.scale &&
           set->penalty.groups == 0 && set->penalty.constraint.kind == CONSTRAINT_NONE;
}

/* Collective, with the rows placed. `decrease` is about how far F is from its optimum, and
 * `harmless` an error of a gradient, over its L1 weight, that the gap can bear. Sets z, over the
 * working set, and returns (z − x)ᵀ B (z − x).
 */
double polish_propose(const Polish *polish, const WorkingSet *set, const Metric *metric,
                      double lambda, double decrease, double harmless, double *z);
