/* What the parts of the store share. Every byte that is read back lies under a checksum: HDF5 1.10
 * has them on its own structures, small arrays and attributes lie inside those, and large arrays
 * are chunked with Fletcher-32. Texts have a fixed length, as the heap of the others has none. */
#pragma once

#include "store/replace.h"
#include "store/store.h"

#include <hdf5.h>

enum { STORE_MOST_HANDLES = 32 };

struct Store {
    hid_t file;
    pf_error *error;
    bool writing, broken;
    Replacement replacement; /* for a reader, only its path */

    /* What the current call has opened. HDF5 refuses a failed handle, so a call may go on with
     * one; store_end closes them all and gives the verdict. */
    hid_t handles[STORE_MOST_HANDLES];
    int handle_count;
    bool call_failed;
    int cause; /* errno at the first failure */
};

/* False if the call should do nothing. */
bool store_begin(Store *store);
/* Notes a negative result of HDF5. True if the call is well so far. */
bool store_try(Store *store, int64_t result);
hid_t store_hold(Store *store, hid_t handle);
/* Reports a failure as being about `name`. */
bool store_end(Store *store, const char *name);

/* Without locks, which some shared file systems refuse: no file is ever changed in place. */
hid_t store_unlocked_access(void);
hid_t store_number_type(FieldType type);
hid_t store_text_type(Store *store, size_t bytes);
/* The width of a stored text type; fails for any other type. */
size_t store_text_bytes(Store *store, hid_t type);
/* A creation list of that class that records no times, so equal contents give equal files. */
hid_t store_timeless(Store *store, hid_t class);
/* Whether the object exists; with `create`, it and its parents are made as groups if not. */
bool store_reach(Store *store, const char *name, size_t length, bool create);
void store_make_parents(Store *store, const char *name);
