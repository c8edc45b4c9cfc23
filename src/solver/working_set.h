/* The coordinates that the default solver moves; all others are 0. Local, and the same on every
 * rank. */
#pragma once

#include "solver/state.h"

typedef struct {
    double score;
    int64_t leader;
} Candidate;

typedef struct {
    Selection selection;
    Penalty penalty;
    double *x, *gradient;
    int32_t *position_of; /* for each coordinate, its position + 1, or 0 */

    /* Of the last change: where each coordinate stood before, or -1. */
    int64_t *came_from;
    bool only_appended;

    double multiplier; /* of the constraint, at the last demand */
    Candidate *candidates;
    int64_t *list;
} WorkingSet;

/* Who wants in, by the full gradient. */
typedef struct {
    int64_t candidates, violators;
    double gain; /* of adding the violators, were they uncorrelated with everything */
} Demand;

void working_set_reserve(WorkingSet *set, const Problem *problem, Pool *pool);

/* Starts afresh with what cannot be left out: the coordinates that are not 0, and the unpenalised
 * ones if `with_unpenalised`. */
void working_set_reset(WorkingSet *set, const Solver *solver, bool with_unpenalised);
/* Adopts the selection's saved list. */
void working_set_restore(WorkingSet *set, const Problem *problem, int64_t count);

/* Lists the blocks outside whose pull is above `level` times what the L1 penalty holds back. */
Demand working_set_demand(WorkingSet *set, const Solver *solver, double level);

/* Takes in the best of the listed blocks, up to about `budget` coordinates, and if `prune` lets go
 * of those at 0 whose pull is under the level. Returns whether any violator was left out. */
bool working_set_admit(WorkingSet *set, const Solver *solver, Demand demand, int64_t budget,
                       bool prune, double level);
void working_set_take_all(WorkingSet *set, const Solver *solver);
