/* A ball or simplex ties all coordinates together, so the quadratic model is minimised by
 * accelerated proximal gradient steps, scaled by its diagonal and restarted when they turn back. */
#include "solver/subproblem.h"

#include <string.h>

enum { MOST_STEPS = 5000, MOST_DIAGONAL_STEPS = 100 };

void descend_in_constraint(Subproblem *model, Accuracy accuracy) {
    int64_t count = model->penalty->count;
    double *current = model->scratch, *slope = current + count, *ahead = slope + count;
    double *ahead_slope = ahead + count, *next = ahead_slope + count;
    const double *diagonal = model->pairs->diagonal;
    size_t bytes = (size_t)count * sizeof(double);
    memcpy(current, model->x, bytes);
    memcpy(ahead, model->x, bytes);
    memcpy(slope, model->gradient, bytes);
    memcpy(ahead_slope, model->gradient, bytes);
    Prox prox = {model->penalty, model->lambda, ahead, ahead_slope, diagonal, 1, next};
    double largest_gain = 0, age = 0, multiplier = 0;
    for (int step = 0; step < (model->has_gram ? MOST_STEPS : MOST_DIAGONAL_STEPS); step++) {
        multiplier = prox_solve_near(&prox, multiplier);
        subproblem_jump(model, next);
        double bound = 0, met = 0, turn = 0, size = 0;
        for (int64_t a = 0; a < count; a++) {
            double move = next[a] - ahead[a];
            bound += prox.stiffness * diagonal[a] * move * move;
            met += move * (subproblem_slope(model, a) - ahead_slope[a]);
            turn -= diagonal[a] * move * (next[a] - current[a]);
            size += prox.stiffness * diagonal[a] * next[a] * next[a];
        }
        if (bound <= 1e-28 * size)
            return;
        if (met > bound) {
            prox.stiffness *= larger(1.5, met / bound);
            continue;
        }
        largest_gain = larger(largest_gain, bound);
        double margin = !model->has_gram                         ? 0.1
                        : largest_gain > 100 * accuracy.decisive ? 1e-2
                                                                 : 1e-4;
        if (bound <= margin * accuracy.relative * largest_gain)
            return;
        age = turn > 0 ? 0 : age + 1;
        double momentum = age / (age + 3);
        for (int64_t a = 0; a < count; a++) {
            double next_slope = subproblem_slope(model, a);
            ahead[a] = next[a] + momentum * (next[a] - current[a]);
            ahead_slope[a] = next_slope + momentum * (next_slope - slope[a]);
            current[a] = next[a];
            slope[a] = next_slope;
        }
    }
    subproblem_jump(model, current);
}
