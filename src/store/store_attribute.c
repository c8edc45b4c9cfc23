/* Attributes: a few numbers or a text on a group or an array. */
#include "store/store_private.h"

#include <stdio.h>
#include <string.h>

/* HDF5 keeps an attribute of over 4 KiB outside its checksums, so a longer text is an array. */
enum { MOST_ATTRIBUTE_BYTES = 3500 };

static const char *long_text_name(const char *object, const char *name, char buffer[PATH_MAX]) {
    (void)snprintf(buffer, PATH_MAX, "long_texts/%s/%s", object, name);
    return buffer;
}

static void set_attribute(Store *store, const char *object, const char *name, hid_t type,
                          const void *data, int count) {
    (void)store_try(store, H5Tget_size(type) * (size_t)count <= MOST_ATTRIBUTE_BYTES ? 0 : -1);
    (void)store_reach(store, object, strlen(object), true);
    hid_t owner = store_hold(store, H5Oopen(store->file, object, H5P_DEFAULT));
    hsize_t extent = (hsize_t)count;
    hid_t space =
        store_hold(store, count == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &extent, NULL));
    if (H5Aexists(owner, name) > 0)
        (void)store_try(store, H5Adelete(owner, name));
    hid_t attribute =
        store_hold(store, H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    if (count > 0)
        (void)store_try(store, H5Awrite(attribute, type, data));
    (void)store_end(store, name);
}

void store_set_numbers(Store *store, const char *object, const char *name, FieldType type,
                       const void *data, int count) {
    if (store_begin(store))
        set_attribute(store, object, name, store_number_type(type), data, count);
}

void store_set_text(Store *store, const char *object, const char *name, const char *text) {
    char array[PATH_MAX];
    size_t length = strlen(text);
    if (length > MOST_ATTRIBUTE_BYTES)
        store_write_texts(store, long_text_name(object, name, array), &text, 1);
    else if (store_begin(store))
        set_attribute(store, object, name, store_text_type(store, length ? length : 1), text, 1);
}

bool store_has_attribute(Store *store, const char *object, const char *name) {
    if (!store_begin(store))
        return false;
    char array[PATH_MAX];
    htri_t exists = store_reach(store, object, strlen(object), false)
                        ? H5Aexists_by_name(store->file, object, name, H5P_DEFAULT)
                        : 0;
    (void)store_try(store, exists);
    return store_end(store, name) &&
           (exists > 0 || store_has(store, long_text_name(object, name, array)));
}

static hid_t open_attribute(Store *store, const char *object, const char *name) {
    return store_hold(store, H5Aopen_by_name(store->file, object, name, H5P_DEFAULT, H5P_DEFAULT));
}

static void take(Store *store, hid_t attribute, hid_t type, void *data, int count) {
    hssize_t stored = H5Sget_simple_extent_npoints(store_hold(store, H5Aget_space(attribute)));
    if (store_try(store, stored == count ? 0 : -1) && count > 0)
        (void)store_try(store, H5Aread(attribute, type, data));
}

void store_get_numbers(Store *store, const char *object, const char *name, FieldType type,
                       void *data, int count) {
    if (!store_begin(store))
        return;
    take(store, open_attribute(store, object, name), store_number_type(type), data, count);
    (void)store_end(store, name);
}

char *store_get_text(Store *store, const char *object, const char *name, Pool *pool) {
    char array[PATH_MAX];
    if (store_has(store, long_text_name(object, name, array))) {
        int64_t count;
        char **texts = store_read_texts(store, array, &count, pool);
        if (count == 1)
            return texts[0];
    }
    if (!store_begin(store))
        return NULL;
    hid_t attribute = open_attribute(store, object, name);
    hid_t type = store_hold(store, H5Aget_type(attribute));
    size_t bytes = store_text_bytes(store, type);
    char *text = POOL_NEW(pool, char, (int64_t)bytes + 1);
    (void)store_try(store, pool_check(pool, store->error) ? 0 : -1);
    take(store, attribute, type, text, 1);
    return store_end(store, name) ? text : NULL;
}
