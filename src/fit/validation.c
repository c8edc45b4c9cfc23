/* Cross-validation: scoring each fold's fits on its held-out rows, and choosing λ. */
#include "fit/run.h"
#include "model/predictions.h"

#include <math.h>

enum { PARALLEL_ROWS = 50000 };

void run_hold_out(Run *run, int fold) {
    const double *weights = run->spec.weights;
    int64_t rows = run->data->matrix.rows;
#pragma omp parallel for num_threads(run->comm->threads) if (rows > PARALLEL_ROWS)
    for (int64_t i = 0; i < rows; i++) {
        double weight = weights ? weights[i] : 1;
        bool held_out = run->folds.of_row[i] == fold - 1;
        run->training_weights[i] = held_out ? 0 : weight;
        run->held_out_weights[i] = held_out ? weight : 0;
    }
}

void run_predict_held_out(Run *run) {
    const ProblemSpec *spec = &run->spec;
    if (!failed(run->error))
        (void)predict_link(spec->matrix, spec->loss.outputs, run->coefficients, spec->offset,
                           run->held_out_weights, run->held_out_eta, run->comm->threads,
                           run->error);
}

static bool score_held_out(Run *run, double *score) {
    const ProblemSpec *spec = &run->spec;
    Metric metric = run->choices.metric;
    Scores scores;
    if (!metric_evaluate(metric, &spec->loss, spec->matrix->rows, spec->target, run->held_out_eta,
                         run->held_out_weights, run->comm, &scores, run->error))
        return false;
    *score = scores.value[metric];
    return true;
}

bool run_score_fold(Run *run) {
    run_predict_held_out(run);
    return score_held_out(run, &run->fold_scores[(run->at.fold - 1) * run->at.fits + run->at.fit]);
}

/* That depends on the targets alone, so η may still be 0. */
bool run_check_metric(Run *run) {
    Metric metric = run->choices.metric;
    if (metric != METRIC_R2 && metric != METRIC_AUC)
        return true;
    int defined = 0;
    for (int fold = 1; fold <= run->folds.count && defined < 2; fold++) {
        double score;
        run_hold_out(run, fold);
        if (!score_held_out(run, &score))
            return false;
        defined += !isnan(score);
    }
    return defined == 2 ||
           fail(run->error,
                "--metric %s is not defined in folds whose held-out rows all have one target "
                "value; use fewer folds or another metric",
                metric_name(metric));
}

/* Over the folds in which the metric is defined; returns how many those are. */
static int summarize_lambda(const Run *run, int64_t fit, double *mean, double *standard_error) {
    const double *weights = run->folds.weights, *scores = run->fold_scores + fit;
    double total = 0, sum = 0, squares = 0;
    int defined = 0;
    for (int64_t fold = 0; fold < run->folds.count; fold++)
        if (!isnan(scores[fold * run->at.fits])) {
            defined++;
            total += weights[fold];
            sum += weights[fold] * scores[fold * run->at.fits];
        }
    *mean = sum / total;
    for (int64_t fold = 0; fold < run->folds.count; fold++) {
        double deviation = scores[fold * run->at.fits] - *mean;
        if (!isnan(scores[fold * run->at.fits]))
            squares += weights[fold] * deviation * deviation;
    }
    *standard_error = sqrt(squares / total / (defined - 1));
    return defined;
}

/* Of equally good λs the largest wins. */
static void choose_lambdas(CrossValidation *cv, int fits, double sign) {
    cv->best = 0;
    for (int l = 1; l < fits; l++)
        if (sign * cv->mean[l] < sign * cv->mean[cv->best] || isnan(cv->mean[cv->best]))
            cv->best = l;
    double worst_allowed = sign * cv->mean[cv->best] + cv->standard_error[cv->best];
    cv->one_standard_error = cv->best;
    for (int l = cv->best; l >= 0; l--)
        if (sign * cv->mean[l] <= worst_allowed)
            cv->one_standard_error = l;
}

void run_draw_curve(Run *run) {
    Metric metric = run->choices.metric;
    CrossValidation *cv = &run->model->cv;
    int fits = (int)run->at.fits, defined = 0;
    for (int l = 0; l < fits; l++) {
        int count = summarize_lambda(run, l, &cv->mean[l], &cv->standard_error[l]);
        defined = count > defined ? count : defined;
    }
    if (defined < run->folds.count)
        monitor_note(run->monitor,
                     "%s is not defined in %d of %d folds, which the curve leaves out",
                     metric_name(metric), run->folds.count - defined, run->folds.count);
    cv->folds = run->folds.count;
    cv->metric = metric_name(metric);
    choose_lambdas(cv, fits, metric_rises_with_quality(metric) ? -1 : 1);
    if (fits > 1 && cv->best == fits - 1 && run->lambdas[cv->best] > 0)
        monitor_note(run->monitor,
                     "the best lambda is the smallest one tried; a smaller one may do "
                     "better (--path-ratio, --lambda)");
}
