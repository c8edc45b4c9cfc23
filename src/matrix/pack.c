#include "matrix/pack.h"

#include "matrix/pass.h"

#include <string.h>

/* Picking from shorter dense rows loads most of their cache lines anyway. */
enum { SHORTEST_DENSE_ROW = 256, DENSE_SHARE = 4, SPARE_BYTES = 128 << 20 };

static bool reserve(Packing *packing, void **block, int64_t *capacity, int64_t bytes) {
    if (bytes <= *capacity && *block)
        return true;
    void *grown = pool_resize(&packing->pool, *block, bytes, 1);
    if (grown) {
        *block = grown;
        *capacity = bytes;
    }
    return grown != NULL;
}

static inline void copy_value(size_t size, void *to, int64_t at, const void *from,
                              int64_t position) {
    memcpy((char *)to + at * (int64_t)size, (const char *)from + position * (int64_t)size, size);
}

static inline __attribute__((always_inline)) void copy_dense(size_t size, const Packing *packing,
                                                             const Matrix *source,
                                                             const int32_t *features, Range columns,
                                                             Range rows) {
    void *to = packing->values;
    const void *from = source->values;
    int64_t stride = packing->matrix.stride, source_stride = rows_stride(source);
    for (int64_t i = rows.begin; i < rows.end; i++)
        for (int64_t c = columns.begin; c < columns.end; c++)
            copy_value(size, to, i * stride + c, from, i * source_stride + features[c]);
}

static bool pack_dense(Packing *packing, const Matrix *source, const int32_t *features,
                       int32_t count, int32_t kept, int threads) {
    int64_t column_bytes = max_count(1, source->rows * value_size(source->type)),
            stride = packing->matrix.stride;
    int64_t limit = min_count(source->columns / 2,
                              source->columns / DENSE_SHARE + SPARE_BYTES / 2 / column_bytes);
    if (count > 0 && (source->columns < SHORTEST_DENSE_ROW || count > limit))
        return false;
    if (count > stride || kept == 0)
        stride = min_count(limit, count + count / 2);
    ValueType type = count > 0 ? source->type : VALUE_DOUBLE;
    if (!reserve(packing, &packing->values, &packing->values_bytes,
                 source->rows * stride * value_size(type)))
        return false;
    int64_t size = value_size(type);
    if (kept > 0 && stride > packing->matrix.stride)
        spread_rows(packing->values, stride * size, packing->values, packing->matrix.stride * size,
                    source->rows, kept * size);
    packing->matrix = (Matrix){.rows = source->rows,
                               .columns = count,
                               .type = type,
                               .values = packing->values,
                               .stride = stride};
    int parts = parts_for(8 * source->rows * (count - kept), threads);
#pragma omp parallel for num_threads(threads) schedule(static, 1) if (parts > 1)
    for (int part = 0; part < parts; part++) {
        Range columns = {kept, count},
              rows = range_part(count > kept ? source->rows : 0, parts, part);
        if (type == VALUE_DOUBLE)
            copy_dense(sizeof(double), packing, source, features, columns, rows);
        else if (type == VALUE_FLOAT)
            copy_dense(sizeof(float), packing, source, features, columns, rows);
        else
            copy_dense(1, packing, source, features, columns, rows);
    }
    return true;
}

/* Branch-free: every entry is written, and the kept ones advance. Past `end`, the part's share,
 * nothing is left to keep. */
static inline __attribute__((always_inline)) void copy_sparse(size_t size, const Packing *packing,
                                                              const Matrix *source,
                                                              const int32_t *column_of, Range rows,
                                                              Range share) {
    int64_t *row_starts = packing->row_starts, at = share.begin;
    int32_t *indices = packing->indices;
    void *values = packing->values;
    const Matrix from = *source;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        row_starts[i] = at;
        for (int64_t e = from.row_starts[i], end = from.row_starts[i + 1];
             e < end && at < share.end; e++) {
            int32_t column = column_of[from.indices[e]];
            indices[at] = column - 1;
            if (size > 0)
                copy_value(size, values, at, from.values, e);
            at += column != 0;
        }
    }
}

static int64_t count_kept(const Matrix *source, const int32_t *column_of, Range rows) {
    int64_t kept = 0;
    for (int64_t e = source->row_starts[rows.begin]; e < source->row_starts[rows.end]; e++)
        kept += column_of[source->indices[e]] != 0;
    return kept;
}

static bool pack_sparse(Packing *packing, const Matrix *source, int32_t count,
                        const int32_t *column_of, int threads) {
    enum { MAX_PARTS = 256 };
    int64_t starts[MAX_PARTS + 1] = {0}, size = value_size(source->type);
    int parts = parts_for(matrix_entries(source), (int)min_count(threads, MAX_PARTS));
#pragma omp parallel for num_threads(threads) schedule(static, 1) if (parts > 1)
    for (int part = 0; part < parts; part++)
        starts[part + 1] = count_kept(source, column_of, matrix_part(source, parts, part));
    for (int part = 0; part < parts; part++)
        starts[part + 1] += starts[part];
    int64_t entries = starts[parts];
    if (entries * (size + 4) > matrix_bytes(source) * 2 / 5 + SPARE_BYTES ||
        !reserve(packing, &packing->row_starts, &packing->row_starts_bytes,
                 8 * (source->rows + 1)) ||
        !reserve(packing, &packing->indices, &packing->indices_bytes, 4 * entries) ||
        !reserve(packing, &packing->values, &packing->values_bytes, size * entries))
        return false;
#pragma omp parallel for num_threads(threads) schedule(static, 1) if (parts > 1)
    for (int part = 0; part < parts; part++) {
        Range rows = matrix_part(source, parts, part), share = {starts[part], starts[part + 1]};
        if (source->type == VALUE_DOUBLE)
            copy_sparse(sizeof(double), packing, source, column_of, rows, share);
        else if (source->type == VALUE_FLOAT)
            copy_sparse(sizeof(float), packing, source, column_of, rows, share);
        else if (source->type == VALUE_BYTE)
            copy_sparse(1, packing, source, column_of, rows, share);
        else
            copy_sparse(0, packing, source, column_of, rows, share);
    }
    ((int64_t *)packing->row_starts)[source->rows] = entries;
    packing->matrix = (Matrix){.rows = source->rows,
                               .columns = count,
                               .type = source->type,
                               .values = packing->values,
                               .row_starts = packing->row_starts,
                               .indices = packing->indices};
    return true;
}

bool pack_columns(Packing *packing, const Matrix *source, const int32_t *features, int32_t count,
                  int32_t kept, const int32_t *column_of, int threads) {
    if (count == source->columns ||
        !reserve(packing, &packing->shift, &packing->shift_bytes, source->shift ? 8LL * count : 0))
        return false;
    bool packed = matrix_is_sparse(source) && count > 0
                      ? pack_sparse(packing, source, count, column_of, threads)
                      : pack_dense(packing, source, features, count, kept, threads);
    double *shift = packing->shift;
    for (int32_t c = 0; packed && source->shift && c < count; c++) {
        shift[c] = source->shift[features[c]];
        if (shift[c] != 0)
            packing->matrix.shift = shift;
    }
    return packed;
}
