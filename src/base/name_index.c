#include "base/name_index.h"

#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b) {
    return strcmp(((const NamedPosition *)a)->name, ((const NamedPosition *)b)->name);
}

NameIndex name_index(char *const *names, int32_t count, Pool *pool) {
    NamedPosition *sorted = names ? POOL_NEW(pool, NamedPosition, count) : NULL;
    if (!sorted)
        return (NameIndex){0};
    for (int32_t i = 0; i < count; i++)
        sorted[i] = (NamedPosition){names[i], i};
    qsort(sorted, (size_t)count, sizeof *sorted, by_name);
    return (NameIndex){sorted, count};
}

int32_t name_index_find(const NameIndex *index, const char *name) {
    if (index->count == 0)
        return -1;
    const NamedPosition key = {.name = name};
    const NamedPosition *found =
        bsearch(&key, index->sorted, (size_t)index->count, sizeof key, by_name);
    return found ? found->position : -1;
}
