/* The default algorithm. An outer loop keeps a working set from the full gradient; inside, each
 * step minimises a quadratic model plus the penalty and takes one pass to check it. */
#include "penalty/dual.h"
#include "problem/screen.h"
#include "solver/class_shift.h"
#include "solver/face.h"
#include "solver/line_search.h"
#include "solver/polish.h"
#include "solver/stopping.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
double tune(const char *name, double fallback);
double tune(const char *name, double fallback) {
    const char *text = getenv(name);
    return text ? atof(text) : fallback;
}
#include "base/clock.h"

typedef struct {
    int64_t count;                    /* of the working set */
    bool left_out;                    /* the last change had no room for all violators */
    double since_survey, since_build; /* decrease of F */
    int fresh_starts;
    double last_decrease, least_decrease; /* as the model promised */
    double damping;
    double slow_steps;  /* since the metric was built */
    int idle_steps;     /* in a row, without progress */
    int patience, wait; /* steps between verdicts that failed */
    bool wants_build, has_guess;
    int polishes; /* in a row */
} Schedule;

typedef struct {
    bool has_anchor;
    double error; /* of the last screened gradient */
} Screening;

typedef struct {
    Schedule now;
    Screening screening;
    Screen screen;
    double *screen_anchor;
    WorkingSet set;
    Metric metric;
    Pairs pairs;
    Subproblem model;
    Polish polish;
    bool has_trend;
    double *guess, *trend, *trend_gradient; /* the point and gradient at which the last fit began */
    double *new_x, *new_gradient;
} QuasiNewton;

typedef struct {
    double decrease, curvature;
    bool is_polish;
} Proposal;

static void *create(Solver *solver) {
    Problem *problem = solver->problem;
    Pool *pool = &solver->pool;
    QuasiNewton *self = POOL_NEW(pool, QuasiNewton, 1);
    if (!self)
        return NULL;
    working_set_reserve(&self->set, problem, pool);
    metric_reserve(&self->metric, problem, &self->set.selection, pool);
    self->metric.many_fits = solver->settings.fits > 4;
    pairs_reserve(&self->pairs, problem->size, pool);
    if (solver->settings.fits >= 10)
        screen_reserve(&self->screen, problem, pool);
    self->screen_anchor = POOL_NEW(pool, double, problem->size);
    self->model = (Subproblem){.metric = &self->metric,
                               .pairs = &self->pairs,
                               .penalty = &self->set.penalty,
                               .x = self->set.x,
                               .gradient = self->set.gradient,
                               .face = face_reserve(&self->metric, pool)};
    subproblem_reserve(&self->model, problem->size, pool);
    polish_reserve(&self->polish, problem, pool);
    self->guess = POOL_NEW(pool, double, problem->size);
    self->trend = POOL_NEW(pool, double, problem->size);
    self->trend_gradient = POOL_NEW(pool, double, problem->size);
    self->new_x = POOL_NEW(pool, double, problem->size);
    self->new_gradient = POOL_NEW(pool, double, problem->size + TOTALS_ROOM);
    return self;
}

static void destroy(void *workspace) {
    selection_free(&((QuasiNewton *)workspace)->set.selection);
}

static void place_rows(Solver *solver, QuasiNewton *self) {
    if (!solver->rows_placed)
        problem_place_rows(solver->problem, &self->set.selection, self->set.x);
    solver->rows_placed = true;
}

static bool is_complete(const Solver *solver, const QuasiNewton *self) {
    return self->set.selection.count == solver->problem->size;
}

/* Anchors afresh when the error would let in too many coordinates that are not needed. */
static void screened_gradient(Solver *solver, QuasiNewton *self) {
    Problem *problem = solver->problem;
    Screening *screening = &self->screening;
    double tolerable = tune("SCREEN", 0.04) * solver->now.lambda * problem->penalty.l1_ratio;
    if (screening->has_anchor && screening->error <= tolerable) {
        if (!self->screen.anchored) {
            screen_anchor(&self->screen, problem, self->screen_anchor, solver->gradient);
            solver->rows_placed = false;
        }
        place_rows(solver, self);
        screening->error =
            screen_gradient(&self->screen, problem, &solver->now.totals, solver->gradient);
        solver->now.gradient_screened = true;
        if (screening->error <= 2 * tolerable)
            return;
    }
    memcpy(self->screen_anchor, solver->point, (size_t)problem->size * sizeof(double));
    screen_anchor(&self->screen, problem, self->screen_anchor, solver->gradient);
    *screening = (Screening){.has_anchor = true};
    solver->rows_placed = solver->now.gradient_screened = false;
}

