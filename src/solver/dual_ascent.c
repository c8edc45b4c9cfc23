/* With a dual value θᵢ for each row, β = m − Σ (wᵢ/W) θᵢ xᵢ / λ₂. Visiting a row sets θᵢ = ℓ′(η),
 * where η is the row's own prediction after the change. The intercept has no ridge, so each epoch
 * lends it one around its latest value. */
#include "solver/dual_ascent.h"

#include "base/random.h"
#include "kernel/row.h"
#include "problem/gap.h"

enum { MOST_WORKERS = 8, MOST_EPOCHS = 60, REST_EPOCHS = 3 };

typedef struct {
    double theta, eta, curvature; /* θ = ℓ′(η), but at a cold start */
    double stiffness;             /* −∂η/∂θ; negative until the first visit */
} DualRow;

struct DualAscent {
    DualRow *rows;
    int64_t *order;
    double *inverse; /* 1/λ₂ for each feature */
};

/* One epoch's view of everything. */
typedef struct {
    const Problem *problem;
    DualRow *rows;
    const double *scales; /* NULL where `unit` is every feature's 1/λ₂ */
    double unit, intercept_unit;
    double *x; /* uncentred, and after it the dual objective's gain */
} Epoch;

DualAscent *dual_ascent_reserve(const Problem *problem, Pool *pool) {
    DualAscent *self = POOL_NEW(pool, DualAscent, 1);
    if (self && problem->sparse)
        *self = (DualAscent){POOL_NEW(pool, DualRow, problem->matrix.rows),
                             POOL_NEW(pool, int64_t, problem->matrix.rows),
                             POOL_NEW(pool, double, problem->matrix.columns)};
    return self;
}

/* A run cannot be stopped or saved midway, so it is kept to about half a minute. */
static const double most_entries = 3e8;

bool dual_ascent_suits(const Problem *problem, double lambda) {
    const Penalty *penalty = &problem->penalty;
    if (!problem->sparse || problem->outputs > 1 || problem->matrix.shift || problem->coupling ||
        problem->spec.loss.type->link == LINK_LOG || lambda == 0 ||
        problem->workers > MOST_WORKERS || problem->total_entries > most_entries)
        return false;
    for (int64_t c = 1; (penalty->factor || penalty->scale) && c < problem->size; c++)
        if (penalty_term(penalty, lambda, c).l2 == 0)
            return false;
    return true;
}

static inline void derive(const Loss *loss, double y, DualRow *row) {
    double value;
    if (loss->type->derivatives)
        row->theta = loss->type->derivatives(y, row->eta, &row->curvature);
    else
        loss->type->evaluate(loss, 1, &y, &row->eta, &value, &row->theta, &row->curvature);
}

/* Roughly solves η + stiffness (ℓ′(η) − θ) = prediction by Newton steps inside a bracket. */
static inline void settle(const Loss *loss, double y, double prediction, bool is_first,
                          DualRow *row) {
    double before = row->theta;
    if (is_first) {
        row->eta = prediction;
        derive(loss, y, row);
    }
    double excess = row->eta - prediction + row->stiffness * (row->theta - before);
    double low = row->eta - larger(0, excess), high = row->eta - smaller(0, excess),
           enough = 0.1 * fabs(excess);
    for (int round = 0; round < 20 && fabs(excess) > enough; round++) {
        double next = row->eta - excess / (1 + row->stiffness * row->curvature);
        row->eta = round % 3 == 2 ? (low + high) / 2 : clamp(next, low, high);
        derive(loss, y, row);
        excess = row->eta - prediction + row->stiffness * (row->theta - before);
        *(excess > 0 ? &high : &low) = row->eta;
    }
}

ROW_LOOP void visit_rows(ValueType type, const double *scales, const Epoch *epoch,
                         const int64_t *order, int64_t count) {
    const Problem *problem = epoch->problem;
    const Matrix matrix = problem->matrix;
    const double *target = problem->spec.target;
    double *beta = epoch->x + 1, intercept = epoch->x[0], gain = 0;
    bool short_rows = matrix_entries(&matrix) < 64 * matrix.rows;
    for (int64_t n = 0; n < count; n++) {
        int64_t far = order[min_count(n + 8, count - 1)], i = order[n];
        __builtin_prefetch(matrix.row_starts + far);
        __builtin_prefetch(epoch->rows + far);
        __builtin_prefetch(target + far);
        row_prefetch(type, &matrix, order[min_count(n + (short_rows ? 4 : 1), count - 1)]);
        if (short_rows)
            row_prefetch_columns(&matrix, order[min_count(n + 1, count - 1)], beta);

        DualRow *row = epoch->rows + i;
        double weight = row_weight(problem, i), before = row->theta;
        double offset = problem->spec.offset ? problem->spec.offset[i] : 0;
        double prediction = intercept + offset + row_dot(type, &matrix, i, beta),
               shortfall = prediction - row->eta;
        bool is_first = row->stiffness < 0;
        if (is_first)
            row->stiffness = weight * (epoch->unit * row_squares(type, &matrix, i, scales) +
                                       epoch->intercept_unit);
        settle(&problem->spec.loss, target[i], prediction, is_first, row);
        double change = weight * (row->theta - before);
        gain += fabs(change * shortfall) / 2;
        intercept -= change * epoch->intercept_unit;
        if (change != 0)
            row_add(type, &matrix, i, -change * epoch->unit, scales, beta);
    }
    epoch->x[0] = intercept;
    epoch->x[problem->size] += gain;
}

