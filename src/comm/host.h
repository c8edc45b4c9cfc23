/* What the operating system and the launcher say about this process. All local. */
#pragma once

#include <stdint.h>

/* The positive number that a variable starts with, else 0. */
int64_t environment_count(const char *name);

/* `root` is "" or a folder with a pretended /proc and /sys in it. Both follow cgroups of version 1
 * and 2, through all their parents. */
double host_cpu_quota(const char *root); /* in CPUs; infinite without one */
double host_memory(const char *root);    /* in bytes */

/* Equal on two hosts if BLAS and libm choose the same code on both. */
uint64_t host_cpu_type(void);
