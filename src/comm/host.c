#include "comm/host.h"

#include "base/range.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

int64_t environment_count(const char *name) {
    const char *text = getenv(name);
    return text ? max_count(strtoll(text, NULL, 10), 0) : 0;
}

static FILE *open_in(const char *folder, const char *name) {
    char path[2 * PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

/* Word `position` of a one-line file. Infinite for "max", -1 and a missing file. */
static double read_limit(const char *folder, const char *name, int position) {
    char words[2][32] = {"", ""};
    FILE *file = open_in(folder, name);
    if (!file)
        return INFINITY;
    int count = fscanf(file, "%31s %31s", words[0], words[1]);
    (void)fclose(file);
    long long value = position < count ? strtoll(words[position], NULL, 10) : 0;
    return value > 0 ? (double)value : INFINITY;
}

static double cpu_limit(const char *folder) {
    double quota = read_limit(folder, "cpu.max", 0);
    if (isfinite(quota))
        return quota / read_limit(folder, "cpu.max", 1);
    quota = read_limit(folder, "cpu.cfs_quota_us", 0);
    return isfinite(quota) ? quota / read_limit(folder, "cpu.cfs_period_us", 0) : INFINITY;
}

static double memory_limit(const char *folder) {
    return smaller(read_limit(folder, "memory.max", 0),
                   read_limit(folder, "memory.limit_in_bytes", 0));
}

/* A line of /proc/self/cgroup is "ID:CONTROLLERS:/GROUP", with no controllers in version 2. A
 * container may see its own group at the top of the mount, which the walk upwards reaches. */
static double cgroup_limit(const char *root, const char *controller,
                           double (*limit_in)(const char *folder)) {
    double limit = INFINITY;
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return limit;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *rest = line;
        (void)strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        char *group = strsep(&rest, "\n");
        if (!group || (*controllers && !strstr(controllers, controller)))
            continue;
        for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
            *end = '\0';
            char folder[PATH_MAX];
            (void)snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers,
                           group);
            limit = smaller(limit, limit_in(folder));
        }
    }
    (void)fclose(groups);
    return limit;
}

double host_cpu_quota(const char *root) {
    return cgroup_limit(root, "cpu", cpu_limit);
}

double host_memory(const char *root) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return smaller(installed, cgroup_limit(root, "memory", memory_limit));
}

static bool names_cpu_type(const char *line) {
    static const char *const keys[] = {"vendor_id", "cpu family", "model",          "flags",
                                       "Features",  "CPU part",   "CPU implementer"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (strncmp(line, keys[i], strlen(keys[i])) == 0)
            return true;
    return false;
}

uint64_t host_cpu_type(void) {
    uint64_t hash = 0;
    FILE *file = open_in("/proc", "cpuinfo");
    for (char line[8192]; file && fgets(line, sizeof line, file) && *line != '\n';)
        if (names_cpu_type(line))
            hash = XXH64(line, strlen(line), hash);
    if (file)
        (void)fclose(file);

    static const char *const overrides[] = {"PROXFIT_CPU_TYPE", "OPENBLAS_CORETYPE"};
    for (size_t i = 0; i < sizeof overrides / sizeof *overrides; i++) {
        const char *value = getenv(overrides[i]);
        if (value)
            hash = XXH64(value, strlen(value), hash);
    }
    return hash;
}
