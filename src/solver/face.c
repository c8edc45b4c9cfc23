#include "solver/face.h"

#include "matrix/symmetric.h"

#include <string.h>

enum { MOST_FIXED = 96 };

/* B on the face is A + U S Uᵀ: A, block by block, has Cholesky factors, and the pairs come in by
 * Woodbury's identity. Vectors list the face block by block. */
struct Face {
    int size;
    int32_t *members, *starts; /* working-set positions, and where each block begins */
    int32_t *index_of;         /* back from a position, or -1 */
    double *factors;
    double *solved_pairs;            /* RANK × size: A⁻¹U */
    double capacitance[RANK * RANK]; /* (S + UᵀA⁻¹U)⁻¹ */
    double *step, *fixings, *origin; /* fixings: MOST_FIXED × size */
    double *radial;                  /* for a group's member, the derivative of its norm */

    /* What the factors were made from, so that an unchanged face keeps them. */
    int factored_size;
    int32_t *factored;
    int64_t version;
    double ridge, ball_ridge;
};

Face *face_reserve(const Metric *metric, Pool *pool) {
    Face *face = POOL_NEW(pool, Face, 1);
    int64_t capacity = metric->place_capacity;
    if (face)
        *face = (Face){.members = POOL_NEW(pool, int32_t, capacity),
                       .starts = POOL_NEW(pool, int32_t, metric->problem->outputs + 1LL),
                       .index_of = POOL_NEW(pool, int32_t, capacity),
                       .factors = POOL_NEW(pool, double, metric->gram_bytes / 8),
                       .solved_pairs = POOL_NEW(pool, double, RANK *capacity),
                       .step = POOL_NEW(pool, double, capacity),
                       .fixings = POOL_NEW(pool, double, MOST_FIXED *capacity),
                       .radial = POOL_NEW(pool, double, capacity),
                       .origin = POOL_NEW(pool, double, capacity),
                       .factored = POOL_NEW(pool, int32_t, capacity)};
    return face;
}

static bool has_groups(const Subproblem *model) {
    return model->penalty->groups > 0 && model->lambda > 0;
}

double face_price(const Subproblem *model) {
    double size = 0, count = (double)model->penalty->count, blocks = model->metric->blocks;
    for (int64_t a = 0; a < model->penalty->count; a++)
        size += model->z[a] != 0;
    size /= blocks;
    return size * size * (size / 24 + 15) / (size * count / blocks + 60 * count / blocks + 2e4);
}

static void list_face(const Subproblem *model, Face *face) {
    const Metric *metric = model->metric;
    face->size = 0;
    for (int block = 0; block < metric->blocks; block++) {
        face->starts[block] = face->size;
        for (int slot = 0; slot < metric->sizes[block]; slot++) {
            int32_t a = metric->members[block * metric->now.stride + slot];
            Piece piece = piece_around(model, a, model->z[a]);
            bool idle = penalty_deviation(model->penalty, a) == 0 && !metric->problem->coupling;
            face->index_of[a] = piece.lower < piece.upper && !idle ? face->size : -1;
            if (face->index_of[a] >= 0)
                face->members[face->size++] = a;
        }
    }
    face->starts[metric->blocks] = face->size;
}

/* The derivative of ‖u‖ in coordinate a. */
static double norm_slope(const Subproblem *model, int64_t a, double norm) {
    double scale = penalty_scale(model->penalty, a);
    return scale * scale * (model->z[a] - penalty_term(model->penalty, 0, a).mean) / norm;
}

