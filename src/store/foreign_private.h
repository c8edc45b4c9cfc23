/* What the parts of foreign.h share. */
#pragma once

#include "store/foreign.h"

#include <hdf5.h>

typedef enum {
    ELEMENT_I8,
    ELEMENT_U8,
    ELEMENT_I16,
    ELEMENT_U16,
    ELEMENT_I32,
    ELEMENT_U32,
    ELEMENT_I64,
    ELEMENT_U64,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_OTHER /* only HDF5 can convert it */
} Element;

typedef struct OpenArray {
    ForeignArray facts; /* first, so that either pointer gives the other */
    Foreign *file;
    struct OpenArray *next;
    const char *set_path, *member; /* `member` is NULL unless the set is a compound */
    hid_t set, type;
    Element element;
    int64_t offset; /* in the file, if direct */
    double na;      /* the integer that R writes for NA, else 0 */
} OpenArray;

struct Foreign {
    Pool pool;
    const char *path;
    hid_t handle;
    int descriptor;
    OpenArray *arrays;
};

/* Opens the data set that `path` is, or is a member of. Negative if there is none. */
hid_t foreign_open_set(Foreign *file, const char *path, const char **set_path, const char **member);

/* Lets HDF5 read h5py's LZF filter. */
void foreign_register_lzf(void);
