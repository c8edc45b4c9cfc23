/* Everything before the first step: the problem, the empty model, the folds and any checkpoint. */
#include "base/range.h"
#include "fit/checkpoint.h"
#include "fit/features.h"
#include "fit/resources.h"
#include "fit/statement.h"
#include "options/provenance.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static int descending(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first < second) - (first > second);
}

/* Given λs are sorted, each once. Others stay 0 until the data has been seen. */
static void plan_lambdas(Run *run) {
    const RealList *given = &run->options->lambda;
    run->planned = choices_planned_fits(&run->choices, run->options);
    run->lambdas = POOL_NEW(&run->pool, double, run->planned);
    if (!run->lambdas || given->count == 0)
        return;
    for (int l = 0; l < given->count; l++)
        run->lambdas[l] = given->values[l] + 0.0;
    qsort(run->lambdas, (size_t)given->count, sizeof(double), descending);
    run->planned = 1;
    for (int l = 1; l < given->count; l++)
        if (run->lambdas[l] != run->lambdas[run->planned - 1])
            run->lambdas[run->planned++] = run->lambdas[l];
}

static bool state_problem(Run *run) {
    pf_model *model = run->model;
    run->settings = choices_settings(&run->choices, run->options, run->data->matrix.columns);
    model->has_intercept = !run->options->no_intercept;
    model->standardize = run->choices.standardize;
    if (!features_terms(&model->penalty, &run->choices, run->options, &run->data->schema,
                        &model->pool, run->error))
        return false;
    run->spec = problem_of_model(model, run->data, &run->response);
    return true;
}

static bool describe_model(Run *run) {
    pf_model *model = run->model;
    Pool *pool = &model->pool;
    const Response *response = &run->response;
    model->loss = run->choices.loss;
    model->loss_parameter = run->choices.loss_parameter;
    model->tolerance = run->settings.tolerance;
    model->null_loss = NAN;
    model->outputs = response->loss.outputs;
    model->options = options_text(run->options, pool);
    model->history = POOL_NEW(pool, HistoryEntry, HISTORY_CAPACITY);
    model->run = (RunSummary){
        .rows = run->data->total_rows, .ranks = run->comm->size, .threads = run->comm->threads};
    model->class_count = response->class_count;
    model->classes = response->classes ? POOL_NEW(pool, char *, response->class_count) : NULL;
    for (int k = 0; model->classes && k < model->class_count; k++)
        model->classes[k] = pool_copy_text(pool, response->classes[k]);
    return pool_check(pool, run->error);
}

static bool allocate(Run *run) {
    Pool *pool = &run->pool;
    int64_t rows = run->data->matrix.rows;
    plan_lambdas(run);
    run->at = (Position){.fits = run->planned, .history_stride = 1};
    run->coefficients = POOL_NEW(pool, double, model_coefficient_count(run->model));
    if (run->folds.count > 0) {
        run->fold_scores = POOL_NEW(pool, double, (run->folds.count * run->planned));
        run->training_weights = POOL_NEW(pool, double, rows);
        run->held_out_weights = POOL_NEW(pool, double, rows);
        run->held_out_eta = POOL_NEW(pool, double, (rows * run->spec.loss.outputs));
        run->model->cv.mean = POOL_NEW(&run->model->pool, double, run->planned);
        run->model->cv.standard_error = POOL_NEW(&run->model->pool, double, run->planned);
    }
    return pool_check(pool, run->error) && pool_check(&run->model->pool, run->error);
}

/* The part that needs no other rank. */
static bool prepare_locally(Run *run) {
    run->model = model_create(&run->data->schema, run->error);
    return run->model && state_problem(run) && describe_model(run) && allocate(run) &&
           run_check_standard_errors(run) && (!run->options->init || run_read_initial(run));
}

/* On rank 0: claims the job's files, and says whether there is a checkpoint to resume. One that a
 * failing file system hides is not absent: starting over would replace it. */
static bool claim_files(Run *run) {
    const char *path = run->checkpoint_path, *output = run->options->output;
    if (failed(run->error) || run->comm->rank != 0 || !path ||
        (output && !claim_take(&run->output_claim, output, run->error)) ||
        !claim_take(&run->checkpoint_claim, path, run->error))
        return false;
    return !run->options->restart && (access(path, F_OK) == 0 || errno != ENOENT);
}

static bool assign_folds(Run *run) {
    const pf_options *options = run->options;
    if (!folds_assign(&run->folds, run->data, &run->response, options->folds,
                      (uint64_t)options->seed, &run->pool, run->comm, run->error))
        return false;
    return !options_given(options, "folds") || run->folds.count == options->folds ||
           fail_usage(run->error, "the fold column has %d folds, not %lld; leave out --folds",
                      run->folds.count, (long long)options->folds);
}

static bool resume(Run *run) {
    if (!checkpoint_load(run))
        return false;
    const pf_progress *progress = &run->progress;
    if (progress->fold > 0)
        monitor_note(run->monitor, "resuming from %s at fold %d of %d, lambda %d of %d",
                     run->checkpoint_path, progress->fold, progress->folds, progress->fit + 1,
                     progress->fits);
    else
        monitor_note(run->monitor, "resuming from %s at lambda %d of %d, iteration %lld",
                     run->checkpoint_path, progress->fit + 1, progress->fits,
                     (long long)progress->iteration);
    return true;
}

bool run_prepare(Run *run, bool cross_validate) {
    const pf_options *options = run->options;
    Comm *comm = run->comm;
    if (!choices_make(&run->choices, options, cross_validate, run->error))
        return false;
    ResponseCoding coding = {.type = run->choices.loss,
                             .parameter = run->choices.loss_parameter,
                             .positive = options->positive};
    if (!response_create(&run->response, run->data, &coding, comm, run->error) ||
        (cross_validate && !assign_folds(run)))
        return false;

    bool prepared =
        pool_check(&run->pool, run->error) && prepare_locally(run) &&
        resources_check_job(&run->spec, options, &run->choices, run->folds.count, comm, run->error);
    bool resumes = claim_files(run);
    double on_any_rank[] = {failed(run->error), resumes, run->data->offset != NULL,
                            (double)matrix_entries(&run->data->matrix)};
    comm_max(comm, on_any_rank, 4);
    if (on_any_rank[0] > 0 || !prepared)
        return comm_agree(comm, run->error) && prepared;
    if (cross_validate && !run_check_metric(run))
        return false;
    run->model->has_offset = on_any_rank[2] > 0;
    run->most_entries = on_any_rank[3];
    run->model->fingerprint = data_fingerprint(run->data, comm);
    if (on_any_rank[1] > 0)
        return resume(run);
    /* --restart takes effect only once the new job is known to be sound. */
    return !options->restart || !run->checkpoint_path || checkpoint_discard(run);
}
