#pragma once

#include <stdint.h>

/* The value that `n` others precede in falling order. Reorders the values. */
double nth_largest(double *values, int64_t count, int64_t n);