static void complete_gradient(Solver *solver, QuasiNewton *self) {
    const WorkingSet *set = &self->set;
    if (solver->now.gradient_known)
        return;
    memcpy(solver->gradient, set->gradient, (size_t)solver->problem->outputs * sizeof(double));
    solver->now.gradient_screened = false;
    if (self->screen.bytes && 4 * set->selection.count < solver->problem->size &&
        solver->now.lambda > 0) {
        screened_gradient(solver, self);
    } else if (!is_complete(solver, self)) {
        place_rows(solver, self);
        problem_full_gradient(solver->problem, solver->now.lambda, solver->point, solver->gradient);
    }
    for (int64_t a = 0; a < set->selection.count; a++)
        solver->gradient[set->selection.coordinates[a]] = set->gradient[a];
    solver->now.gradient_known = true;
    self->now.since_survey = 0;
}

static void survey(Solver *solver, void *workspace) {
    complete_gradient(solver, workspace);
    place_rows(solver, workspace);
}

static void after_change(Solver *solver, QuasiNewton *self) {
    const WorkingSet *set = &self->set;
    solver->rows_placed = false;
    self->now.count = set->selection.count;
    self->now.least_decrease = self->now.last_decrease = INFINITY;
    self->now.idle_steps = 0;
    if (self->metric.now.shape == METRIC_FULL || self->metric.now.covered == 0 || tune("CLR", 0))
        pairs_clear(&self->pairs, set->selection.count);
    else
        pairs_renumber(&self->pairs, set->came_from, set->selection.count);
    if (!set->only_appended)
        self->metric.now.covered = 0;
    Totals totals = solver->now.totals;
    if (!solver->now.gradient_known || solver->now.gradient_screened) {
        totals = problem_evaluate(solver->problem, &set->selection, solver->now.lambda, set->x,
                                  set->gradient);
        for (int64_t a = 0; a < set->selection.count; a++)
            solver->gradient[set->selection.coordinates[a]] = set->gradient[a];
        solver->rows_placed = true;
    }
    solver_arrive(solver, &totals, &set->penalty, set->x);
}

static void reset(Solver *solver, QuasiNewton *self, bool with_unpenalised) {
    WorkingSet *set = &self->set;
    self->now = (Schedule){0};
    self->metric.now.covered = 0;
    solver->now.gradient_known = false;
    working_set_reset(set, solver, with_unpenalised);
    after_change(solver, self);
}

/* The size whose Gram matrix costs about two passes over all the data. */
static int64_t first_size(const Problem *problem) {
    if (problem_gram_by_entries(problem))
        return max_count(1000, (int64_t)(problem->total_entries / tune("SFIRST", 1000)) <
                                       problem->spec.total_rows / 32
                                   ? (int64_t)(problem->total_entries / tune("SFIRST", 1000))
                                   : problem->spec.total_rows / 32);
    double rows = (double)problem->spec.total_rows, work = 100 * problem->total_entries;
    double size = smaller(larger(cbrt(work / 20), sqrt(work / rows)), larger(rows / 2, 50));
    return (int64_t)(clamp(size, 100, tune("DFIRST", 700)) * sqrt(problem->outputs));
}

/* Returns whether the working set changed. `level`: see working_set_demand. */
static bool revise(Solver *solver, QuasiNewton *self, double level, double negligible) {
    WorkingSet *set = &self->set;
    if (is_complete(solver, self))
        return false;
    if (problem_gram_by_entries(solver->problem))
        level *= tune("SLEV", 0.9);
    Demand demand = working_set_demand(set, solver, level);
    self->now.left_out = false;
    if (demand.candidates == 0 || (negligible >= 0 && demand.gain <= negligible))
        return false;
    int64_t support = solver->now.report.nonzeros, first = first_size(solver->problem);
    int64_t budget = max_count(first, (int64_t)(tune("GROW", 1) * (double)support));
    bool diagonal = self->metric.now.shape == METRIC_DIAGONAL;
    /* Letting go costs a Gram metric a rebuild, and could cycle if F had not fallen. */
    bool prune = (diagonal || set->selection.count > tune("PRUNE", 1.5) * support + first) &&
                 solver->now.steps + (negligible < 0) > 0;
    if (!diagonal && 3 * (set->selection.count + min_count(budget, 2 * demand.candidates)) >=
                         2 * solver->problem->size)
        working_set_take_all(set, solver);
    else
        self->now.left_out = working_set_admit(set, solver, demand, budget, prune,
                                               smaller(level, tune("KEEP", 0.9)));
    after_change(solver, self);
    return true;
}

