/* The fused pass over a rank's rows: multiply, transform, multiply by the transpose, in blocks
 * that stay in cache. Threads take fixed rows and add in a fixed order. Local. */
#pragma once

#include "base/range.h"
#include "kernel/kernel.h"
#include "matrix/matrix.h"

enum { PASS_BLOCK_ROWS = 256 };

/* Turns the products of `count` rows from `first` (count × width) into their multipliers, in
 * place. Runs on a thread; `part`, below the thread count, names scratch that is its own. */
typedef void RowMap(void *context, int part, int64_t first, int count, double *values);

typedef struct {
    const Matrix *matrix;
    int width;
    const double *weights;      /* optional: rows of weight 0 may be skipped */
    const double *coefficients; /* optional, columns × width; without, `map` fills the values */
    RowMap *map;
    void *context;
    double *product; /* optional, columns × width: Xᵀ multipliers */
    double *squares; /* optional, with `product`: (X∘X)ᵀ multipliers */
    bool all_zero;   /* the coefficients are, so nothing need be multiplied */
} Pass;

/* Scratch for passes up to a given size. */
typedef struct {
    const Kernels *kernels;
    int threads;
    double *values, *sums, *transposed;
} PassSpace;

void pass_reserve(PassSpace *space, const Matrix *matrix, int width, bool with_products,
                  Pool *pool);
void pass_run(const PassSpace *space, const Pass *pass);

/* How many threads are worth starting for `work` simple operations. */
static inline int parts_for(int64_t work, int threads) {
    return (int)max_count(1, min_count(threads, work / 16384));
}

/* Rows of one part, of about equal work. */
Range matrix_part(const Matrix *matrix, int parts, int part);
