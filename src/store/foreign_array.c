/* The arrays of another program's HDF5 file. */
#include "store/foreign_private.h"
#include "store/store_private.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { PIECE = 2048 /* values that are converted together */ };

static const int64_t element_sizes[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};

static Element element_of(hid_t type) {
    const hid_t types[] = {H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                           H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64,
                           H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    hid_t base = H5Tget_class(type) == H5T_ENUM ? H5Tget_super(type) : H5Tcopy(type);
    int element = 0;
    while (element < ELEMENT_OTHER && H5Tequal(base, types[element]) <= 0)
        element++;
    (void)H5Tclose(base);
    return (Element)element;
}

static bool learn_type(OpenArray *array, pf_error *error) {
    ForeignArray *facts = &array->facts;
    array->type = H5Dget_type(array->set);
    if (array->member) {
        hid_t whole = array->type;
        array->type =
            H5Tget_member_type(whole, (unsigned)H5Tget_member_index(whole, array->member));
        (void)H5Tclose(whole);
    }
    H5T_class_t class = H5Tget_class(array->type);
    size_t size = H5Tget_size(array->type);
    facts->is_text = class == H5T_STRING;
    facts->is_integer = class == H5T_INTEGER || class == H5T_ENUM;
    if (class == H5T_COMPOUND)
        return fail(error,
                    "%s: %s is a compound (a data frame, or complex numbers), not an array of "
                    "real numbers; only a role such as --target can name a member, as %s/NAME",
                    array->file->path, facts->path, facts->path);
    if (!facts->is_text && !facts->is_integer && class != H5T_FLOAT)
        return fail(error, "%s: %s holds neither numbers nor text", array->file->path, facts->path);
    array->element = element_of(array->type);
    facts->exact_type = array->element == ELEMENT_U8            ? FIELD_BYTE
                        : size <= (facts->is_integer ? 2U : 4U) ? FIELD_FLOAT
                                                                : FIELD_REAL;
    bool from_r = foreign_has_attribute(array->file, array->set_path, "rhdf5-NA.OK");
    bool logical = foreign_has_attribute(array->file, array->set_path, "storage.mode");
    if (from_r && (array->element == ELEMENT_I32 || (logical && array->element == ELEMENT_I8)))
        array->na = array->element == ELEMENT_I32 ? INT32_MIN : INT8_MIN;
    return true;
}

static bool learn_shape(OpenArray *array, pf_error *error) {
    hid_t space = H5Dget_space(array->set);
    hsize_t extent[H5S_MAX_RANK] = {1, 1};
    ForeignArray *facts = &array->facts;
    facts->dimensions = H5Sget_simple_extent_dims(space, extent, NULL);
    (void)H5Sclose(space);
    if (facts->dimensions < 1 || facts->dimensions > 2)
        return fail(error, "%s: %s has %d dimensions, but a matrix has two and a column one",
                    array->file->path, facts->path, facts->dimensions);
    facts->rows = (int64_t)extent[0];
    facts->columns = (int64_t)extent[1];
    return ((double)extent[0] + 1) * ((double)extent[1] + 1) < 0x1p58 ||
           fail(error, "%s: %s has more values than any memory holds", array->file->path,
                facts->path);
}

static bool check_filters(const OpenArray *array, hid_t creation, pf_error *error) {
    for (int f = 0; f < H5Pget_nfilters(creation); f++) {
        char name[64] = "";
        size_t settings = 0;
        H5Z_filter_t filter = H5Pget_filter2(creation, (unsigned)f, NULL, &settings, NULL,
                                             sizeof name - 1, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return fail(error,
                        "%s: %s needs the HDF5 filter '%s' (number %d), which is not installed; "
                        "point HDF5_PLUGIN_PATH at it, or save the file with gzip",
                        array->file->path, array->facts.path, name, (int)filter);
    }
    return true;
}

static void learn_storage(OpenArray *array, hid_t creation) {
    char holder[PATH_MAX] = "";
    (void)H5Fget_name(array->set, holder, sizeof holder); /* differs behind an external link */
    haddr_t offset = H5Dget_offset(array->set);
    H5D_layout_t layout = H5Pget_layout(creation);
    array->offset = (int64_t)offset;
    array->facts.is_unwritten = layout != H5D_VIRTUAL && H5Pget_external_count(creation) == 0 &&
                                H5Dget_storage_size(array->set) == 0;
    array->facts.is_direct = layout == H5D_CONTIGUOUS && offset != HADDR_UNDEF &&
                             !array->facts.is_unwritten && !array->member &&
                             array->element != ELEMENT_OTHER && !strcmp(holder, array->file->path);
}

/* A cache that holds one band of chunks, so that none is decompressed twice. */
static void fit_cache(OpenArray *array, bool by_columns) {
    hid_t creation = H5Dget_create_plist(array->set), type = H5Dget_type(array->set);
    hsize_t chunk[2] = {1, 1};
    if (H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, 2, chunk) > 0) {
        hsize_t across = (hsize_t)(by_columns ? array->facts.rows : array->facts.columns);
        size_t count = across / chunk[!by_columns] + 2;
        hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
        /* Without a cache HDF5 reads plain chunks in place, which pays if they hold whole rows. */
        bool in_place = H5Pget_nfilters(creation) == 0 && chunk[1] >= (hsize_t)array->facts.columns;
        size_t bytes = in_place ? 0 : count * chunk[0] * chunk[1] * H5Tget_size(type);
        (void)H5Pset_chunk_cache(access, (size_t)min_count(16 * (int64_t)count + 1, 1000003), bytes,
                                 1);
        (void)H5Dclose(array->set);
        array->set = H5Dopen2(array->file->handle, array->set_path, access);
        (void)H5Pclose(access);
    }
    (void)H5Tclose(type);
    (void)H5Pclose(creation);
}

void foreign_expect_columns(ForeignArray *array) {
    fit_cache((OpenArray *)array, true);
}

ForeignArray *foreign_array(Foreign *file, const char *path, pf_error *error) {
    OpenArray *array = POOL_NEW(&file->pool, OpenArray, 1);
    const char *name = pool_copy_text(&file->pool, path);
    if (!pool_check(&file->pool, error))
        return NULL;
    *array = (OpenArray){.facts.path = name, .file = file, .next = file->arrays};
    array->set = foreign_open_set(file, path, &array->set_path, &array->member);
    if (array->set < 0) {
        (void)fail(error, "%s: the data set %s is missing or damaged", file->path, path);
        return NULL;
    }
    file->arrays = array;
    hid_t creation = H5Dget_create_plist(array->set);
    bool well = learn_type(array, error) && check_filters(array, creation, error) &&
                learn_shape(array, error);
    if (well) {
        learn_storage(array, creation);
        fit_cache(array, false);
    }
    (void)H5Pclose(creation);
    return well ? &array->facts : NULL;
}

static bool fail_to_read(const OpenArray *array, pf_error *error) {
    return fail(error, "%s is damaged or truncated: cannot read %s in it", array->file->path,
                array->facts.path);
}

static bool read_through_hdf5(const OpenArray *array, Range rows, Range columns, hid_t type,
                              void *values, pf_error *error) {
    hsize_t start[2] = {(hsize_t)rows.begin, (hsize_t)columns.begin};
    hsize_t count[2] = {(hsize_t)(rows.end - rows.begin), (hsize_t)(columns.end - columns.begin)};
    hid_t in_file = H5Dget_space(array->set);
    hid_t in_memory = H5Screate_simple(array->facts.dimensions, count, NULL);
    hid_t wanted = array->member ? H5Tcreate(H5T_COMPOUND, H5Tget_size(type)) : H5Tcopy(type);
    bool well = (!array->member || H5Tinsert(wanted, array->member, 0, type) >= 0) &&
                H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
                H5Dread(array->set, wanted, in_memory, in_file, H5P_DEFAULT, values) >= 0;
    (void)H5Tclose(wanted);
    (void)H5Sclose(in_memory);
    (void)H5Sclose(in_file);
    return well || fail_to_read(array, error);
}

static bool read_raw(const OpenArray *array, int64_t first, int64_t count, void *bytes) {
    int64_t size = element_sizes[array->element];
    for (int64_t done = 0; done < count * size;) {
        ssize_t got = pread(array->file->descriptor, (char *)bytes + done,
                            (size_t)(count * size - done), array->offset + first * size + done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += max_count(got, 0);
    }
    return true;
}

#define CONVERT(To, target, expression)                                                            \
    for (int64_t i = 0; i < count; i++)                                                            \
        ((To *)(target))[i] = (To)(expression);                                                    \
    break
#define WIDEN(From) CONVERT(double, values, ((const From *)raw)[i])

static void widen(Element element, const void *raw, int64_t count, double *values) {
    /* clang-format off */
    switch (element) {
    case ELEMENT_I8: WIDEN(int8_t);
    case ELEMENT_U8: WIDEN(uint8_t);
    case ELEMENT_I16: WIDEN(int16_t);
    case ELEMENT_U16: WIDEN(uint16_t);
    case ELEMENT_I32: WIDEN(int32_t);
    case ELEMENT_U32: WIDEN(uint32_t);
    case ELEMENT_I64: WIDEN(int64_t);
    case ELEMENT_U64: WIDEN(uint64_t);
    case ELEMENT_F32: WIDEN(float);
    default: WIDEN(double);
    }
    /* clang-format on */
}

static void narrow(const double *values, int64_t count, FieldType type, void *target) {
    /* clang-format off */
    switch (type) {
    case FIELD_BYTE: CONVERT(uint8_t, target, clamp(values[i], 0, UINT8_MAX));
    case FIELD_INT32: CONVERT(int32_t, target, clamp(values[i], INT32_MIN, INT32_MAX));
    case FIELD_INT64: CONVERT(int64_t, target, clamp(values[i], -0x1p62, 0x1p62));
    case FIELD_FLOAT: CONVERT(float, target, values[i]);
    default: CONVERT(double, target, values[i]);
    }
    /* clang-format on */
}

static const Element field_elements[] = {[FIELD_REAL] = ELEMENT_F64,
                                         [FIELD_FLOAT] = ELEMENT_F32,
                                         [FIELD_INT32] = ELEMENT_I32,
                                         [FIELD_INT64] = ELEMENT_I64,
                                         [FIELD_BYTE] = ELEMENT_U8};

static bool read_run(const OpenArray *array, int64_t first, int64_t count, FieldType type,
                     char *target) {
    if (array->element == field_elements[type])
        return read_raw(array, first, count, target);
    _Alignas(double) char raw[PIECE * sizeof(double)] = {0};
    double values[PIECE];
    for (int64_t done = 0; done < count; done += PIECE) {
        int64_t piece = min_count(PIECE, count - done);
        if (!read_raw(array, first + done, piece, raw))
            return false;
        widen(array->element, raw, piece, values);
        narrow(values, piece, type, target + done * element_sizes[field_elements[type]]);
    }
    return true;
}

static bool read_directly(const OpenArray *array, Range rows, Range columns, FieldType type,
                          char *target, pf_error *error) {
    int64_t width = columns.end - columns.begin, stride = array->facts.columns;
    int64_t together = width == stride ? rows.end - rows.begin : 1;
    for (int64_t row = rows.begin; row < rows.end; row += together) {
        if (!read_run(array, row * stride + columns.begin, together * width, type, target))
            return fail_to_read(array, error);
        target += width * element_sizes[field_elements[type]];
    }
    return true;
}

bool foreign_read(const ForeignArray *array, Range rows, Range columns, FieldType type,
                  void *values, pf_error *error) {
    const OpenArray *open = (const OpenArray *)array;
    int64_t count = (rows.end - rows.begin) * (columns.end - columns.begin);
    if (count == 0)
        return true;
    if (array->is_direct
            ? !read_directly(open, rows, columns, type, values, error)
            : !read_through_hdf5(open, rows, columns, store_number_type(type), values, error))
        return false;
    for (int64_t i = 0; open->na != 0 && i < count; i++) {
        if (type == FIELD_REAL && ((double *)values)[i] == open->na)
            ((double *)values)[i] = NAN;
        if (type == FIELD_FLOAT && ((float *)values)[i] == open->na)
            ((float *)values)[i] = NAN;
    }
    return true;
}

/* Moves texts that HDF5 allocated into one block of the pool. */
static void adopt_texts(char **texts, int64_t count, Pool *pool) {
    int64_t bytes = count;
    for (int64_t i = 0; i < count; i++)
        bytes += texts[i] ? (int64_t)strlen(texts[i]) : 0;
    char *next = POOL_NEW(pool, char, bytes);
    for (int64_t i = 0; i < count; i++) {
        char *text = texts[i];
        texts[i] = next;
        if (next)
            next = stpcpy(next, text ? text : "") + 1;
        (void)H5free_memory(text);
    }
}

char **foreign_read_texts(const ForeignArray *array, Range rows, Range columns, Pool *pool,
                          pf_error *error) {
    const OpenArray *open = (const OpenArray *)array;
    int64_t count = (rows.end - rows.begin) * (columns.end - columns.begin);
    bool is_variable = H5Tis_variable_str(open->type) > 0;
    size_t width = is_variable ? 0 : H5Tget_size(open->type) + 1;
    char **texts = POOL_NEW(pool, char *, count), *block = pool_allocate(pool, count, width);
    hid_t type = H5Tcopy(open->type);
    if (!is_variable) {
        (void)H5Tset_size(type, width);
        (void)H5Tset_strpad(type, H5T_STR_NULLTERM);
    }
    bool well = pool_check(pool, error) &&
                (count == 0 || read_through_hdf5(open, rows, columns, type,
                                                 is_variable ? (void *)texts : block, error));
    (void)H5Tclose(type);
    if (well && is_variable)
        adopt_texts(texts, count, pool);
    for (int64_t i = 0; well && !is_variable && i < count; i++)
        texts[i] = block + (size_t)i * width;
    return well && pool_check(pool, error) ? texts : NULL;
}
