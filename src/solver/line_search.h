#pragma once

#include "solver/state.h"

/* From x toward z, both over the selection. */
typedef struct {
    const Selection *selection;
    const Penalty *penalty;
    const double *x, *gradient, *z;
    double decrease, curvature; /* that the model promises, and (z − x)ᵀ B (z − x) */
    double *new_x, *new_gradient;
} Line;

typedef struct {
    double share; /* of the way to z; 0 if no step helps */
    double decrease;
} Arrival;

/* Collective. Backtracks until F falls, a pass for each trial. Records the new totals; the caller
 * keeps the new point. */
Arrival line_search(Solver *solver, const Line *line);
