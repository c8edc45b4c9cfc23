/* Most blocks of a wide lasso rest at 0, far from the limit of their L1 penalty. One scan marks the
 * others, and all that reads the same gradient skips the rest. It never changes a result. */
#pragma once

#include "kernel/kernel.h"
#include "penalty/penalty.h"

typedef struct {
    const Kernels *kernels;
    uint64_t *marks; /* a bit for each coordinate; NULL if the penalty is not plain enough */
    double bar;      /* unmarked blocks pull with less than this × their weight; 0: unknown */
    double steepest; /* the most that a radius of 1 adds to such a pull */
} Stirring;

void stirring_reserve(Stirring *stirring, const Penalty *penalty, const Kernels *kernels,
                      Pool *pool);
void stirring_scan(Stirring *stirring, const Penalty *penalty, const double *point,
                   const double *gradient, double bar, int threads);

/* The marks, if no unmarked block can pull with `bar` when each gradient may be off by radius ×
 * deviation; else NULL. */
static inline const uint64_t *stirring_marks(const Stirring *stirring, double bar, double radius) {
    return stirring && stirring->bar > 0 &&
                   stirring->bar + radius * stirring->steepest < 0.999 * bar
               ? stirring->marks
               : NULL;
}

static inline bool is_marked(const uint64_t *marks, int64_t c) {
    return !marks || (marks[c / 64] >> (c % 64) & 1U);
}

/* The first marked coordinate from c on. The one after the last is always marked. */
static inline int64_t next_marked(const uint64_t *marks, int64_t c) {
    if (!marks)
        return c;
    uint64_t word = marks[c / 64] >> (c % 64);
    for (; word == 0; word = marks[c / 64])
        c += 64 - c % 64;
    return c + __builtin_ctzll(word);
}
