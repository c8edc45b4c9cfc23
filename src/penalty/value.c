/* The penalty's value and the constraints' state at a point. */
#include "penalty/penalty.h"

bool penalty_is_smooth(const Penalty *penalty, double lambda) {
    return lambda * penalty->l1_ratio == 0 && !penalty->lower &&
           penalty->constraint.kind == CONSTRAINT_NONE;
}

static double scaled_offset(const Penalty *penalty, const double *x, int64_t c) {
    double mean = penalty->mean ? penalty->mean[penalty_entry(penalty, c)] : 0;
    return x ? penalty_scale(penalty, c) * (x[c] - mean) : 0;
}

double group_norm(const Penalty *penalty, Group group, const double *x) {
    double squares = 0;
    for (int64_t i = 0; i < group.size; i++) {
        double u = scaled_offset(penalty, x, group.members[i]);
        squares += u * u;
    }
    return sqrt(squares);
}

/* ‖u′‖ − ‖u‖ = (u′ − u)·(u′ + u) / (‖u′‖ + ‖u‖) */
static double group_change(const Penalty *penalty, Group group, const double *from,
                           const double *to) {
    double product = 0, squares_before = 0, squares_after = 0;
    for (int64_t i = 0; i < group.size; i++) {
        double before = scaled_offset(penalty, from, group.members[i]);
        double after = scaled_offset(penalty, to, group.members[i]);
        product += (after - before) * (after + before);
        squares_before += before * before;
        squares_after += after * after;
    }
    double norms = sqrt(squares_before) + sqrt(squares_after);
    return norms > 0 ? group.weight * product / norms : 0;
}

/* Nothing but scales, at λ = 1, in a loop that vectorises. */
static double scaled_change(const Penalty *penalty, const double *scale, const double *from,
                            const double *to) {
    double absolute = 0, squares = 0;
#pragma omp simd reduction(+ : absolute, squares)
    for (int64_t c = penalty->intercepts; c < penalty->count; c++) {
        double before = from ? from[c] : 0, s = scale ? scale[c] : 1;
        absolute += s * (fabs(to[c]) - fabs(before));
        squares += s * (to[c] - before) * s * (to[c] + before);
    }
    double ratio = penalty->l1_ratio;
    return ratio * absolute + (ratio < 1 ? (1 - ratio) * squares / 2 : 0);
}

double penalty_change(const Penalty *penalty, double lambda, const double *from, const double *to) {
    bool plain = !penalty->factor && !penalty->mean && !penalty->group_of &&
                 (!penalty->scale || penalty->width == 1);
    if (plain)
        return lambda * scaled_change(penalty, penalty->scale, from, to);
    double change = 0;
    for (int64_t c = penalty->intercepts; c < penalty->count; c++) {
        bool only_grouped = penalty->l1_ratio == 1 && penalty_in_group(penalty, c);
        if (only_grouped || (from ? from[c] == to[c] : to[c] == 0 && !penalty->mean))
            continue;
        Term term = penalty_term(penalty, lambda, c);
        double before = from ? from[c] - term.mean : 0, after = to[c] - term.mean;
        change += term.l1 * (fabs(after) - fabs(before)) +
                  term.l2 * (after - before) * (after + before) / 2;
    }
    for (int64_t g = 0; g < penalty->groups; g++)
        change += group_change(penalty, penalty_group(penalty, lambda, g), from, to);
    return change;
}

double penalty_excess(const Penalty *penalty, const double *x) {
    Constraint constraint = penalty->constraint;
    if (constraint.kind == CONSTRAINT_NONE)
        return -1;
    double sum = 0;
    for (int64_t c = penalty->intercepts; c < penalty->count; c++)
        sum += constraint.kind == CONSTRAINT_L2_BALL ? x[c] * x[c] : fabs(x[c]);
    return (constraint.kind == CONSTRAINT_L2_BALL ? sqrt(sum) : sum) / constraint.size - 1;
}

bool penalty_admits(const Penalty *penalty, const double *x) {
    for (int64_t c = 0; penalty->lower && c < penalty->count; c++) {
        Term term = penalty_term(penalty, 0, c);
        if (x[c] < term.lower || x[c] > term.upper)
            return false;
    }
    double excess = penalty_excess(penalty, x);
    return (penalty->constraint.kind == CONSTRAINT_SIMPLEX ? fabs(excess) : excess) <= 1e-12;
}
