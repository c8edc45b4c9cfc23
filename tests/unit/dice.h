/* Seeded random draws and a comparison of reals, for the numerical tests. */
#pragma once

#include "support/unit.h"

#include "base/random.h"

#include <math.h>
#include <stdbool.h>

typedef struct {
    uint64_t seed, stream, position;
} Dice;

static inline double between(Dice *dice, double low, double high) {
    return low + (high - low) * random_uniform(dice->seed, dice->stream, dice->position++);
}

static inline bool chance(Dice *dice, double probability) {
    return between(dice, 0, 1) < probability;
}

/* From 0 to count − 1. */
static inline int below(Dice *dice, int count) {
    return (int)between(dice, 0, count);
}

/* 10 to a power between the two. */
static inline double decades(Dice *dice, double low, double high) {
    return pow(10, between(dice, low, high));
}

static inline double normal(Dice *dice) {
    double radius = sqrt(-2 * log(between(dice, 0, 1)));
    return radius * cos(between(dice, 0, 2 * M_PI));
}

/* Fails on NaN too. */
#define assert_near(found, expected, tolerance)                                                    \
    check_near(found, expected, tolerance, #found, __FILE__, __LINE__)

static inline void check_near(double found, double expected, double tolerance, const char *what,
                              const char *file, int line) {
    if (found == expected || fabs(found - expected) <= tolerance)
        return;
    print_error("%s is %.17g, not %.17g within %.3g\n", what, found, expected, tolerance);
    _fail(file, line);
}

#define assert_at_most(found, limit) check_at_most(found, limit, #found, __FILE__, __LINE__)

static inline void check_at_most(double found, double limit, const char *what, const char *file,
                                 int line) {
    if (found <= limit)
        return;
    print_error("%s is %.17g, above %.17g\n", what, found, limit);
    _fail(file, line);
}
