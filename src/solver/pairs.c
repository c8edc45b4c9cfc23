#include "solver/pairs.h"

#include <string.h>

void pairs_reserve(Pairs *pairs, int64_t capacity, Pool *pool) {
    *pairs = (Pairs){.steps = POOL_NEW(pool, double, PAIRS *capacity),
                     .changes = POOL_NEW(pool, double, PAIRS *capacity),
                     .factors = POOL_NEW(pool, double, RANK *capacity),
                     .diagonal = POOL_NEW(pool, double, capacity),
                     .images = POOL_NEW(pool, double, PAIRS *capacity),
                     .work = POOL_NEW(pool, double, PAIRS *capacity)};
}

void pairs_clear(Pairs *pairs, int64_t length) {
    pairs->now = (PairsState){.length = length};
}

void pairs_keep_last(Pairs *pairs) {
    int64_t length = pairs->now.length, last = (pairs->now.added - 1) % PAIRS * length;
    memmove(pairs->steps, pairs->steps + last, (size_t)length * sizeof(double));
    memmove(pairs->changes, pairs->changes + last, (size_t)length * sizeof(double));
    pairs->now.added = 1;
    pairs->imaged[0] = 0;
}

static void renumber(const Pairs *pairs, double *vectors, const int64_t *from, int64_t length) {
    int64_t before = pairs->now.length;
    memcpy(pairs->work, vectors, (size_t)(pairs_count(pairs) * before) * sizeof *vectors);
    for (int slot = 0; slot < pairs_count(pairs); slot++)
        for (int64_t a = 0; a < length; a++)
            vectors[slot * length + a] = from[a] < 0 ? 0 : pairs->work[slot * before + from[a]];
}

void pairs_renumber(Pairs *pairs, const int64_t *from, int64_t length) {
    renumber(pairs, pairs->steps, from, length);
    renumber(pairs, pairs->changes, from, length);
    pairs->now.length = length;
    memset(pairs->imaged, 0, sizeof pairs->imaged);
}

void pairs_add(Pairs *pairs, const double *x, const double *new_x, const double *gradient,
               const double *new_gradient) {
    int64_t length = pairs->now.length, slot = pairs->now.added++ % PAIRS;
    for (int64_t a = 0; a < length; a++) {
        pairs->steps[slot * length + a] = new_x[a] - x[a];
        pairs->changes[slot * length + a] = new_gradient[a] - gradient[a];
    }
    pairs->imaged[slot] = 0;
}

typedef double Square[PAIRS * PAIRS]; /* count × count, by slot */

static const int32_t slots[PAIRS] = {0, 1, 2, 3, 4, 5, 6, 7};

static RowBlock as_block(const Pairs *pairs, const double *vectors, Rows *rows) {
    *rows = (Rows){.rows = pairs_count(pairs),
                   .columns = (int32_t)pairs->now.length,
                   .type = VALUE_DOUBLE,
                   .values = vectors};
    return (RowBlock){
        .rows = rows, .picks = slots, .count = pairs_count(pairs), .width = pairs_count(pairs)};
}

/* bᵢ ∝ Bᵢsᵢ, with Bᵢ the matrix before pair i, as Σⱼ of_images[j][i] B₀sⱼ + of_changes[j][i] yⱼ. */
typedef struct {
    Square of_images, of_changes;
    double change_scale[PAIRS]; /* 1/√(s·y), or 0 for a pair that is left out */
} Recipe;

static double step_dot_b(const Recipe *recipe, const Square step_images, const Square step_changes,
                         int count, int step, int b) {
    double sum = 0;
    for (int j = 0; j < count; j++)
        sum += step_images[step * count + j] * recipe->of_images[j * count + b] +
               step_changes[step * count + j] * recipe->of_changes[j * count + b];
    return sum;
}

static Recipe unroll(const Pairs *pairs, const Square step_images, const Square step_changes) {
    Recipe recipe = {0};
    int count = pairs_count(pairs);
    for (int64_t n = pairs->now.added - count; n < pairs->now.added; n++) {
        int i = (int)(n % PAIRS);
        recipe.of_images[i * count + i] = pairs->gamma;
        for (int l = 0; l < count; l++) {
            double scale = recipe.change_scale[l];
            if (scale == 0)
                continue;
            double overlap = step_dot_b(&recipe, step_images, step_changes, count, i, l);
            recipe.of_changes[l * count + i] += step_changes[i * count + l] * scale * scale;
            for (int j = 0; j < count; j++) {
                recipe.of_images[j * count + i] -= overlap * recipe.of_images[j * count + l];
                recipe.of_changes[j * count + i] -= overlap * recipe.of_changes[j * count + l];
            }
        }
        double modelled = step_dot_b(&recipe, step_images, step_changes, count, i, i);
        double seen = step_changes[i * count + i],
               least = 1e-8 * pairs->gamma * step_images[i * count + i];
        bool usable = modelled > least && seen > least && least > 0;
        recipe.change_scale[i] = usable ? 1 / sqrt(seen) : 0;
        for (int j = 0; j < count; j++) {
            recipe.of_images[j * count + i] *= usable ? 1 / sqrt(modelled) : 0;
            recipe.of_changes[j * count + i] *= usable ? 1 / sqrt(modelled) : 0;
        }
    }
    return recipe;
}

