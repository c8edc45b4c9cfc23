/* Newton's method with diagonally preconditioned conjugate gradients, for large smooth problems.
 * Each product with the Hessian is one pass. */
#include "problem/curvature.h"
#include "solver/dual_ascent.h"
#include "solver/line_search.h"
#include "solver/stopping.h"
#include "solver/subspace.h"

#include <string.h>

/* A linear solve is spread over steps, so that it can be stopped and saved within a few passes. */
enum { MOST_PRODUCTS = 250, STEP_PRODUCTS = 8, MOST_IDLE_STEPS = 5 };

/* Norms are rᵀ M⁻¹ r, of the residual r under the preconditioner M. */
typedef struct {
    bool running;
    int products;
    double first_norm, norm, goal;
    double decrease; /* that the quadratic model promises at the target */
} LinearSolve;

typedef struct {
    double first_norm;     /* rᵀ M⁻¹ r at the start of the fit */
    double amplification;  /* how much the last step gained, over half its rᵀ M⁻¹ r */
    double seen_objective; /* F at a pass */
    LinearSolve solve;
    int idle_steps;
    bool warm, tries_dual, dual_failed;
} NewtonState;

typedef struct {
    NewtonState now;
    double damping; /* curvature added to every row in this step */
    DualAscent *dual;
    Subspace subspace;
    bool has_diagonal; /* from an earlier step, and unchanged */
    double *diagonal, *inverse, *residual, *direction, *product, *target;
} NewtonCg;

static void *create(Solver *solver) {
    NewtonCg *self = POOL_NEW(&solver->pool, NewtonCg, 1);
    if (!self)
        return NULL;
    double **vectors[] = {&self->diagonal,  &self->inverse, &self->residual,
                          &self->direction, &self->product, &self->target};
    reserve_vectors(solver, vectors, sizeof vectors / sizeof *vectors);
    subspace_reserve(&self->subspace, solver);
    self->dual = dual_ascent_reserve(solver->problem, &solver->pool);
    return self;
}

static bool has_room(const NewtonCg *self) {
    return self->subspace.directions && self->subspace.now.count < SUBSPACE_CAPACITY;
}

static void start(Solver *solver, void *workspace, bool continues) {
    NewtonCg *self = workspace;
    if (!continues)
        self->subspace.now.count = 0;
    bool failed_before = continues && self->now.dual_failed;
    double seen = continues ? self->now.seen_objective : 0;
    self->now = (NewtonState){.amplification = INFINITY,
                              .warm = continues,
                              .dual_failed = failed_before,
                              .tries_dual = !failed_before && !has_room(self) &&
                                            dual_ascent_suits(solver->problem, solver->now.lambda)};
    if (self->now.tries_dual && !solver->now.gradient_known) { /* it needs no gradient */
        solver->now.totals = problem_value(solver->problem, &solver->all, solver->point);
        solver->rows_placed = true;
    } else {
        survey_all(solver, NULL);
    }
    solver_arrive(solver, &solver->now.totals, &solver->problem->penalty, solver->point);
    self->now.seen_objective = larger(seen, solver_objective(solver));
}

typedef struct {
    double norm;        /* rᵀ M⁻¹ r */
    double ridge_bound; /* Σ r²/2λ₂, about the duality gap */
} Residual;

/* The residual is −∇F. */
static Residual begin_solve(Solver *solver, NewtonCg *self) {
    Problem *problem = solver->problem;
    Residual sums = {0};
    if (!self->has_diagonal)
        problem_diagonal(problem, &solver->all, solver->now.lambda, self->diagonal);
    self->has_diagonal = problem->spec.loss.type->quadratic && !problem->coupling;
    for (int64_t c = 0; c < problem->size; c++) {
        Term term = penalty_term(&problem->penalty, solver->now.lambda, c);
        double deviation = penalty_deviation(&problem->penalty, c);
        double diagonal = self->diagonal[c] + term.l2 + self->damping * deviation * deviation;
        double residual = -solver->gradient[c] - term.l2 * (solver->point[c] - term.mean);
        self->inverse[c] = diagonal > 0 ? 1 / diagonal : 0;
        self->residual[c] = residual;
        self->direction[c] = self->inverse[c] * residual;
        self->target[c] = solver->point[c];
        sums.norm += self->direction[c] * residual;
        sums.ridge_bound += term.l2 > 0            ? residual * residual / (2 * term.l2)
                            : c < problem->outputs ? self->direction[c] * residual
                            : residual != 0        ? INFINITY
                                                   : 0;
    }
    return sums;
}

