#include "fit/identity.h"

#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

enum { MOST_FACTS = 40, FACT_TEXT = 160, LISTED_LAMBDAS = 4 };

/* Facts are values as the job uses them, so a moved file is no change, nor is a fixed default
 * spelled out, except within --constraint.
 * Their names are stored: never reword one. A value that starts with '#' is a hash. */
typedef struct {
    int count;
    const char *names[MOST_FACTS], *values[MOST_FACTS];
    char texts[MOST_FACTS][FACT_TEXT];
} Facts;

static void add_text(Facts *facts, const char *name, const char *text) {
    facts->names[facts->count] = name;
    facts->values[facts->count] = facts->texts[facts->count];
    (void)snprintf(facts->texts[facts->count++], FACT_TEXT, "%s", text ? text : "not given");
}

static void add_number(Facts *facts, const char *name, double value) {
    char text[NUMBER_TEXT];
    number_format(value, text);
    add_text(facts, name, isnan(value) ? NULL : text);
}

static void add_flag(Facts *facts, const char *name, bool value) {
    add_text(facts, name, value ? "given" : NULL);
}

static void add_hash(Facts *facts, const char *name, uint64_t hash) {
    char text[NUMBER_TEXT];
    (void)snprintf(text, sizeof text, "#%016llx", (unsigned long long)hash);
    add_text(facts, name, text);
}

static void add_array(Facts *facts, const char *name, const void *array, size_t bytes) {
    add_hash(facts, name, array ? XXH3_64bits(array, bytes) : 0);
}

static void add_lambdas(Facts *facts, const Run *run) {
    if (run->options->lambda.count == 0 && !run->choices.no_penalty) {
        add_text(facts, "--lambda", NULL);
    } else if (run->planned > LISTED_LAMBDAS) {
        add_array(facts, "--lambda", run->lambdas, (size_t)run->planned * sizeof(double));
    } else {
        char list[LISTED_LAMBDAS * (NUMBER_TEXT + 1)], *end = list;
        for (int64_t l = 0; l < run->planned; l++) {
            end += number_format(run->lambdas[l], end);
            *end++ = l + 1 < run->planned ? ',' : '\0';
        }
        add_text(facts, "--lambda", list);
    }
}

static void add_data(Facts *facts, const Run *run) {
    const Response *response = &run->response;
    uint64_t classes = 0;
    for (int k = 0; k < response->class_count; k++)
        classes = XXH3_64bits_withSeed(response->classes[k], strlen(response->classes[k]), classes);
    add_number(facts, "the data's row count", (double)run->data->total_rows);
    add_number(facts, "the data's feature count", run->data->matrix.columns);
    add_hash(facts, "the data's content", run->model->fingerprint);
    add_hash(facts, "the list of classes (or --positive)", classes);
}

static void add_penalty(Facts *facts, const Run *run) {
    const pf_options *options = run->options;
    const PenaltyTerms *terms = &run->spec.penalty;
    size_t features = (size_t)run->data->matrix.columns, reals = features * sizeof(double);
    add_lambdas(facts, run);
    add_number(facts, "the L1 ratio (--penalty, --l1-ratio)", terms->l1_ratio);
    add_number(facts, "--path-length", (double)options->path_length);
    add_number(facts, "--path-ratio", options->path_ratio);
    add_number(facts, "--max-nonzeros",
               options->max_nonzeros ? (double)options->max_nonzeros : NAN);
    add_number(facts, "--prior-variance", options->prior_variance);
    add_number(facts, "--prior-scale", options->prior_scale);
    add_number(facts, "--noise-variance", run->options->noise_variance);
    add_array(facts, "--prior-covariance", terms->covariance, features * reals);
    add_array(facts, "a penalty factor (or --unpenalized)", terms->factor, reals);
    add_array(facts, "a prior mean", terms->prior_mean, reals);
    add_array(facts, "a lower bound", terms->lower, reals);
    add_array(facts, "an upper bound", terms->upper, reals);
    add_array(facts, "a feature's group", terms->group, features * sizeof(int32_t));
    add_flag(facts, "--group-classes", terms->group_classes);
    add_text(facts, "--constraint", options->constraint);
}

static void collect(Facts *facts, const Run *run) {
    const pf_options *options = run->options;
    facts->count = 0;
    add_data(facts, run);
    add_text(facts, "--loss", run->choices.loss->name);
    add_number(facts, "--huber-delta", options->huber_delta);
    add_number(facts, "--tweedie-power", options->tweedie_power);
    add_flag(facts, "--no-intercept", !run->spec.intercept);
    add_flag(facts, "--no-standardize", !run->spec.standardize);
    add_penalty(facts, run);
    add_text(facts, "--solver", options->solver);
    add_number(facts, "--step", options->step);
    add_text(facts, "--step-schedule", options->step_schedule);
    add_number(facts, "--tol", run->settings.tolerance);
    add_flag(facts, "--certify", options->certify);
    add_text(facts, "the command", run->folds.count ? "cv" : "fit");
    if (run->folds.count == 0)
        return;
    add_number(facts, "--folds", run->folds.count);
    add_number(facts, "--seed", (double)options->seed);
    add_text(facts, "--metric", options->metric);
    add_flag(facts, "--fold-predictions", options->fold_predictions != NULL);
}

void identity_save(const Run *run, Store *store) {
    Facts facts;
    collect(&facts, run);
    store_write_texts(store, "checkpoint/fact_names", facts.names, facts.count);
    store_write_texts(store, "checkpoint/fact_values", facts.values, facts.count);
}

static void append(char *list, size_t size, const char *name, const char *was, const char *now) {
    size_t used = strlen(list);
    const char *comma = used ? ", " : "";
    if (was[0] == '#' || now[0] == '#')
        (void)snprintf(list + used, size - used, "%s%s differs", comma, name);
    else
        (void)snprintf(list + used, size - used, "%s%s was %s and is now %s", comma, name, was,
                       now);
}

bool identity_differs(const Run *run, Store *store, char *differences, size_t size) {
    Facts facts;
    collect(&facts, run);
    Pool scratch = {0};
    int64_t name_count, value_count;
    char **names = store_read_texts(store, "checkpoint/fact_names", &name_count, &scratch);
    char **values = store_read_texts(store, "checkpoint/fact_values", &value_count, &scratch);
    differences[0] = '\0';
    for (int64_t saved = 0; saved < name_count && saved < value_count; saved++)
        for (int i = 0; i < facts.count; i++)
            if (strcmp(names[saved], facts.names[i]) == 0 &&
                strcmp(values[saved], facts.values[i]) != 0)
                append(differences, size, facts.names[i], values[saved], facts.values[i]);
    pool_free(&scratch);
    return differences[0] != '\0';
}
