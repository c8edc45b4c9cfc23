#include "matrix/pass.h"

#include <string.h>

/* A row costs about as much as this many of its entries. */
enum { ROW_OVERHEAD = 8 };

static int64_t work_before(const Matrix *matrix, int64_t row) {
    return matrix->row_starts[row] - matrix->row_starts[0] + ROW_OVERHEAD * row;
}

static int64_t first_row_of_part(const Matrix *matrix, int parts, int part) {
    if (part == parts)
        return matrix->rows;
    int64_t work = range_part(work_before(matrix, matrix->rows), parts, part).begin;
    int64_t low = 0, high = matrix->rows;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (work_before(matrix, middle) < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Range matrix_part(const Matrix *matrix, int parts, int part) {
    if (!matrix_is_sparse(matrix))
        return range_part(matrix->rows, parts, part);
    return (Range){first_row_of_part(matrix, parts, part),
                   first_row_of_part(matrix, parts, part + 1)};
}

/* A part's sums start on a cache line of their own. */
static int64_t sums_length(const Matrix *matrix, int width) {
    return ((int64_t)matrix->columns * width + 7) / 8 * 8;
}

void pass_reserve(PassSpace *space, const Matrix *matrix, int width, bool with_products,
                  Pool *pool) {
    int64_t length = sums_length(matrix, width);
    space->values = POOL_NEW(pool, double, (int64_t)space->threads *PASS_BLOCK_ROWS *width);
    if (with_products)
        space->sums = POOL_NEW(pool, double, 2 * length * space->threads);
    if (width > 1 && !matrix_is_sparse(matrix))
        space->transposed = POOL_NEW(pool, double, length);
}

static bool is_transposed(const Pass *pass) {
    return pass->width > 1 && !matrix_is_sparse(pass->matrix) && pass->matrix->columns > 0;
}

static int block_rows(const Pass *pass) {
    const Matrix *matrix = pass->matrix;
    if (matrix_is_sparse(matrix)) {
        int64_t row_entries = matrix_entries(matrix) / max_count(matrix->rows, 1) + 1;
        return (int)max_count(16, min_count(PASS_BLOCK_ROWS, 6144 / row_entries));
    }
    int64_t cached_bytes = pass->coefficients ? 96 << 10 : 32 << 10;
    int64_t rows = cached_bytes / max_count(1, matrix->columns * value_size(matrix->type));
    return (int)max_count(8, min_count(PASS_BLOCK_ROWS, rows / 8 * 8));
}

/* Part 0 adds straight into the result where the layouts agree. */
static double *sums_of(const PassSpace *space, const Pass *pass, int part, bool squared) {
    if (part == 0 && !is_transposed(pass))
        return squared ? pass->squares : pass->product;
    return space->sums + (part + squared * space->threads) * sums_length(pass->matrix, pass->width);
}

/* Half `half` of the dense block after this one, if the pass reads each block twice. */
static const char *next_block(const Pass *pass, int64_t first, int count, int half) {
    const Matrix *matrix = pass->matrix;
    int64_t row_bytes = rows_stride(matrix) * value_size(matrix->type);
    if (matrix_is_sparse(matrix) || !pass->coefficients || pass->all_zero || !pass->product ||
        rows_stride(matrix) != matrix->columns || first + 2 * (int64_t)count > matrix->rows ||
        count * row_bytes > 256 << 10)
        return NULL;
    return (const char *)matrix->values +
           (2 * (first + count) + (int64_t)half * count) * row_bytes / 2;
}

static int pick_rows(const double *weights, int count, int32_t *picks) {
    int picked = 0;
    for (int i = 0; i < count; i++) {
        picks[picked] = i;
        picked += weights[i] > 0;
    }
    return picked;
}

static void run_part(const PassSpace *space, const Pass *pass, const double *coefficients,
                     int parts, int part) {
    const Kernels *kernels = space->kernels;
    bool sparse = matrix_is_sparse(pass->matrix);
    MultiplyKernel *multiply = sparse ? kernels->sparse_multiply : kernels->dense_multiply;
    AccumulateKernel *accumulate = sparse ? kernels->sparse_accumulate : kernels->dense_accumulate;
    double *values = space->values + (int64_t)part * PASS_BLOCK_ROWS * pass->width;
    double *product = pass->product ? sums_of(space, pass, part, false) : NULL;
    double *squares = pass->squares ? sums_of(space, pass, part, true) : NULL;
    size_t sums_bytes = (size_t)pass->matrix->columns * (size_t)pass->width * sizeof(double);
    if (product)
        memset(product, 0, sums_bytes);
    if (squares)
        memset(squares, 0, sums_bytes);

    int32_t picks[PASS_BLOCK_ROWS];
    for (int i = 0; i < PASS_BLOCK_ROWS; i++)
        picks[i] = i;
    RowBlock block = {.rows = pass->matrix, .picks = picks, .width = pass->width};
    Range rows = matrix_part(pass->matrix, parts, part);
    int height = block_rows(pass);
    for (block.first = rows.begin; block.first < rows.end; block.first += height) {
        int count = (int)min_count(height, rows.end - block.first);
        block.count = pass->weights ? pick_rows(pass->weights + block.first, count, picks) : count;

        if (block.count < count || pass->all_zero)
            memset(values, 0, (size_t)count * (size_t)pass->width * sizeof *values);
        block.ahead = next_block(pass, block.first, count, 0);
        if (coefficients)
            multiply(&block, coefficients, values);
        pass->map(pass->context, part, block.first, count, values);
        block.ahead = next_block(pass, block.first, count, 1);
        if (product)
            accumulate(&block, values, false, product);
        if (squares)
            accumulate(&block, values, true, squares);
    }
}

static void add_parts(const PassSpace *space, const Pass *pass, int parts, bool squared,
                      Range columns) {
    int64_t width = pass->width;
    double *total = sums_of(space, pass, 0, squared);
    int64_t begin = columns.begin * width, length = (columns.end - columns.begin) * width;
    for (int part = 1; part < parts; part++)
        space->kernels->add(length, 1, VALUE_DOUBLE, sums_of(space, pass, part, squared) + begin,
                            total + begin);
}

static void transpose(const double *from, int64_t rows, int64_t columns, double *to) {
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            to[j * rows + i] = from[i * columns + j];
}

void pass_run(const PassSpace *space, const Pass *pass) {
    const Matrix *matrix = pass->matrix;
    int64_t work = matrix_entries(matrix) + ROW_OVERHEAD * matrix->rows;
    int parts = parts_for(work * pass->width, space->threads);
    if (pass->product) /* each part also clears and adds a whole product */
        parts = (int)min_count(parts, 1 + work / (matrix->columns + 1));
    const double *coefficients = pass->all_zero ? NULL : pass->coefficients;
    if (coefficients && is_transposed(pass)) {
        transpose(coefficients, matrix->columns, pass->width, space->transposed);
        coefficients = space->transposed;
    }
#pragma omp parallel num_threads(space->threads) if (parts > 1)
    {
#pragma omp for schedule(static, 1)
        for (int part = 0; part < parts; part++)
            run_part(space, pass, coefficients, parts, part);
#pragma omp for schedule(static, 1) nowait
        for (int part = 0; part < parts; part++) {
            if (pass->product)
                add_parts(space, pass, parts, false, range_part(matrix->columns, parts, part));
            if (pass->squares)
                add_parts(space, pass, parts, true, range_part(matrix->columns, parts, part));
        }
    }
    if (pass->product && is_transposed(pass))
        transpose(sums_of(space, pass, 0, false), pass->width, matrix->columns, pass->product);
    if (pass->squares && is_transposed(pass))
        transpose(sums_of(space, pass, 0, true), pass->width, matrix->columns, pass->squares);
}

typedef struct {
    double *products;
    int width;
} Products;

static void keep_products(void *context, int part, int64_t first, int count, double *values) {
    const Products *to = context;
    (void)part;
    memcpy(to->products + first * to->width, values,
           (size_t)count * (size_t)to->width * sizeof *values);
}

bool matrix_multiply(const Matrix *matrix, int width, const double *coefficients,
                     const double *weights, double *products, int threads, pf_error *error) {
    Pool pool = {0};
    PassSpace space = {.kernels = kernels_at(kernel_level()), .threads = threads};
    pass_reserve(&space, matrix, width, false, &pool);
    bool ok = pool_check(&pool, error);
    if (ok)
        pass_run(&space, &(Pass){.matrix = matrix,
                                 .width = width,
                                 .weights = weights,
                                 .coefficients = coefficients,
                                 .map = keep_products,
                                 .context = &(Products){products, width}});
    pool_free(&pool);
    return ok;
}
