/* Arrays of numbers and of texts. */
#include "store/store_private.h"

#include "base/range.h"

#include <string.h>

/* A chunk is checksummed and written while it is in the CPU's cache. */
enum { INLINE_BYTES = 16 << 10, CHUNK_BYTES = 512 << 10 };

typedef struct {
    int dimensions;
    int64_t rows, columns;
} Shape;

/* The longest even piece of `count` that is at most `most`: HDF5 stores the last chunk whole. */
static hsize_t even_piece(int64_t count, int64_t most) {
    int64_t pieces = (count - 1) / max_count(most, 1) + 1;
    return (hsize_t)((count - 1) / pieces + 1);
}

static hid_t create_array(Store *store, const char *name, hid_t type, Shape shape, bool compress) {
    store_make_parents(store, name);
    hid_t creation = store_timeless(store, H5P_DATASET_CREATE);
    int64_t size = max_count((int64_t)H5Tget_size(type), 1);
    int64_t bytes = shape.rows * shape.columns * size;
    if (bytes > INLINE_BYTES) {
        hsize_t chunk[2] = {even_piece(shape.rows, CHUNK_BYTES / (shape.columns * size)),
                            even_piece(shape.columns, CHUNK_BYTES / size)};
        (void)store_try(store, H5Pset_chunk(creation, shape.dimensions, chunk));
        if (compress)
            (void)store_try(store, H5Pset_deflate(creation, 1));
        (void)store_try(store, H5Pset_fletcher32(creation));
    } else if (bytes > 0) {
        (void)store_try(store, H5Pset_layout(creation, H5D_COMPACT));
    }
    hsize_t extent[2] = {(hsize_t)shape.rows, (hsize_t)shape.columns};
    hid_t space = store_hold(store, H5Screate_simple(shape.dimensions, extent, NULL));
    return store_hold(
        store, H5Dcreate2(store->file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
}

static hid_t open_array(Store *store, const char *name) {
    return store_hold(store, H5Dopen2(store->file, name, H5P_DEFAULT));
}

static int64_t count_elements(Store *store, hid_t array) {
    hssize_t count = H5Sget_simple_extent_npoints(store_hold(store, H5Dget_space(array)));
    return store_try(store, count) ? count : 0;
}

/* Writes `source`, or if that is NULL reads into `target`. */
static void move_rows(Store *store, hid_t array, hid_t type, Range rows, const void *source,
                      void *target) {
    if (rows.begin == rows.end || store->call_failed)
        return;
    hid_t in_file = H5Dget_space(array);
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)rows.begin}, extent[H5S_MAX_RANK];
    int dimensions = H5Sget_simple_extent_dims(in_file, extent, NULL);
    extent[0] = (hsize_t)(rows.end - rows.begin);
    hid_t in_memory = H5Screate_simple(dimensions, extent, NULL);
    if (store_try(store, H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, extent, NULL)))
        (void)store_try(store, source
                                   ? H5Dwrite(array, type, in_memory, in_file, H5P_DEFAULT, source)
                                   : H5Dread(array, type, in_memory, in_file, H5P_DEFAULT, target));
    (void)H5Sclose(in_memory);
    (void)H5Sclose(in_file);
}

static void write_array(Store *store, const char *name, FieldType type, const void *data,
                        Shape shape) {
    if (!store_begin(store))
        return;
    hid_t array = create_array(store, name, store_number_type(type), shape, false);
    if (shape.columns > 0)
        move_rows(store, array, store_number_type(type), (Range){0, shape.rows}, data, NULL);
    (void)store_end(store, name);
}

void store_write(Store *store, const char *name, FieldType type, const void *data, int64_t count) {
    write_array(store, name, type, data, (Shape){1, count, 1});
}

void store_write_table(Store *store, const char *name, FieldType type, const void *data,
                       int64_t rows, int64_t columns) {
    write_array(store, name, type, data, (Shape){2, rows, columns});
}

