#include "store/replace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A temporary file is ".NAME.partial-" and random digits, so that two writers never share one. */
enum { RANDOM_DIGITS = 16, KEPT_NAME_BYTES = 200, ABANDONED_SECONDS = 3600 };

bool fail_to_write(pf_error *error, const char *path, int cause) {
    const char *cure = cause == ENOSPC || cause == EDQUOT  ? "; free some space or write elsewhere"
                       : cause == ENOENT                   ? "; create its folder first"
                       : cause == EACCES || cause == EROFS ? "; choose a folder that you may write"
                                                           : "";
    return fail(error, "cannot write %s: %s%s", path, strerror(cause), cure);
}

static DIR *open_folder_of(const char *path) {
    char folder[PATH_MAX + 1];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    return opendir(folder);
}

/* A lock dies with its process. Where the file system has no locks, age decides. */
static bool is_abandoned(int descriptor) {
    struct stat status;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno != EWOULDBLOCK && fstat(descriptor, &status) == 0 &&
           time(NULL) - status.st_mtime > ABANDONED_SECONDS;
}

static void remove_abandoned(const char *temporary) {
    DIR *folder = open_folder_of(temporary);
    if (!folder)
        return;
    const char *own = basename(temporary);
    size_t length = strlen(own);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strlen(name) != length || strncmp(name, own, length - RANDOM_DIGITS) != 0 ||
            strcmp(name, own) == 0)
            continue;
        int descriptor = openat(dirfd(folder), name, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
        if (descriptor < 0)
            continue;
        if (is_abandoned(descriptor))
            (void)unlinkat(dirfd(folder), name, 0);
        (void)close(descriptor);
    }
    (void)closedir(folder);
}

/* Sets errno on failure. */
static bool create_locked(Replacement *replacement) {
    const char *path = replacement->path, *name = basename(path);
    for (;;) {
        unsigned long long digits;
        if (getrandom(&digits, sizeof digits, 0) < 0)
            return false;
        if (snprintf(replacement->temporary, PATH_MAX, "%.*s.%.*s.partial-%0*llx",
                     (int)(name - path), path, KEPT_NAME_BYTES, name, RANDOM_DIGITS,
                     digits) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        int descriptor = open(replacement->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor < 0)
            return false;
        /* Until it is locked, another writer may take the file for abandoned. */
        bool taken = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (!taken && access(replacement->temporary, F_OK) == 0) {
            replacement->descriptor = descriptor;
            return true;
        }
        (void)close(descriptor);
    }
}

bool replacement_begin(Replacement *replacement, const char *path, pf_error *error) {
    replacement->descriptor = -1;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && (errno != ENOENT || !*basename(path)))
        return fail_to_write(error, path, errno);
    if (exists && !S_ISREG(old.st_mode))
        return fail(error, "cannot write %s: it is %s; give the name of a file", path,
                    S_ISDIR(old.st_mode) ? "a folder" : "a device or a pipe");
    struct stat link;
    bool is_link = lstat(path, &link) == 0 && S_ISLNK(link.st_mode);
    if (!is_link || !realpath(path, replacement->path))
        (void)snprintf(replacement->path, PATH_MAX, "%s", path);
    if (!create_locked(replacement))
        return fail_to_write(error, path, errno);
    if (exists)
        (void)fchmod(replacement->descriptor, (old.st_mode & 0777) | S_IRUSR | S_IWUSR);
    remove_abandoned(replacement->temporary);
    return true;
}

bool replacement_commit(Replacement *replacement, pf_error *error) {
    if (fsync(replacement->descriptor) != 0 ||
        rename(replacement->temporary, replacement->path) != 0) {
        (void)fail_to_write(error, replacement->path, errno);
        replacement_discard(replacement);
        return false;
    }
    (void)close(replacement->descriptor);
    replacement->descriptor = -1;

    /* Makes the new name survive a power cut. Some file systems cannot, and need not. */
    DIR *folder = open_folder_of(replacement->path);
    if (folder) {
        (void)fsync(dirfd(folder));
        (void)closedir(folder);
    }
    return true;
}

void replacement_discard(Replacement *replacement) {
    if (replacement->descriptor < 0)
        return;
    (void)unlink(replacement->temporary);
    (void)close(replacement->descriptor);
    replacement->descriptor = -1;
}

bool replacement_try(const char *path, pf_error *error) {
    Replacement trial;
    bool possible = replacement_begin(&trial, path, error);
    replacement_discard(&trial);
    return possible;
}
