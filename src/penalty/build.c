/* From the user's terms to a Penalty, and from that to a subset. */
#include "penalty/penalty.h"

#include <string.h>

/* Entry 0 is the intercept's and is never read. */
static double *per_feature(const double *given, double fallback, bool needed, int32_t features,
                           Pool *pool) {
    double *values = given || needed ? POOL_NEW(pool, double, features + 1LL) : NULL;
    for (int32_t j = 0; values && j < features; j++)
        values[j + 1] = given ? given[j] : fallback;
    return values;
}

static int64_t group_key(const Penalty *penalty, const PenaltyTerms *terms, int64_t c) {
    int64_t feature = c / penalty->width - 1, name = terms->group ? terms->group[feature] : feature;
    return name * penalty->width + (terms->group_classes ? 0 : c % penalty->width);
}

/* A column of scale 0 counts toward |g| but adds nothing to the norm, so it is no member. */
static void build_groups(Penalty *penalty, const PenaltyTerms *terms, Pool *pool) {
    int64_t count = penalty->count;
    int64_t *sizes = POOL_NEW(pool, int64_t, count), *numbers = POOL_NEW(pool, int64_t, count);
    penalty->group_of = POOL_NEW(pool, int64_t, count);
    penalty->members = POOL_NEW(pool, int64_t, count);
    penalty->group_starts = POOL_NEW(pool, int64_t, count + 2);
    penalty->group_weight = POOL_NEW(pool, double, count);
    if (pool->refused_bytes != 0)
        return;
    for (int64_t c = penalty->intercepts; c < count; c++)
        sizes[group_key(penalty, terms, c)]++;
    int64_t *ends = penalty->group_starts + 1;
    for (int64_t c = 0; c < count; c++) {
        int64_t key = c < penalty->intercepts ? -1 : group_key(penalty, terms, c);
        double factor = penalty->factor ? penalty->factor[c / penalty->width] : 1;
        penalty->group_of[c] = -1;
        if (key < 0 || sizes[key] < 2 || factor == 0 || penalty_scale(penalty, c) == 0)
            continue;
        if (numbers[key] == 0) {
            penalty->group_weight[penalty->groups] = factor * sqrt((double)sizes[key]);
            numbers[key] = ++penalty->groups;
        }
        penalty->group_of[c] = numbers[key] - 1;
        ends[numbers[key]]++;
    }
    for (int64_t g = 0; g < penalty->groups; g++)
        ends[g + 1] += ends[g];
    for (int64_t c = 0; c < count; c++)
        if (penalty->group_of[c] >= 0)
            penalty->members[ends[penalty->group_of[c]]++] = c;
    pool_release(sizes);
    pool_release(numbers);
}

/* A column that the loss ignores stays at the admitted value nearest 0, at no cost. */
static void pin_idle_columns(Penalty *penalty, int32_t features) {
    for (int64_t j = 1; j <= features; j++) {
        if (penalty->deviation[j] != 0)
            continue;
        Term term = penalty_term(penalty, 0, j * penalty->width);
        double rest = clamp(0, term.lower, term.upper);
        if (penalty->constraint.kind == CONSTRAINT_SIMPLEX)
            penalty->upper[j] = rest;
        if (penalty->scale) {
            penalty->scale[j] = 1;
            if (penalty->mean)
                penalty->mean[j] = rest;
        }
    }
}

