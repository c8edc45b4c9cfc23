#include "solver/stopping.h"

#include "problem/gap.h"

/* The relative error at which a Newton step that is still long shows that there is no optimum.
 * Much later, the curvature along it would be lost to rounding. */
static const double probe_error = 1e-9;

enum { PROVING_STEPS = 100 };

void record_decrease(Solver *solver, double decrease) {
    solver->now.decreases[solver->now.steps++ % HISTORY] = larger(0, decrease);
}

double remaining_by_history(const Solver *solver) {
    const Progress *now = &solver->now;
    int64_t window = min_count(HISTORY / 2, max_count(1, now->steps / 6));
    if (now->steps < 2)
        return INFINITY;
    double recent = 0, earlier = 0;
    for (int64_t back = 1; back <= window; back++) {
        recent += now->decreases[(now->steps - back) % HISTORY];
        earlier += now->decreases[(now->steps - window - back) % HISTORY];
    }
    double rate =
        recent < 0.95 * earlier ? larger(now->steps > 2 ? 0.3 : 0, recent / earlier) : 0.95;
    return recent * rate / (1 - rate);
}

static bool may_fall_forever(const Solver *solver) {
    const Problem *problem = solver->problem;
    return problem->spec.loss.type->link != LINK_IDENTITY && !solver->confined &&
           (solver->now.lambda == 0 || problem->penalty.factor);
}

bool record_estimate(Solver *solver, double remaining) {
    Progress *now = &solver->now;
    double objective = solver_objective(solver);
    bool negligible = remaining <= 16 * totals_floor(&now->totals) ||
                      objective <= 64 * totals_floor(&now->totals);
    now->report.estimate = negligible ? 0 : smaller(1, remaining / objective);
    now->near_steps += now->report.estimate <= solver->settings.tolerance;
    return now->report.estimate <= solver->settings.tolerance ||
           (now->report.estimate <= probe_error && !now->probed && may_fall_forever(solver));
}

void record_impasse(Solver *solver, double remaining) {
    (void)record_estimate(solver, remaining);
    solver->now.near_steps = PROVING_STEPS;
}

/* An estimate can be fooled, most easily where the curvature jumps. So for a while a fit aims at
 * more than it must: at a proof, if that is cheap. */
static double wanted_gap(const Solver *solver) {
    const Problem *problem = solver->problem;
    double tolerance = solver->settings.tolerance, required = sqrt(tolerance);
    if (solver->settings.certify)
        return tolerance;
    if (solver->now.near_steps >= PROVING_STEPS)
        return required;
    if (problem->total_entries * problem->outputs <= 1e5)
        return smaller(required, larger(tolerance, 1e-12));
    return loss_has_kinks(problem->spec.loss.type)
               ? smaller(required, 100 * larger(tolerance, 1e-12))
               : required;
}

double allowed_gap(const Solver *solver) {
    return wanted_gap(solver) * solver_objective(solver) + 64 * totals_floor(&solver->now.totals);
}

/* F less the best dual value so far. */
static double known_gap(const Solver *solver) {
    double objective = solver_objective(solver);
    return larger(0, objective - solver->now.lower_bound) +
           totals_noise(&solver->now.totals, objective);
}

static void report_gap(Solver *solver, double gap) {
    solver->now.report.gap = relative_gap(gap, solver_objective(solver), &solver->now.totals);
}

bool measure_gap(Solver *solver) {
    Progress *now = &solver->now;
    double objective = solver_objective(solver);
    Gap gap =
        problem_gap(solver->problem, now->lambda, solver->point, solver->gradient, &now->totals,
                    (GapAim){allowed_gap(solver), 1e-3 * solver->settings.tolerance * objective,
                             &solver->stirring});
    now->lower_bound = larger(now->lower_bound, objective - gap.value);
    now->report.gap_is_bound = gap.exists;
    report_gap(solver, smaller(gap.value, known_gap(solver)));
    if (!gap.exists && now->report.gap > 0)
        now->report.gap = now->report.estimate;
    return gap.runs_away && !solver->confined;
}

bool judge(Solver *solver) {
    Progress *now = &solver->now;
    SolverReport *report = &now->report;
    bool runs_away = false;
    if (now->probed && known_gap(solver) <= 1e-3 * allowed_gap(solver))
        report_gap(solver, known_gap(solver));
    else
        runs_away = measure_gap(solver);
    now->probed = report->estimate <= probe_error && !runs_away;

    double tolerance = solver->settings.tolerance;
    bool proven = report->gap_is_bound && report->gap <= tolerance;
    bool bounded = report->gap_is_bound
                       ? report->gap * solver_objective(solver) <= allowed_gap(solver)
                       : !solver->settings.certify;
    if (runs_away && report->estimate <= probe_error && report->gap > 0)
        report->outcome = SOLVER_NO_OPTIMUM;
    else if (!runs_away && (proven || (bounded && report->estimate <= tolerance)))
        report->outcome = SOLVER_CONVERGED;
    else if (!report->gap_is_bound && report->estimate <= tolerance)
        report->outcome = SOLVER_STALLED; /* nothing can certify it */
    return report->outcome != SOLVER_RUNNING;
}

bool stall_check_is_due(Solver *solver) {
    return ++solver->now.calls % STALL_STEPS == 0 && solver->settings.method == METHOD_AUTO &&
           solver->now.report.outcome == SOLVER_RUNNING;
}

void check_for_stall(Solver *solver) {
    Progress *now = &solver->now;
    if (judge(solver))
        return;
    double objective = solver_objective(solver);
    double least_fall = larger(solver->settings.tolerance, 1e-6) * objective +
                        totals_noise(&now->totals, objective);
    if (now->calls > STALL_STEPS && !(now->watched_objective - objective > least_fall) &&
        !(now->report.gap < 0.9 * now->watched_gap))
        now->report.outcome = SOLVER_STALLED;
    now->watched_objective = objective;
    now->watched_gap =
        now->calls > STALL_STEPS ? smaller(now->watched_gap, now->report.gap) : now->report.gap;
}

static bool has_zero_target(Problem *problem) {
    double zeros = 0;
    for (int64_t row = 0; row < problem->matrix.rows; row++)
        zeros += problem->spec.target[row] == 0 && row_weight(problem, row) > 0;
    comm_sum(problem->comm, &zeros, 1);
    return zeros > 0;
}

bool found_separation(Solver *solver) {
    Progress *now = &solver->now;
    Link link = solver->problem->spec.loss.type->link;
    double objective = solver_objective(solver);
    /* A ball or a penalty may put the optimum beyond where squares of the slopes underflow. */
    if (link != LINK_IDENTITY && objective < 1e-100 &&
        objective > 64 * totals_floor(&now->totals)) {
        now->report.outcome = SOLVER_STALLED;
        return true;
    }
    if (link == LINK_IDENTITY || solver->confined || now->penalty_value != 0 ||
        now->totals.loss > (link == LINK_LOG ? 1e-12 * now->totals.curvature : 1e-10) ||
        (link == LINK_LOG && !has_zero_target(solver->problem)))
        return false;
    now->report.outcome = SOLVER_NO_OPTIMUM;
    return true;
}
