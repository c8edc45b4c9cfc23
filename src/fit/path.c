/* The loop: over folds, over λ, over the solver's steps. */
#include "fit/checkpoint.h"

#include <math.h>

/* A path is flat once a step explains less than this share of what is already explained, and
 * saturated once this share of the null deviance is all that is left. */
static const double flat_gain = 1e-5, saturated_rest = 1e-3;
enum { SHORTEST_PATH = 5 };

static bool choose_lambdas(Run *run) {
    if (run->choices.prior)
        run->lambdas[0] = run->choices.prior_strength / problem_total_weight(run->problem);
    if (!run->choices.automatic_path)
        return true;
    double largest;
    if (!solver_largest_lambda(run->solver, &largest, &run->model->null_loss, run->error))
        return false;
    if (largest == 0) {
        monitor_note(run->monitor, "no penalty would change this fit, so the path is the one fit "
                                   "at lambda 0");
        run->at.fits = 1;
    }
    double ratio = run->options->path_ratio;
    if (isnan(ratio))
        ratio = run->data->total_rows < run->data->matrix.columns ? 1e-2 : 1e-4;
    run->lambdas[0] = largest;
    for (int64_t l = 1; l < run->at.fits; l++)
        run->lambdas[l] = largest * pow(ratio, (double)l / (double)(run->at.fits - 1));
    comm_unify(run->comm, run->lambdas, run->at.fits); /* libm's pow varies with the CPU */
    return true;
}

static bool open_stage(Run *run) {
    ProblemSpec spec = run->spec;
    if (run->at.fold > 0) {
        run_hold_out(run, (int)run->at.fold);
        spec.weights = run->training_weights;
    }
    run->settings.fits = (int)(run->at.fold > 0 ? run->at.fits : run->planned);
    run->problem = problem_create(&spec, run->comm, run->error);
    run->solver = run->problem ? solver_create(run->problem, &run->settings, run->error) : NULL;
    return run->solver != NULL;
}

static void close_stage(Run *run) {
    Position totals = run_totals(run);
    run->at.passes = totals.passes;
    run->at.grams = totals.grams;
    solver_destroy(run->solver);
    problem_destroy(run->problem);
    run->solver = NULL;
    run->problem = NULL;
}

static bool start_fit(Run *run) {
    run->at.fit_iterations = 0;
    return solver_start(run->solver, run->lambdas[run->at.fit], run->error);
}

/* Unless its path begins at the empty model, a fold begins at the fit on all rows. */
static bool start_stage(Run *run) {
    if (run->resumed_from)
        return checkpoint_restore_solver(run);
    if (run->at.fold == 0 && !choose_lambdas(run))
        return false;
    bool from_all_rows = run->at.fold > 0 && !run->choices.automatic_path &&
                         run->choices.method == METHOD_AUTO && run->model->fits[0].converged;
    if (from_all_rows)
        model_coefficients(run->model, 0, run->coefficients);
    if (from_all_rows || (run->at.fold == 0 && run->options->init))
        solver_set_coefficients(run->solver, run->coefficients);
    return start_fit(run);
}

static bool is_last_fit(const Run *run) {
    return run->at.fold == run->folds.count && run->at.fit == run->at.fits - 1;
}

static bool stop(Run *run, const char *cause) {
    run->ending = END_STOPPED;
    checkpoint_stop(run, cause);
    return false;
}

/* False if the job stops here. */
static bool keep_pace(Run *run, const SolverReport *report) {
    Pace pace = pacer_next(&run->pacer);
    if (pace == PACE_GO_ON || (report->outcome != SOLVER_RUNNING && is_last_fit(run)))
        return true;
    if (pace != PACE_SAVE)
        return stop(run, pace == PACE_OUT_OF_TIME ? "before the time limit" : "on request");
    checkpoint_save(run);
    return true;
}

/* Steps until the solver has an outcome or --max-iter is used up. */
static bool iterate(Run *run, SolverReport *report) {
    int64_t limit = run->options->max_iter > 0 ? run->options->max_iter : INT64_MAX;
    *report = solver_report(run->solver);
    while (report->outcome == SOLVER_RUNNING && run->at.iterations < limit) {
        if (!solver_step(run->solver, run->error))
            return false;
        run->at.iterations++;
        run->at.fit_iterations++;
        *report = solver_report(run->solver);
        run_record_history(run, report);
        run_report(run, PF_EVENT_ITERATION, report);
        if (!keep_pace(run, report))
            return false;
    }
    return true;
}

/* Saves while the solver can still go on from here, then ends the job with this fit. */
static bool give_up(Run *run, SolverReport *report) {
    checkpoint_save(run);
    run->ending = report->outcome == SOLVER_RUNNING ? END_MAX_ITER : END_HOPELESS;
    if (run->ending == END_MAX_ITER && !solver_abandon(run->solver, run->error))
        return false;
    SolverOutcome outcome = report->outcome;
    *report = solver_report(run->solver);
    report->outcome = outcome;
    return true;
}

