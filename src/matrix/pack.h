/* A copy of some columns, so that passes read nothing else. Local. */
#pragma once

#include "matrix/matrix.h"

/* A zeroed Packing is empty. Its arrays grow as needed and are reused. */
typedef struct {
    Pool pool;
    Matrix matrix;
    void *values, *indices, *row_starts, *shift;
    int64_t values_bytes, indices_bytes, row_starts_bytes, shift_bytes;
} Packing;

/* Column c of the copy is source column features[c]; `column_of` maps back, to c + 1 or 0. The
 * first `kept` are as in the last call. False, with nothing lost, where a copy would save too
 * little or take too much memory: use the source then. */
bool pack_columns(Packing *packing, const Matrix *source, const int32_t *features, int32_t count,
                  int32_t kept, const int32_t *column_of, int threads);
