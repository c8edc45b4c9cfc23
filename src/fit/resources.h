/* The memory that a fit needs on a rank, for refusing and for planning a job. */
#pragma once

#include "problem/problem.h"

typedef struct {
    double data, solver, program; /* bytes */
} Footprint;

/* Local. Reads only the sizes of `spec` and its matrix, and which of its arrays are given. */
Footprint resources_footprint(const ProblemSpec *spec, int64_t entries, bool sparse,
                              const Comm *comm);

/* Collective. Refuses a problem whose rows and solver exceed what a rank may hold. Call it before
 * problem_create. */
bool resources_check(const ProblemSpec *spec, Comm *comm, pf_error *error);
