/* How long an idle thread spins before it sleeps. gcc's OpenMP spins for milliseconds, so when
 * other processes compete for the cores, every parallel region can cost that long. It has no call
 * to change this, and reads the variable before main begins; so the program supplies its default
 * by standing in for getenv. The library leaves the choice to its caller. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

__attribute__((visibility("default"))) char *getenv(const char *name) {
    static char spins[] = "10000";
    char *value = secure_getenv(name);
    bool is_ours = strcmp(name, "GOMP_SPINCOUNT") == 0 && !secure_getenv("OMP_WAIT_POLICY");
    return !value && is_ours ? spins : value;
}