/* The last fit's whole move, as a pair, makes the first step extrapolate the path. */
static void follow_trend(Solver *solver, QuasiNewton *self, bool continues) {
    const WorkingSet *set = &self->set;
    if (solver->settings.fits < 3)
        return;
    self->now.has_guess = continues && self->has_trend && tune("TREND", 1);
    for (int64_t a = 0; self->now.has_guess && a < self->now.count; a++) {
        self->new_x[a] = self->trend[set->selection.coordinates[a]];
        self->new_gradient[a] = self->trend_gradient[set->selection.coordinates[a]];
        self->guess[a] = set->x[a] + 0.9 * (set->x[a] - self->new_x[a]);
    }
    if (self->now.has_guess && !metric_is_exact(&self->metric) && !solver->now.gradient_screened)
        pairs_add(&self->pairs, self->new_x, set->x, self->new_gradient, set->gradient);
    memcpy(self->trend, solver->point, (size_t)solver->problem->size * sizeof(double));
    memcpy(self->trend_gradient, solver->gradient, (size_t)solver->problem->size * sizeof(double));
    self->has_trend = continues;
}

static void start(Solver *solver, void *workspace, bool continues) {
    QuasiNewton *self = workspace;
    const Problem *problem = solver->problem;
    Progress *now = &solver->now;
    if (!continues)
        reset(solver, self, false);
    self->now = (Schedule){.count = self->now.count,
                           .last_decrease = INFINITY,
                           .least_decrease = INFINITY,
                           .damping = self->now.damping,
                           .wants_build = self->now.wants_build};
    solver_arrive(solver, &now->totals, &self->set.penalty, self->set.x);
    if (!isfinite(solver_objective(solver)))
        return;
    complete_gradient(solver, self);
    bool takes_all = penalty_is_smooth(&problem->penalty, now->lambda) || problem->coupling ||
                     (problem->size <= 256 && !problem_gram_by_entries(problem));
    if (takes_all && !is_complete(solver, self)) {
        working_set_take_all(&self->set, solver);
        after_change(solver, self);
    }
    /* The strong rule: a gradient rarely changes faster than λ. */
    double level = continues && now->lambda > 0 ? 2 - now->previous_lambda / now->lambda : 1;
    (void)revise(solver, self, clamp(level, 0.8, 1), -1);
    follow_trend(solver, self, continues);
}

static bool is_stale(const Solver *solver, QuasiNewton *self) {
    Metric *metric = &self->metric;
    bool quadratic = solver->problem->spec.loss.type->quadratic;
    if (metric->now.shape == METRIC_DIAGONAL) {
        /* Many steps pay for a Gram matrix, where one fits. */
        if (solver->now.steps % 150 == 149 && metric_try_harder(metric))
            return true;
        return !quadratic &&
               self->now.since_build > tune("DSTALE", 0.02) * solver_objective(solver);
    }
    double drift =
        quadratic ? 0 : metric_drift(metric, self->set.x, self->new_x, self->new_gradient);
    double price = metric->now.shape == METRIC_BY_OUTPUT ? 20 + 2 * metric->now.cost
                                                         : 1 + metric->now.cost / 2;
    if (self->now.slow_steps >= price) {
        self->now.slow_steps = 0;
        bool kinked = solver->problem->spec.loss.type->link == LINK_IDENTITY && !quadratic;
        return (drift < 0.1 && !kinked && metric_try_harder(metric)) || drift > 0;
    }
    return drift > (metric->now.cost < 1                    ? tune("DRIFT1", 0.2)
                    : metric->now.shape == METRIC_BY_OUTPUT ? 1.5
                                                            : tune("DRIFT", 0.5));
}

static void refresh_metric(Solver *solver, QuasiNewton *self) {
    Metric *metric = &self->metric;
    bool quadratic = solver->problem->spec.loss.type->quadratic;
    bool grew = metric->now.covered < self->now.count;
    bool build =
        self->now.wants_build || (grew && !metric_can_extend(metric)) || is_stale(solver, self);
    if (build) {
        if (!quadratic)
            place_rows(solver, self);
        metric_build(metric, solver->now.lambda, self->set.x, &solver->now.totals,
                     self->now.damping);
        if (metric->now.shape == METRIC_FULL)
            pairs_clear(&self->pairs, self->now.count);
        self->now.wants_build = false;
        self->now.slow_steps = self->now.since_build = 0;
    } else if (grew) {
        metric_extend(metric, solver->now.lambda);
        solver->rows_placed = solver->rows_placed && quadratic;
    }
}

