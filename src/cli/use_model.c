/* The commands that take a model: predict, score, verify, coef and report. */
#include "progress.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void ModelJob(Session *session, const pf_model *model, int fit, FILE *stream);

static pf_model *load_model(const pf_invocation *invocation, pf_error *error) {
    const char *first = invocation->operands[0];
    const char *last = invocation->operands[invocation->operand_count - 1];
    pf_model *model = pf_model_load(first, error);
    pf_model *misplaced = model ? NULL : pf_model_load(last, &(pf_error){0});
    if (misplaced)
        (void)snprintf(error->message, sizeof error->message,
                       "%s is not a model, but %s is: the model comes before the data", first,
                       last);
    pf_model_destroy(misplaced);
    return model;
}

/* Every rank loads the model; rank 0 holds the output. */
static bool with_model(Session *session, ModelJob *job) {
    const pf_invocation *invocation = &session->invocation;
    pf_error *error = &session->error;
    pf_model *model = load_model(invocation, error);
    const char *at = invocation->at;
    if (model && !at && invocation->command == PF_COMMAND_REPORT && !pf_model_summary(model).folds)
        at = "last";
    int fit = model ? pf_model_select(model, at, error) : -1;
    pf_text_file *file =
        fit >= 0 && session->speaks ? pf_text_file_open(invocation->output, error) : NULL;
    if (pf_agree(session->context, error)) {
        if (session->speaks && !invocation->quiet && !pf_model_solution(model, fit).converged)
            (void)fputs("proxfit: note: this fit did not converge\n", stderr);
        job(session, model, fit, pf_text_file_stream(file));
    }
    progress_clear();
    pf_model_destroy(model);
    return pf_text_file_close(file, error);
}

static json_t *json_of_classes(const pf_summary *summary) {
    json_t *classes = json_array();
    for (int k = 0; k < summary->class_count; k++)
        (void)json_array_append_new(classes, json_string(summary->classes[k]));
    return classes;
}

/* `table` is CSV: a header, then lines of numbers. */
static json_t *json_of_predictions(char *table, int64_t rows, int width, json_t *classes) {
    json_t *predictions = json_array();
    /* A class's name can put line breaks in the header, so count lines from the end. */
    char *next = table + strlen(table);
    for (int64_t breaks = 0; breaks <= rows;)
        breaks += *--next == '\n';
    for (int64_t i = 0; i < rows; i++) {
        json_t *row = width > 1 ? json_array() : predictions;
        for (int k = 0; k < width; k++) {
            double value = strtod(next + 1, &next);
            (void)json_array_append_new(
                row, classes ? json_incref(json_array_get(classes, (size_t)value))
                             : json_of_real(value));
        }
        if (width > 1)
            (void)json_array_append_new(predictions, row);
    }
    return predictions;
}

/* With no file to take them, the predictions go inside the one JSON object. */
static void predict_into_json(Session *session, const pf_model *model, int fit, FILE *stream) {
    char *table = NULL;
    size_t size;
    FILE *memory = open_memstream(&table, &size);
    if (!memory)
        session_fail(session, PF_FAILED, "out of memory");
    if (pf_agree(session->context, &session->error))
        (void)pf_write_predictions(session->context, &session->invocation, model, fit, true, memory,
                                   &session->facts, &session->error);
    if (memory && fclose(memory) != 0)
        session_fail(session, PF_FAILED, "out of memory; write the predictions to a file with -o");
    if (session->speaks && session->error.status == PF_OK) {
        pf_summary summary = pf_model_summary(model);
        bool by_class = strcmp(session->invocation.type, "class") == 0;
        json_t *object = json_of_facts(&session->facts), *classes = json_of_classes(&summary);
        int64_t rows = json_integer_value(json_object_get(object, "rows"));
        (void)json_object_set_new(object, "classes", classes);
        (void)json_object_set_new(object, "predictions",
                                  json_of_predictions(table, rows, by_class ? 1 : summary.outputs,
                                                      by_class ? classes : NULL));
        print_json(stream, object);
    }
    free(table);
}

static void predict(Session *session, const pf_model *model, int fit, FILE *stream) {
    (void)pf_write_predictions(session->context, &session->invocation, model, fit, false, stream,
                               &session->facts, &session->error);
}

