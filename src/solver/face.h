/* Newton's method on the face of z: the coordinates that lie inside a smooth piece of the penalty.
 * For Gram metrics only. */
#pragma once

#include "solver/subproblem.h"

typedef struct {
    double lower, upper;
} Piece;

/* The interval around z on which coordinate a's penalty is smooth; z alone at a kink or bound. */
static inline Piece piece_around(const Subproblem *model, int64_t a, double z) {
    Term term = penalty_term(model->penalty, model->lambda, a);
    bool grouped = model->lambda > 0 && penalty_in_group(model->penalty, a);
    if (z <= term.lower || z >= term.upper || (z == term.mean && (term.l1 > 0 || grouped)))
        return (Piece){z, z};
    if (term.l1 == 0)
        return (Piece){term.lower, term.upper};
    return z > term.mean ? (Piece){larger(term.lower, term.mean), term.upper}
                         : (Piece){term.lower, smaller(term.upper, term.mean)};
}

Face *face_reserve(const Metric *metric, Pool *pool);
/* What face_solve would cost, in sweeps of coordinate descent. */
double face_price(const Subproblem *model);
/* Moves z toward the face's minimiser, fixing coordinates as they reach the end of their piece.
 * Returns how much q fell, or -1 if it could not be made to. */
double face_solve(Subproblem *model);
