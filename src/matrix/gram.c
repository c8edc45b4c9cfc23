#include "matrix/gram.h"

#include "matrix/lapack.h"
#include "matrix/pass.h"

#include <string.h>

enum { PANEL_VALUES = 1 << 20, FEWEST_PANEL_ROWS = 512, MOST_PANEL_ROWS = 4096 };

static int panel_rows(int count) {
    return (int)max_count(FEWEST_PANEL_ROWS,
                          min_count(MOST_PANEL_ROWS, PANEL_VALUES / max_count(count, 1)));
}

void gram_reserve(GramBuilder *builder, const Matrix *matrix, int capacity, int width, Pool *pool) {
    builder->capacity = capacity;
    builder->columns = POOL_NEW(pool, int32_t, capacity);
    builder->outputs = POOL_NEW(pool, int32_t, capacity);
    builder->centres = POOL_NEW(pool, double, capacity);
    builder->sums = POOL_NEW(pool, double, capacity + 1);
    builder->sample_capacity = (int)min_count(MOST_PANEL_ROWS, matrix->rows * width + 1);
    builder->rows = POOL_NEW(pool, int64_t, builder->sample_capacity);
    builder->factors = POOL_NEW(pool, double, builder->sample_capacity *min_count(width, capacity));
    int64_t most = max_count(PANEL_VALUES, (int64_t)FEWEST_PANEL_ROWS * capacity);
    /* The same on every rank, as reductions go through the panel. */
    builder->panel_values = min_count(most, (int64_t)MOST_PANEL_ROWS * capacity);
    builder->panel =
        POOL_NEW(pool, double, builder->panel_values + 2 * (capacity + 1LL) * builder->threads);
    if (matrix_is_sparse(matrix)) {
        builder->dense_rows = POOL_NEW(pool, double, (int64_t)builder->threads * matrix->columns);
        builder->position_of = POOL_NEW(pool, int32_t, matrix->columns);
    }
}

static double stored_entry(const Matrix *matrix, int64_t e) {
    double x = value_at(matrix->type, matrix->values, e);
    return matrix->shift ? x - matrix->shift[matrix->indices[e]] : x;
}

static inline __attribute__((always_inline)) void
fill_panel_row(ValueType from_type, ValueType type, const GramBuilder *builder, int count,
               int sample, const void *from, const double *shift) {
    const double *factors = builder->factors + (int64_t)sample * builder->width;
    const Gram panel = {.type = type, .values = builder->panel, .stride = count};
    const int32_t *columns = builder->columns, *outputs = builder->outputs;
    const double *centres = builder->centres;
    for (int a = 0; a < count; a++) {
        int32_t j = columns[a];
        double x = j < 0 ? j == GRAM_ONES : value_at(from_type, from, j);
        if (shift && j >= 0)
            x -= shift[j];
        gram_set(&panel, sample, a, (x - centres[a]) * factors[outputs[a]]);
    }
}

static void fill_panel(const GramBuilder *builder, const Gram *gram, int part, Range samples) {
    const Matrix *matrix = builder->matrix;
    bool sparse = matrix_is_sparse(matrix);
    double *dense = sparse ? builder->dense_rows + (int64_t)part * matrix->columns : NULL;
    ValueType type = sparse ? VALUE_DOUBLE : matrix->type;
    const double *shift = sparse ? NULL : matrix->shift;
    int64_t row_bytes = rows_stride(matrix) * value_size(type);
    for (int s = (int)samples.begin; s < samples.end; s++) {
        int64_t row = builder->rows[s];
        Range entries = {0};
        const void *from = dense;
        if (sparse)
            entries = (Range){matrix->row_starts[row], matrix->row_starts[row + 1]};
        else
            from = (const char *)matrix->values + row * row_bytes;
        for (int64_t byte = 0; !sparse && s + 2 < samples.end && byte < min_count(row_bytes, 2048);
             byte += 64)
            __builtin_prefetch((const char *)matrix->values + builder->rows[s + 2] * row_bytes +
                               byte);
        for (int64_t e = entries.begin; e < entries.end; e++)
            dense[matrix->indices[e]] = stored_entry(matrix, e);
        if (type == VALUE_DOUBLE && gram->type == VALUE_FLOAT && !shift)
            fill_panel_row(VALUE_DOUBLE, VALUE_FLOAT, builder, gram->count, s, from, NULL);
        else if (type == VALUE_DOUBLE && !shift)
            fill_panel_row(VALUE_DOUBLE, VALUE_DOUBLE, builder, gram->count, s, from, NULL);
        else
            fill_panel_row(type, gram->type, builder, gram->count, s, from, shift);
        for (int64_t e = entries.begin; e < entries.end; e++)
            dense[matrix->indices[e]] = 0;
    }
}

