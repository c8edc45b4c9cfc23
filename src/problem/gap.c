/* gap = Σ (wᵢ/W) [ℓ(ηᵢ) + ℓ*(θᵢ) − θᵢηᵢ] + h(β) + h*(v) − v·β, with v = −Xᵀwθ/W, for any θ.
 *
 * θ = s (ℓ′ − ℓ″ Xt). The Newton step t on the free coordinates makes their v zero, and s ≤ 1
 * brings the others inside the L1 limits. The step changes those others' v by at most the
 * column's deviation times the RMS of ℓ″ Xt (Cauchy–Schwarz), which saves a pass unless that
 * bound is all that keeps the gap open. */
#include "problem/gap.h"

#include "matrix/symmetric.h"
#include "penalty/dual.h"
#include "problem/curvature.h"

#include <string.h>

typedef struct GapSpace {
    int capacity;
    Selection selection;
    Selection rows_only;
    int64_t *coordinates;
    double *hessian, *diagonal, *step, *residual;
    double *gradient; /* Xᵀwθ/W, where that is computed */
    double *theta;    /* rows × K, before scaling */
    double *tapered;  /* the rows' curvature, for a loss with a taper */
} GapSpace;

void gap_reserve(Problem *problem) {
    Pool *pool = &problem->pool;
    GapSpace *space = problem->gap_space = POOL_NEW(pool, GapSpace, 1);
    if (!space)
        return;
    int capacity = space->capacity = (int)min_count(problem->size, GAP_FREE_LIMIT);
    selection_reserve(&space->selection, problem, capacity, pool);
    space->rows_only.packing.matrix = (Matrix){.rows = problem->matrix.rows, .type = VALUE_DOUBLE};
    space->rows_only.matrix = &space->rows_only.packing.matrix;
    space->coordinates = POOL_NEW(pool, int64_t, capacity);
    space->hessian = POOL_NEW(pool, double, (int64_t)capacity *capacity);
    space->diagonal = POOL_NEW(pool, double, capacity);
    space->step = POOL_NEW(pool, double, capacity + 1);
    space->residual = POOL_NEW(pool, double, capacity);
    space->gradient = POOL_NEW(pool, double, problem->size);
    space->theta = POOL_NEW(pool, double, problem->matrix.rows * problem->outputs);
    if (problem->spec.loss.type->taper)
        space->tapered = POOL_NEW(pool, double, problem->matrix.rows * problem->outputs);
}

void gap_free(Problem *problem) {
    if (problem->gap_space)
        selection_free(&problem->gap_space->selection);
}

/* Damping lets collinear columns through; the more rows, the more it may take. Returns the share
 * of the diagonal that was added, or 0 on failure. The upper triangle keeps the Hessian. */
static double factor_damped(const GapSpace *space, int64_t count) {
    enum { ATTEMPTS = 4 };
    double *hessian = space->hessian, damping = 1e-14 * sqrt((double)count);
    for (int64_t a = 0; a < count; a++) {
        space->diagonal[a] = hessian[a * count + a];
        if (space->diagonal[a] == 0 && space->residual[a] != 0)
            return 0;
    }
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        for (int64_t a = 0; a < count; a++) {
            hessian[a * count + a] =
                space->diagonal[a] == 0 ? 1 : space->diagonal[a] * (1 + damping);
            for (int64_t b = 0; attempt > 0 && b < a; b++)
                hessian[a * count + b] = hessian[b * count + a];
        }
        if (symmetric_factor(hessian, (int)count))
            return damping;
        damping *= 30;
    }
    return 0;
}

/* Whether a free coordinate's residual is rounding error. */
static bool is_settled(const Problem *problem, int64_t a, double slope_rms) {
    const GapSpace *space = problem->gap_space;
    double deviation = penalty_deviation(&problem->penalty, space->coordinates[a]);
    return fabs(space->residual[a]) <= 1e-13 * slope_rms * deviation;
}

/* Refinement undoes the damping, unless the columns are so nearly collinear that doubles cannot
 * tell: then a residual stays, and there is no bound, though the step still shows rows that run
 * away. Returns what is left of the free v, times the step, or NaN without a step. */
