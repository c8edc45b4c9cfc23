/* How rows lie in memory. */
#pragma once

#include <stdint.h>

/* VALUE_ONE is for sparse rows whose entries are all 1: no values are stored. */
typedef enum { VALUE_ONE, VALUE_BYTE, VALUE_FLOAT, VALUE_DOUBLE } ValueType;

static inline int64_t value_size(ValueType type) {
    return type == VALUE_DOUBLE ? 8 : type == VALUE_FLOAT ? 4 : type == VALUE_BYTE ? 1 : 0;
}

typedef struct {
    int64_t rows;
    int32_t columns;
    ValueType type;
    const void *values;        /* uint8_t, float or double; finite */
    const int64_t *row_starts; /* rows + 1; NULL when dense */
    const int32_t *indices;    /* from 0, in any order, none repeated within a row */

    /* Set only by the solver's own views; NULL and 0 elsewhere. */
    const double *shift; /* subtracted from each stored entry of a column */
    int64_t stride;      /* dense: elements between rows, if not `columns` */
} Rows;

static inline int64_t rows_stride(const Rows *rows) {
    return rows->stride ? rows->stride : rows->columns;
}

static inline double value_at(ValueType type, const void *values, int64_t position) {
    switch (type) {
    case VALUE_DOUBLE:
        return ((const double *)values)[position];
    case VALUE_FLOAT:
        return ((const float *)values)[position];
    case VALUE_BYTE:
        return ((const uint8_t *)values)[position];
    default:
        return 1;
    }
}
