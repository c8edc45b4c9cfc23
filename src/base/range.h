/* Splitting work into even parts, and other small integer and real helpers. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t begin, end;
} Range;

/* Part `part` of [0, count) cut into `parts` pieces whose lengths differ by at most one. */
static inline Range range_part(int64_t count, int parts, int part) {
    int64_t length = count / parts, longer = count % parts;
    int64_t begin = part * length + (part < longer ? part : longer);
    return (Range){begin, begin + length + (part < longer)};
}

static inline int64_t min_count(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_count(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Unlike fmin and fmax these compile to one instruction; a NaN in `b` comes through. */
static inline double smaller(double a, double b) {
    return a < b ? a : b;
}

static inline double larger(double a, double b) {
    return a > b ? a : b;
}

static inline double clamp(double value, double lower, double upper) {
    return smaller(upper, larger(lower, value));
}
