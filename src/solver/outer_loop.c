/* When the working set changes, and by how much. */
#include "solver/quasi_newton.h"

#include <string.h>

/* Anchors afresh when the error would let in too many coordinates that are not needed. */
static void screened_gradient(Solver *solver, QuasiNewton *self) {
    Problem *problem = solver->problem;
    PathState *path = &self->path;
    double tolerable = 0.03 * solver->now.lambda * problem->penalty.l1_ratio;
    if (path->has_screen_anchor && path->screen_error <= tolerable) {
        if (!self->screen.anchored) {
            screen_anchor(&self->screen, problem, self->screen_anchor, solver->gradient);
            solver->rows_placed = false;
        }
        place_rows(solver, self);
        path->screen_error =
            screen_gradient(&self->screen, problem, &solver->now.totals, solver->gradient);
        solver->now.gradient_screened = true;
        if (path->screen_error <= 2 * tolerable)
            return;
    }
    memcpy(self->screen_anchor, solver->point, (size_t)problem->size * sizeof(double));
    screen_anchor(&self->screen, problem, self->screen_anchor, solver->gradient);
    path->has_screen_anchor = true;
    path->screen_error = 0;
    solver->rows_placed = solver->now.gradient_screened = false;
}

static void publish_gradient(Solver *solver, const WorkingSet *set) {
    for (int64_t a = 0; a < set->selection.count; a++)
        solver->gradient[set->selection.coordinates[a]] = set->gradient[a];
    solver->stirring.bar = 0;
}

void outer_survey(Solver *solver, QuasiNewton *self) {
    Progress *now = &solver->now;
    if (now->gradient_known)
        return;
    memcpy(solver->gradient, self->set.gradient, (size_t)solver->problem->outputs * sizeof(double));
    now->gradient_screened = false;
    if (self->screen.bytes && 3 * self->path.count < solver->problem->size && now->lambda > 0) {
        screened_gradient(solver, self);
    } else if (!is_complete(solver, self)) {
        place_rows(solver, self);
        problem_full_gradient(solver->problem, now->lambda, solver->point, solver->gradient);
    }
    publish_gradient(solver, &self->set);
    now->gradient_known = true;
    self->fit.since_survey = 0;
}

static void renumber_trend(QuasiNewton *self) {
    const int64_t *from = self->set.came_from;
    for (int64_t a = 0; a < self->path.count; a++)
        self->new_x[a] = from[a] < 0 ? 0 : self->trend[from[a]];
    memcpy(self->trend, self->new_x, (size_t)self->path.count * sizeof(double));
}

static void after_change(Solver *solver, QuasiNewton *self) {
    WorkingSet *set = &self->set;
    self->path.count = set->selection.count;
    self->fit.least_decrease = self->fit.last_decrease = INFINITY;
    self->fit.idle_steps = 0;
    if (self->metric.now.shape == METRIC_FULL || self->metric.now.covered == 0)
        pairs_clear(&self->pairs, self->path.count);
    else
        pairs_renumber(&self->pairs, set->came_from, self->path.count);
    if (!set->only_appended)
        self->metric.now.covered = 0;

    Totals totals = solver->now.totals;
    solver->rows_placed = !solver->now.gradient_known || solver->now.gradient_screened;
    if (solver->rows_placed) {
        totals = problem_evaluate(solver->problem, &set->selection, solver->now.lambda, set->x,
                                  set->gradient);
        publish_gradient(solver, set);
    }
    solver_arrive(solver, &totals, &set->penalty, set->x);
    if (self->path.has_trend)
        renumber_trend(self);
}

void outer_reset(Solver *solver, QuasiNewton *self, bool with_unpenalised) {
    self->path = (PathState){0};
    self->metric.now.covered = 0;
    solver->now.gradient_known = false;
    working_set_reset(&self->set, solver, with_unpenalised);
    after_change(solver, self);
    self->path.seen_loss = solver->now.totals.loss;
}

/* Sparse columns are cheap to hold. Dense: as many as make a Gram matrix cost about two passes. */
static int64_t first_size(const Problem *problem) {
    double rows = (double)problem->spec.total_rows, work = 100 * problem->total_entries;
    if (problem_gram_by_entries(problem))
        return (int64_t)larger(1000, smaller(problem->total_entries / 1000, rows / 32));
    double size = smaller(larger(cbrt(work / 20), sqrt(work / rows)), larger(rows / 2, 50));
    return (int64_t)(clamp(size, 100, 700) * sqrt(problem->outputs));
}