static void add_panel(const GramBuilder *builder, const Gram *gram) {
    int parts = parts_for((int64_t)builder->samples * gram->count, builder->threads);
#pragma omp parallel for num_threads(builder->threads) schedule(static, 1) if (parts > 1)
    for (int part = 0; part < parts; part++)
        fill_panel(builder, gram, part, range_part(builder->samples, parts, part));

    static const float float_one = 1;
    static const double double_one = 1;
    bool single = gram->type == VALUE_FLOAT;
    const void *one = single ? (const void *)&float_one : &double_one;
    int added = gram->count - gram->known, stride = (int)gram->stride;
    int64_t skip = gram->known * value_size(gram->type);
    const char *new_columns = (const char *)builder->panel + skip;
    char *new_rows = gram_row(gram, gram->known);
    if (gram->known > 0)
        (single ? sgemm_ : dgemm_)("N", "T", &gram->known, &added, &builder->samples, one,
                                   builder->panel, &gram->count, new_columns, &gram->count, one,
                                   new_rows, &stride, 1, 1);
    (single ? ssyrk_ : dsyrk_)("U", "N", &added, &builder->samples, one, new_columns, &gram->count,
                               one, new_rows + skip, &stride, 1, 1);
}

/* The parts that add entry products. All but the first have sums of their own in the panel. */
static int entry_parts(const GramBuilder *builder, const Gram *gram) {
    int64_t length = (int64_t)gram->count * (gram->count + 1) + 1;
    return (int)min_count(parts_for(16 * builder->matrix->rows, builder->threads),
                          1 + builder->panel_values / length);
}

typedef struct {
    double *products, *columns; /* the columns' sums end with the sum of the weights */
    int64_t stride;
} EntrySums;

static EntrySums entry_sums(const GramBuilder *builder, const Gram *gram, int part) {
    if (part == 0)
        return (EntrySums){gram->values, builder->sums, gram->stride};
    int64_t count = gram->count;
    double *own = builder->panel + (part - 1) * (count * (count + 1) + 1);
    return (EntrySums){own, own + count * count, count};
}

/* Each pair of entries adds to one of its two places, and gram_end folds the triangles. */
static void add_entry_products(const GramBuilder *builder, const Gram *gram, int part,
                               Range samples) {
    const Matrix matrix = *builder->matrix;
    EntrySums sums = entry_sums(builder, gram, part);
    double *values = builder->panel + builder->panel_values + 2LL * part * (builder->capacity + 1);
    int64_t *positions = (int64_t *)(values + builder->capacity + 1);
    for (int64_t s = samples.begin; s < samples.end; s++) {
        int64_t row = builder->rows[s], found = 0;
        double weight = builder->factors[s] * builder->factors[s];
        for (int64_t e = matrix.row_starts[row]; e < matrix.row_starts[row + 1]; e++) {
            int32_t position = builder->position_of[matrix.indices[e]];
            positions[found] = position - 1;
            values[found] = stored_entry(&matrix, e);
            found += position > 0;
        }
        for (int64_t i = 0; i < found; i++) {
            double weighted = weight * values[i],
                   *products = sums.products + positions[i] * sums.stride;
            sums.columns[positions[i]] += weighted;
            for (int64_t other = 0; other <= i; other++)
                products[positions[other]] += weighted * values[other];
        }
        sums.columns[gram->count] += weight;
    }
}

