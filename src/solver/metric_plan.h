/* Which metric is worth its cost: the shape, the sample and the precision. Local, and decided from
 * what all ranks know alike. */
#pragma once

#include "solver/metric.h"

double metric_entry_budget(const Problem *problem);
int64_t metric_stride_for(const Problem *problem, int blocks, int64_t block_size);
int metric_blocks_of(const Metric *metric, MetricShape shape);
int64_t metric_largest_block(const Metric *metric, int blocks);
/* Sets the type, the rate and the cost, for the shape that is set. */
void metric_plan_sample(Metric *metric, int64_t largest);

static inline double metric_spread(const Metric *metric, int64_t a) {
    double deviation = penalty_deviation(&metric->problem->penalty, selected(metric->selection, a));
    return deviation * deviation;
}