/* yᵀB₀⁻¹y over the members that moved, if a leads a bundle. */
static double bundle_squares(const Metric *metric, int64_t a, const double *step,
                             const double *change) {
    Seat seat = metric->bundling.seats[a];
    const int32_t *members = metric->bundling.members + seat.first;
    double matrix[BUNDLE][BUNDLE], solved[BUNDLE], squares = 0;
    int moved[BUNDLE], size = 0;
    for (int k = 0; seat.slot == 0 && k < seat.size; k++) {
        moved[size] = k;
        solved[size] = change[members[k]];
        for (int j = 0; j <= size; j++)
            matrix[size][j] = metric->entries[(int64_t)members[k] * BUNDLE + moved[j]];
        size += step[members[k]] != 0;
    }
    if (!solve_tiny(matrix, size, solved))
        return 0;
    for (int j = 0; j < size; j++)
        squares += solved[j] * change[members[moved[j]]];
    return squares;
}

/* A diagonal ignores correlation, so it is scaled to the curvature that the last step met. */
static double diagonal_scale(const Pairs *pairs, const Metric *metric, const Square step_images,
                             const Square step_changes) {
    int64_t slot = (pairs->now.added - 1) % PAIRS, at = slot * pairs_count(pairs) + slot;
    const double *change = pairs->changes + slot * pairs->now.length;
    const double *step = pairs->steps + slot * pairs->now.length;
    double squares = 0;
    for (int64_t a = 0; a < pairs->now.length; a++)
        squares += metric->now.bundled ? bundle_squares(metric, a, step, change)
                   : step[a] != 0      ? change[a] * change[a] / metric->diagonal[a]
                                       : 0;
    const double w = 0.8; /* between yᵀD⁻¹y / sᵀy, which is cautious, and sᵀy / sᵀDs */
    double gamma =
        pow(squares / step_changes[at], w) * pow(step_changes[at] / step_images[at], 1 - w);

    return gamma > 0 && isfinite(gamma) ? clamp(gamma, 1e-3, 1e6) : 1;
}

void pairs_prepare(Pairs *pairs, const Metric *metric) {
    const Kernels *kernels = metric->problem->kernels;
    int64_t length = pairs->now.length;
    int count = pairs_count(pairs);
    pairs->gamma = 1;
    if (count == 0) {
        memcpy(pairs->diagonal, metric->diagonal, (size_t)length * sizeof(double));
        return;
    }
    for (int slot = 0; slot < count; slot++) {
        if (pairs->imaged[slot] != metric->now.version)
            metric_times(metric, pairs->steps + slot * length, pairs->images + slot * length);
        pairs->imaged[slot] = metric->now.version;
    }
    Rows rows;
    Square step_images, step_changes;
    RowBlock block = as_block(pairs, pairs->steps, &rows);
    kernels->dense_multiply(&block, pairs->images, step_images);
    kernels->dense_multiply(&block, pairs->changes, step_changes);
    if (metric->now.shape == METRIC_DIAGONAL)
        pairs->gamma = diagonal_scale(pairs, metric, step_images, step_changes);

    Recipe recipe = unroll(pairs, step_images, step_changes);
    memset(pairs->work, 0, (size_t)(count * length) * sizeof(double));
    block = as_block(pairs, pairs->images, &rows);
    kernels->dense_accumulate(&block, recipe.of_images, false, pairs->work);
    block = as_block(pairs, pairs->changes, &rows);
    kernels->dense_accumulate(&block, recipe.of_changes, false, pairs->work);
    for (int64_t a = 0; a < length; a++) {
        double *factors = pairs->factors + a * RANK, base = pairs->gamma * metric->diagonal[a],
               sum = base;
        for (int i = 0; i < PAIRS; i++) {
            factors[i] = i < count ? pairs->changes[i * length + a] * recipe.change_scale[i] : 0;
            factors[PAIRS + i] = i < count ? pairs->work[i * length + a] : 0;
            sum += factors[i] * factors[i] - factors[PAIRS + i] * factors[PAIRS + i];
        }
        pairs->diagonal[a] = larger(sum, 1e-9 * base);
    }
}