static void flush(GramBuilder *builder, const Gram *gram) {
    if (builder->by_entries) {
        int parts = entry_parts(builder, gram);
#pragma omp parallel for num_threads(builder->threads) schedule(static, 1) if (parts > 1)
        for (int part = 0; part < parts; part++)
            add_entry_products(builder, gram, part, range_part(builder->samples, parts, part));
    } else if (builder->samples > 0) {
        add_panel(builder, gram);
    }
    builder->samples = 0;
}

void gram_begin(GramBuilder *builder, const Gram *gram) {
    for (int a = gram->known; a < gram->count; a++)
        memset(gram_row(gram, a), 0, (size_t)(gram->count * value_size(gram->type)));
    memset(builder->sums, 0, ((size_t)gram->count + 1) * sizeof(double));
    for (int part = 1; builder->by_entries && part < entry_parts(builder, gram); part++)
        memset(entry_sums(builder, gram, part).products, 0,
               ((size_t)gram->count * ((size_t)gram->count + 1) + 1) * sizeof(double));
    for (int a = 0; builder->by_entries && a < gram->count; a++)
        if (builder->columns[a] >= 0)
            builder->position_of[builder->columns[a]] = a + 1;
}

double *gram_add_row(GramBuilder *builder, const Gram *gram, int64_t row) {
    if (builder->samples == min_count(builder->sample_capacity, panel_rows(gram->count)))
        flush(builder, gram);
    builder->rows[builder->samples] = row;
    return builder->factors + (int64_t)builder->samples++ * builder->width;
}

static void fold_entry_products(const GramBuilder *builder, const Gram *gram) {
    for (int part = 0; part < entry_parts(builder, gram); part++) {
        EntrySums sums = entry_sums(builder, gram, part);
        for (int64_t a = 0; a < gram->count; a++) {
            double *row = gram_row(gram, a);
            for (int64_t b = 0; b < a; b++)
                row[b] += sums.products[b * sums.stride + a];
            for (int64_t b = 0; part > 0 && b <= a; b++)
                row[b] += sums.products[a * sums.stride + b];
        }
        for (int a = 0; part > 0 && a <= gram->count; a++)
            builder->sums[a] += sums.columns[a];
    }
}

/* Σ w (xₐ − cₐ)(x_b − c_b) from Σ w xₐ x_b; a column of ones is one of zeros less −1. */
static void centre_entry_products(GramBuilder *builder, const Gram *gram) {
    double *centres = builder->centres, *sums = builder->sums, total = sums[gram->count];
    for (int a = 0; a < gram->count; a++) {
        if (builder->columns[a] >= 0)
            builder->position_of[builder->columns[a]] = 0;
        centres[a] -= builder->columns[a] == GRAM_ONES;
    }
    for (int a = gram->known; a < gram->count; a++) {
        double *row = gram_row(gram, a), rest = centres[a] * total - sums[a];
        for (int b = 0; b <= a; b++)
            row[b] += rest * centres[b] - centres[a] * sums[b];
    }
}

void gram_end(GramBuilder *builder, const Gram *gram) {
    flush(builder, gram);
    if (!builder->by_entries)
        return;
    fold_entry_products(builder, gram);
    centre_entry_products(builder, gram);
}

void gram_mirror(const Gram *gram, int threads) {
    enum { TILE = 16 };
    int parts = parts_for((int64_t)gram->count * (gram->count - gram->known), threads);
#pragma omp parallel for num_threads(threads) schedule(static, 1) if (parts > 1)
    for (int first = 0; first < gram->count; first += TILE)
        for (int a = (int)max_count(gram->known, first); a < gram->count; a++)
            for (int b = first; b < min_count(a, first + TILE); b++)
                gram_set(gram, b, a, gram_entry(gram, a, b));
}
