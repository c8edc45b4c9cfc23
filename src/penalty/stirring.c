#include "penalty/stirring.h"

/* At λ r = 1, and for the norm of gradient / scale in a group. */
static inline double weight_of(const Penalty *penalty, int64_t c) {
    return penalty_scale(penalty, c) *
           (penalty->factor ? penalty->factor[penalty_entry(penalty, c)] : 1);
}

static double scaled_norm(const Penalty *penalty, Group group, const double *gradient) {
    double squares = 0;
    for (int64_t i = 0; i < group.size; i++) {
        int64_t c = group.members[i];
        double value =
            (gradient ? gradient[c] : penalty_deviation(penalty, c)) / penalty_scale(penalty, c);
        squares += value * value;
    }
    return sqrt(squares);
}

void stirring_reserve(Stirring *stirring, const Penalty *penalty, const Kernels *kernels,
                      Pool *pool) {
    *stirring = (Stirring){.kernels = kernels};
    if (penalty->mean || penalty->lower || penalty->l1_ratio == 0 ||
        penalty->constraint.kind == CONSTRAINT_SIMPLEX)
        return;
    stirring->marks = POOL_NEW(pool, uint64_t, penalty->count / 64 + 1);
    for (int64_t c = penalty->intercepts; c < penalty->count; c++)
        if (weight_of(penalty, c) > 0 && !penalty_in_group(penalty, c))
            stirring->steepest =
                larger(stirring->steepest, penalty_deviation(penalty, c) / weight_of(penalty, c));
    for (int64_t g = 0; g < penalty->groups; g++)
        stirring->steepest =
            larger(stirring->steepest, scaled_norm(penalty, penalty_group(penalty, 0, g), NULL) /
                                           penalty->group_weight[g]);
}

static uint64_t mark_word(const Kernels *kernels, const Penalty *penalty, const double *point,
                          const double *gradient, double bar, int64_t first) {
    int count = (int)min_count(64, penalty->count - first);
    double own[64];
    bool derived = penalty->factor || (penalty->scale && penalty->width > 1);
    for (int i = 0; derived && i < count; i++)
        own[i] = weight_of(penalty, first + i);
    const double *weights = derived ? own : penalty->scale ? penalty->scale + first : NULL;
    return kernels->mark(count, point + first, gradient + first, bar, weights);
}

static void mark_group(uint64_t *marks, const Penalty *penalty, int64_t g, const double *point,
                       const double *gradient, double bar) {
    Group group = penalty_group(penalty, 0, g);
    bool rests = scaled_norm(penalty, group, gradient) < bar * penalty->group_weight[g];
    for (int64_t i = 0; rests && i < group.size; i++)
        rests = point[group.members[i]] == 0;
    for (int64_t i = 0; i < group.size; i++) {
        int64_t c = group.members[i];
        marks[c / 64] = (marks[c / 64] & ~(1ULL << c % 64)) | (uint64_t)!rests << c % 64;
    }
}

void stirring_scan(Stirring *stirring, const Penalty *penalty, const double *point,
                   const double *gradient, double bar, int threads) {
    uint64_t *marks = stirring->marks;
    int64_t count = penalty->count;
    if (!marks)
        return;
#pragma omp parallel for num_threads(threads) schedule(static) if (count > 1 << 16)
    for (int64_t word = 0; word <= count / 64; word++)
        marks[word] = mark_word(stirring->kernels, penalty, point, gradient, bar, 64 * word);
    marks[count / 64] |= 1ULL << count % 64;
    for (int64_t g = 0; g < penalty->groups; g++)
        mark_group(marks, penalty, g, point, gradient, bar);
    stirring->bar = bar;
}
