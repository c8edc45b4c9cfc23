#include "solver/metric.h"

#include <string.h>

/* Nanoseconds on one core, roughly. They only choose between methods that are all correct. */
static const double entry_read_time = 0.8, float_product_time = 0.015, small_time = 4e6;

enum { SAMPLES_PER_COLUMN = 20, SPARSE_GRAM_SIZE = 200, MOST_EFFORT = 4 };

/* Entries of all blocks. Each takes 4 or 8 bytes, and 8 more for a Cholesky factor. */
static double entry_budget(const Problem *problem) {
    return smaller((double)GRAM_LIMIT * GRAM_LIMIT,
                   (220e6 + 0.2 * problem->total_bytes / problem->comm->size) / 14);
}

bool metric_gram_fits(const Problem *problem, int blocks, int64_t block_size) {
    return (double)blocks * (double)block_size * (double)block_size <= entry_budget(problem);
}

/* Leaves room to grow, and rows that start on cache lines. */
static int64_t stride_for(const Problem *problem, int blocks, int64_t block_size) {
    int64_t most = min_count((int64_t)sqrt(entry_budget(problem) / blocks), problem->size / blocks);
    return (max_count(block_size, min_count(most, block_size + block_size / 4 + 32)) + 15) / 16 *
           16;
}

void metric_reserve(Metric *metric, Problem *problem, const Selection *selection, Pool *pool) {
    int outputs = problem->outputs;
    int64_t full = stride_for(problem, 1, min_count(problem->size, GRAM_LIMIT));
    full = min_count(full, (int64_t)sqrt(entry_budget(problem)) + 16);
    int64_t split =
        min_count(problem->size / outputs, (int64_t)sqrt(entry_budget(problem) / outputs)) + 16;
    int64_t places = max_count(full, outputs * split);
    *metric = (Metric){.problem = problem,
                       .selection = selection,
                       .diagonal = POOL_NEW(pool, double, problem->size + TOTALS_ROOM),
                       .anchor = POOL_NEW(pool, double, places),
                       .gram_bytes = 8 * max_count(full * full, outputs * split * split),
                       .sizes = POOL_NEW(pool, int32_t, outputs),
                       .members = POOL_NEW(pool, int32_t, places),
                       .places = POOL_NEW(pool, int32_t, places),
                       .by_place = POOL_NEW(pool, double, places),
                       .exact = POOL_NEW(pool, double, places),
                       .place_capacity = places};
    metric->grams = POOL_NEW(pool, char, metric->gram_bytes);
}

static int blocks_of(const Metric *metric, MetricShape shape) {
    return shape == METRIC_BY_OUTPUT ? metric->problem->outputs : 1;
}

static int64_t largest_block(const Metric *metric, int blocks) {
    if (blocks == 1)
        return metric->selection->count;
    double *counts = metric->by_place, largest = 0;
    memset(counts, 0, (size_t)blocks * sizeof *counts);
    for (int64_t a = 0; a < metric->selection->count; a++)
        largest = larger(largest, ++counts[selected(metric->selection, a) % blocks]);
    return (int64_t)largest;
}

static double pass_time(const Metric *metric) {
    const Problem *problem = metric->problem;
    double columns = (double)min_count(problem->matrix.columns, metric->selection->count);
    double entries = problem->total_entries * columns / larger(1, problem->matrix.columns);
    return (entry_read_time * entries * (0.8 + 0.2 * problem->outputs) +
            10.0 * (double)problem->spec.total_rows * problem->outputs);
}

static double row_time(double size) {
    return size * (size * float_product_time + 1.5);
}

bool metric_replaces_rows(const Metric *metric) {
    const Problem *problem = metric->problem;
    double size = (double)problem->size;
    return problem->spec.loss.type->quadratic && metric->fits > 4 && !problem->coupling &&
           !problem_gram_by_entries(problem) && (double)problem->spec.total_rows >= 4 * size &&
           metric_gram_fits(problem, 1, problem->size) &&
           2 * row_time(size) <= metric->fits * size * entry_read_time;
}