/* The gap as far as the working set alone shows it, to spare a survey that would fail. */
static bool gap_looks_closed(const Solver *solver, QuasiNewton *self) {
    const WorkingSet *set = &self->set;
    Dual dual = {.penalty = &set->penalty,
                 .lambda = solver->now.lambda,
                 .point = set->x,
                 .gradient = set->gradient,
                 .use_constraint = penalty_excess(&set->penalty, set->x) > -0.5};
    dual.scale = dual_feasible_scale(&dual);
    double allowed = allowed_gap(solver), shrink = 1 - dual.scale;
    if (getenv("TRACE"))
        fprintf(stderr, "   proxy %.1e\n",
                dual_gap(&dual, 1e-3 * allowed, self->new_x) / solver_objective(solver));
    return dual_gap(&dual, 1e-3 * allowed, self->new_x) +
               shrink * shrink * solver->now.totals.loss <=
           0.9 * allowed;
}

static Proposal propose(Solver *solver, QuasiNewton *self) {
    Subproblem *model = &self->model;
    double goal = solver->settings.tolerance * solver_objective(solver);
    bool final = metric_is_exact(&self->metric) && !self->now.left_out;
    double relative = final                                       ? 1e-7
                      : self->metric.now.shape == METRIC_DIAGONAL ? tune("DREL", 0.03)
                                                                  : tune("GREL", 1e-3);
    Accuracy accuracy = {relative, tune("ABS", 3e-3) * goal, goal,
                         totals_floor(&solver->now.totals) / 16};
    if (final && self->now.last_decrease < INFINITY) {
        /* The last solve was of this same model, and went as far as was needed. */
        accuracy.relative = 1e-2;
        if (self->now.count > 400 && self->now.patience == 0 && gap_looks_closed(solver, self))
            accuracy.noise = 1e-3 * goal;
    }
    model->lambda = solver->now.lambda;
    pairs_prepare(&self->pairs, &self->metric);
    subproblem_solve(model, self->now.has_guess ? self->guess : NULL, accuracy);
    self->now.has_guess = false;

    double *summary = model->z + self->now.count;
    summary[1] = subproblem_curvature(model);
    summary[0] = larger(-subproblem_value(model), summary[1] / 2);
    if (self->metric.now.shape != METRIC_FULL)
        summary[0] += shift_classes(&self->set, solver->problem, model->lambda, model->z);
    comm_unify(solver->problem->comm, model->z, self->now.count + 2);
    return (Proposal){summary[0], summary[1], false};
}

/* A guess at F − F* over the working set. */
static double remaining(const Solver *solver, const QuasiNewton *self, Proposal proposal) {
    if (self->metric.now.shape != METRIC_FULL &&
        proposal.decrease > 1e-4 * solver->settings.tolerance * solver_objective(solver))
        return larger(3 * proposal.decrease, tune("HIST", 2) * remaining_by_history(solver));
    double rate = smaller(0.9, proposal.decrease / self->now.last_decrease);
    return 2 * proposal.decrease / (1 - rate) * (1 + 100 * self->now.damping);
}

/* Where users compare digits, a small fit goes on while each step gains many. */
static bool gains_digits(const Solver *solver, const QuasiNewton *self, Proposal proposal) {
    return solver->settings.tolerance <= 1e-10 && self->metric.now.type == VALUE_DOUBLE &&
           isinf(self->metric.now.rate) && proposal.decrease < 1e-2 * self->now.last_decrease &&
           proposal.decrease > 1e-3 * totals_floor(&solver->now.totals) &&
           !solver->now.gradient_known;
}

