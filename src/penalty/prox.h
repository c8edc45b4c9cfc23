/* Proximal steps under a diagonal metric. A ball or simplex enters through its Lagrange
 * multiplier μ, as μ‖z‖²/2, μ‖z‖₁ or μ Σz. */
#pragma once

#include "penalty/penalty.h"

/* minimise gradient·(z − point) + Σ dⱼ (zⱼ − pointⱼ)² / 2 + h(z) over the admitted z,
 * where d = stiffness × diagonal > 0 */
typedef struct {
    const Penalty *penalty;
    double lambda;
    const double *point;
    const double *gradient; /* NULL for 0 */
    const double *diagonal; /* NULL for 1 */
    double stiffness;
    double *result; /* not `point` */
} Prox;

/* Returns μ. */
double prox_solve(const Prox *prox);
/* The same, faster if μ is near `hint`; 0 is no hint. */
double prox_solve_near(const Prox *prox, double hint);
/* For one group's members only, at a given μ. */
void prox_group(const Prox *prox, Group group, double multiplier);

/* What draws a block out of its rest at the prior mean: it moves if pull > λ r threshold.
 * Divided by `unit`, pulls of different blocks compare. */
typedef struct {
    double pull, threshold, unit;
} Pressure;

Pressure penalty_pressure(const Penalty *penalty, int64_t leader, const double *point,
                          const double *gradient, double multiplier);