MetricShape metric_best_shape(const Metric *metric) {
    const Problem *problem = metric->problem;
    int outputs = problem->outputs;
    int64_t count = metric->selection->count, largest = largest_block(metric, outputs);
    bool by_entries = problem_gram_by_entries(problem), insists = metric->now.effort > 0;
    double rows =
        smaller((double)problem->spec.total_rows * outputs, SAMPLES_PER_COLUMN * (double)count);
    bool coupling_pays = outputs == 1 || metric->now.effort > 1 ||
                         rows * row_time((double)count) <= 3 * pass_time(metric) + 4 * small_time;
    if (by_entries && largest > SPARSE_GRAM_SIZE && !insists)
        return METRIC_DIAGONAL;
    if (coupling_pays && metric_gram_fits(problem, 1, count))
        return METRIC_FULL;
    return outputs > 1 && metric_gram_fits(problem, outputs, largest) ? METRIC_BY_OUTPUT
                                                                      : METRIC_DIAGONAL;
}

static void assign_places(Metric *metric, int64_t count) {
    metric->blocks = blocks_of(metric, metric->now.shape);
    memset(metric->sizes, 0, (size_t)metric->blocks * sizeof *metric->sizes);
    for (int32_t a = 0; a < count; a++) {
        int64_t block = selected(metric->selection, a) % metric->blocks;
        metric->places[a] = (int32_t)(block * metric->now.stride + metric->sizes[block]++);
        metric->members[metric->places[a]] = a;
    }
}

void metric_restore(Metric *metric) {
    if (metric->now.shape != METRIC_DIAGONAL)
        assign_places(metric, metric->now.covered);
}

static double spread_of(const Metric *metric, int64_t a) {
    double deviation = penalty_deviation(&metric->problem->penalty, selected(metric->selection, a));
    return deviation * deviation;
}

/* Keeps B₀ positive definite in spite of rounding, flat losses and idle columns. */
static double damped(const Metric *metric, int64_t a, double entry) {
    double spread = spread_of(metric, a);
    double rounding =
        metric->now.type == VALUE_FLOAT ? 2e-6 : 1e-14 * sqrt((double)metric->selection->count);
    return larger(0, entry) * (1 + rounding) +
           (spread > 0 ? metric->now.added_curvature * spread : 1e-30);
}

static bool fits_in_floats(const Metric *metric, double curvature) {
    for (int64_t a = 0; a < metric->selection->count; a++) {
        double entry = curvature * spread_of(metric, a);
        if (entry != 0 && (entry < 1e-20 || entry > 1e20))
            return false;
    }
    return true;
}

/* Draws as many rows as the spectrum needs, or as a third of a pass pays for. */
static void plan_sample(Metric *metric, int64_t largest) {
    const Problem *problem = metric->problem;
    MetricState *now = &metric->now;
    bool coupled = now->shape == METRIC_FULL && problem->outputs > 1;
    bool by_entries = problem_gram_by_entries(problem) && !coupled;
    double rows = (double)problem->spec.total_rows * (coupled ? problem->outputs : 1);
    double each = metric->blocks * row_time((double)largest);
    double per_column =
        now->shape == METRIC_BY_OUTPUT ? 0.3 * SAMPLES_PER_COLUMN : SAMPLES_PER_COLUMN;
    double samples =
        larger(per_column * (double)largest, pass_time(metric) / 3 / each) * (1 << 2 * now->effort);
    bool small = rows * each <= small_time;
    bool all = small || by_entries || samples > rows / 2 || now->effort >= MOST_EFFORT - 1 ||
               ((metric->fits > 4) && problem->spec.loss.type->quadratic);
    bool precise = (small && !(metric->fits > 4)) || largest <= 64 ||
                   metric_replaces_rows(metric) || by_entries || now->effort == MOST_EFFORT ||
                   !fits_in_floats(metric, now->curvature);
    now->type = precise ? VALUE_DOUBLE : VALUE_FLOAT;
    now->rate = all ? INFINITY : samples / now->curvature;
    now->cost = by_entries ? 4 : (all ? rows : samples) * each / pass_time(metric);
}

/* A sample can miss a rare column. If any entry of the diagonal is far from what even curvature
 * would give, the exact one is fetched and makes up for what was missed. */