/* The Hessian of w‖u‖ is w (diag(s²) − ∇∇ᵀ) / ‖u‖. */
static void add_group_hessians(const Subproblem *model, const Face *face, int block,
                               double *matrix) {
    int64_t first = face->starts[block], size = face->starts[block + 1] - first;
    for (int64_t g = 0; g < model->penalty->groups; g++) {
        Group group = penalty_group(model->penalty, model->lambda, g);
        double norm = group_norm(model->penalty, group, model->z);
        for (int64_t m = 0; norm > 0 && m < group.size; m++) {
            int64_t a = group.members[m], i = face->index_of[a] - first;
            if (i < 0 || i >= size)
                continue;
            double scale = penalty_scale(model->penalty, a), slope = norm_slope(model, a, norm);
            matrix[i * size + i] += group.weight / norm * scale * scale;
            for (int64_t other = 0; other < group.size; other++) {
                int64_t b = group.members[other], j = face->index_of[b] - first;
                if (j >= 0 && j <= i)
                    matrix[i * size + j] -=
                        group.weight / norm * slope * norm_slope(model, b, norm);
            }
        }
    }
}

static bool factor_block(const Subproblem *model, const Face *face, int block, double damping,
                         double *matrix) {
    const Metric *metric = model->metric;
    const int32_t *members = face->members + face->starts[block];
    int64_t size = face->starts[block + 1] - face->starts[block],
            first = block * metric->now.stride;
    Gram gram = metric_block(metric, block);
    int parts = parts_for(size * size / 4, metric->problem->space.threads);
#pragma omp parallel for num_threads(metric->problem->space.threads)                               \
    schedule(static, 8) if (parts > 1)
    for (int64_t i = 0; i < size; i++) {
        int64_t row = metric->places[members[i]] - first;
        for (int64_t j = 0; j <= i; j++)
            matrix[i * size + j] = gram_entry(&gram, row, metric->places[members[j]] - first);
        matrix[i * size + i] *= 1 + damping;
        matrix[i * size + i] += penalty_term(model->penalty, model->lambda, members[i]).l2 +
                                multiplier_term(model, members[i]).curvature;
    }
    if (has_groups(model))
        add_group_hessians(model, face, block, matrix);
    return symmetric_factor(matrix, (int)size);
}

static bool factor(const Subproblem *model, Face *face) {
    size_t bytes = (size_t)face->size * sizeof *face->members;
    double ridge = model->lambda * (1 - model->penalty->l1_ratio), *matrix = face->factors;
    double ball_ridge = multiplier_term(model, model->penalty->intercepts).curvature;
    if (face->version == model->metric->now.version && face->ridge == ridge &&
        face->ball_ridge == ball_ridge && !has_groups(model) && face->factored_size == face->size &&
        memcmp(face->factored, face->members, bytes) == 0)
        return true;
    face->version = 0;
    for (int block = 0; block < model->metric->blocks; block++) {
        int64_t size = face->starts[block + 1] - face->starts[block];
        double damping = model->metric->now.type == VALUE_FLOAT ? 1e-5 : 1e-12;
        bool done = factor_block(model, face, block, 0, matrix);
        for (int attempt = 0; !done && attempt < 4; attempt++)
            done = factor_block(model, face, block, damping * pow(100, attempt), matrix);
        if (!done)
            return false;
        matrix += size * size;
    }
    memcpy(face->factored, face->members, bytes);
    face->factored_size = face->size;
    face->version = has_groups(model) ? 0 : model->metric->now.version;
    face->ridge = ridge;
    face->ball_ridge = ball_ridge;
    return true;
}

static void solve_blocks(const Subproblem *model, const Face *face, double *vectors, int count) {
    const double *matrix = face->factors;
    for (int block = 0; block < model->metric->blocks; block++) {
        int size = face->starts[block + 1] - face->starts[block];
        symmetric_solve(matrix, size, vectors + face->starts[block], count, face->size);
        matrix += (int64_t)size * size;
    }
}

static const double *factors_of(const Subproblem *model, int64_t i) {
    return model->pairs->factors + (int64_t)model->face->members[i] * RANK;
}