static double solve_refined(const Problem *problem, int count, double slope_rms) {
    enum { MAX_ROUNDS = 30 };
    const GapSpace *space = problem->gap_space;
    for (int64_t a = 0; a < count; a++)
        if (space->hessian[a * count + a] == 0 && is_settled(problem, a, slope_rms))
            space->residual[a] = 0;
    double damping = factor_damped(space, count);
    for (int round = 0; damping > 0 && round < MAX_ROUNDS; round++) {
        bool solved = true;
        double left = 0, length = 0;
        symmetric_solve(space->hessian, count, space->residual, 1, count);
        for (int a = 0; a < count; a++) {
            space->step[a] += space->residual[a];
            space->residual[a] *= damping * space->diagonal[a];
            solved = solved && is_settled(problem, a, slope_rms);
            left += fabs(space->residual[a] * space->step[a]);
            length += space->diagonal[a] * space->step[a] * space->step[a];
        }
        if (solved) /* the damping is also the measure of the Hessian's rounding error */
            return 2 * left + damping * length;
    }
    return damping > 0 ? INFINITY : NAN;
}

/* Returns what the step's own error may take from the gap, or NaN if there is no step. */
static double newton_step(Problem *problem, int count, const double *gradient,
                          const Totals *totals) {
    GapSpace *space = problem->gap_space;
    selection_set(&space->selection, problem, space->coordinates, count);
    if (count == 1 && !space->tapered)
        space->hessian[0] = totals->curvature;
    else if (count > 1 && count == problem->outputs)
        problem_class_hessian(problem, &space->selection, space->hessian);
    else
        problem_gram(problem, &space->selection, 0,
                     &(GramRequest){.output = ALL_OUTPUTS, .rate = INFINITY},
                     &(Gram){VALUE_DOUBLE, space->hessian, .stride = count, .count = count});
    for (int a = 0; a < count; a++) {
        space->residual[a] = gradient[space->coordinates[a]];
        space->step[a] = 0;
    }
    space->step[count] = solve_refined(problem, count, sqrt(totals->slope_squares));
    comm_unify(problem->comm, space->step, count + 1);
    return space->step[count];
}

/* A row far out already may move by a small share of that without meaning anything. */
static bool row_runs_away(const Problem *problem, int64_t row, const double *products) {
    double low = problem->outputs == 1 ? 0 : INFINITY, high = -low, size = 0;
    for (int k = 0; k < problem->outputs; k++) {
        low = smaller(low, products[k] + problem->scratch[k]);
        high = larger(high, products[k] + problem->scratch[k]);
        size = larger(size, fabs(problem->eta[row * problem->outputs + k]));
    }
    return high - low >= larger(0.5, 0.005 * size);
}

enum { SUM_SQUARES, SUM_RUNAWAYS, SUM_COUNT };

static void correct_rows(void *context, int part, int64_t first, int count, double *values) {
    const Problem *problem = context;
    int outputs = problem->outputs;
    double squares = 0, runaways = 0;
    for (int64_t i = 0; i < count; i++)
        runaways += row_weight(problem, first + i) > 0 &&
                    row_runs_away(problem, first + i, values + i * outputs);
    apply_curvature(problem, first, count, problem->scratch, values);
    for (int64_t row = first; row < first + count; row++) {
        double weight = row_weight(problem, row);
        for (int64_t at = row * outputs; at < (row + 1) * outputs; at++, values++) {
            problem->gap_space->theta[at] = problem->slope[at] - *values;
            squares += weight == 0 ? 0 : weight * *values * *values;
        }
    }
    part_sums(problem, part)[SUM_SQUARES] += squares;
    part_sums(problem, part)[SUM_RUNAWAYS] += runaways;
}

typedef struct {
    const Problem *problem;
    const double *theta;
    double scale;
} LossGap;

static void gap_rows(void *context, int part, int64_t first, int count, double *values) {
    const LossGap *gap = context;
    const Problem *problem = gap->problem;
    const Loss *loss = &problem->spec.loss;
    double row_gaps[LOSS_ROWS], sum = 0;
    for (int64_t i = 0; i < (int64_t)count * problem->outputs; i++)
        values[i] = gap->scale * gap->theta[first * problem->outputs + i];
    loss->type->gap(loss, count, problem->spec.target + first * loss->target_width,
                    problem->eta + first * problem->outputs, values, row_gaps);
    for (int i = 0; i < count; i++)
        if (row_weight(problem, first + i) > 0)
            sum += row_weight(problem, first + i) * row_gaps[i];
    *part_sums(problem, part) += sum;
}