/* A whole chunk at a time: HDF5 would read and checksum one again for each piece in it. */
void store_write_pieces(Store *store, const char *name, FieldType type, const StorePiece *pieces,
                        int64_t piece_count) {
    if (!store_begin(store))
        return;
    hid_t number = store_number_type(type);
    int64_t size = (int64_t)H5Tget_size(number), total = 0;
    for (int64_t i = 0; i < piece_count; i++)
        total += pieces[i].count;
    hid_t array = create_array(store, name, number, (Shape){1, total, 1}, false);

    Pool scratch = {0};
    int64_t chunk_rows = (int64_t)even_piece(max_count(total, 1), CHUNK_BYTES / size), taken = 0;
    char *chunk = POOL_NEW(&scratch, char, (chunk_rows * size));
    for (int64_t first = 0; chunk && first < total; first += chunk_rows) {
        Range rows = {first, min_count(first + chunk_rows, total)};
        for (int64_t at = first, count; at < rows.end; at += count, taken += count) {
            for (; taken == pieces->count; pieces++)
                taken = 0;
            count = min_count(pieces->count - taken, rows.end - at);
            memcpy(chunk + (at - first) * size, (const char *)pieces->data + taken * size,
                   (size_t)(count * size));
        }
        move_rows(store, array, number, rows, chunk, NULL);
    }
    (void)store_try(store, pool_check(&scratch, store->error) ? 0 : -1);
    pool_free(&scratch);
    (void)store_end(store, name);
}

int64_t store_count(Store *store, const char *name) {
    if (!store_begin(store))
        return 0;
    int64_t count = count_elements(store, open_array(store, name));
    return store_end(store, name) ? count : 0;
}

void store_read(Store *store, const char *name, FieldType type, void *data, int64_t count) {
    if (!store_begin(store))
        return;
    hid_t array = open_array(store, name);
    if (store_try(store, count_elements(store, array) == count ? 0 : -1) && count > 0)
        (void)store_try(
            store, H5Dread(array, store_number_type(type), H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
    (void)store_end(store, name);
}

/* Texts are padded to the longest, so they move a block at a time, and are compressed if most of
 * the array would be padding. */
void store_write_texts(Store *store, const char *name, const char *const *texts, int64_t count) {
    if (!store_begin(store))
        return;
    int64_t width = 1, total = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t length = (int64_t)strlen(texts[i]);
        width = max_count(width, length);
        total += length + 8;
    }
    hid_t type = store_text_type(store, (size_t)width);
    hid_t array = create_array(store, name, type, (Shape){1, count, 1}, count * width > 4 * total);

    Pool scratch = {0};
    int64_t block_rows = min_count(count, CHUNK_BYTES / width + 1);
    char *block = POOL_NEW(&scratch, char, block_rows *width);
    for (int64_t first = 0; block && first < count; first += block_rows) {
        Range rows = {first, min_count(first + block_rows, count)};
        for (int64_t i = rows.begin; i < rows.end; i++)
            (void)strncpy(block + (i - first) * width, texts[i], (size_t)width);
        move_rows(store, array, type, rows, block, NULL);
    }
    (void)store_try(store, pool_check(&scratch, store->error) ? 0 : -1);
    pool_free(&scratch);
    (void)store_end(store, name);
}

/* Copies padded texts into one block of the pool. */
static void unpad_texts(const char *block, int64_t count, size_t width, char **texts, Pool *pool) {
    int64_t bytes = count;
    for (int64_t i = 0; i < count; i++)
        bytes += (int64_t)strnlen(block + i * width, width);
    char *next = POOL_NEW(pool, char, bytes);
    for (int64_t i = 0; next && i < count; i++) {
        size_t length = strnlen(block + i * width, width);
        texts[i] = memcpy(next, block + i * width, length);
        next += length + 1;
    }
}

char **store_read_texts(Store *store, const char *name, int64_t *count, Pool *pool) {
    *count = 0;
    if (!store_begin(store))
        return NULL;
    hid_t array = open_array(store, name);
    hid_t type = store_hold(store, H5Dget_type(array));
    bool is_list = H5Sget_simple_extent_ndims(store_hold(store, H5Dget_space(array))) == 1;
    (void)store_try(store, is_list ? 0 : -1);
    int64_t width = (int64_t)store_text_bytes(store, type), total = count_elements(store, array);

    Pool scratch = {0};
    int64_t block_rows = min_count(total, CHUNK_BYTES / width + 1);
    char *block = POOL_NEW(&scratch, char, block_rows *width);
    char **texts = POOL_NEW(pool, char *, total);
    for (int64_t first = 0; block && texts && first < total; first += block_rows) {
        Range rows = {first, min_count(first + block_rows, total)};
        move_rows(store, array, type, rows, NULL, block);
        unpad_texts(block, rows.end - first, (size_t)width, texts + first, pool);
    }
    bool allocated = pool_check(&scratch, store->error) && pool_check(pool, store->error);
    (void)store_try(store, allocated ? 0 : -1);
    pool_free(&scratch);
    if (!store_end(store, name))
        return NULL;
    *count = total;
    return texts;
}