static bool prepare_pairs(const Subproblem *model, Face *face) {
    double small[RANK * RANK] = {0};
    int pivots[RANK];
    for (int64_t i = 0; i < face->size; i++)
        for (int64_t c = 0; c < RANK; c++)
            face->solved_pairs[c * face->size + i] = factors_of(model, i)[c];
    solve_blocks(model, face, face->solved_pairs, RANK);
    memset(face->capacitance, 0, sizeof face->capacitance);
    for (int64_t c = 0; c < RANK; c++) {
        face->capacitance[c * RANK + c] = 1;
        small[c * RANK + c] = pairs_sign((int)c);
        for (int64_t i = 0; i < face->size; i++)
            for (int d = 0; d < RANK; d++)
                small[c * RANK + d] +=
                    face->solved_pairs[c * face->size + i] * factors_of(model, i)[d];
    }
    return symmetric_solve_indefinite(small, RANK, pivots, face->capacitance, RANK);
}

/* vector ← B⁻¹ vector */
static void solve(const Subproblem *model, const Face *face, double *vector) {
    const Kernels *kernels = model->metric->problem->kernels;
    double sums[RANK] = {0};
    solve_blocks(model, face, vector, 1);
    for (int64_t i = 0; model->has_pairs && i < face->size; i++)
        for (int c = 0; c < RANK; c++)
            sums[c] += factors_of(model, i)[c] * vector[i];
    for (int64_t c = 0; model->has_pairs && c < RANK; c++)
        kernels->add(face->size, -kernels->dot(RANK, face->capacitance + c * RANK, sums),
                     VALUE_DOUBLE, face->solved_pairs + c * face->size, vector);
}

static void newton_step(const Subproblem *model, Face *face) {
    for (int i = 0; i < face->size; i++) {
        int64_t a = face->members[i];
        Term term = penalty_term(model->penalty, model->lambda, a);
        Scalar tie = multiplier_term(model, a);
        double z = model->z[a], offset = z - term.mean;
        face->step[i] = tie.pull - copysign(tie.kink, z) - tie.curvature * z -
                        (subproblem_slope(model, a) + copysign(term.l1, offset) + term.l2 * offset);
    }
    for (int64_t g = 0; has_groups(model) && g < model->penalty->groups; g++) {
        Group group = penalty_group(model->penalty, model->lambda, g);
        double norm = group_norm(model->penalty, group, model->z);
        for (int64_t m = 0; m < group.size; m++) {
            int i = face->index_of[group.members[m]];
            if (i < 0)
                continue;
            face->radial[i] = norm_slope(model, group.members[m], norm);
            face->step[i] -= group.weight * face->radial[i];
        }
    }
    solve(model, face, face->step);
}

/* What ends a straight move: coordinate `index` of the face reaching `end`, or a group's norm, as
 * linearised at z, reaching 0. Past that the quadratic model of the norm is meaningless. */
typedef struct {
    int index;   /* -1 for a group */
    Group group; /* empty for a coordinate */
    double end, reach;
} Stop;

/* How fast a move along `vector` changes what the stop holds. */
static double stop_rate(const Face *face, const Stop *stop, const double *vector) {
    double rate = stop->index >= 0 ? vector[stop->index] : 0;
    for (int64_t m = 0; m < stop->group.size; m++) {
        int i = face->index_of[stop->group.members[m]];
        rate += i >= 0 ? face->radial[i] * vector[i] : 0;
    }
    return rate;
}

