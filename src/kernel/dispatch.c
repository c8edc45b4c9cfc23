#include "kernel/kernel.h"

#include <stdlib.h>
#include <string.h>

extern const Kernels kernels_baseline;

#ifdef __x86_64__
extern const Kernels kernels_avx2, kernels_avx512;
static const Kernels *const levels[] = {&kernels_baseline, &kernels_avx2, &kernels_avx512};

static int cpu_level(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 0;
    bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return wide ? 2 : 1;
}
#else
static const Kernels *const levels[] = {&kernels_baseline};

static int cpu_level(void) {
    return 0;
}
#endif

int kernel_level(void) {
    const char *wanted = getenv("PROXFIT_KERNELS");
    int highest = cpu_level();
    for (int level = 0; wanted && level < highest; level++)
        if (strcmp(wanted, levels[level]->name) == 0)
            return level;
    return highest;
}

const Kernels *kernels_at(int level) {
    return levels[level];
}
