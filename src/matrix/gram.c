#include "matrix/gram.h"

#include "matrix/lapack.h"
#include "matrix/pass.h"

#include <string.h>

enum { PANEL_VALUES = 1 << 20, FEWEST_PANEL_ROWS = 512, MOST_PANEL_ROWS = 4096 };
enum { SMALL_GRAM = 320, SMALL_PANEL_ROWS = 256 };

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

/* Rows of Z, for some samples, as a Gram matrix's type. */
typedef struct {
    Gram values;
    Range samples;
} Panel;

static inline __attribute__((always_inline)) void
fill_panel_row(ValueType from_type, ValueType type, const GramBuilder *builder, const Panel *panel,
               int64_t sample, const void *from, const double *shift) {
    const double *factors = builder->factors + sample * builder->width, *centres = builder->centres;
    const Gram row = {.type = type,
                      .values = gram_row(&panel->values, sample - panel->samples.begin)};
    const int32_t *columns = builder->columns, *outputs = builder->outputs;
    int count = panel->values.count, ordered = shift ? count : builder->ordered_from;
    for (int a = 0; a < ordered; a++) {
        int32_t j = columns[a];
        double x = j < 0 ? j == GRAM_ONES : value_at(from_type, from, j);
        if (shift && j >= 0)
            x -= shift[j];
        gram_set(&row, 0, a, (x - centres[a]) * factors[outputs[a]]);
    }
    int64_t skip = ordered < count ? columns[ordered] - ordered : 0;
    double factor = *factors;
#pragma omp simd
    for (int64_t a = ordered; a < count; a++)
        gram_set(&row, 0, a, (value_at(from_type, from, a + skip) - centres[a]) * factor);
}

static void fill_row(const GramBuilder *builder, const Panel *panel, int64_t sample, ValueType type,
                     const void *from, const double *shift) {
    bool single = panel->values.type == VALUE_FLOAT;
    if (type == VALUE_DOUBLE && single && !shift)
        fill_panel_row(VALUE_DOUBLE, VALUE_FLOAT, builder, panel, sample, from, NULL);
    else if (type == VALUE_DOUBLE && !shift)
        fill_panel_row(VALUE_DOUBLE, VALUE_DOUBLE, builder, panel, sample, from, NULL);
    else if (type == VALUE_FLOAT && single && !shift)
        fill_panel_row(VALUE_FLOAT, VALUE_FLOAT, builder, panel, sample, from, NULL);
    else if (type == VALUE_BYTE && single && !shift)
        fill_panel_row(VALUE_BYTE, VALUE_FLOAT, builder, panel, sample, from, NULL);
    else
        fill_panel_row(type, panel->values.type, builder, panel, sample, from, shift);
}

static void fill_panel(const GramBuilder *builder, const Panel *panel, int part, Range samples) {
    const Matrix *matrix = builder->matrix;
    int64_t row_bytes = rows_stride(matrix) * value_size(matrix->type);
    for (int64_t s = samples.begin; !matrix_is_sparse(matrix) && s < samples.end; s++) {
        const char *ahead = (const char *)matrix->values +
                            builder->rows[min_count(s + 4, builder->samples - 1)] * row_bytes;
        for (int64_t byte = 0; byte < min_count(row_bytes, 2048); byte += 64)
            __builtin_prefetch(ahead + byte);
        fill_row(builder, panel, s, matrix->type,
                 (const char *)matrix->values + builder->rows[s] * row_bytes, matrix->shift);
    }
    for (int64_t s = samples.begin; matrix_is_sparse(matrix) && s < samples.end; s++) {
        double *dense = builder->dense_rows + (int64_t)part * matrix->columns;
        const int64_t *starts = matrix->row_starts + builder->rows[s];
        for (int64_t e = starts[0]; e < starts[1]; e++)
            dense[matrix->indices[e]] = stored_entry(matrix, e);
        fill_row(builder, panel, s, VALUE_DOUBLE, dense, NULL);
        for (int64_t e = starts[0]; e < starts[1]; e++)
            dense[matrix->indices[e]] = 0;
    }
}

