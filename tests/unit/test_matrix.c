/* Kernels, passes, packing and Gram matrices against plain loops, for every way to store rows. */
#include "dice.h"

#include "fit/blas_threads.h"
#include "matrix/gram.h"
#include "matrix/pack.h"
#include "matrix/pass.h"

#include <float.h>
#include <string.h>

enum { THREADS = 4 };

typedef struct {
    Pool pool;
    Dice dice;
    Matrix matrix;
    double *plain; /* rows × columns, with the shift applied */
} Sample;

static double *uniforms(Sample *sample, int64_t count) {
    double *values = POOL_NEW(&sample->pool, double, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = between(&sample->dice, -1, 1);
    return values;
}

static void store_value(Dice *dice, ValueType type, void *values, int64_t at) {
    if (type == VALUE_DOUBLE)
        ((double *)values)[at] = between(dice, -2, 2);
    else if (type == VALUE_FLOAT)
        ((float *)values)[at] = (float)between(dice, -2, 2);
    else if (type == VALUE_BYTE)
        ((uint8_t *)values)[at] = (uint8_t)below(dice, 256);
}

/* Sparse rows have from no entries to many, in no order. */
static void fill(Sample *sample, bool sparse, bool shifted) {
    Matrix *matrix = &sample->matrix;
    int64_t cells = matrix->rows * matrix->columns, at = 0;
    void *values = POOL_NEW(&sample->pool, char, cells *value_size(matrix->type));
    int64_t *starts = POOL_NEW(&sample->pool, int64_t, matrix->rows + 1);
    int32_t *indices = POOL_NEW(&sample->pool, int32_t, cells);
    sample->plain = POOL_NEW(&sample->pool, double, cells);
    matrix->shift = shifted ? uniforms(sample, matrix->columns) : NULL;
    for (int64_t i = 0; i < matrix->rows; i++, starts[i] = at) {
        double density = between(&sample->dice, -0.1, 0.6);
        int32_t turn = sparse ? below(&sample->dice, matrix->columns) : 0;
        for (int32_t step = 0; step < matrix->columns; step++) {
            if (sparse && !chance(&sample->dice, density))
                continue;
            int32_t j = indices[at] = (step + turn) % matrix->columns;
            store_value(&sample->dice, matrix->type, values, at);
            sample->plain[i * matrix->columns + j] =
                value_at(matrix->type, values, at++) - (shifted ? matrix->shift[j] : 0);
        }
    }
    matrix->values = matrix->type == VALUE_ONE ? NULL : values;
    matrix->row_starts = sparse ? starts : NULL;
    matrix->indices = sparse ? indices : NULL;
}

static void for_every_storage(int64_t rows, int32_t columns, void (*check)(Sample *)) {
    for (int form = 0; form < 16; form++) {
        bool sparse = form & 4, shifted = form & 8;
        Sample sample = {.dice = {.seed = (uint64_t)form},
                         .matrix = {.rows = rows, .columns = columns, .type = form % 4}};
        if (!sparse && sample.matrix.type == VALUE_ONE)
            continue;
        fill(&sample, sparse, shifted);
        check(&sample);
        pool_free(&sample.pool);
    }
}

typedef struct {
    const double *multipliers, *weights;
    double *seen;
    int width;
} Exchange;

static void exchange(void *context, int part, int64_t first, int count, double *values) {
    const Exchange *with = context;
    (void)part;
    for (int64_t at = first * with->width; at < (first + count) * with->width; at++, values++) {
        with->seen[at] = *values;
        *values = with->weights && with->weights[at / with->width] == 0 ? 0 : with->multipliers[at];
    }
}

/* The pass's results lie end to end: X·coefficients, the product, the squares. */
static double *run(Sample *sample, Pass pass, Exchange with, int level, int threads) {
    int64_t length = (int64_t)pass.matrix->columns * pass.width;
    PassSpace space = {.kernels = kernels_at(level), .threads = threads};
    pass_reserve(&space, pass.matrix, pass.width, true, &sample->pool);
    with.seen = POOL_NEW(&sample->pool, double, pass.matrix->rows *pass.width + 2 * length);
    pass.context = &with;
    pass.product = with.seen + pass.matrix->rows * pass.width;
    pass.squares = pass.product + length;
    pass_run(&space, &pass);
    return with.seen;
}

/* Column c of `matrix` is column features[c] of the sample; NULL for the same. */
static void check_pass(Sample *sample, const Matrix *matrix, const int32_t *features, int width,
                       bool weighted) {
    int64_t rows = matrix->rows, length = (int64_t)matrix->columns * width;
    int64_t results = rows * width + 2 * length;
    double *weights = uniforms(sample, rows), *expected = POOL_NEW(&sample->pool, double, results);
    for (int64_t i = 0; i < rows; i++)
        weights[i] = weighted ? fmax(0, weights[i] + 0.5) : 1;
    Exchange with = {uniforms(sample, rows * width), weighted ? weights : NULL, NULL, width};
    Pass pass = {.matrix = matrix,
                 .width = width,
                 .weights = with.weights,
                 .coefficients = uniforms(sample, length),
                 .map = exchange};
    for (int64_t i = 0; i < rows; i++)
        for (int64_t at = 0; weights[i] != 0 && at < length; at++) {
            int64_t c = at / width, k = at % width;
            double x = sample->plain[i * sample->matrix.columns + (features ? features[c] : c)];
            expected[i * width + k] += x * pass.coefficients[at];
            expected[rows * width + at] += x * with.multipliers[i * width + k];
            expected[rows * width + length + at] += x * x * with.multipliers[i * width + k];
        }
    double tolerance = matrix->type == VALUE_BYTE ? 1e-7 : 1e-11;
    for (int level = 0; level <= kernel_level(); level++) {
        const double *alone = run(sample, pass, with, level, 1);
        const double *shared = run(sample, pass, with, level, THREADS);
        for (int64_t at = 0; at < results; at++) {
            if (at < rows * width && weights[at / width] == 0)
                continue;
            assert_near(alone[at], expected[at], tolerance);
            assert_near(shared[at], expected[at], tolerance);
        }
        assert_memory_equal(shared, run(sample, pass, with, level, THREADS),
                            results * sizeof(double));
    }
}

static void check_widths(Sample *sample) {
    const int widths[] = {1, 1, 2, 3, 4, 5, 8, 11, 19};
    int count = sample->matrix.rows > 300 ? 4 : sizeof widths / sizeof *widths;
    for (int i = 0; i < count; i++)
        check_pass(sample, &sample->matrix, NULL, widths[i], i % 2);
}

static void passes_match_plain_loops(void **state) {
    (void)state;
    const int shapes[][2] = {{0, 3}, {1, 1}, {7, 8}, {270, 5}, {19, 37}, {9, 531}, {1031, 67}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        for_every_storage(shapes[i][0], shapes[i][1], check_widths);
}

/* Grows in place, outgrows its stride, starts afresh, and empties. */
static void check_packing(Sample *sample) {
    const int32_t steps[][2] = {{20, 0}, {27, 20}, {70, 27}, {9, 0}, {0, 0}};
    int32_t columns = sample->matrix.columns, features[70];
    Packing packing = {0};
    for (size_t s = 0; s < sizeof steps / sizeof *steps; s++) {
        int32_t count = steps[s][0], *column_of = POOL_NEW(&sample->pool, int32_t, columns);
        for (int32_t c = 0; c < count; c++) {
            features[c] = (c * 37 + (s < 3 ? 0 : 5)) % columns;
            column_of[features[c]] = c + 1;
        }
        assert_true(pack_columns(&packing, &sample->matrix, features, count, steps[s][1], column_of,
                                 THREADS));
        assert_int_equal(packing.matrix.columns, count);
        check_pass(sample, &packing.matrix, features, 1 + (int)s % 2, s == 2);
    }
    pool_free(&packing.pool);
}

static void packings_hold_their_columns(void **state) {
    (void)state;
    for_every_storage(450, 301, check_packing);
}

enum { GRAM_COLUMNS = 21, GRAM_STRIDE = 32 };

typedef struct {
    int width;
    int32_t columns[GRAM_COLUMNS];
    const double *centres, *factors;
} GramPlan;

static void build(GramBuilder *builder, const GramPlan *plan, const Gram *gram) {
    for (int a = 0; a < gram->count; a++) {
        builder->columns[a] = plan->columns[a];
        builder->centres[a] = plan->columns[a] < 0 ? 0 : plan->centres[a];
        builder->outputs[a] = a % plan->width;
    }
    gram_begin(builder, gram);
    for (int64_t i = 0; i < builder->matrix->rows; i++)
        if (i % 7 != 0)
            memcpy(gram_add_row(builder, gram, i), plan->factors + i * plan->width,
                   (size_t)plan->width * sizeof(double));
    gram_end(builder, gram);
    gram_mirror(gram, builder->threads);
}

static void plain_gram(const Sample *sample, const GramPlan *plan,
                       double sums[GRAM_COLUMNS][GRAM_COLUMNS]) {
    for (int64_t i = 0; i < sample->matrix.rows; i++) {
        double z[GRAM_COLUMNS];
        for (int a = 0; a < GRAM_COLUMNS; a++) {
            int32_t j = plan->columns[a];
            z[a] = j < 0 ? j == GRAM_ONES
                         : sample->plain[i * sample->matrix.columns + j] - plan->centres[a];
            z[a] *= i % 7 != 0 ? plan->factors[i * plan->width + a % plan->width] : 0;
        }
        for (int a = 0; a < GRAM_COLUMNS; a++)
            for (int b = 0; b < GRAM_COLUMNS; b++)
                sums[a][b] += z[a] * z[b];
    }
}

static void check_gram(Sample *sample, ValueType type, int width, bool by_entries, int known) {
    const Matrix *matrix = &sample->matrix;
    GramPlan plan = {
        width, {GRAM_ONES}, uniforms(sample, GRAM_COLUMNS), uniforms(sample, matrix->rows * width)};
    bool in_order = chance(&sample->dice, 0.5);
    for (int a = 1; a < GRAM_COLUMNS; a++)
        plan.columns[a] = in_order ? a - 1 : a == 4 ? GRAM_ZEROS : a * 5 % matrix->columns;
    GramBuilder builder = {
        .matrix = matrix, .threads = THREADS, .width = width, .by_entries = by_entries};
    gram_reserve(&builder, matrix, GRAM_COLUMNS, width, &sample->pool);
    Gram grams[2];
    for (int i = 0; i < 2; i++) {
        void *values = POOL_NEW(&sample->pool, double, (GRAM_STRIDE * GRAM_STRIDE));
        if (known > 0)
            build(&builder, &plan, &(Gram){type, values, GRAM_STRIDE, known, 0});
        grams[i] = (Gram){type, values, GRAM_STRIDE, GRAM_COLUMNS, known};
        build(&builder, &plan, &grams[i]);
    }
    double expected[GRAM_COLUMNS][GRAM_COLUMNS] = {0};
    plain_gram(sample, &plan, expected);
    for (int a = 0; a < GRAM_COLUMNS; a++)
        for (int b = 0; b < GRAM_COLUMNS; b++) {
            double size = sqrt(expected[a][a] * expected[b][b]);
            assert_near(gram_entry(&grams[0], a, b), expected[a][b],
                        (type == VALUE_FLOAT ? 1e-5 : 1e-11) * size);
            assert_near(gram_entry(&grams[1], a, b), gram_entry(&grams[0], a, b), 0);
        }
}

static void check_grams(Sample *sample) {
    for (int form = 0; form < 8; form++)
        check_gram(sample, form & 1 ? VALUE_FLOAT : VALUE_DOUBLE, form & 2 ? 3 : 1, false,
                   form & 4 ? 8 : 0);
    if (matrix_is_sparse(&sample->matrix))
        check_gram(sample, VALUE_DOUBLE, 1, true, 0);
}

static void grams_match_plain_loops(void **state) {
    (void)state;
    for_every_storage(3, 23, check_grams);
    for_every_storage(5000, 23, check_grams);
}

static void check_arrays(Sample *sample) {
    int64_t count = sample->matrix.columns;
    const double *x = uniforms(sample, count), *y = uniforms(sample, count);
    double *result = POOL_NEW(&sample->pool, double, count + 1), dot = 0;
    for (int64_t i = 0; i < count; i++)
        dot += x[i] * y[i];
    for (int level = 0; level <= kernel_level(); level++) {
        const Kernels *kernels = kernels_at(level);
        assert_near(kernels->dot(count, x, y), dot, 1e-13);
        kernels->log1p(count, x, result);
        for (int64_t i = 0; i < count; i++)
            assert_near(result[i], log1p(x[i]), 8 * DBL_EPSILON * fabs(result[i]));
        kernels->exp(count, x, result);
        for (int64_t i = 0; i < count; i++)
            assert_near(result[i], exp(x[i]), 8 * DBL_EPSILON * result[i]);
        kernels->log(count, result, result);
        for (int64_t i = 0; i < count; i++)
            assert_near(result[i], x[i], 16 * DBL_EPSILON);
        if (matrix_is_sparse(&sample->matrix) || sample->matrix.shift ||
            sample->matrix.type == VALUE_BYTE)
            continue;
        kernels->add(count, -0.3, sample->matrix.type, sample->matrix.values, result);
        for (int64_t i = 0; i < count; i++)
            assert_near(result[i], x[i] - 0.3 * sample->plain[i], 1e-14);
        assert_near(result[count], 0, 0);
    }
}

static void array_kernels_match_the_c_library(void **state) {
    (void)state;
    for (int32_t count = 0; count < 70; count++)
        for_every_storage(1, count, check_arrays);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(array_kernels_match_the_c_library),
        cmocka_unit_test(passes_match_plain_loops),
        cmocka_unit_test(packings_hold_their_columns),
        cmocka_unit_test(grams_match_plain_loops),
    };
    (void)blas_use_threads(THREADS);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