double problem_loss_gap(Problem *problem, const double *theta, double scale) {
    double sum;
    selection_pass(problem, &problem->gap_space->rows_only,
                   &(SelectionPass){.map = gap_rows, .context = &(LossGap){problem, theta, scale}});
    add_part_sums(problem, 1, &sum);
    comm_sum(problem->comm, &sum, 1);
    return isnan(sum) ? INFINITY : larger(0, sum);
}

/* The free coordinates behind K intercepts, free or not. 0 if none is free, -1 if too many. */
static int list_free(const Problem *problem, const Dual *dual) {
    const GapSpace *space = problem->gap_space;
    int idle = problem->spec.intercept ? 0 : problem->outputs;
    if (idle > space->capacity)
        return dual_free_coordinates(dual, NULL, 0) == 0 ? 0 : -1;
    for (int k = 0; k < idle; k++)
        space->coordinates[k] = k;
    int64_t count = dual_free_coordinates(dual, space->coordinates + idle, space->capacity - idle);
    return count == 0 ? 0 : count + idle > space->capacity ? -1 : (int)count + idle;
}

bool problem_gap_reads_rows(const Problem *problem, double lambda) {
    const Penalty *penalty = &problem->penalty;
    return !problem->spec.loss.type->quadratic || lambda == 0 || penalty->factor ||
           (penalty->scale && !problem->spec.intercept);
}

/* From the mean square of ℓ″ Xt. Its mean is the intercept's gradient, which centred columns do
 * not see. */
static double radius_of(const Problem *problem, const Dual *dual, double squares) {
    double mean = problem->outputs == 1 ? dual->gradient[0] : 0;
    return sqrt(larger(0, squares - mean * mean) + 1e-6 * squares);
}

/* Sets the scale. */
static double penalty_gap(Problem *problem, Dual *dual, double slack) {
    dual->scale = dual_feasible_scale(dual);
    return dual_gap(dual, slack, problem->scratch);
}

/* For least squares θ = s (ℓ′ − t), where t is the mean of ℓ′. The centred columns do not see t. */
static Gap squares_gap(Problem *problem, Dual *dual, const Totals *totals, double slack) {
    double value = penalty_gap(problem, dual, slack), s = dual->scale, t = dual->gradient[0];
    value += (1 - s) * (1 - s) * totals->data_loss + s * (1 - s / 2) * t * t;
    return (Gap){.value = isnan(value) ? INFINITY : larger(0, value), .exists = true};
}

/* With nothing free but an intercept, θ − ℓ′ = −(1 − s) ℓ′ − s ℓ″ t, and the totals give its χ².
 * NaN where the rows would give a much smaller gap. */
static double chi_square_gap(Problem *problem, Dual *dual, const Totals *totals, double slack) {
    double slope = dual->gradient[0], t = slope == 0 ? 0 : slope / totals->curvature;
    if (!(fabs(t) < 0.1))
        return NAN;
    dual->radius = radius_of(problem, dual, t * t * totals->curvature_squares);
    double of_penalty = penalty_gap(problem, dual, slack), s = dual->scale;
    double of_rows = (s < 1 ? (1 - s) * (1 - s) * totals->pearson : 0) + s * (2 - s) * t * slope;
    return of_rows <= of_penalty + slack ? larger(0, of_penalty + of_rows) : NAN;
}

/* Replaces the bound on the step's effect by a pass, if the gap might then be small enough. */
static bool sharpen(Problem *problem, Dual *dual, GapAim aim) {
    GapSpace *space = problem->gap_space;
    Dual hope = *dual;
    hope.radius = 0;
    if (aim.enough > 0 && !(penalty_gap(problem, &hope, aim.slack) <= aim.enough / 2))
        return false;
    double *slope = problem->slope;
    problem->slope = space->theta;
    problem->product_is_full = false;
    memset(space->gradient, 0, (size_t)problem->outputs * sizeof(double));
    problem_full_gradient(problem, dual->lambda, dual->point, space->gradient);
    problem->slope = slope;
    problem->product_is_full = false;
    dual->gradient = space->gradient;
    dual->stirring = NULL;
    dual->radius = 0;
    return true;
}

