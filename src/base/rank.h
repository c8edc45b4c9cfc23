#pragma once

#include <stdint.h>

/* The value that is `rank`-th from the top, from 0. Reorders the values. */
double ranked_value(double *values, int64_t count, int64_t rank);