static void multiply_panel(const Panel *panel, const Gram *gram) {
    static const float float_one = 1;
    static const double double_one = 1;
    bool single = gram->type == VALUE_FLOAT;
    const void *one = single ? (const void *)&float_one : &double_one;
    int added = gram->count - gram->known, stride = (int)gram->stride;
    int depth = (int)(panel->samples.end - panel->samples.begin);
    int64_t skip = gram->known * value_size(gram->type);
    const char *new_columns = (const char *)panel->values.values + skip;
    char *new_rows = gram_row(gram, gram->known);
    if (gram->known > 0)
        (single ? sgemm_ : dgemm_)("N", "T", &gram->known, &added, &depth, one,
                                   panel->values.values, &gram->count, new_columns, &gram->count,
                                   one, new_rows, &stride, 1, 1);
    (single ? ssyrk_ : dsyrk_)("U", "N", &added, &depth, one, new_columns, &gram->count, one,
                               new_rows + skip, &stride, 1, 1);
}

static Gram square_at(const Gram *gram, double *values) {
    return (Gram){gram->type, values, .stride = gram->count, .count = gram->count};
}

/* Threads fill one panel, and BLAS shares out the product. */
static void add_panel(const GramBuilder *builder, const Gram *gram) {
    Panel panel = {square_at(gram, builder->panel), {0, builder->samples}};
    int parts = parts_for((int64_t)builder->samples * gram->count, builder->threads);
#pragma omp parallel for num_threads(builder->threads) schedule(static, 1) if (parts > 1)
    for (int part = 0; part < parts; part++)
        fill_panel(builder, &panel, part, range_part(builder->samples, parts, part));
    multiply_panel(&panel, gram);
}

/* BLAS cannot share out a small product well, so each part adds up its own, a cached panel at a
 * time. Returns 0 where that does not apply. */
static int small_parts(const GramBuilder *builder, const Gram *gram) {
    if (builder->by_entries || gram->count > SMALL_GRAM || gram->known > 0)
        return 0;
    int64_t room =
        builder->panel_values / ((int64_t)gram->count * (gram->count + SMALL_PANEL_ROWS));
    int parts =
        parts_for(builder->matrix->rows * gram->count, (int)min_count(builder->threads, room));
    return parts > 1 ? parts : 0;
}

static Gram small_gram(const GramBuilder *builder, const Gram *gram, int64_t part) {
    return square_at(gram, builder->panel + part * gram->count * (gram->count + SMALL_PANEL_ROWS));
}

static void add_small_panels(const GramBuilder *builder, const Gram *gram, int parts) {
#pragma omp parallel for num_threads(builder->threads) schedule(static, 1)
    for (int part = 0; part < parts; part++) {
        Gram own = small_gram(builder, gram, part);
        Range samples = range_part(builder->samples, parts, part);
        for (int64_t first = samples.begin; first < samples.end; first += SMALL_PANEL_ROWS) {
            Panel panel = {square_at(gram, (double *)own.values + own.stride * own.count),
                           {first, min_count(first + SMALL_PANEL_ROWS, samples.end)}};
            fill_panel(builder, &panel, part, panel.samples);
            multiply_panel(&panel, &own);
        }
    }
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
    } else if (small_parts(builder, gram) > 0) {
        add_small_panels(builder, gram, small_parts(builder, gram));
    } else if (builder->samples > 0) {
        add_panel(builder, gram);
    }
    builder->samples = 0;
}

/* Where the columns start to be the matrix's own, in order, with one factor. */
static int ordered_from(const GramBuilder *builder, int count) {
    int first = count;
    while (builder->width == 1 && first > 0 && builder->columns[first - 1] >= 0 &&
           (first == count || builder->columns[first - 1] + 1 == builder->columns[first]))
        first--;
    return first;
}

void gram_begin(GramBuilder *builder, const Gram *gram) {
    builder->ordered_from = ordered_from(builder, gram->count);
    for (int part = 0; part < small_parts(builder, gram); part++)
        memset(small_gram(builder, gram, part).values, 0,
               (size_t)gram->count * (size_t)gram->count * sizeof(double));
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
    for (int part = 0; part < small_parts(builder, gram); part++) {
        Gram own = small_gram(builder, gram, part);
        for (int a = 0; a < gram->count; a++)
            for (int b = 0; b <= a; b++)
                gram_set(gram, a, b, gram_entry(gram, a, b) + gram_entry(&own, a, b));
    }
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
