#include "fit/claim.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5, POLL_MICROSECONDS = 20000 };

/* The last holder removes the file, perhaps after we opened it. */
static bool is_still_named(const Claim *claim) {
    struct stat opened, named;
    return fstat(claim->descriptor, &opened) == 0 && stat(claim->path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

bool claim_take(Claim *claim, const char *path, pf_error *error) {
    const char *name = basename(path);
    (void)snprintf(claim->path, sizeof claim->path, "%.*s.%s.lock", (int)(name - path), path, name);
    for (double deadline = clock_seconds() + PATIENCE_SECONDS; clock_seconds() < deadline;) {
        claim->descriptor = open(claim->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (claim->descriptor < 0)
            return true;
        bool busy = flock(claim->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        claim->held = !busy && is_still_named(claim);
        if (claim->held)
            return true;
        (void)close(claim->descriptor);
        (void)usleep(POLL_MICROSECONDS);
    }
    return fail(error,
                "another job is using %s; wait for it to end, or choose another name. If its "
                "node has died, delete %s",
                path, claim->path);
}

void claim_release(Claim *claim) {
    if (!claim->held)
        return;
    (void)unlink(claim->path);
    (void)close(claim->descriptor);
    claim->held = false;
}