static Gap gap_for(Problem *problem, Dual *dual, const Totals *totals, GapAim aim) {
    double slack = aim.slack;
    GapSpace *space = problem->gap_space;
    if (!problem_gap_reads_rows(problem, dual->lambda))
        return squares_gap(problem, dual, totals, slack);
    int count = list_free(problem, dual);
    if (problem->spec.loss.type->under_chi_square && count == problem->spec.intercept) {
        double value = chi_square_gap(problem, dual, totals, slack);
        if (value <= aim.enough)
            return (Gap){.value = value, .exists = true};
    }
    double sums[SUM_COUNT] = {0};
    double step_error = count > 0 ? newton_step(problem, count, dual->gradient, totals) : 0;
    if (count < 0 || isnan(step_error))
        return (Gap){.value = INFINITY, .exists = count > 0};
    if (count > 0) {
        selection_pass(problem, &space->selection,
                       &(SelectionPass){.x = space->step,
                                        .intercepts = problem->scratch,
                                        .map = correct_rows,
                                        .context = problem});
        add_part_sums(problem, SUM_COUNT, sums);
        comm_sum(problem->comm, sums, SUM_COUNT);
    }
    dual->radius = radius_of(problem, dual, sums[SUM_SQUARES]);
    double of_penalty = penalty_gap(problem, dual, slack);
    Dual sharper = *dual;
    if (of_penalty > aim.enough && dual->radius > 0 && !problem->penalty.lower &&
        sharpen(problem, &sharper, aim)) {
        of_penalty = penalty_gap(problem, &sharper, slack);
        dual->scale = sharper.scale;
    }
    double value = step_error + of_penalty;
    if (isfinite(value) && (count > 0 || dual->scale < 1))
        value += problem_loss_gap(problem, count > 0 ? space->theta : problem->slope, dual->scale);
    bool runs_away = sums[SUM_RUNAWAYS] > 0 && problem->spec.loss.type->link != LINK_IDENTITY;
    /* Rows far out may have less curvature than the Hessian can hold, and as much loss to shed. */
    if (runs_away)
        value += 1e-11 * totals->curvature;
    return (Gap){isnan(value) ? INFINITY : larger(0, value), true, runs_away};
}

static Gap best_gap(Problem *problem, double lambda, const double *point, const double *gradient,
                    const Totals *totals, GapAim aim) {
    const Penalty *penalty = &problem->penalty;
    Dual dual = {.penalty = penalty,
                 .lambda = lambda,
                 .point = point,
                 .gradient = gradient,
                 .stirring = aim.stirring};
    Dual within = dual;
    within.use_constraint = true;
    if (penalty_is_tight(penalty, point))
        return gap_for(problem, &within, totals, aim);
    Gap gap = gap_for(problem, &dual, totals, aim);
    if (isinf(gap.value) && penalty->lower && dual.radius > 0) {
        /* The step may have pulled a coordinate off its bound: free those that barely press. */
        dual.margin = 10 * dual.radius;
        Gap wider = gap_for(problem, &dual, totals, aim);
        gap = wider.exists ? wider : gap;
    }
    if (penalty->constraint.kind == CONSTRAINT_NONE || gap.value <= aim.enough)
        return gap;
    Gap other = gap_for(problem, &within, totals, aim); /* the ball may yet be reached */
    return other.value <= gap.value ? other : gap;
}

Gap problem_gap(Problem *problem, double lambda, const double *point, const double *gradient,
                const Totals *totals, GapAim aim) {
    const Loss *loss = &problem->spec.loss;
    double *curvature = problem->curvature;
    if (loss->type->taper) {
        problem->curvature = problem->gap_space->tapered;
        loss->type->taper(loss, problem->matrix.rows * problem->outputs, problem->slope,
                          problem->curvature);
    }
    Gap gap = best_gap(problem, lambda, point, gradient, totals, aim);
    problem->curvature = curvature;
    return gap;
}
