/* Finds a name's position in a list. */
#pragma once

#include "base/memory.h"

typedef struct {
    const char *name;
    int32_t position;
} NamedPosition;

typedef struct {
    NamedPosition *sorted; /* by name */
    int32_t count;
} NameIndex;

/* The names stay the caller's. Empty if `names` is NULL or the pool refuses. */
NameIndex name_index(char *const *names, int32_t count, Pool *pool);
/* -1 if absent. */
int32_t name_index_find(const NameIndex *index, const char *name);
