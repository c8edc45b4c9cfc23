#include "problem/bundles.h"

#include "problem/curvature.h"

#include <string.h>

/* A part holds its sums, then one row by seat. */
static int64_t part_length(int64_t count) {
    return (count * (BUNDLE_SUMS + 1) + 2 * (int64_t)BUNDLE) / 8 * 8;
}

double *bundle_sums_reserve(const Problem *problem, int64_t capacity, Pool *pool) {
    return POOL_NEW(pool, double,
                    part_length(capacity) * problem->space.threads + SIGNATURE * capacity);
}

typedef struct {
    Problem *problem;
    const Selection *selection;
    const Seat *seats; /* NULL: sign */
    double added;
} Survey;

static void run_part(const Survey *survey, Range rows, double *own) {
    const Problem *problem = survey->problem;
    const Selection *selection = survey->selection;
    double weights[PASS_BLOCK_ROWS], total = 0;
    RowRun run = {.rows = selection->matrix,
                  .weights = weights,
                  .position_of =
                      selection->matrix == &problem->matrix ? selection->column_of : NULL};
    memset(own, 0, (size_t)part_length(selection->count) * sizeof *own);
    for (run.first = rows.begin; run.first < rows.end; run.first += run.count) {
        run.count = (int)min_count(PASS_BLOCK_ROWS, rows.end - run.first);
        for (int i = 0; i < run.count; i++) {
            double weight = row_weight(problem, run.first + i);
            total += weights[i] =
                weight > 0 ? weight * (curvature_at(problem, run.first + i) + survey->added) : 0;
        }
        if (survey->seats)
            problem->kernels->add_bundle_products(&run, survey->seats,
                                                  own + selection->count * BUNDLE_SUMS, own);
        else
            problem->kernels->sign_columns(&run, (uint64_t)(problem->spec.first_row + run.first),
                                           (float *)own);
    }
    /* The intercept's place has taken the columns that are not selected. */
    memset(own, 0, BUNDLE * sizeof *own);
    if (survey->seats)
        own[0] = own[BUNDLE] = total;
}

static int run_parts(const Survey *survey, double *sums) {
    const Matrix *matrix = survey->selection->matrix;
    int64_t count = survey->selection->count;
    int threads = survey->problem->space.threads;
    int parts = (int)min_count(parts_for(4 * matrix_entries(matrix), threads),
                               1 + matrix_entries(matrix) / count);
#pragma omp parallel for num_threads(threads) schedule(static, 1) if (parts > 1)
    for (int part = 0; part < parts; part++)
        run_part(survey, matrix_part(matrix, parts, part), sums + part * part_length(count));
    survey->problem->passes++;
    return parts;
}

void problem_signatures(Problem *problem, const Selection *selection, double *signatures) {
    int64_t length = selection->count * SIGNATURE;
    int parts = run_parts(&(Survey){problem, selection, NULL, 0}, signatures + length);
    memset(signatures, 0, (size_t)length * sizeof *signatures);
    for (int part = 0; part < parts; part++) {
        const float *own =
            (const float *)(signatures + length + part * part_length(selection->count));
        for (int64_t at = 0; at < length; at++)
            signatures[at] = larger(signatures[at], own[at]);
    }
    comm_max(problem->comm, signatures, length);
}

void problem_bundle_entries(Problem *problem, const Selection *selection, const Seat *seats,
                            const int32_t *members, double added, double *sums, double *entries) {
    int64_t count = selection->count;
    int parts = run_parts(&(Survey){problem, selection, seats, added}, sums);
    for (int part = 1; part < parts; part++)
        problem->kernels->add(count * BUNDLE_SUMS, 1, VALUE_DOUBLE,
                              sums + part * part_length(count), sums);
    comm_sum(problem->comm, sums, count * BUNDLE_SUMS);
    /* Σ h (xₐ − cₐ)(x_b − c_b) */
    for (int64_t a = 0; a < count; a++)
        for (int k = 0; k < seats[a].size; k++) {
            int64_t b = members[seats[a].first + k], c = selected(selection, a),
                    other = selected(selection, b);
            const double *own = sums + a * BUNDLE_SUMS;
            bool idle = penalty_deviation(&problem->penalty, c) == 0 ||
                        penalty_deviation(&problem->penalty, other) == 0;
            double centre = problem->centre[c], other_centre = problem->centre[other];
            entries[a * BUNDLE + k] =
                idle ? 0
                     : own[k] - other_centre * own[BUNDLE] -
                           centre * (sums[b * BUNDLE_SUMS + BUNDLE] - other_centre * sums[0]);
        }
}
