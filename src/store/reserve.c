/* Arrays that are written around HDF5, so that all ranks and threads can write at once. */
#include "store/store_private.h"

const char *store_temporary_path(const Store *store) {
    return store->replacement.temporary;
}

int64_t store_reserve(Store *store, const char *name, FieldType type, int64_t rows, int64_t columns,
                      bool ones) {
    if (!store_begin(store))
        return 0;
    store_make_parents(store, name);
    hid_t creation = store_timeless(store, H5P_DATASET_CREATE);
    if (ones) {
        (void)store_try(store, H5Pset_fill_value(creation, H5T_NATIVE_INT, &(int){1}));
    } else {
        (void)store_try(store, H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
        (void)store_try(store, H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    }
    hsize_t extent[2] = {(hsize_t)rows, (hsize_t)columns};
    hid_t space = store_hold(store, H5Screate_simple(columns > 0 ? 2 : 1, extent, NULL));
    hid_t array = store_hold(store, H5Dcreate2(store->file, name, store_number_type(type), space,
                                               H5P_DEFAULT, creation, H5P_DEFAULT));
    haddr_t offset = H5Dget_offset(array);
    return store_end(store, name) && offset != HADDR_UNDEF ? (int64_t)offset : 0;
}
