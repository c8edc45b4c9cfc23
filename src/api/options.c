/* Options, the command line, and its outputs. */
#include "api/api.h"

#include "options/arguments.h"
#include "options/help.h"
#include "store/text_file.h"

pf_options *pf_options_create(pf_error *error) {
    begin_call(error);
    pf_options *options = options_create();
    if (!options)
        error_set(error, PF_FAILED, "out of memory");
    return options;
}

void pf_options_destroy(pf_options *options) {
    options_destroy(options);
}

bool pf_options_set(pf_options *options, const char *name, const char *value, pf_error *error) {
    begin_call(error);
    return options_set(options, name, value, error);
}

bool pf_parse_command(pf_options *options, const char *const *words, int count,
                      pf_invocation *invocation, pf_error *error) {
    begin_call(error);
    return arguments_parse(options, words, count, invocation, error);
}

bool pf_write_help(FILE *stream, const char *topic, pf_error *error) {
    begin_call(error);
    return help_write(stream, topic, error);
}

pf_text_file *pf_text_file_open(const char *path, pf_error *error) {
    begin_call(error);
    return text_file_open(path, error);
}

FILE *pf_text_file_stream(const pf_text_file *file) {
    return text_file_stream(file);
}

bool pf_text_file_close(pf_text_file *file, pf_error *error) {
    return text_file_close(file, error);
}
