/* Setting a problem up. */
#include "matrix/symmetric.h"
#include "problem/curvature.h"
#include "problem/gap.h"
#include "problem/moments.h"

#include <stdlib.h>
#include <string.h>

/* Σ⁻¹ = A + D with A positive semidefinite and D diagonal. D becomes a ridge, which gives a
 * duality gap, and A joins the smooth part. With R the correlations, Σ⁻¹ ⪰ diag(1/Σⱼⱼ) / ‖R‖∞. */
static bool split_covariance(Problem *problem, pf_error *error) {
    int features = problem->matrix.columns;
    double *coupling = POOL_NEW(&problem->pool, double, (int64_t)features *features);
    double *scales = problem->scratch, norm = 0;
    if (!pool_check(&problem->pool, error))
        return false;
    memcpy(coupling, problem->spec.penalty.covariance,
           (size_t)features * (size_t)features * sizeof *coupling);
    symmetric_equilibrate(coupling, features, scales);
    for (int64_t i = 0; i < features; i++) {
        double sum = 0;
        for (int64_t j = 0; j < features; j++)
            sum += fabs(coupling[i * features + j]);
        norm = larger(norm, sum);
    }
    if (!symmetric_invert(coupling, features))
        return fail(error, "the prior covariance is not positive definite; check its entries, or "
                           "add a little to its diagonal");
    for (int64_t i = 0; i < features; i++) {
        coupling[i * features + i] -= 1 / norm;
        problem->penalty.factor[i + 1] = scales[i] * scales[i] / norm;
        for (int64_t j = 0; j < features; j++)
            coupling[i * features + j] *= scales[i] * scales[j];
    }
    problem->coupling = coupling;
    return true;
}

static void reserve(Problem *problem) {
    Pool *pool = &problem->pool;
    const Matrix *matrix = &problem->matrix;
    int64_t row_values = matrix->rows * problem->outputs;
    problem->mean = POOL_NEW(pool, double, matrix->columns + 1LL);
    problem->centre = POOL_NEW(pool, double, matrix->columns + 1LL);
    problem->eta = POOL_NEW(pool, double, row_values);
    problem->slope = POOL_NEW(pool, double, row_values);
    problem->curvature = POOL_NEW(pool, double, row_values);
    problem->product = POOL_NEW(pool, double, problem->size);
    problem->scratch = POOL_NEW(pool, double, problem->size + TOTALS_ROOM);
    problem->part_stride = (problem->outputs + TOTALS_ROOM + 15LL) / 16 * 16;
    problem->part_sums = POOL_NEW(pool, double, problem->part_stride * problem->space.threads);
    pass_reserve(&problem->space, matrix, problem->outputs, true, pool);
    problem->builder.threads = problem->space.threads;
    gram_reserve(&problem->builder, matrix, (int)min_count(problem->size, GRAM_LIMIT),
                 problem->outputs, pool);
    gap_reserve(problem);
}

/* The kernels for short sparse rows would take a few of weight 0 along anyway. */
static bool skipping_pays(const ProblemSpec *spec) {
    const Matrix *matrix = spec->matrix;
    int64_t zeros = 0;
    for (int64_t i = 0; spec->weights && i < matrix->rows; i++)
        zeros += spec->weights[i] == 0;
    bool short_rows = matrix_is_sparse(matrix) && matrix_entries(matrix) <= 24 * matrix->rows;
    return zeros > (short_rows && spec->loss.outputs == 1 ? matrix->rows / 8 : 0);
}

Problem *problem_create(const ProblemSpec *spec, Comm *comm, pf_error *error) {
    Problem *problem = calloc(1, sizeof *problem);
    if (!problem) {
        error_set(error, PF_FAILED, "out of memory");
        (void)comm_agree(comm, error);
        return NULL;
    }
    *problem = (Problem){.spec = *spec,
                         .comm = comm,
                         .kernels = spec->loss.kernels,
                         .matrix = *spec->matrix,
                         .outputs = spec->loss.outputs,
                         .size = (spec->matrix->columns + 1LL) * spec->loss.outputs,
                         .skipping = skipping_pays(spec) ? spec->weights : NULL,
                         .space = {.kernels = spec->loss.kernels, .threads = comm->threads}};
    reserve(problem);
    int32_t features = spec->matrix->columns;
    double *deviation = POOL_NEW(&problem->pool, double, features + 1LL);
    double *scale = spec->standardize ? POOL_NEW(&problem->pool, double, features + 1LL) : NULL;
    if (problem_measure(problem, deviation, scale, error) &&
        penalty_build(&problem->penalty, &spec->penalty, features, problem->outputs, deviation,
                      scale, &problem->pool, error) &&
        spec->penalty.covariance)
        (void)split_covariance(problem, error);
    if (!comm_agree(comm, error)) {
        problem_destroy(problem);
        return NULL;
    }
    if (problem->coupling)
        comm_unify(comm, problem->coupling, (int64_t)features * features);
    return problem;
}

void problem_destroy(Problem *problem) {
    if (!problem)
        return;
    gap_free(problem);
    pool_free(&problem->pool);
    free(problem);
}

double problem_total_weight(const Problem *problem) {
    return problem->total_weight;
}
