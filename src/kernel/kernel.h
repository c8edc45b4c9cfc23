/* Single-thread loops, compiled once for each instruction set. */
#pragma once

#include "kernel/rows.h"

#include <stdbool.h>

typedef struct {
    const char *name; /* "baseline", "avx2" or "avx512" */
} Kernels;

/* The highest level that this CPU runs, from 0; the variable PROXFIT_KERNELS may lower it. */
int kernel_level(void);
const Kernels *kernels_at(int level);
