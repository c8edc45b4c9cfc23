/* Loads rows of an HDF5 matrix, however it lies in the file. */
#include "data/converted.h"
#include "data/hdf5_file.h"

#include <string.h>

enum { PIECE_ENTRIES = 1 << 18, TILE = 32, SAMPLES = 32, SAMPLE_VALUES = 1 << 13 };

bool hdf5_is_direct(const Hdf5File *file) {
    return !file->by_columns && (file->form.type == VALUE_ONE || file->values->is_direct) &&
           (!file->form.sparse || file->indices->is_direct);
}

bool hdf5_read_starts(const Hdf5File *file, Range part, int64_t *starts, pf_error *error) {
    if (!foreign_read(file->starts, part, ONLY_COLUMN, FIELD_INT64, starts, error))
        return false;
    for (int64_t i = 0; i < part.end - part.begin; i++)
        if (starts[i] < (i ? starts[i - 1] : 0) || starts[i] > file->form.entries)
            return fail(error, "%s is inconsistent: %s falls or passes its end at position %lld",
                        file->path, file->starts->path, (long long)part.begin + i);
    return true;
}

static bool load_entries(const Hdf5File *file, Range entries, const Matrix *matrix,
                         pf_error *error) {
    int64_t first = matrix->row_starts[0];
    return foreign_read(file->indices, entries, ONLY_COLUMN, FIELD_INT32,
                        (int32_t *)matrix->indices + first, error) &&
           (matrix->type == VALUE_ONE ||
            foreign_read(file->values, entries, ONLY_COLUMN, field_for(matrix->type),
                         (char *)matrix->values + first * value_size(matrix->type), error));
}

bool hdf5_count_rows(Reader *reader, Hdf5File *file, pf_error *error) {
    Form form = file->form;
    if (!reader_fits(reader, 8.0 * ((double)form.rows + form.columns), error))
        return false;
    int64_t *rows = POOL_NEW(&file->pool, int64_t, PIECE_ENTRIES);
    int64_t *starts = POOL_NEW(&file->pool, int64_t, form.rows + 1);
    file->column_starts = POOL_NEW(&file->pool, int64_t, (int64_t)form.columns + 1);
    if (!pool_check(&file->pool, error) ||
        !hdf5_read_starts(file, (Range){0, (int64_t)form.columns + 1}, file->column_starts, error))
        return false;
    for (int64_t first = 0; first < form.entries; first += PIECE_ENTRIES) {
        Range piece = {first, min_count(first + PIECE_ENTRIES, form.entries)};
        if (!reader_goes_on(reader, 0) ||
            !foreign_read(file->indices, piece, ONLY_COLUMN, FIELD_INT64, rows, error))
            return false;
        for (int64_t i = 0; i < piece.end - first; i++) {
            if (rows[i] < 0 || rows[i] >= form.rows)
                return fail(
                    error, "%s is inconsistent: %s has the index %lld, out of range for %lld rows",
                    file->path, file->indices->path, (long long)rows[i], (long long)form.rows);
            starts[rows[i] + 1]++;
        }
    }
    for (int64_t row = 0; row < form.rows; row++)
        starts[row + 1] += starts[row];
    file->row_starts = starts;
    return true;
}

/* One pass over all of a CSC matrix, keeping the entries of `rows`. */
static bool gather_columns(const Hdf5File *file, Range rows, const Matrix *matrix, Pool *pool,
                           pf_error *error) {
    int64_t *next = POOL_NEW(pool, int64_t, matrix->rows),
            *owners = POOL_NEW(pool, int64_t, PIECE_ENTRIES);
    double *values = POOL_NEW(pool, double, PIECE_ENTRIES);
    if (!pool_check(pool, error))
        return false;
    memcpy(next, matrix->row_starts, (size_t)matrix->rows * sizeof *next);
    int32_t column = 0;
    for (int64_t first = 0; first < file->form.entries; first += PIECE_ENTRIES) {
        Range piece = {first, min_count(first + PIECE_ENTRIES, file->form.entries)};
        if (!foreign_read(file->indices, piece, ONLY_COLUMN, FIELD_INT64, owners, error) ||
            !foreign_read(file->values, piece, ONLY_COLUMN, FIELD_REAL, values, error))
            return false;
        for (int64_t i = 0; i < piece.end - first; i++) {
            while (file->column_starts[column + 1] <= first + i)
                column++;
            if (owners[i] < rows.begin || owners[i] >= rows.end)
                continue;
            int64_t row = owners[i] - rows.begin, entry = next[row]++;
            if (entry >= matrix->row_starts[row + 1])
                return fail(error, "%s changed while it was being read", file->path);
            ((int32_t *)matrix->indices)[entry] = column;
            value_put(matrix->type, matrix->values, entry, values[i]);
        }
    }
    return true;
}

