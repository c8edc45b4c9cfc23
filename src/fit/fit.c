#include "fit/fit.h"

#include "base/clock.h"
#include "fit/blas_threads.h"
#include "fit/checkpoint.h"
#include "store/replace.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NULL if the job keeps no checkpoint, or if the pool refuses. */
static const char *checkpoint_path(const pf_options *options, Pool *pool) {
    if (options->checkpoint || !options->output)
        return options->checkpoint;
    size_t size = strlen(options->output) + sizeof ".ckpt";
    char *path = POOL_NEW(pool, char, (int64_t)size);
    if (path)
        (void)snprintf(path, size, "%s.ckpt", options->output);
    return path;
}

/* Two names can lead to one file before it exists, so this compares the folders' real paths. */
static bool find_writable(const char *path, char resolved[2 * PATH_MAX], pf_error *error) {
    Replacement trial;
    if (!replacement_begin(&trial, path, error))
        return false;
    bool found = realpath(trial.temporary, resolved) != NULL || fail_to_write(error, path, errno);
    const char *slash = strrchr(trial.path, '/');
    if (found)
        (void)snprintf(strrchr(resolved, '/') + 1, PATH_MAX, "%s", slash ? slash + 1 : trial.path);
    replacement_discard(&trial);
    return found;
}

static void check_outputs(const pf_options *options, pf_error *error) {
    enum { OUTPUTS = 3 };
    static const char *const roles[OUTPUTS] = {"the model", "the checkpoint",
                                               "the fold predictions"};
    Pool scratch = {0};
    const char *paths[OUTPUTS] = {options->output, checkpoint_path(options, &scratch),
                                  options->fold_predictions};
    char resolved[OUTPUTS][2 * PATH_MAX];
    for (int i = 0; i < OUTPUTS && pool_check(&scratch, error) && !failed(error); i++) {
        if (!paths[i] || !find_writable(paths[i], resolved[i], error))
            continue;
        for (int other = 0; other < i; other++)
            if (paths[other] && strcmp(resolved[i], resolved[other]) == 0)
                error_set(error, PF_USAGE, "%s and %s would both be %s; give each its own file",
                          roles[other], roles[i], paths[i]);
    }
    pool_free(&scratch);
}

bool fit_check(const Job *job, pf_error *error) {
    const pf_options *options = job->options;
    Choices choices;
    if (choices_make(&choices, options, job->cross_validate, error) && job->comm->rank == 0)
        check_outputs(options, error);
    const char *inputs[] = {options->feature_table, options->prior_covariance, options->init};
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        if (inputs[i] && access(inputs[i], R_OK) != 0)
            error_set(error, PF_FAILED, "cannot read %s: %s", inputs[i], strerror(errno));
    return comm_agree(job->comm, error);
}

static void explain_no_optimum(const Run *run, const char *where) {
    Link link = run->choices.loss->link;
    const char *cause = link == LINK_LOG ? "some features single out rows whose target is 0"
                                         : "the classes are separable";
    const char *cure =
        run->at.trouble.lambda > 0
            ? "penalise every feature that causes it (--unpenalized, --feature-table)"
            : "add a penalty, such as --penalty ridge --lambda 0.001";
    error_set(run->error, PF_NOT_CONVERGED,
              "no optimum %s: %s, so coefficients grow without end; %s, with --restart", where,
              cause, cure);
}