static bool check_feasible(const Penalty *penalty, pf_error *error) {
    double least = 0, most = 0, size = penalty->constraint.size;
    ConstraintKind kind = penalty->constraint.kind;
    for (int64_t c = penalty->intercepts; kind != CONSTRAINT_NONE && c < penalty->count; c++) {
        Term term = penalty_term(penalty, 0, c);
        double nearest = fabs(clamp(0, term.lower, term.upper));
        if (term.lower > term.upper)
            return fail_usage(error, "--constraint simplex needs coefficients of 0 or more, but an "
                                     "upper bound is negative; drop one of the two");
        least += kind == CONSTRAINT_L2_BALL ? nearest * nearest : nearest;
        most += term.upper;
    }
    least = kind == CONSTRAINT_L2_BALL ? sqrt(least) : least;
    if (least > size * (1 + 1e-12))
        return fail_usage(error,
                          "no coefficients meet both the bounds and --constraint: the bounds need "
                          "a size of %g or more, not %g; loosen one of the two",
                          least, size);
    if (kind == CONSTRAINT_SIMPLEX && most < size * (1 - 1e-12))
        return fail_usage(error,
                          "no coefficients meet both the upper bounds and --constraint simplex: "
                          "they sum to %g at most, not %g; loosen one of the two",
                          most, size);
    return true;
}

bool penalty_build(Penalty *penalty, const PenaltyTerms *terms, int32_t features, int outputs,
                   double *deviation, double *scale, Pool *pool, pf_error *error) {
    bool simplex = terms->constraint.kind == CONSTRAINT_SIMPLEX;
    bool bounded = terms->lower || terms->upper || simplex;
    *penalty = (Penalty){
        .count = (features + 1LL) * outputs,
        .intercepts = outputs,
        .l1_ratio = terms->l1_ratio,
        .constraint = terms->constraint,
        .width = outputs,
        .factor = per_feature(terms->factor, 1, terms->covariance, features, pool),
        .mean = per_feature(terms->prior_mean, 0, bounded && scale, features, pool),
        .lower = per_feature(terms->lower, -INFINITY, bounded, features, pool),
        .upper = per_feature(terms->upper, INFINITY, bounded, features, pool),
    };
    penalty->deviation = deviation;
    penalty->scale = scale;
    if (!pool_check(pool, error))
        return false;
    for (int64_t j = 1; simplex && j <= features; j++)
        penalty->lower[j] = larger(0, penalty->lower[j]);
    if (!check_feasible(penalty, error))
        return false;
    if ((terms->group || terms->group_classes) && terms->l1_ratio > 0)
        build_groups(penalty, terms, pool);
    pin_idle_columns(penalty, features);
    return pool_check(pool, error) && check_feasible(penalty, error);
}

void penalty_reserve_subset(Penalty *subset, const Penalty *all, Pool *pool) {
    *subset = *all;
    subset->width = 1;
    double **arrays[] = {&subset->factor, &subset->scale,     &subset->mean,        &subset->lower,
                         &subset->upper,  &subset->deviation, &subset->group_weight};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (*arrays[i])
            *arrays[i] = POOL_NEW(pool, double, all->count);
    if (all->group_of) {
        subset->group_of = POOL_NEW(pool, int64_t, all->count);
        subset->group_starts = POOL_NEW(pool, int64_t, all->groups + 1);
        subset->members = POOL_NEW(pool, int64_t, all->count);
    }
}

void penalty_select(Penalty *subset, const Penalty *all, const int64_t *coordinates,
                    int64_t count) {
    const double *from[] = {all->factor, all->scale, all->mean,
                            all->lower,  all->upper, all->deviation};
    double *to[] = {subset->factor, subset->scale, subset->mean,
                    subset->lower,  subset->upper, subset->deviation};
    for (size_t i = 0; i < sizeof from / sizeof *from; i++)
        for (int64_t a = 0; from[i] && a < count; a++)
            to[i][a] = from[i][penalty_entry(all, coordinates[a])];
    subset->count = count;
    subset->groups = 0;
    for (int64_t a = 0, members = 0; all->group_of && a < count; a++) {
        int64_t group = all->group_of[coordinates[a]];
        subset->group_of[a] = -1;
        if (group < 0)
            continue;
        if (group != all->group_of[coordinates[a - 1]])
            subset->group_weight[subset->groups++] = all->group_weight[group];
        subset->group_of[a] = subset->groups - 1;
        subset->members[members++] = a;
        subset->group_starts[subset->groups] = members;
    }
}
