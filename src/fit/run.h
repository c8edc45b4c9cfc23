/* The state of one job, shared by the files of this folder. All but `pacer` and the arrays over
 * rows is the same on every rank. */
#pragma once

#include "fit/choices.h"
#include "fit/claim.h"
#include "fit/fit.h"
#include "fit/folds.h"
#include "fit/pacer.h"

/* The first fit that did not converge. */
typedef struct {
    int64_t count; /* of such fits */
    int64_t outcome, fold;
    double lambda, gap, safe_step;
} Trouble;

/* What a checkpoint holds besides arrays. */
typedef struct {
    int64_t fold; /* 0 is the fit on all rows; past the last fold the work is done */
    int64_t fit, fits;
    int64_t iterations, fit_iterations;
    int64_t history_stride;
    int64_t passes, grams;               /* of solvers before the present one */
    int64_t allreduces, allreduce_bytes; /* of earlier processes */
    double seconds;                      /* likewise */
    Trouble trouble;
} Position;

typedef enum { END_NOT_YET, END_OF_WORK, END_MAX_ITER, END_HOPELESS, END_STOPPED } Ending;

enum { HISTORY_CAPACITY = 4096 };

typedef struct {
    const pf_options *options;
    const pf_data *data;
    Comm *comm;
    Monitor *monitor;
    pf_error *error;
    Pool pool;

    Choices choices;
    Response response;
    ProblemSpec spec;
    SolverSettings settings;
    Folds folds; /* none without cross-validation */

    Position at;
    Ending ending;
    double *lambdas;     /* at.fits of them, descending */
    int64_t planned;     /* how many there were before any early end */
    double *fold_scores; /* folds × at.fits */
    /* The finished fits. For --fold-predictions each fold's follow, until the job ends. */
    pf_model *model;

    Problem *problem;
    Solver *solver;
    double *coefficients; /* (features + 1) × K, for any use */
    double *training_weights, *held_out_weights, *held_out_eta;

    const char *checkpoint_path; /* NULL: none is kept */
    Store *resumed_from;         /* open until the solver has been restored */
    bool saving_fails;           /* on rank 0 */
    Claim output_claim, checkpoint_claim;
    double most_entries; /* of the matrix on one rank */
    Pacer pacer;
    pf_progress progress;
    int64_t allreduces_before, bytes_before; /* the Comm's counts when the job began */
} Run;

/* prepare.c. Collective. */
bool run_prepare(Run *run, bool cross_validate);

/* path.c. Collective: fits what is left, until `ending` is set or something fails. */
bool run_paths(Run *run);

/* progress.c */
Position run_totals(const Run *run); /* `at`, with the counts and time of this process added */
void run_summarize(Run *run);        /* brings the model's RunSummary up to date */
void run_report(Run *run, pf_event event, const SolverReport *report);
void run_record_history(Run *run, const SolverReport *report);

/* warm_start.c. Local: fills `coefficients` from the --init model's fit nearest in λ. */
bool run_read_initial(Run *run);

/* validation.c */
bool run_check_metric(Run *run); /* collective; that two folds or more define it */
void run_hold_out(Run *run, int fold);
void run_predict_held_out(Run *run); /* η of `coefficients` in the rows with a held-out weight */
bool run_score_fold(Run *run);       /* collective; of `coefficients`, at the present position */
void run_draw_curve(Run *run);       /* the curve and the chosen λs */

/* fold_predictions.c. Collective; after the curve. */
bool run_write_fold_predictions(Run *run);

/* standard_errors.c. Collective. */
bool run_check_standard_errors(const Run *run);
bool run_standard_errors(Run *run);