/* The first stop on the way from `target`; its reach is 1 if there is none. */
static Stop first_stop(const Subproblem *model, const Face *face, const double *target) {
    Stop first = {.index = -1, .reach = 1};
    for (int i = 0; i < face->size; i++) {
        int64_t a = face->members[i];
        Piece piece = piece_around(model, a, model->z[a]);
        double limit = face->step[i] > 0 ? piece.upper : piece.lower;
        if (fabs(limit - target[a]) < first.reach * fabs(face->step[i]))
            first =
                (Stop){i, .end = limit, .reach = larger(0, (limit - target[a]) / face->step[i])};
    }
    for (int64_t g = 0; has_groups(model) && g < model->penalty->groups; g++) {
        Stop stop = {.index = -1, .group = penalty_group(model->penalty, model->lambda, g)};
        double norm = group_norm(model->penalty, stop.group, model->z), left = norm;
        for (int64_t m = 0; m < stop.group.size; m++) {
            int64_t a = stop.group.members[m], i = face->index_of[a];
            left += i >= 0 ? face->radial[i] * (target[a] - model->z[a]) : 0;
        }
        stop.reach = -left / stop_rate(face, &stop, face->step);
        if (left > 1e-9 * norm && stop.reach > 0 && stop.reach < first.reach)
            first = stop;
    }
    return first;
}

static void advance(const Subproblem *model, const Face *face, const Stop *stop, double *target) {
    for (int i = 0; i < face->size; i++) {
        int64_t a = face->members[i];
        Piece piece = piece_around(model, a, model->z[a]);
        target[a] = i == stop->index
                        ? stop->end
                        : clamp(target[a] + stop->reach * face->step[i], piece.lower, piece.upper);
        face->step[i] *= 1 - stop->reach;
    }
}

/* Subtracts from `vector` the multiple of the stop's column that leaves the stop in place. */
static void hold(const Subproblem *model, const Stop *stop, const double *column, double *vector) {
    const Face *face = model->face;
    model->metric->problem->kernels->add(
        face->size, -stop_rate(face, stop, vector) / stop_rate(face, stop, column), VALUE_DOUBLE,
        column, vector);
}

/* A stop's column is B⁻¹ times its normal, taken with the earlier stops already held; no new
 * factor is needed. */
static void walk(const Subproblem *model, const Face *face, double *target) {
    Stop stops[MOST_FIXED + 1];
    for (int64_t count = 0;; count++) {
        const Stop *stop = &stops[count];
        stops[count] = first_stop(model, face, target);
        advance(model, face, stop, target);
        if (stop->reach == 1 || count == MOST_FIXED)
            return;
        double *column = face->fixings + count * face->size;
        memset(column, 0, (size_t)face->size * sizeof *column);
        if (stop->index >= 0)
            column[stop->index] = 1;
        for (int64_t m = 0; m < stop->group.size; m++) {
            int i = face->index_of[stop->group.members[m]];
            if (i >= 0)
                column[i] = face->radial[i];
        }
        solve(model, face, column);
        for (int64_t earlier = 0; earlier < count; earlier++)
            hold(model, &stops[earlier], face->fixings + earlier * face->size, column);
        if (!(stop_rate(face, stop, column) > 0))
            return;
        hold(model, stop, column, face->step);
        for (int64_t earlier = 0; earlier <= count; earlier++)
            if (stops[earlier].index >= 0)
                face->step[stops[earlier].index] = 0;
    }
}

double face_solve(Subproblem *model) {
    Face *face = model->face;
    list_face(model, face);
    if (!factor(model, face) || (model->has_pairs && !prepare_pairs(model, face)))
        return -1;
    newton_step(model, face);
    for (int i = 0; i < face->size; i++)
        if (!isfinite(face->step[i]))
            return -1;
    int64_t count = model->penalty->count;
    double *target = model->scratch + count, before = subproblem_value(model);
    memcpy(face->origin, model->z, (size_t)count * sizeof(double));
    memcpy(target, model->z, (size_t)count * sizeof(double));
    walk(model, face, target);
    /* Only a group's norm, which is not quadratic, or rounding can make the step too long. */
    for (int halvings = 0; halvings < (has_groups(model) ? 30 : 1); halvings++) {
        subproblem_jump(model, target);
        double gain = before - subproblem_value(model);
        if (gain > 0 || (gain == 0 && halvings == 0))
            return gain;
        for (int64_t a = 0; a < count; a++)
            target[a] = (target[a] + face->origin[a]) / 2;
    }
    subproblem_jump(model, face->origin);
    return -1;
}