/* The message is about the first such fit, unless a later one is worse than a stall. */
static void note_trouble(Run *run, const SolverReport *report) {
    Trouble *trouble = &run->at.trouble;
    int64_t count = trouble->count + 1;
    if (count == 1 || report->outcome != SOLVER_STALLED)
        *trouble = (Trouble){.outcome = report->outcome,
                             .fold = run->at.fold,
                             .lambda = run->lambdas[run->at.fit],
                             .gap = report->gap,
                             .safe_step = report->safe_step};
    trouble->count = count;
}

static bool keep_fit(Run *run, const SolverReport *report) {
    ModelFit fit = {.lambda = run->lambdas[run->at.fit],
                    .objective = report->objective,
                    .mean_loss = report->mean_loss,
                    .gap = report->gap_is_bound ? report->gap : report->estimate,
                    .gap_is_bound = report->gap_is_bound,
                    .converged = report->outcome == SOLVER_CONVERGED,
                    .iterations = run->at.fit_iterations};
    solver_coefficients(run->solver, run->coefficients);
    if (run->at.fold == 0 || run->options->fold_predictions)
        (void)model_add_fit(run->model, fit, run->coefficients, run->error);
    return run->at.fold > 0 ? run_score_fold(run) : comm_agree(run->comm, run->error);
}

/* The deviance is also flat where a strong penalty has yet to let go; there the penalty is not
 * small beside what is explained. */
static void end_flat_path(Run *run) {
    int64_t done = run->at.fit + 1;
    if (!run->choices.automatic_path || done < SHORTEST_PATH || done == run->at.fits)
        return;
    const ModelFit *fit = &run->model->fits[done - 1], *before = fit - 1;
    double null_loss = run->model->null_loss, explained = null_loss - fit->mean_loss;
    bool saturated = fit->mean_loss < saturated_rest * null_loss;
    bool flat = before->mean_loss - fit->mean_loss < flat_gain * explained &&
                fit->objective - fit->mean_loss < explained / 10;
    if (!fit->converged || (!saturated && !flat))
        return;
    monitor_note(run->monitor,
                 "the path ends early, after %lld of %lld lambdas, as %s; give --lambda to go on",
                 (long long)done, (long long)run->at.fits,
                 saturated ? "99.9% of the deviance is explained" : "the deviance is flat");
    run->at.fits = done;
}

static bool end_crowded_path(Run *run, int64_t nonzeros) {
    if (run->at.fit == 0)
        return fail(run->error,
                    "even the first fit, at lambda %g, has %lld non-zero coefficients; raise "
                    "--max-nonzeros or use a stronger L1 penalty",
                    run->lambdas[0], (long long)nonzeros);
    monitor_note(run->monitor,
                 "the path ends early, after %lld of %lld lambdas: the next fit has %lld non-zero "
                 "coefficients, above --max-nonzeros",
                 (long long)run->at.fit, (long long)run->at.fits, (long long)nonzeros);
    run->at.fits = run->at.fit;
    return true;
}

/* Without an optimum at one λ there is none at a smaller one; a diverging step helps no fit. */
static bool is_hopeless(const Run *run, SolverOutcome outcome) {
    return outcome == SOLVER_DIVERGED ||
           (outcome == SOLVER_NO_OPTIMUM && run->at.fit < run->at.fits - 1);
}

static bool finish_fit(Run *run, bool resumed) {
    SolverReport report;
    if (!iterate(run, &report))
        return false;
    if (report.outcome == SOLVER_RUNNING || is_hopeless(run, report.outcome)) {
        if (!give_up(run, &report))
            return false;
    } else if (run->at.fold == 0 && run->options->max_nonzeros > 0 &&
               report.nonzeros > run->options->max_nonzeros) {
        return end_crowded_path(run, report.nonzeros);
    }
    run_report(run, PF_EVENT_FIT, &report);
    if (run->at.fit_iterations == 0 && !resumed && !run->ending && !keep_pace(run, &report))
        return false;
    if (report.outcome != SOLVER_CONVERGED)
        note_trouble(run, &report);
    if (!keep_fit(run, &report))
        return false;
    if (run->at.fold == 0)
        end_flat_path(run);
    return true;
}

static bool run_stage(Run *run) {
    bool resumed = run->resumed_from != NULL;
    if (!open_stage(run) || !start_stage(run) || !finish_fit(run, resumed))
        return false;
    while (!run->ending && ++run->at.fit < run->at.fits)
        if (!start_fit(run) || !finish_fit(run, false))
            return false;
    return true;
}

bool run_paths(Run *run) {
    for (; run->at.fold <= run->folds.count; run->at.fold++, run->at.fit = 0) {
        bool finished = run_stage(run);
        close_stage(run);
        if (!finished || run->ending)
            return finished;
    }
    run->ending = END_OF_WORK;
    return true;
}
