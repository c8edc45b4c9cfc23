/* Divides the working set into bundles of up to BUNDLE columns with similar signatures. Local. */
#pragma once

#include "kernel/kernel.h"

#include "base/memory.h"

typedef struct {
    Seat *seats;      /* by position */
    int32_t *members; /* by seat: each bundle's positions, side by side */
    struct Link *links;
    int32_t *table, *leaders;
} Bundling;

void bundling_reserve(Bundling *bundling, int64_t capacity, Pool *pool);
void bundling_choose(Bundling *bundling, const double *signatures, int32_t count);
/* Sets the members from the seats. */
void bundling_restore(Bundling *bundling, int64_t count);
