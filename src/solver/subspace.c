#include "solver/subspace.h"

#include "matrix/symmetric.h"
#include "problem/curvature.h"

#include <string.h>

void subspace_reserve(Subspace *subspace, Solver *solver) {
    const Problem *problem = solver->problem;
    int64_t values = SUBSPACE_CAPACITY * problem->size + TOTALS_ROOM;
    /* Working through the directions must cost well under a pass. */
    if (!problem->spec.loss.type->quadratic || solver->settings.fits < 3 ||
        solver->settings.tolerance < 1e-9 || problem->coupling ||
        (double)values > problem->total_entries / problem->workers)
        return;
    subspace->directions = POOL_NEW(&solver->pool, double, values);
    subspace->products = POOL_NEW(&solver->pool, double, values);
}

void subspace_add(Subspace *subspace, Solver *solver, const double *direction) {
    Problem *problem = solver->problem;
    int64_t size = problem->size, newest = subspace->now.count++;
    double *product = subspace->products + newest * size, *ridged = problem->scratch;
    memcpy(subspace->directions + newest * size, direction, (size_t)size * sizeof *direction);
    problem_hessian_times(problem, &solver->all, 0, direction, product);
    for (int64_t c = 0; c < size; c++)
        ridged[c] = penalty_term(&problem->penalty, 1, c).l2 * direction[c];
    for (int64_t i = 0; i <= newest; i++) {
        const double *other = subspace->directions + i * size;
        subspace->now.hessian[newest][i] = problem->kernels->dot(size, other, product);
        subspace->now.ridge[newest][i] = problem->kernels->dot(size, other, ridged);
    }
}

void subspace_descend(const Subspace *subspace, Solver *solver, const double *residual) {
    const Problem *problem = solver->problem;
    const Kernels *kernels = problem->kernels;
    int64_t size = problem->size;
    int count = subspace->now.count;
    double matrix[SUBSPACE_CAPACITY * SUBSPACE_CAPACITY], weights[SUBSPACE_CAPACITY];
    for (int i = 0; i < count; i++) {
        for (int j = 0; j <= i; j++)
            matrix[i * count + j] =
                subspace->now.hessian[i][j] + solver->now.lambda * subspace->now.ridge[i][j];
        matrix[i * count + i] *= 1 + 1e-10;
        weights[i] = kernels->dot(size, subspace->directions + i * size, residual);
    }
    if (symmetric_factor(matrix, count))
        symmetric_solve(matrix, count, weights, 1, count);
    else
        memset(weights, 0, sizeof weights);
    comm_unify(problem->comm, weights, count);

    /* f changes by the step times the mean of the gradients at its two ends. */
    Totals totals = solver->now.totals;
    double *step = problem->scratch;
    memset(step, 0, (size_t)size * sizeof *step);
    for (int i = 0; i < count; i++)
        kernels->add(size, weights[i], VALUE_DOUBLE, subspace->directions + i * size, step);
    totals.loss += kernels->dot(size, step, solver->gradient) / 2;
    for (int i = 0; i < count; i++)
        kernels->add(size, weights[i], VALUE_DOUBLE, subspace->products + i * size,
                     solver->gradient);
    totals.loss += kernels->dot(size, step, solver->gradient) / 2;
    kernels->add(size, 1, VALUE_DOUBLE, step, solver->point);
    totals = squares_totals(&totals, larger(0, totals.loss));
    solver_arrive(solver, &totals, &problem->penalty, solver->point);
    solver->rows_placed = false;
}