/* Returns whether the point moved. */
static bool take_step(Solver *solver, QuasiNewton *self, Proposal proposal) {
    WorkingSet *set = &self->set;
    Schedule *now = &self->now;
    double before = solver_objective(solver);
    double share =
        proposal.decrease > 0
            ? line_search(solver, &(Line){&set->selection, &set->penalty, set->x, set->gradient,
                                          self->model.z, proposal.decrease, proposal.curvature,
                                          self->new_x, self->new_gradient})
            : 0;
    if (share == 0)
        return false;
    double decrease = before - solver_objective(solver);
    if (!proposal.is_polish)
        record_decrease(solver, solver->last_decrease);
    bool progress = decrease > totals_noise(&solver->now.totals, before) ||
                    proposal.decrease < 0.7 * now->least_decrease;
    now->idle_steps = progress ? 0 : now->idle_steps + 1;
    now->least_decrease = progress ? proposal.decrease : now->least_decrease;
    now->slow_steps += proposal.decrease > 0.15 * now->last_decrease;
    now->last_decrease = proposal.decrease;
    now->since_survey += decrease;
    now->since_build += decrease;

    const LossType *loss = solver->problem->spec.loss.type;
    if (loss->link == LINK_IDENTITY && !loss->quadratic && self->metric.now.shape == METRIC_FULL) {
        /* Curvature that jumps can be missed altogether, so it is damped as Levenberg would. */
        double damping = share < 0.3           ? clamp(10 * now->damping, 1e-3, 1)
                         : share < 1           ? now->damping
                         : now->damping > 1e-6 ? now->damping / 10
                                               : 0;
        now->wants_build = damping != now->damping || share < 1;
        now->damping = damping;
    } else if (share < 0.3) {
        now->slow_steps += 2;
    }
    if (!metric_is_exact(&self->metric) && (!proposal.is_polish || tune("PPAIR", 0)) &&
        proposal.curvature > 1e4 * totals_floor(&solver->now.totals))
        pairs_add(&self->pairs, set->x, self->new_x, set->gradient, self->new_gradient);
    for (int64_t a = 0; a < now->count; a++) {
        solver->point[set->selection.coordinates[a]] = set->x[a] = self->new_x[a];
        set->gradient[a] = self->new_gradient[a];
    }
    solver->now.gradient_known = false;
    return true;
}

/* No step helps: only new coordinates or a better metric still can. */
static void handle_impasse(Solver *solver, QuasiNewton *self, Proposal proposal) {
    complete_gradient(solver, self);
    if (revise(solver, self, 1, totals_floor(&solver->now.totals)))
        return;
    place_rows(solver, self);
    (void)record_estimate(solver, 2 * proposal.decrease);
    if (judge(solver))
        return;
    if (metric_try_harder(&self->metric) || self->now.fresh_starts++ < 2) {
        pairs_clear(&self->pairs, self->now.count);
        self->now.wants_build = true;
        self->now.idle_steps = 0;
        self->now.least_decrease = INFINITY;
    } else {
        solver->now.report.outcome = SOLVER_STALLED;
    }
}

static void step(Solver *solver, void *workspace) {
    enum { MOST_IDLE_STEPS = 15 };
    QuasiNewton *self = workspace;
    Schedule *now = &self->now;
    static double t0;
    if (!t0)
        t0 = clock_seconds();
    double t1 = clock_seconds();
    refresh_metric(solver, self);
    double t2 = clock_seconds();
    Proposal proposal = propose(solver, self);
    double left = remaining(solver, self, proposal);
    if (getenv("TRACE"))
        fprintf(stderr,
                "%.4f lam %.3g step %ld F %.10f pred %.2e left %.2e ws %ld nz %ld shape %d type %d "
                "eff %d grams %ld passes %ld metric %.1f model %.1f gamma %.2f gap %.1e\n",
                t1 - t0, solver->now.lambda, solver->now.steps, solver_objective(solver),
                proposal.decrease / solver_objective(solver), left / solver_objective(solver),
                now->count, solver->now.report.nonzeros, self->metric.now.shape,
                self->metric.now.type, self->metric.now.effort, solver->problem->grams,
                solver->problem->passes, 1e3 * (t2 - t1), 1e3 * (clock_seconds() - t2),
                self->pairs.gamma, solver->now.report.gap);
    bool near = record_estimate(solver, left);
    bool close = near && now->wait-- <= 0 && !gains_digits(solver, self, proposal) &&
                 gap_looks_closed(solver, self);
    if (near && !close && now->polishes < tune("NPOL", 1) && now->polishes >= 0 &&
        self->metric.now.shape == METRIC_DIAGONAL &&
        self->set.penalty.constraint.kind == CONSTRAINT_NONE) {
        now->polishes++;
        place_rows(solver, self);
        double curvature = polish_propose(&self->polish, &self->set, &self->metric,
                                          solver->now.lambda, proposal.decrease, self->model.z);
        (void)take_step(solver, self, (Proposal){curvature / 2, curvature, true});
        return;
    }
    now->polishes = now->polishes > 0   ? -tune("PWAIT", 1)
                    : now->polishes < 0 ? now->polishes + 1
                                        : 0;
    double enough = now->left_out ? tune("LEFT", 0.05) : tune("FULL", 1e-3);
    bool on_path =
        solver->now.previous_lambda < 1.3 * solver->now.lambda && solver->now.previous_lambda > 0;
    bool settled = !is_complete(solver, self) && (now->left_out || !on_path) &&
                   proposal.decrease <= enough * now->since_survey;
    if (close || settled) {
        complete_gradient(solver, self);
        double negligible = 1e-3 * solver->settings.tolerance * solver_objective(solver);
        if (revise(solver, self, tune("LEVEL", 0.95), now->patience > 0 ? 0 : negligible))
            return;
    }
    if (close) {
        place_rows(solver, self);
        if (judge(solver))
            return;
        now->wait = now->patience++ / 2;
    }
    if (now->idle_steps >= MOST_IDLE_STEPS || !take_step(solver, self, proposal))
        handle_impasse(solver, self, proposal);
    else
        (void)found_separation(solver);
}