/* A few columns at a time, so that both sides of the transposition stay in cache. */
static bool transpose_columns(const Hdf5File *file, Range rows, const Matrix *matrix, Pool *pool,
                              pf_error *error) {
    int64_t band = min_count(max_count(PIECE_ENTRIES / matrix->rows, TILE), matrix->columns);
    double *values = POOL_NEW(pool, double, band * matrix->rows);
    if (!pool_check(pool, error))
        return false;
    for (int64_t first = 0; first < matrix->columns; first += band) {
        Range columns = {first, min_count(first + band, matrix->columns)};
        if (!foreign_read(file->values, columns, rows, FIELD_REAL, values, error))
            return false;
        for (int64_t tile = first; tile < columns.end; tile += TILE)
            for (int64_t row = 0; row < matrix->rows; row++)
                for (int64_t j = tile; j < min_count(tile + TILE, columns.end); j++)
                    value_put(matrix->type, matrix->values, row * matrix->columns + j,
                              values[(j - first) * matrix->rows + row]);
    }
    return true;
}

bool hdf5_load(const Hdf5File *file, Range rows, int64_t first_entry, const Matrix *matrix,
               pf_error *error) {
    if (file->by_columns) {
        Pool pool = {0};
        bool well = (file->form.sparse ? gather_columns : transpose_columns)(file, rows, matrix,
                                                                             &pool, error);
        pool_free(&pool);
        return well;
    }
    if (file->form.sparse)
        return load_entries(file, (Range){first_entry, first_entry + matrix_entries(matrix)},
                            matrix, error);
    return foreign_read(file->values, rows, (Range){0, matrix->columns}, field_for(matrix->type),
                        (void *)matrix->values, error);
}

/* The shape is known; the type and the share of zeros come from runs spread over the values. */
bool hdf5_sample(const Hdf5File *file, Content *content, bool *complete, pf_error *error) {
    const ForeignArray *array = file->values;
    int64_t width = min_count(array->columns, SAMPLE_VALUES), seen = 0;
    int64_t all_rows = file->form.sparse ? file->form.entries : array->rows;
    int64_t height = SAMPLE_VALUES / max_count(width, 1);
    /* Each run of a compressed array costs a whole chunk. */
    int runs = array->is_direct || all_rows <= SAMPLES * height ? SAMPLES : 2;
    double values[SAMPLE_VALUES];
    *content = (Content){VALUE_ONE, 0, false};
    for (int run = 0; run < runs; run++) {
        Range rows = range_part(all_rows, runs, run);
        rows.end = min_count(rows.end, rows.begin + height);
        int64_t first = (array->columns - width) * run / (runs - 1);
        if (!foreign_read(array, rows, (Range){first, first + width}, FIELD_REAL, values, error))
            return false;
        Matrix sample = role_matrix(values, rows.end - rows.begin, (int)width);
        Content part = content_of(&sample);
        content->type = part.type > content->type ? part.type : content->type;
        content->nonzeros += part.nonzeros;
        seen += matrix_entries(&sample);
    }
    *complete = seen == file->form.entries;
    if (!*complete)
        content->nonzeros =
            (int64_t)((double)content->nonzeros / (double)seen * (double)file->form.entries);
    return true;
}
