/* Attributes: a few numbers or a text on a group or an array. */
#include "store/store_private.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

typedef struct {
    char text[256];
} HashName;

static HashName hash_name(const char *name) {
    HashName result;
    (void)snprintf(result.text, sizeof result.text, "%s" STORE_HASH_SUFFIX, name);
    return result;
}

static void put(Store *store, hid_t owner, const char *name, hid_t type, const void *data,
                int count) {
    hsize_t extent = (hsize_t)count;
    hid_t space =
        store_hold(store, count == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &extent, NULL));
    if (H5Aexists(owner, name) > 0)
        (void)store_try(store, H5Adelete(owner, name));
    hid_t attribute =
        store_hold(store, H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    if (count > 0)
        (void)store_try(store, H5Awrite(attribute, type, data));
}

static void set_attribute(Store *store, const char *object, const char *name, hid_t type,
                          const void *data, int count) {
    (void)store_reach(store, object, strlen(object), true);
    hid_t owner = store_hold(store, H5Oopen(store->file, object, H5P_DEFAULT));
    put(store, owner, name, type, data, count);
    size_t bytes = H5Tget_size(type) * (size_t)count;
    if (bytes >= STORE_HASHED_ATTRIBUTE_BYTES) {
        uint64_t hash = XXH64(data, bytes, 0);
        put(store, owner, hash_name(name).text, H5T_NATIVE_UINT64, &hash, 1);
    }
    (void)store_end(store, name);
}

void store_set_numbers(Store *store, const char *object, const char *name, FieldType type,
                       const void *data, int count) {
    if (store_begin(store))
        set_attribute(store, object, name, store_number_type(type), data, count);
}

void store_set_text(Store *store, const char *object, const char *name, const char *text) {
    if (store_begin(store))
        set_attribute(store, object, name, store_text_type(store, *text ? strlen(text) : 1), text,
                      1);
}

bool store_has_attribute(Store *store, const char *object, const char *name) {
    if (!store_begin(store))
        return false;
    htri_t exists = store_reach(store, object, strlen(object), false)
                        ? H5Aexists_by_name(store->file, object, name, H5P_DEFAULT)
                        : 0;
    (void)store_try(store, exists);
    return store_end(store, name) && exists > 0;
}

static hid_t open_attribute(Store *store, const char *object, const char *name) {
    return store_hold(store, H5Aopen_by_name(store->file, object, name, H5P_DEFAULT, H5P_DEFAULT));
}

static bool take(Store *store, hid_t attribute, hid_t type, void *data, int count) {
    hssize_t stored = H5Sget_simple_extent_npoints(store_hold(store, H5Aget_space(attribute)));
    return store_try(store, stored == count ? 0 : -1) &&
           (count == 0 || store_try(store, H5Aread(attribute, type, data)));
}

static void check_hash(Store *store, const char *object, const char *name, const void *data,
                       size_t bytes) {
    uint64_t hash = 0;
    if (bytes >= STORE_HASHED_ATTRIBUTE_BYTES &&
        take(store, open_attribute(store, object, hash_name(name).text), H5T_NATIVE_UINT64, &hash,
             1))
        (void)store_try(store, hash == XXH64(data, bytes, 0) ? 0 : -1);
}

void store_get_numbers(Store *store, const char *object, const char *name, FieldType type,
                       void *data, int count) {
    if (!store_begin(store))
        return;
    hid_t number = store_number_type(type);
    if (take(store, open_attribute(store, object, name), number, data, count))
        check_hash(store, object, name, data, H5Tget_size(number) * (size_t)count);
    (void)store_end(store, name);
}

char *store_get_text(Store *store, const char *object, const char *name, Pool *pool) {
    if (!store_begin(store))
        return NULL;
    hid_t attribute = open_attribute(store, object, name);
    hid_t type = store_hold(store, H5Aget_type(attribute));
    bool is_text = H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0;
    size_t bytes = is_text ? H5Tget_size(type) : 0;
    char *text = POOL_NEW(pool, char, (int64_t)bytes + 1);
    if (store_try(store, pool_check(pool, store->error) && is_text ? 0 : -1) &&
        take(store, attribute, type, text, 1))
        check_hash(store, object, name, text, bytes);
    return store_end(store, name) ? text : NULL;
}
