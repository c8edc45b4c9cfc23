/* Keeps a second job away from a running job's files. Local; only rank 0 needs one. */
#pragma once

#include "base/error.h"

#include <limits.h>

/* A zeroed Claim holds nothing. */
typedef struct {
    bool held;
    int descriptor;
    char path[PATH_MAX];
} Claim;

/* Locks a hidden file beside `path`; the lock dies with the process. Waits a few seconds for the
 * ranks of a killed job to go. Where the file system has no locks it succeeds: files are replaced
 * whole and checkpoints are tied to their job, so two jobs there still corrupt nothing. */
bool claim_take(Claim *claim, const char *path, pf_error *error);
void claim_release(Claim *claim);
