/* Where a fit begins. */
#pragma once

#include "solver/state.h"

/* Collective. Moves `point` to the admitted point nearest the prior mean, with few non-zeros and
 * the intercepts at the mean target; for the textbook solvers, to the one nearest 0. */
void origin_choose(Solver *solver);
/* Moves `point` to the nearest admitted one. */
void origin_admit(Solver *solver);
