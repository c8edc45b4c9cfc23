/* A ball or simplex ties all coordinates together, but at a fixed multiplier μ it is one more
 * separable penalty. So μ is searched for, with coordinate descent inside. The minimiser may jump
 * with μ, and is never found exactly; the answer is therefore the mixture of the latest one inside
 * the constraint and the latest one outside that just meets it. */
#include "penalty/root.h"
#include "solver/subproblem.h"

#include <string.h>

enum { MOST_SOLVES = 60 };

typedef struct {
    bool known;
    double multiplier, excess;
    double *z;
} Minimiser;

typedef struct {
    Subproblem *model;
    Accuracy accuracy;
    Minimiser inside, outside;
    int solves;
} Search;

/* The multiplier of a step from z under the diagonal of B. */
static double guess_multiplier(const Subproblem *model, double hint) {
    int64_t count = model->penalty->count;
    double *slope = model->scratch;
    for (int64_t a = 0; a < count; a++)
        slope[a] = subproblem_slope(model, a);
    return prox_solve_near(&(Prox){model->penalty, model->lambda, model->z, slope,
                                   model->pairs->diagonal, 1, slope + count},
                           hint);
}

/* From x, so that the rounding errors of a distant point do not stay in the response. */
static void go_to(Subproblem *model, const double *z) {
    subproblem_rewind(model);
    subproblem_jump(model, z);
}

static void go_to_mixture(const Search *search, double share_outside) {
    const double *in = search->inside.z, *out = search->outside.z;
    double *mixed = search->model->scratch;
    for (int64_t a = 0; a < search->model->penalty->count; a++)
        mixed[a] = clamp(in[a] + share_outside * (out[a] - in[a]), smaller(in[a], out[a]),
                         larger(in[a], out[a]));
    go_to(search->model, mixed);
}

/* Whether an admitted z will do, if q could fall by `price` × the constraint's unit. */
static bool is_enough(const Search *search, double price) {
    const Subproblem *model = search->model;
    Accuracy accuracy = search->accuracy;
    double decrease = larger(-subproblem_value(model), subproblem_curvature(model) / 2);
    double enough = larger(accuracy.relative * decrease,
                           decrease > accuracy.decisive ? accuracy.absolute : accuracy.noise);
    return price * constraint_unit(model->penalty->constraint) <= enough;
}

/* Minimises at μ and returns the excess there, or 0 once the search is over. Leaves z admitted if
 * both sides are known. */
static double try_multiplier(void *context, double multiplier) {
    Search *search = context;
    Subproblem *model = search->model;
    const Minimiser *in = &search->inside, *out = &search->outside;
    model->multiplier = multiplier;
    descend_by_coordinates(model, larger(0, -subproblem_value(model)), search->accuracy);
    model->multiplier = 0;

    bool ball = model->penalty->constraint.kind != CONSTRAINT_SIMPLEX;
    double excess = constraint_overshoot(model->penalty, model->z);
    if (excess <= (ball ? 0 : CONSTRAINT_TOLERANCE) &&
        (excess >= -CONSTRAINT_TOLERANCE || (ball && is_enough(search, -multiplier * excess))))
        return 0;
    Minimiser *side = excess < 0 ? &search->inside : &search->outside;
    *side = (Minimiser){true, multiplier, excess, side->z};
    memcpy(side->z, model->z, (size_t)model->penalty->count * sizeof(double));
    if (in->known && out->known) {
        double share = in->excess / (in->excess - out->excess);
        go_to_mixture(search, share);
        if (is_enough(search, (in->multiplier - out->multiplier) * share * out->excess))
            return 0;
    } else if (!(excess < 1)) {
        subproblem_rewind(model);
    }
    if (++search->solves == MOST_SOLVES)
        return 0;
    return excess < 0 ? excess : 1 - 1 / (1 + excess) + DBL_EPSILON;
}

/* A ball's multiplier falls to 0 by stages, as the minimiser there may be dense and far away. */
static double next_multiplier(const Search *search, double multiplier, double stride) {
    if (stride > 0 || search->model->penalty->constraint.kind == CONSTRAINT_SIMPLEX)
        return multiplier + stride;
    return -stride > 1e4 * multiplier ? 0 : larger(multiplier + stride, multiplier / 8);
}

void descend_in_constraint(Subproblem *model, Accuracy accuracy) {
    Search search = {.model = model,
                     .accuracy = accuracy,
                     .inside.z = model->sides,
                     .outside.z = model->sides + model->penalty->count};
    double multiplier = guess_multiplier(model, 0);
    Probe last = {multiplier, try_multiplier(&search, multiplier)}, before = last;
    if (last.value == 0)
        return;
    double stride =
        larger(fabs(guess_multiplier(model, multiplier) - multiplier), 1e-15 * fabs(multiplier));
    stride = copysign(stride > 0 ? stride : accuracy.noise, last.value);
    while (last.value * before.value > 0) {
        before = last;
        multiplier = next_multiplier(&search, multiplier, stride);
        last = (Probe){multiplier, try_multiplier(&search, multiplier)};
        double secant = 1.2 * last.value / (before.value - last.value);
        stride *= secant > 0 ? smaller(secant, 16) : 16;
    }
    if (last.value != 0)
        (void)root_between(try_multiplier, &search, before, last, 0);
    if (!penalty_admits(model->penalty, model->z))
        subproblem_rewind(model);
}