static void visit(const Epoch *epoch, const int64_t *order, int64_t count) {
    ValueType type = epoch->problem->matrix.type;
    if (type == VALUE_DOUBLE && !epoch->scales)
        visit_rows(VALUE_DOUBLE, NULL, epoch, order, count);
    else if (type == VALUE_DOUBLE)
        visit_rows(VALUE_DOUBLE, epoch->scales, epoch, order, count);
    else if (type == VALUE_ONE)
        visit_rows(VALUE_ONE, epoch->scales, epoch, order, count);
    else
        visit_rows(type, epoch->scales, epoch, order, count);
}

/* A random order. Rows where the loss is nearly straight barely move, and mostly rest. */
static int64_t shuffle(const DualAscent *self, const Problem *problem, int epoch) {
    int64_t count = 0;

    RandomBits bits = {0};
    for (int64_t i = 0; i < problem->matrix.rows; i++) {
        const DualRow *row = self->rows + i;
        bool rests = row->stiffness >= 0 && row->stiffness * row->curvature < 0.5 &&
                     row->curvature < 0.5 && (i + epoch) % REST_EPOCHS != 0;
        if (rests || row_weight(problem, i) == 0)
            continue;
        if (count % 2 == 0)
            bits = random_bits((uint64_t)epoch, (uint64_t)problem->spec.first_row, (uint64_t)count);
        int64_t place = (int64_t)(uniform_from_bits(count % 2 ? bits.second : bits.first) *
                                  (double)(count + 1));
        self->order[count++] = self->order[place];
        self->order[place] = i;
    }
    return count;
}

/* The ranks take turns, as many as the broadcasts allow and in a changing order, because a fixed
 * cycle converges far more slowly than a random one. Returns the gain. */
static double run_epoch(const DualAscent *self, const Epoch *epoch, int number) {
    const Problem *problem = epoch->problem;
    Comm *comm = problem->comm;
    int64_t count = shuffle(self, problem, number);
    int turns = (int)clamp(4 * problem->total_entries / (double)problem->size / comm->size, 2, 24);
    epoch->x[problem->size] = 0;
    for (int turn = 0; turn < turns; turn++) {
        Range share = range_part(count, turns, turn);
        int first =
            (int)(random_uniform((uint64_t)number, UINT64_MAX, (uint64_t)turn) * comm->size);
        for (int next = first; next < first + comm->size; next++) {
            if (next % comm->size == comm->rank)
                visit(epoch, self->order + share.begin, share.end - share.begin);
            comm_broadcast(comm, epoch->x, (problem->size + 1) * (int64_t)sizeof(double),
                           next % comm->size);
        }
    }
    return epoch->x[problem->size];
}

static Epoch prepare(const DualAscent *self, const Solver *solver, bool warm, double *x) {
    const Problem *problem = solver->problem;
    const Penalty *penalty = &problem->penalty;
    double lambda = solver->now.lambda, squares = 0;
    bool uniform = !penalty->factor && !penalty->scale;
    for (int64_t c = 1; c < problem->size; c++) {
        Term term = penalty_term(penalty, lambda, c);
        double gradient = solver->gradient[c] +
                          (problem->spec.intercept ? problem->centre[c] * solver->gradient[0] : 0);
        x[c] = term.mean - (warm ? gradient / term.l2 : 0);
        if (!uniform)
            self->inverse[c - 1] = 1 / term.l2;
        if (problem->spec.intercept)
            squares += penalty->deviation[c] * penalty->deviation[c] / term.l2;
    }
    x[0] = solver->point[0];
    if (warm && problem->spec.intercept)
        x[0] -= problem->kernels->dot(problem->size - 1, problem->centre + 1, x + 1);
    for (int64_t i = 0; i < problem->matrix.rows; i++)
        self->rows[i] = (DualRow){warm ? problem->slope[i] : 0, problem->eta[i], 0, -1};
    /* The intercept acts as a column that holds a small share of each row's norm. */
    return (Epoch){
        problem,        self->rows, uniform ? NULL : self->inverse, uniform ? 1 / lambda : 1,
        0.03 * squares, x};
}

/* F less the dual objective, but for the intercept's share. */
static double dual_shortfall(const DualAscent *self, Problem *problem) {
    double *theta = (double *)self->order;
    for (int64_t i = 0; i < problem->matrix.rows; i++)
        theta[i] = self->rows[i].theta;
    return problem_loss_gap(problem, theta, 1);
}

double dual_ascent_run(DualAscent *self, Solver *solver, bool warm, double *x, double *gradient,
                       Totals *totals) {
    Problem *problem = solver->problem;
    Epoch epoch = prepare(self, solver, warm, x);
    double objective = solver_objective(solver), gains[3] = {INFINITY, INFINITY, INFINITY};
    double gained = 0, threshold = 0.6, tolerance = larger(solver->settings.tolerance, 1e-13);
    for (int number = 0;; number++) {
        double gain = run_epoch(self, &epoch, number);
        gained += gain;
        bool slow = !(gain < 0.4 * gains[number % 3]) || number == MOST_EPOCHS;
        gains[number % 3] = gain;
        if (gain > threshold * tolerance * (warm ? objective : smaller(objective, 2 * gained)) &&
            !slow)
            continue;
        double intercept = x[0];
        problem_centre(problem, x);
        *totals = problem_evaluate(problem, &solver->all, solver->now.lambda, x, gradient);
        objective = totals->loss + penalty_change(&problem->penalty, solver->now.lambda, NULL, x);
        double left = dual_shortfall(self, problem) +
                      gradient[0] * gradient[0] / larger(totals->curvature, 1e-300);
        if (slow || left <= tolerance * objective)
            return left;
        threshold = 0.7 * gain / left;
        x[0] = intercept;
    }
}