/* Takes in the blocks whose pull is above `level` of the L1 penalty's hold. */
static bool revise(Solver *solver, QuasiNewton *self, double level, bool at_start,
                   double negligible) {
    const Problem *problem = solver->problem;
    WorkingSet *set = &self->set;
    bool sparse = problem_gram_by_entries(problem);
    if (is_complete(solver, self))
        return false;
    double l1 = solver->now.lambda * problem->penalty.l1_ratio;
    if (!stirring_marks(&solver->stirring, 0.75 * level * l1, 0))
        stirring_scan(&solver->stirring, &problem->penalty, solver->point, solver->gradient,
                      0.5 * l1, problem->space.threads);
    Demand demand = working_set_demand(set, solver, level);
    self->fit.left_out = false;
    if (demand.candidates == 0 || (!at_start && demand.gain <= negligible))
        return false;
    if (sparse) { /* a change costs a new packing, and a margin puts the next one off */
        level *= at_start ? 0.75 : 0.85;
        demand = working_set_demand(set, solver, level);
    }
    int64_t support = solver->now.report.nonzeros, first = first_size(problem);
    int64_t budget = max_count(first, sparse ? 2 * support : support);
    bool diagonal = self->metric.now.shape == METRIC_DIAGONAL && self->metric.now.covered > 0;
    /* Letting go costs a Gram metric a rebuild, and could cycle unless F has fallen. */
    bool crowded = sparse || 2 * self->path.count > 3 * support + 2 * first;
    bool prune = crowded && (at_start || solver->now.steps > 0);
    int64_t soon = self->path.count + min_count(budget, 2 * demand.candidates);
    /* Once the columns are too many to pack, a path gains more from a Gram matrix that lasts. */
    bool lasts = solver->settings.fits > 4 && set->selection.matrix == &problem->matrix &&
                 problem->outputs == 1 && 20 * problem->size <= problem->spec.total_rows &&
                 problem->size <= 2048;
    if (!diagonal && !sparse && (lasts || 3 * soon >= 2 * problem->size))
        working_set_take_all(set, solver);
    else
        self->fit.left_out =
            working_set_admit(set, solver, demand, budget, prune, smaller(level, 0.9));
    after_change(solver, self);
    return true;
}

bool outer_revise(Solver *solver, QuasiNewton *self, double negligible) {
    outer_survey(solver, self);
    return revise(solver, self, 0.95, false, negligible);
}

/* The last fit's whole move, as a pair and as a guess, makes the first step extrapolate the path.
 */
static void follow_trend(const Solver *solver, QuasiNewton *self, bool continues) {
    const WorkingSet *set = &self->set;
    self->fit.has_guess = self->path.has_trend;
    for (int64_t a = 0; self->fit.has_guess && a < self->path.count; a++) {
        self->new_gradient[a] = self->trend_gradient[set->selection.coordinates[a]];
        self->guess[a] = set->x[a] + 0.9 * (set->x[a] - self->trend[a]);
    }
    self->fit.has_trend_pair =
        self->fit.has_guess && !metric_is_exact(&self->metric) && !solver->now.gradient_screened;
    if (self->fit.has_trend_pair)
        pairs_add(&self->pairs, self->trend, set->x, self->new_gradient, set->gradient);
    memcpy(self->trend, set->x, (size_t)self->path.count * sizeof(double));
    memcpy(self->trend_gradient, solver->gradient, (size_t)solver->problem->size * sizeof(double));
    self->path.has_trend = continues;
}

void outer_start(Solver *solver, QuasiNewton *self, bool continues) {
    const Problem *problem = solver->problem;
    const Progress *now = &solver->now;
    outer_survey(solver, self);
    bool takes_all = penalty_is_smooth(&problem->penalty, now->lambda) || problem->coupling ||
                     metric_replaces_rows(&self->metric) ||
                     (problem->size <= 256 && !problem_gram_by_entries(problem));
    if (takes_all && !is_complete(solver, self)) {
        working_set_take_all(&self->set, solver);
        after_change(solver, self);
    }
    /* The strong rule: a gradient rarely changes faster than λ. */
    double level = continues && now->lambda > 0 ? 2 - now->previous_lambda / now->lambda : 1;
    (void)revise(solver, self, clamp(level, 0.8, 1), true, 0);
    if (solver->settings.fits > 2)
        follow_trend(solver, self, continues);
}
