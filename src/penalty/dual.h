/* The penalty's share of the duality gap: h(x) + h*(v) − v·x, where h holds the constraints. */
#pragma once

#include "penalty/stirring.h"

/* v is −scale × gradient, give or take scale × radius × deviation in each coordinate, and exactly
 * 0 in the free ones. */
typedef struct {
    const Penalty *penalty;
    double lambda;
    const double *point, *gradient;
    const Stirring *stirring; /* optional, of those two */
    double radius, scale;
    double margin; /* × deviation: how hard a coordinate must press on a bound to count as held */
    bool use_constraint; /* otherwise the ball is ignored, which only lowers the optimum */
} Dual;

/* Coordinates that neither penalty nor bound holds, so that h* is finite only where v is 0. Lists
 * the first `capacity` and returns how many there are. */
int64_t dual_free_coordinates(const Dual *dual, int64_t *coordinates, int64_t capacity);

/* The largest scale up to 1 at which h* is finite. */
double dual_feasible_scale(const Dual *dual);

/* `slack` may be added to the result; `scratch` holds one value a coordinate. */
double dual_gap(const Dual *dual, double slack, double *scratch);