void run_predict(Session *session) {
    bool json = session->invocation.json;
    if (json && !writes_to_file(&session->invocation))
        (void)with_model(session, predict_into_json);
    else if (with_model(session, predict) && json)
        print_facts(session);
}

static void judge(Session *session, const pf_model *model, int fit, FILE *stream) {
    (void)stream;
    (void)(session->invocation.command == PF_COMMAND_SCORE ? pf_score : pf_verify)(
        session->context, &session->invocation, model, fit, &session->facts, &session->error);
}

void run_judge(Session *session) {
    (void)with_model(session, judge);
    if (session->facts.count > 0)
        print_facts(session);
}

/* A number, or one for each class. */
static json_t *json_of_line(const double *values, int outputs) {
    return outputs == 1 ? json_of_real(values[0]) : json_of_reals(values, outputs);
}

static json_t *json_of_coefficients(const pf_model *model, int fit, const double *values,
                                    bool nonzero_only) {
    pf_summary summary = pf_model_summary(model);
    pf_solution solution = pf_model_solution(model, fit);
    const double *errors = solution.standard_errors;
    int outputs = summary.outputs;
    json_t *names = json_array(), *lines = json_array(),
           *line_errors = errors ? json_array() : NULL;
    for (int32_t j = 0; j < summary.features; j++) {
        int64_t first = ((int64_t)j + 1) * outputs;
        bool listed = !nonzero_only;
        for (int k = 0; k < outputs; k++)
            listed |= values[first + k] != 0;
        if (!listed)
            continue;
        char buffer[16];
        json_t *name = json_string(pf_model_feature_name(model, j, buffer));
        (void)json_array_append_new(names, name ? name : json_null());
        (void)json_array_append_new(lines, json_of_line(values + first, outputs));
        if (errors)
            (void)json_array_append_new(line_errors, json_of_line(errors + first, outputs));
    }
    return json_pack("{sf so so so so so* so*}", "lambda", solution.lambda, "classes",
                     json_of_classes(&summary), "intercept", json_of_line(values, outputs),
                     "features", names, "coefficients", lines, "intercept_standard_error",
                     errors ? json_of_line(errors, outputs) : NULL, "standard_errors", line_errors);
}

static void print_coefficients_as_json(Session *session, const pf_model *model, int fit,
                                       FILE *stream) {
    pf_summary summary = pf_model_summary(model);
    double *values = calloc((size_t)summary.features + 1, (size_t)summary.outputs * sizeof *values);
    if (!values)
        session_fail(session, PF_FAILED, "out of memory");
    else if (pf_model_coefficients(model, fit, values, &session->error))
        print_json(stream, json_of_coefficients(model, fit, values, session->invocation.nonzero));
    free(values);
}

static void list_coefficients(Session *session, const pf_model *model, int fit, FILE *stream) {
    const pf_invocation *invocation = &session->invocation;
    if (!session->speaks)
        return;
    /* Open MPI's mpirun gives its ranks a terminal even when its own output is redirected. */
    bool watched = isatty(fileno(stream)) && !getenv("OMPI_COMM_WORLD_SIZE");
    const char *format = invocation->format ? invocation->format
                         : invocation->json ? "json"
                         : watched          ? "table"
                                            : "csv";
    if (strcmp(format, "json") == 0)
        print_coefficients_as_json(session, model, fit, stream);
    else if (invocation->json && !writes_to_file(invocation))
        session_fail(session, PF_USAGE, "--json and --format %s both print; drop one, or add -o",
                     format);
    else
        (void)pf_write_coefficients(stream, model, fit, format, invocation->nonzero,
                                    &session->error);
}

static void draw_report(Session *session, const pf_model *model, int fit, FILE *stream) {
    const char *title = basename(session->invocation.operands[0]);
    if (session->speaks)
        (void)pf_write_report(stream, model, fit, title, &session->error);
}

void run_listing(Session *session) {
    const pf_invocation *invocation = &session->invocation;
    bool written = with_model(session, invocation->command == PF_COMMAND_COEF ? list_coefficients
                                                                              : draw_report);
    if (written && session->speaks && invocation->json && writes_to_file(invocation))
        print_json(stdout, json_pack("{so?}", "output", json_string(invocation->output)));
}