/* Returns false if the direction has no curvature. */
static bool conjugate_step(Solver *solver, NewtonCg *self) {
    Problem *problem = solver->problem;
    LinearSolve *solve = &self->now.solve;
    double curvature = 0, norm = 0;
    problem_hessian_times(problem, &solver->all, solver->now.lambda, self->direction,
                          self->product);
    for (int64_t c = 0; c < problem->size; c++) {
        double deviation = penalty_deviation(&problem->penalty, c);
        double ridge = penalty_term(&problem->penalty, solver->now.lambda, c).l2;
        self->product[c] += (ridge + self->damping * deviation * deviation) * self->direction[c];
        curvature += self->product[c] * self->direction[c];
    }
    if (!(curvature > 0))
        return false;
    double length = solve->norm / curvature;
    for (int64_t c = 0; c < problem->size; c++) {
        self->target[c] += length * self->direction[c];
        self->residual[c] -= length * self->product[c];
        norm += self->inverse[c] * self->residual[c] * self->residual[c];
    }
    for (int64_t c = 0; c < problem->size; c++)
        self->direction[c] =
            self->inverse[c] * self->residual[c] + norm / solve->norm * self->direction[c];
    solve->decrease += length * solve->norm / 2;
    solve->norm = norm;
    return true;
}

static void move_to(Solver *solver, const double *x, const double *gradient) {
    memcpy(solver->point, x, (size_t)solver->problem->size * sizeof(double));
    memcpy(solver->gradient, gradient, (size_t)solver->problem->size * sizeof(double));
}

/* Often finishes the fit; otherwise Newton's method goes on from the better point. */
static void dual_step(Solver *solver, NewtonCg *self) {
    const Penalty *penalty = &solver->problem->penalty;
    Totals totals;
    if (!solver->rows_placed)
        problem_place_rows(solver->problem, &solver->all, solver->point);
    double left =
        dual_ascent_run(self->dual, solver, self->now.warm, self->target, self->product, &totals);
    double objective =
        totals.loss + penalty_change(penalty, solver->now.lambda, NULL, self->target);
    self->now.tries_dual = false;
    self->now.dual_failed = !(left <= 1e-4 * objective);
    solver->rows_placed = objective < solver_objective(solver);
    if (!solver->rows_placed)
        return;
    move_to(solver, self->target, self->product);
    solver->now.gradient_known = true;
    solver_arrive(solver, &totals, penalty, solver->point);
    if (record_estimate(solver, left))
        (void)judge(solver);
}

/* Returns false once the subspace is full and not enough. */
static bool subspace_step(Solver *solver, NewtonCg *self) {
    (void)begin_solve(solver, self);
    subspace_descend(&self->subspace, solver, self->residual);
    /* f has lost digits to cancellation if it fell far without a pass. */
    if (solver_objective(solver) < 1e-4 * self->now.seen_objective) {
        solver->now.gradient_known = false;
        survey_all(solver, NULL);
        self->now.seen_objective = solver_objective(solver);
    }
    if (record_estimate(solver, begin_solve(solver, self).ridge_bound)) {
        survey_all(solver, NULL);
        if (judge(solver))
            return true;
    }
    if (!has_room(self))
        return false;
    subspace_add(&self->subspace, solver, self->direction);
    return true;
}

