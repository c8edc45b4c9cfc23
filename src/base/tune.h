#pragma once
#include <stdlib.h>
static inline double tune(const char *name, double fallback) {
    const char *text = getenv(name);
    return text ? atof(text) : fallback;
}
