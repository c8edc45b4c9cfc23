#include "model/predictions.h"

#include <string.h>

/* Picking a dense row's entries costs a cache line each, so it pays only for a small share. */
enum { PICKED_SHARE = 16, PICKS_PER_THREAD = 20000 };

/* Lists the features that have a coefficient; -1 if there are more than `most`. */
static int32_t list_support(const double *slopes, int32_t features, int outputs, int32_t most,
                            int32_t *support) {
    int32_t count = 0;
    for (int64_t at = 0; at < (int64_t)features * outputs; at++) {
        if (slopes[at] == 0 || (count > 0 && support[count - 1] == at / outputs))
            continue;
        if (count == most)
            return -1;
        support[count++] = (int32_t)(at / outputs);
    }
    return count;
}

/* As matrix_multiply, at the cost of the support. False if that would not be cheaper. */
static bool multiply_support(const Matrix *matrix, int outputs, const double *slopes,
                             const double *weights, double *eta, int threads) {
    Pool pool = {0};
    int32_t most = matrix_is_sparse(matrix) ? 0 : matrix->columns / PICKED_SHARE;
    int32_t *support = most > 0 ? POOL_NEW(&pool, int32_t, most) : NULL;
    int32_t count = support ? list_support(slopes, matrix->columns, outputs, most, support) : -1;
    int64_t rows = count < 0 ? 0 : matrix->rows;
#pragma omp parallel for num_threads(threads) if (rows * count > PICKS_PER_THREAD)
    for (int64_t i = 0; i < rows; i++) {
        memset(eta + i * outputs, 0, (size_t)outputs * sizeof *eta);
        for (int32_t s = 0; s < count && (!weights || weights[i] != 0); s++) {
            double x = value_at(matrix->type, matrix->values, i * rows_stride(matrix) + support[s]);
            for (int k = 0; k < outputs; k++)
                eta[i * outputs + k] += x * slopes[(int64_t)support[s] * outputs + k];
        }
    }
    pool_free(&pool);
    return count >= 0;
}

bool predict_link(const Matrix *matrix, int outputs, const double *coefficients,
                  const double *offset, const double *weights, double *eta, int threads,
                  pf_error *error) {
    if (matrix->rows == 0)
        return true;
    if (!multiply_support(matrix, outputs, coefficients + outputs, weights, eta, threads) &&
        !matrix_multiply(matrix, outputs, coefficients + outputs, weights, eta, threads, error))
        return false;
    double intercept = coefficients[0];
    for (int64_t i = 0; outputs == 1 && i < matrix->rows; i++)
        eta[i] += intercept + (offset ? offset[i] : 0);
    for (int64_t i = 0; outputs > 1 && i < matrix->rows; i++)
        for (int k = 0; k < outputs; k++)
            eta[i * outputs + k] += coefficients[k] + (offset ? offset[i] : 0);
    return true;
}

bool prediction_check(const pf_model *model, pf_prediction type, pf_error *error) {
    return type != PF_CLASS || model->classes ||
           fail_usage(error, "a model with the %s loss has no classes; use --type response or link",
                      model->loss->name);
}
