/* Limited-memory BFGS on top of the metric: B = γB₀ + Σ (aᵢaᵢᵀ − bᵢbᵢᵀ), one term for each recent
 * step s and its change of gradient y. Local. */
#pragma once

#include "solver/metric.h"

enum { PAIRS = 8, RANK = 2 * PAIRS, PART_SUMS = RANK * (RANK + 1) };

typedef struct {
    int64_t length; /* of each vector */
    int64_t added;  /* pair n lies in slot n % PAIRS */
} PairsState;

typedef struct {
    PairsState now;
    double *steps, *changes; /* PAIRS × length */

    /* Set by pairs_prepare. */
    double gamma;
    double *factors;  /* length × RANK: the a's, then the b's; unused without pairs */
    double *diagonal; /* B's */

    double *images;        /* B₀s: PAIRS × length */
    int64_t imaged[PAIRS]; /* the metric's version for each image, or 0 */
    /* Each step's products with the images and changes that are no newer, by slot. */
    double step_images[PAIRS][PAIRS], step_changes[PAIRS][PAIRS];
    double *part_sums; /* scratch: PART_SUMS for each thread */
} Pairs;

void pairs_reserve(Pairs *pairs, int64_t capacity, int threads, Pool *pool);
void pairs_clear(Pairs *pairs, int64_t length);
void pairs_keep_last(Pairs *pairs);
/* Coordinate a of the new working set was from[a] of the old, or is new if that is -1. */
void pairs_renumber(Pairs *pairs, const int64_t *from, int64_t length);
void pairs_add(Pairs *pairs, const double *x, const double *new_x, const double *gradient,
               const double *new_gradient);
void pairs_prepare(Pairs *pairs, const Metric *metric);

static inline double *pairs_part_sums(const Pairs *pairs, int part) {
    return pairs->part_sums + (int64_t)part * PART_SUMS;
}

/* Adds the first `count` sums of each part to part 0's, in order, and returns those. */
const double *pairs_add_parts(const Pairs *pairs, int parts, int count);

static inline int pairs_count(const Pairs *pairs) {
    return (int)min_count(PAIRS, pairs->now.added);
}

static inline double pairs_sign(int column) {
    return column < PAIRS ? 1 : -1;
}

/* What the pairs add to B₀'s entry. */
static inline double pairs_entry(const Pairs *pairs, int64_t a, int64_t b) {
    const double *u = pairs->factors + a * RANK, *v = pairs->factors + b * RANK;
    double sum = 0;
    if (pairs->now.added == 0)
        return 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < PAIRS; i++)
        sum += u[i] * v[i] - u[PAIRS + i] * v[PAIRS + i];
    return sum;
}
