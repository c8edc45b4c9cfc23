#include "solver/face.h"

#include <string.h>

void subproblem_reserve(Subproblem *model, int64_t capacity, Pool *pool) {
    int64_t response = RANK + max_count(capacity, model->metric->place_capacity);
    model->z = POOL_NEW(pool, double, capacity + 2);
    model->response = POOL_NEW(pool, double, response);
    if (model->penalty->constraint.kind != CONSTRAINT_NONE)
        model->sides = POOL_NEW(pool, double, 2 * capacity);
    model->scratch = POOL_NEW(pool, double, SUBPROBLEM_VECTORS *response);
}

double subproblem_curvature(const Subproblem *model) {
    double sum = 0;
    for (int i = 0; i < RANK; i++)
        sum += pairs_sign(i) * model->response[i] * model->response[i];
#pragma omp simd reduction(+ : sum)
    for (int64_t a = 0; a < model->penalty->count; a++)
        sum += (model->z[a] - model->x[a]) * subproblem_base(model, a);
    return sum;
}

double subproblem_value(const Subproblem *model) {
    double linear = 0;
#pragma omp simd reduction(+ : linear)
    for (int64_t a = 0; a < model->penalty->count; a++)
        linear += model->gradient[a] * (model->z[a] - model->x[a]);
    if (model->multiplier != 0)
        linear += model->multiplier * constraint_change(model->penalty, model->x, model->z);
    return linear + penalty_change(model->penalty, model->lambda, model->x, model->z) +
           subproblem_curvature(model) / 2;
}

void subproblem_jump(Subproblem *model, const double *z) {
    for (int64_t a = 0; a < model->penalty->count; a++)
        subproblem_move(model, a, z[a]);
}

void subproblem_rewind(Subproblem *model) {
    memcpy(model->z, model->x, (size_t)model->penalty->count * sizeof(double));
    memset(model->response, 0, (size_t)response_length(model) * sizeof(double));
}

/* As far toward the guess as x's face goes, if that is any better. Returns how much q fell. */
static double try_guess(Subproblem *model, const double *guess) {
    for (int64_t a = 0; a < model->penalty->count; a++) {
        Piece piece = piece_around(model, a, model->x[a]);
        subproblem_move(model, a, clamp(guess[a], piece.lower, piece.upper));
    }
    double gain = -subproblem_value(model);
    if (gain > 0)
        return gain;
    subproblem_rewind(model);
    return 0;
}

void subproblem_solve(Subproblem *model, const double *guess, Accuracy accuracy) {
    model->has_gram = model->metric->now.shape != METRIC_DIAGONAL;
    model->has_pairs = pairs_count(model->pairs) > 0;
    subproblem_rewind(model);
    if (model->penalty->constraint.kind != CONSTRAINT_NONE)
        descend_in_constraint(model, accuracy);
    else if (model->has_gram)
        descend_by_coordinates(model, guess ? try_guess(model, guess) : 0, accuracy);
    else
        descend_by_blocks(model, accuracy);
}
