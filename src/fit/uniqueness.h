/* Whether an optimum is the only one, from the curvature on its support. */
#pragma once

#include "fit/verify.h"

/* Collective. `problem` is that of `spec`, and `coefficients` are optimal for it at `lambda`.
 * Reads the audit's ties, and fills unique, reason, support and curvature. */
bool uniqueness_judge(Problem *problem, const ProblemSpec *spec, double lambda,
                      const double *coefficients, Comm *comm, Verification *verification,
                      pf_error *error);