static void mend_diagonal(Metric *metric, double lambda, int64_t first) {
    bool suspect = false;
    int64_t count = metric->selection->count;
    for (int64_t a = first; !isinf(metric->now.rate) && a < count; a++)
        suspect = suspect ||
                  metric_entry(metric, a, a) < 0.25 * metric->now.curvature * spread_of(metric, a);
    if (suspect)
        problem_diagonal(metric->problem, metric->selection, lambda, metric->exact);
    for (int64_t a = first; a < count; a++) {
        int64_t block = metric_block_of(metric, a),
                slot = metric->places[a] - block * metric->now.stride;
        Gram gram = metric_block(metric, block);
        double entry = gram_entry(&gram, slot, slot);
        if (suspect && entry < metric->exact[a] / 2)
            entry = metric->exact[a];
        gram_set(&gram, slot, slot, damped(metric, a, entry));
        metric->diagonal[a] = gram_entry(&gram, slot, slot);
    }
}

static void build_grams(Metric *metric, double lambda) {
    int64_t first = metric->now.covered;
    assign_places(metric, metric->selection->count);
    for (int block = 0; block < metric->blocks; block++) {
        Gram gram = metric_block(metric, block);
        const int32_t *members = metric->members + block * metric->now.stride;
        while (gram.known < gram.count && members[gram.known] < first)
            gram.known++;
        GramRequest request = {members, metric->now.shape == METRIC_FULL ? ALL_OUTPUTS : block,
                               metric->now.rate};
        if (gram.known < gram.count)
            problem_gram(metric->problem, metric->selection, lambda, &request, &gram);
    }
    mend_diagonal(metric, lambda, first);
    metric->now.covered = metric->selection->count;
    metric->now.version++;
}

void metric_build(Metric *metric, double lambda, const double *x, const Totals *totals,
                  double damping) {
    MetricState *now = &metric->now;
    int64_t count = metric->selection->count;
    now->shape = metric_best_shape(metric);
    now->curvature = larger(totals->curvature, 1e-200);
    now->added_curvature =
        (1e-14 + damping) * now->curvature + problem_flatness(metric->problem, totals);
    if (now->shape == METRIC_DIAGONAL) {
        /* A rare column's curvature can all but vanish, and its step would overshoot. */
        now->added_curvature += 0.05 * now->curvature;
        now->type = VALUE_FLOAT;
        problem_diagonal(metric->problem, metric->selection, lambda, metric->diagonal);
        for (int64_t a = 0; a < count; a++)
            metric->diagonal[a] = damped(metric, a, metric->diagonal[a]);
        now->covered = count;
        now->cost = 1;
        now->version++;
        return;
    }
    metric->blocks = blocks_of(metric, now->shape);
    int64_t largest = largest_block(metric, metric->blocks);
    plan_sample(metric, largest);
    now->stride = stride_for(metric->problem, metric->blocks, largest);
    now->covered = 0;
    memcpy(metric->anchor, x, (size_t)count * sizeof *x);
    build_grams(metric, lambda);
    metric->problem->grams++;
}

bool metric_can_extend(const Metric *metric) {
    const MetricState *now = &metric->now;
    if (now->shape == METRIC_DIAGONAL || now->covered == 0 ||
        problem_gram_by_entries(metric->problem) || metric_best_shape(metric) != now->shape)
        return false;
    Metric fresh = *metric;
    plan_sample(&fresh, largest_block(metric, metric->blocks));
    return fresh.now.type == now->type && fresh.now.rate <= 1.5 * now->rate &&
           (metric->problem->spec.loss.type->quadratic || fresh.now.cost > 2);
}

/* Backwards, as each row moves up. */
static void widen(Metric *metric, int64_t stride) {
    int64_t size = value_size(metric->now.type);
    for (int64_t block = metric->blocks - 1; block >= 0; block--) {
        Gram gram = metric_block(metric, block);
        for (int64_t a = gram.count - 1; a >= 0; a--)
            memmove((char *)metric->grams + (block * stride + a) * stride * size,
                    gram_row(&gram, a), (size_t)(gram.count * size));
    }
    metric->now.stride = stride;
}