void quasi_newton_fit_null(Solver *solver, void *workspace) {
    enum { MOST_STEPS = 200 };
    QuasiNewton *self = workspace;
    const Penalty *penalty = &solver->problem->penalty;
    /* So large that penalised coordinates in the working set stay at rest. */
    solver->now.lambda = solver->problem->coupling ? 0 : 1e60;
    reset(solver, self, true);
    bool can_rest = penalty->constraint.kind != CONSTRAINT_SIMPLEX && !solver->problem->coupling;
    for (int steps = 0; can_rest && steps < MOST_STEPS && self->now.idle_steps < 3; steps++) {
        solver->now.penalty_value = 0;
        if (!isfinite(solver->now.totals.loss))
            return;
        refresh_metric(solver, self);
        Proposal proposal = propose(solver, self);
        if (proposal.decrease <= 1e-26 * solver->now.totals.loss ||
            !take_step(solver, self, proposal))
            break;
    }
    solver->now.lambda = solver->now.penalty_value = 0;
    complete_gradient(solver, self);
}

static int fields(Solver *solver, void *workspace, Field *list) {
    QuasiNewton *self = workspace;
    Metric *metric = &self->metric;
    int64_t size = solver->problem->size, count = self->now.count;
    int64_t paired = pairs_count(&self->pairs) * count;
    bool has_gram = metric->now.shape != METRIC_DIAGONAL && metric->now.covered > 0;
    int64_t gram_bytes = has_gram * metric->blocks * metric->now.stride * metric->now.stride *
                         value_size(metric->now.type);
    const Field own[] = {
        struct_field("schedule", &self->now, sizeof self->now),
        struct_field("screening", &self->screening, sizeof self->screening),
        real_field("screen_anchor", self->screen_anchor, self->screening.has_anchor * size, size),
        struct_field("has_trend", &self->has_trend, sizeof self->has_trend),
        real_field("trend", self->trend, self->has_trend * size, size),
        real_field("trend_gradient", self->trend_gradient, self->has_trend * size, size),
        real_field("guess", self->guess, self->now.has_guess * count, size),
        struct_field("metric", &metric->now, sizeof metric->now),
        struct_field("pairs", &self->pairs.now, sizeof self->pairs.now),
        {"working_set", FIELD_INT64, self->set.selection.coordinates, count, size},
        real_field("working_point", self->set.x, count, size),
        real_field("working_gradient", self->set.gradient, count, size),
        real_field("diagonal", metric->diagonal, metric->now.covered, size),
        real_field("anchor", metric->anchor, has_gram * metric->now.covered,
                   metric->place_capacity),
        {"grams", FIELD_BYTE, metric->grams, gram_bytes, metric->gram_bytes},
        real_field("steps", self->pairs.steps, paired, PAIRS * size),
        real_field("changes", self->pairs.changes, paired, PAIRS * size),
    };
    memcpy(list, own, sizeof own);
    return sizeof own / sizeof *own;
}

static void restore(Solver *solver, void *workspace) {
    QuasiNewton *self = workspace;
    working_set_restore(&self->set, solver->problem, self->now.count);
    metric_restore(&self->metric);
}

const Algorithm quasi_newton = {create, destroy, start, step, survey, fields, restore};
