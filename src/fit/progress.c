/* What a job tells of itself: events, the convergence history and the run's summary. */
#include "base/clock.h"
#include "base/range.h"
#include "fit/run.h"

#include <math.h>

/* Over all resumes. */
static double seconds_spent(const Run *run) {
    return run->at.seconds + clock_seconds() - run->pacer.began;
}

Position run_totals(const Run *run) {
    Position totals = run->at;
    if (run->solver) {
        SolverReport report = solver_report(run->solver);
        totals.passes += report.passes;
        totals.grams += report.grams;
    }
    totals.allreduces += run->comm->allreduces - run->allreduces_before;
    totals.allreduce_bytes += run->comm->allreduce_bytes - run->bytes_before;
    totals.seconds = seconds_spent(run);
    return totals;
}

static const char *status_name(const Run *run) {
    if (run->ending == END_NOT_YET || run->ending == END_STOPPED)
        return "stopped";
    if (run->ending == END_MAX_ITER)
        return "max-iter";
    if (run->at.trouble.count == 0)
        return "converged";
    return run->at.trouble.outcome == SOLVER_NO_OPTIMUM ? "no-optimum"
           : run->at.trouble.outcome == SOLVER_DIVERGED ? "diverged"
                                                        : "stalled";
}

void run_summarize(Run *run) {
    Position totals = run_totals(run);
    RunSummary *summary = &run->model->run;
    summary->iterations = totals.iterations;
    summary->passes = totals.passes;
    summary->grams = totals.grams;
    summary->allreduces = totals.allreduces;
    summary->allreduce_bytes = totals.allreduce_bytes;
    summary->status = status_name(run);
}

/* The error falls about geometrically, so its logarithm measures the way through one fit. */
static double fraction_done(const Run *run, const SolverReport *report) {
    const Position *at = &run->at;
    double within = log(report->estimate) / log(run->settings.tolerance);
    within = report->outcome != SOLVER_RUNNING ? 1 : within > 0 ? smaller(within, 0.99) : 0;
    double done = (double)(at->fold * at->fits + at->fit) + within;
    return larger(run->progress.fraction, done / (double)((run->folds.count + 1) * at->fits));
}

/* The solver starts from the trivial bound of 1, which is no measurement. */
static double measured_gap(const SolverReport *report) {
    return report->outcome == SOLVER_RUNNING && report->gap >= 1 ? NAN : report->gap;
}

void run_report(Run *run, pf_event event, const SolverReport *report) {
    const Position *at = &run->at;
    double fraction = fraction_done(run, report);
    double seconds = seconds_spent(run);
    run->progress = (pf_progress){
        .event = event,
        .fraction = fraction,
        .seconds_left = fraction > 0 ? seconds * (1 - fraction) / fraction : -1,
        .fold = (int)at->fold,
        .folds = run->folds.count,
        .fit = (int)at->fit,
        .fits = (int)at->fits,
        .iteration = at->iterations,
        .nonzeros = report->nonzeros,
        .lambda = run->lambdas[at->fit],
        .objective = report->objective,
        .gap = measured_gap(report),
    };
    monitor_report(run->monitor, &run->progress);
}

/* A full history drops every other entry, and from then on takes half as many. */
void run_record_history(Run *run, const SolverReport *report) {
    pf_model *model = run->model;
    Position *at = &run->at;
    if (at->fold > 0 || at->iterations % at->history_stride != 0)
        return;
    model->history[model->history_count++] =
        (HistoryEntry){(double)at->fit, (double)at->iterations, seconds_spent(run),
                       report->objective, measured_gap(report)};
    if (model->history_count < HISTORY_CAPACITY)
        return;
    model->history_count /= 2;
    at->history_stride *= 2;
    for (int64_t i = 0; i < model->history_count; i++)
        model->history[i] = model->history[2 * i + 1];
}
