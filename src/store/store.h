/* Named arrays in an HDF5 file of our own: models, checkpoints, converted data. All local.
 * Names may hold slashes; groups are made as needed. After a failure every call does nothing, so
 * a run of calls needs one check, at store_commit or store_close. */
#pragma once

#include "base/field.h"
#include "base/memory.h"

typedef struct Store Store;

/* Call it before any other use of HDF5 and before comm_open. It turns off HDF5's printing, and its
 * clean-up at exit and in MPI_Finalize, which crashes once a write has met a full disk. */
void store_prepare(void);
/* Of the HDF5 library in use. */
void store_version(char *text, size_t size);

/* Writes a temporary file beside `path`, checksummed; `path` changes only at store_commit.
 * `error` receives the failures of all later calls. Calls on a NULL store do nothing. */
Store *store_create(const char *path, pf_error *error);
Store *store_open(const char *path, pf_error *error);
/* Flushes to the disk, renames, and frees the store. */
bool store_commit(Store *store);
/* Frees the store, discarding what was not committed. False if any call failed. */
bool store_close(Store *store);

/* Those given at opening, for a caller that finds fault with the contents. `store` is not NULL. */
const char *store_path(const Store *store);
pf_error *store_error(const Store *store);

void store_write(Store *store, const char *name, FieldType type, const void *data, int64_t count);
void store_write_table(Store *store, const char *name, FieldType type, const void *data,
                       int64_t rows, int64_t columns);
/* One array from pieces that lie apart, without a copy of the whole. */
typedef struct {
    const void *data;
    int64_t count;
} StorePiece;
void store_write_pieces(Store *store, const char *name, FieldType type, const StorePiece *pieces,
                        int64_t piece_count);
/* Sets aside room for an array that any process may then fill by writing to store_temporary_path
 * at the returned offset. With `columns` of 0 it has one dimension. It has no checksum. With `ones`
 * nothing is set aside and every element reads as 1. */
int64_t store_reserve(Store *store, const char *name, FieldType type, int64_t rows, int64_t columns,
                      bool ones);
const char *store_temporary_path(const Store *store);
void store_write_texts(Store *store, const char *name, const char *const *texts, int64_t count);
/* Attributes of `object`, "/" for the file. A count of 1 makes a scalar; up to 400 numbers.
 * A text of over 3,500 bytes goes into the array long_texts/OBJECT/NAME instead. */
void store_set_numbers(Store *store, const char *object, const char *name, FieldType type,
                       const void *data, int count);
void store_set_text(Store *store, const char *object, const char *name, const char *text);

bool store_has(Store *store, const char *name);
bool store_has_attribute(Store *store, const char *object, const char *name);
/* Elements in all dimensions; 0 on failure. */
int64_t store_count(Store *store, const char *name);
/* Fails unless the array has exactly `count` elements. */
void store_read(Store *store, const char *name, FieldType type, void *data, int64_t count);
char **store_read_texts(Store *store, const char *name, int64_t *count, Pool *pool);
void store_get_numbers(Store *store, const char *object, const char *name, FieldType type,
                       void *data, int count);
char *store_get_text(Store *store, const char *object, const char *name, Pool *pool);
