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

/* Collective. Backtracks until F falls, a pass for each trial, and returns the share of the way
 * taken, or 0 for none. Records the decrease and the arrival; the caller keeps the new point. */
double line_search(Solver *solver, const Line *line);
