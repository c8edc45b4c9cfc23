/* The fits of a least-squares ridge path lie close to one small subspace. Directions whose product
 * with the Hessian is known are kept, so that most fits need no pass at all. */
#pragma once

#include "solver/state.h"

enum { SUBSPACE_CAPACITY = 64 };

typedef struct {
    int count;
    /* Lower triangles: the directions' products under the Hessian, and under the ridge at λ = 1. */
    double hessian[SUBSPACE_CAPACITY][SUBSPACE_CAPACITY],
        ridge[SUBSPACE_CAPACITY][SUBSPACE_CAPACITY];
} SubspaceState;

typedef struct {
    SubspaceState now;
    double *directions, *products; /* count × size; NULL where a subspace does not pay */
} Subspace;

void subspace_reserve(Subspace *subspace, Solver *solver);
/* Collective: one pass. There must be room. */
void subspace_add(Subspace *subspace, Solver *solver, const double *direction);
/* Collective. Moves the point to the least F within the subspace; `residual` is −∇F. */
void subspace_descend(const Subspace *subspace, Solver *solver, const double *residual);
