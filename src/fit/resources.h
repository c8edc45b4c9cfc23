/* The memory that a fit needs on a rank, for refusing and for planning a job. */
#pragma once

#include "problem/problem.h"

/* Collective. Refuses a problem whose rows and solver exceed what a rank may hold. Call it before
 * problem_create. */
bool resources_check(const ProblemSpec *spec, Comm *comm, pf_error *error);