void metric_extend(Metric *metric, double lambda) {
    int64_t largest = largest_block(metric, metric->blocks), covered = metric->now.covered;
    if (largest > metric->now.stride)
        widen(metric, stride_for(metric->problem, metric->blocks, largest));
    memset(metric->anchor + covered, 0,
           (size_t)(metric->selection->count - covered) * sizeof(double));
    if (!metric->problem->spec.loss.type->quadratic)
        problem_place_rows(metric->problem, metric->selection, metric->anchor);
    build_grams(metric, lambda);
}

bool metric_try_harder(Metric *metric) {
    const MetricState *now = &metric->now;
    for (Metric harder = *metric; ++harder.now.effort <= MOST_EFFORT;) {
        bool reshapes = metric_best_shape(&harder) != now->shape;
        if (!reshapes && now->shape != METRIC_DIAGONAL)
            plan_sample(&harder, largest_block(metric, metric->blocks));
        if (reshapes || harder.now.rate > 2 * now->rate || harder.now.type != now->type) {
            metric->now.effort = harder.now.effort;
            return true;
        }
    }
    return false;
}

double metric_entry(const Metric *metric, int64_t a, int64_t b) {
    int64_t block = metric_block_of(metric, a), first = block * metric->now.stride;
    Gram gram = metric_block(metric, block);
    return block == metric_block_of(metric, b)
               ? gram_entry(&gram, metric->places[a] - first, metric->places[b] - first)
               : 0;
}

void metric_add_rest(const Metric *metric, Range chunk, const double *factors, double *by_place) {
    Gram gram = metric_block(metric, 0);
    int32_t picks[CHUNK];
    int picked = 0, threads = metric->problem->space.threads;
    for (int32_t i = 0; i < chunk.end - chunk.begin; i++) {
        picks[picked] = i;
        picked += factors[i] != 0;
    }
    int parts = parts_for((int64_t)picked * gram.count, threads);
#pragma omp parallel for num_threads(threads) schedule(static, 1) if (parts > 1)
    for (int part = 0; part < parts; part++) {
        Range lines = range_part((gram.count + 31) / 32, parts, part);
        int64_t begin = 32 * lines.begin, end = min_count(32 * lines.end, gram.count);
        const Range sides[] = {{begin, min_count(end, chunk.begin)},
                               {max_count(begin, chunk.end), end}};
        for (int first = 0; first < picked; first += 8)
            for (const Range *side = sides; side < sides + 2; side++) {
                if (side->end <= side->begin)
                    continue;
                Rows rows = {.columns = (int32_t)(side->end - side->begin),
                             .type = gram.type,
                             .stride = gram.stride,
                             .values =
                                 (const char *)gram.values + side->begin * value_size(gram.type)};
                RowBlock block = {
                    &rows, chunk.begin, picks + first, (int)min_count(8, picked - first), 1, NULL};
                metric->problem->kernels->dense_accumulate(&block, factors, false,
                                                           by_place + side->begin);
            }
    }
}

void metric_times(const Metric *metric, const double *vector, double *result) {
    int64_t count = metric->now.covered;
    if (metric->now.shape == METRIC_DIAGONAL) {
        for (int64_t a = 0; a < count; a++)
            result[a] = metric->diagonal[a] * vector[a];
        return;
    }
    memset(metric->by_place, 0, (size_t)(metric->blocks * metric->now.stride) * sizeof(double));
    for (int64_t a = 0; a < count; a++)
        if (vector[a] != 0)
            metric_add_column(metric, a, vector[a], metric->by_place);
    for (int64_t a = 0; a < count; a++)
        result[a] = metric->by_place[metric->places[a]];
}

double metric_drift(const Metric *metric, const double *x, double *offset, double *product) {
    const Problem *problem = metric->problem;
    for (int64_t a = 0; a < metric->now.covered; a++)
        offset[a] = x[a] - metric->anchor[a];
    metric_times(metric, offset, product);
    double squares = problem->kernels->dot(metric->now.covered, offset, product);
    return sqrt(larger(0, squares) / (metric->now.curvature * problem->outputs));
}
