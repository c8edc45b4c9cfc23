/* Sparse columns that occur in nearly the same rows, such as a word and the pair that it starts,
 * are what makes a diagonal a poor metric. These passes find and measure them, for one output.
 * Collective, with the rows placed unless the loss is quadratic. */
#pragma once

#include "problem/objective.h"

/* Room for what the passes below give, and for their work. */
double *bundle_sums_reserve(const Problem *problem, int64_t capacity, Pool *pool);

/* SIGNATURE values for each position. Two columns agree in about the share of those that is the
 * share of curvature that they have in common (MinHash). 0 for a column without any. */
void problem_signatures(Problem *problem, const Selection *selection, double *signatures);

/* For each position, BUNDLE values: the Hessian's entries with the members of its bundle, which
 * `members` lists by seat. `added` joins the curvature of every row. */
void problem_bundle_entries(Problem *problem, const Selection *selection, const Seat *seats,
                            const int32_t *members, double added, double *sums, double *entries);