/* Ends the fit, or sets a linear solve running. */
static void plan_solve(Solver *solver, NewtonCg *self) {
    Residual residual = begin_solve(solver, self);
    if (solver->now.steps == 0)
        self->now.first_norm = residual.norm;
    /* Later residuals lie in flatter directions, hence the margin. */
    double margin = smaller(residual.ridge_bound / residual.norm, 15 * self->now.amplification);
    bool close = record_estimate(solver, residual.norm > 0 ? margin * residual.norm : 0);
    if (close && judge(solver))
        return;
    bool quadratic = solver->problem->spec.loss.type->quadratic;
    double forcing = quadratic ? 1e-7 : smaller(0.05, sqrt(residual.norm / self->now.first_norm));
    double sufficient =
        close ? 0 : 0.3 * solver->settings.tolerance * solver_objective(solver) / margin;
    double goal = smaller(0.5 * residual.norm, larger(forcing * residual.norm, sufficient));
    self->now.solve = (LinearSolve){
        .running = true, .first_norm = residual.norm, .norm = residual.norm, .goal = goal};
}

static void move_toward_target(Solver *solver, NewtonCg *self) {
    double decrease = self->now.solve.decrease;
    Line line = {&solver->all,  &solver->problem->penalty,
                 solver->point, solver->gradient,
                 self->target,  decrease,
                 2 * decrease,  self->direction,
                 self->product};
    if (!(decrease > 0) || self->now.idle_steps >= MOST_IDLE_STEPS ||
        line_search(solver, &line).share == 0) {
        survey_all(solver, NULL);
        record_impasse(solver, 2 * decrease);
        if (!judge(solver))
            solver->now.report.outcome = SOLVER_STALLED;
        return;
    }
    record_decrease(solver, decrease);
    move_to(solver, line.new_x, line.new_gradient);
    self->now.amplification = larger(1, 2 * decrease / self->now.solve.first_norm);
    self->now.idle_steps =
        decrease > 1e3 * totals_floor(&solver->now.totals) ? 0 : self->now.idle_steps + 1;
    (void)found_separation(solver);
}

static void step(Solver *solver, void *workspace) {
    NewtonCg *self = workspace;
    LinearSolve *solve = &self->now.solve;
    if (self->now.tries_dual) {
        dual_step(solver, self);
        return;
    }
    survey_all(solver, NULL);
    self->damping = problem_flatness(solver->problem, &solver->now.totals);
    if (!solve->running) {
        if (self->subspace.directions && solver->now.lambda > 0 && solver->now.steps == 0 &&
            subspace_step(solver, self))
            return;
        survey_all(solver, NULL);
        plan_solve(solver, self);
    }
    for (int products = 0; solve->running && products < STEP_PRODUCTS; products++) {
        solve->running = solve->norm > solve->goal && solve->products++ < MOST_PRODUCTS &&
                         conjugate_step(solver, self);
        if (!solve->running)
            move_toward_target(solver, self);
    }
}

static int fields(Solver *solver, void *workspace, Field *list) {
    NewtonCg *self = workspace;
    Subspace *subspace = &self->subspace;
    int64_t size = solver->problem->size, solving = self->now.solve.running * size;
    int64_t kept = subspace->now.count * size,
            room = subspace->directions ? SUBSPACE_CAPACITY * size : 0;
    const Field own[] = {
        struct_field("newton", &self->now, sizeof self->now),
        real_field("inverse", self->inverse, solving, size),
        real_field("residual", self->residual, solving, size),
        real_field("direction", self->direction, solving, size),
        real_field("target", self->target, solving, size),
        struct_field("subspace", &subspace->now, sizeof subspace->now),
        real_field("directions", subspace->directions, kept, room),
        real_field("products", subspace->products, kept, room),
    };
    memcpy(list, own, sizeof own);
    return sizeof own / sizeof *own;
}

const Algorithm newton_cg = {
    .create = create, .start = start, .step = step, .survey = survey_all, .fields = fields};
