/* Loops over plain arrays. */
#include "kernel/variant.h"

#ifdef __AVX2__
#include <sleef.h>

#ifdef __AVX512F__
#define ELEMENTARY(name) Sleef_##name##d8_u10avx512f
#else
#define ELEMENTARY(name) Sleef_##name##d4_u10avx2
#endif

SPECIALISED void apply(__typeof__(ELEMENTARY(exp)) function, int64_t count, const double *x,
                       double *result) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(result + i, function(load(x + i)));
    if (i < count) {
        Vector rest = {0};
        memcpy(&rest, x + i, (size_t)(count - i) * sizeof *x);
        rest = function(rest);
        memcpy(result + i, &rest, (size_t)(count - i) * sizeof *x);
    }
}
#else
#include <math.h>

#define ELEMENTARY(name) name

SPECIALISED void apply(double function(double), int64_t count, const double *x, double *result) {
    for (int64_t i = 0; i < count; i++)
        result[i] = function(x[i]);
}
#endif

void VARIANT(exp)(int64_t count, const double *x, double *result) {
    apply(ELEMENTARY(exp), count, x, result);
}

void VARIANT(log)(int64_t count, const double *x, double *result) {
    apply(ELEMENTARY(log), count, x, result);
}

void VARIANT(log1p)(int64_t count, const double *x, double *result) {
    apply(ELEMENTARY(log1p), count, x, result);
}

double VARIANT(dot)(int64_t count, const double *x, const double *y) {
    enum { CHAINS = 4, STEP = CHAINS * LANES };
    Vector sums[CHAINS] = {{0}};
    int64_t i = 0;
    for (; i + STEP <= count; i += STEP)
        for (int64_t chain = 0; chain < CHAINS; chain++)
            sums[chain] += load(x + i + chain * LANES) * load(y + i + chain * LANES);
    for (; i + LANES <= count; i += LANES)
        sums[0] += load(x + i) * load(y + i);
    double sum = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < count; i++)
        sum += x[i] * y[i];
    return sum;
}

SPECIALISED void add(ValueType type, int64_t count, double factor, const void *x, double *y) {
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + LANES <= count; i += LANES)
        store(y + i, load(y + i) + factor * load_values(type, x, i));
    for (; i < count; i++)
        y[i] += factor * value_at(type, x, i);
}

void VARIANT(add)(int64_t count, double factor, ValueType type, const void *x, double *y) {
    if (type == VALUE_FLOAT)
        add(VALUE_FLOAT, count, factor, x, y);
    else
        add(VALUE_DOUBLE, count, factor, x, y);
}