static void explain_trouble(const Run *run) {
    const Trouble *trouble = &run->at.trouble;
    char where[128];
    int length = snprintf(where, sizeof where, "at lambda %g", trouble->lambda);
    if (trouble->fold > 0)
        (void)snprintf(where + length, sizeof where - (size_t)length, " in fold %lld",
                       (long long)trouble->fold);
    if (trouble->outcome == SOLVER_RUNNING)
        error_set(run->error, PF_NOT_CONVERGED,
                  "not converged: --max-iter %lld was reached %s, with a gap of %.2g; run again "
                  "with a larger --max-iter to go on",
                  (long long)run->options->max_iter, where, trouble->gap);
    else if (trouble->outcome == SOLVER_NO_OPTIMUM)
        explain_no_optimum(run, where);
    else if (trouble->outcome == SOLVER_DIVERGED)
        error_set(run->error, PF_NOT_CONVERGED,
                  "diverged %s: the step is too long; use --step %.3g or --step-schedule "
                  "backtracking, with --restart",
                  where, trouble->safe_step * 0.995); /* so that rounding cannot lengthen it */
    else
        error_set(run->error, PF_NOT_CONVERGED,
                  "not converged: the fit %s%s stalled, with a gap of %.2g; the problem is too "
                  "ill-conditioned for --tol %g. Loosen --tol, add a ridge penalty or drop "
                  "collinear features, with --restart",
                  where, trouble->count > 1 ? ", and later ones," : "", trouble->gap,
                  run->settings.tolerance);
}

/* The model without the folds' fits, and with what only a finished job has. */
static void trim_model(Run *run) {
    if (run->at.fold > 0)
        run->model->fit_count = (int)run->at.fits;
    if (run->model->cv.folds == 0)
        run->model->cv = (CrossValidation){0};
    run_summarize(run);
}

static bool write_model(Run *run) {
    if (run->comm->rank == 0)
        (void)model_save(run->model, run->options->output, run->error);
    return comm_agree(run->comm, run->error);
}

static bool conclude(Run *run, double *write_seconds) {
    bool complete = run->ending == END_OF_WORK;
    if (complete && run->folds.count > 0 && !run_conclude_folds(run))
        return false;
    if (!complete && run->folds.count > 0)
        monitor_note(run->monitor, "the model has no cross-validation: not all folds were fitted");
    if (complete && run->options->standard_errors && !run_standard_errors(run))
        return false;
    trim_model(run);
    double began = clock_seconds();
    bool written = !run->options->output || write_model(run);
    *write_seconds = clock_seconds() - began;
    return written;
}

/* If the results cannot be written, the finished work goes into the checkpoint. */
static bool deliver(Run *run, double *write_seconds) {
    bool complete = run->ending == END_OF_WORK, converged = run->at.trouble.count == 0;
    if (complete && !converged)
        checkpoint_save(run);
    int fit_count = run->model->fit_count;
    if (conclude(run, write_seconds)) {
        if (!converged)
            explain_trouble(run);
        else if (run->comm->rank == 0 && run->checkpoint_path)
            (void)unlink(run->checkpoint_path);
        return true;
    }
    run->model->fit_count = fit_count;
    run->model->cv.folds = 0;
    run->model->standard_errors = NULL;
    if (complete && checkpoint_save(run) && run->comm->rank == 0)
        monitor_note(run->monitor, "the finished fits are safe in %s, for the same command to use",
                     run->checkpoint_path);
    return false;
}

static void run_free(Run *run) {
    (void)store_close(run->resumed_from);
    claim_release(&run->claim);
    pacer_end(&run->pacer);
    response_free(&run->response);
    pool_free(&run->pool);
}

pf_model *fit_run(const Job *job, const pf_data *data, double *write_seconds, pf_error *error) {
    Run run = {.options = job->options,
               .data = data,
               .comm = job->comm,
               .monitor = job->monitor,
               .error = error,
               .allreduces_before = job->comm->allreduces,
               .bytes_before = job->comm->allreduce_bytes};
    run.checkpoint_path = checkpoint_path(job->options, &run.pool);
    *write_seconds = 0;
    int callers_threads = blas_use_threads(job->comm->threads);
    bool has_model = run_prepare(&run, job->cross_validate);
    if (has_model) {
        pacer_start(&run.pacer, job, model_coefficient_count(run.model));
        has_model = run_paths(&run) ? deliver(&run, write_seconds) : error->status == PF_STOPPED;
    }
    if (has_model && error->status == PF_STOPPED)
        trim_model(&run);
    if (!has_model && run.model)
        model_destroy(run.model);
    run_free(&run);
    (void)blas_use_threads(callers_threads);
    return has_model ? run.model : NULL;
}
