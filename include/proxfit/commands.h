/* What the proxfit program needs beyond proxfit.h: its command line, and jobs from file to file.
 * A program that holds its own rows can ignore this header. */
#ifndef PROXFIT_COMMANDS_H
#define PROXFIT_COMMANDS_H

#include "proxfit/proxfit.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum pf_command {
    PF_COMMAND_FIT,
    PF_COMMAND_CV,
    PF_COMMAND_PREDICT,
    PF_COMMAND_SCORE,
    PF_COMMAND_COEF,
    PF_COMMAND_VERIFY,
    PF_COMMAND_REPORT,
    PF_COMMAND_INFO,
    PF_COMMAND_CONVERT,
    PF_COMMAND_GENERATE,
    PF_COMMAND_PLAN,
    PF_COMMAND_HELP,
    PF_COMMAND_VERSION,
    PF_COMMAND_COUNT
} pf_command;

/* A parsed command line, with the options that a front end acts on itself. */
typedef struct pf_invocation {
    pf_command command;
    const pf_options *options;
    const char *const *operands;
    int operand_count;
    const char *output, *log, *at, *type, *format; /* or NULL */
    int threads;
    bool json, quiet, nonzero;
} pf_invocation;

/* `words` follow the program's name. The result points into them and into `options`. Refuses an
 * output that is also an input. */
PF_API bool pf_parse_command(pf_options *options, const char *const *words, int count,
                             pf_invocation *invocation, pf_error *error);

/* `topic` is NULL, a command, "man", "completion" or "markdown". */
PF_API bool pf_write_help(FILE *stream, const char *topic, pf_error *error);

/* Collective. Gives every rank the lowest failing rank's error; true if none failed. */
PF_API bool pf_agree(pf_context *context, pf_error *error);

/* ---- A text file that appears whole or not at all. ---- */

typedef struct pf_text_file pf_text_file;
/* A NULL path, or "-", is standard output. */
PF_API pf_text_file *pf_text_file_open(const char *path, pf_error *error);
PF_API FILE *pf_text_file_stream(const pf_text_file *file);
/* Discards the text if `error` already holds a failure. Takes NULL. */
PF_API bool pf_text_file_close(pf_text_file *file, pf_error *error);

/* ---- Results as a list of named values. Start with it zeroed; jobs append to it. ---- */

typedef enum pf_fact_kind { PF_FACT_TEXT, PF_FACT_REAL, PF_FACT_COUNT, PF_FACT_FLAG } pf_fact_kind;

typedef struct pf_fact {
    const char *name; /* "bytes.data" is a part of "bytes" */
    pf_fact_kind kind;
    char *text;
    double number; /* for the other kinds */
} pf_fact;

enum { PF_MOST_FACTS = 48 };

typedef struct pf_facts {
    pf_fact facts[PF_MOST_FACTS];
    int count;
} pf_facts;

PF_API void pf_facts_clear(pf_facts *facts);

/* The version, and the libraries and kernels in use. */
PF_API void pf_describe_build(pf_facts *facts);

/* ---- Jobs. They take their files and settings from the invocation. ---- */

/* Collective. Before the data is read: refuses contradictions and an unwritable output. */
PF_API bool pf_check_fit(pf_context *context, const pf_invocation *invocation, pf_error *error);

/* Collective; the data follows the model's name among the operands. Only rank 0's stream is used.
 * With `numbered`, a class is written as its position. */
PF_API bool pf_write_predictions(pf_context *context, const pf_invocation *invocation,
                                 const pf_model *model, int fit, bool numbered, FILE *stream,
                                 pf_facts *facts, pf_error *error);
PF_API bool pf_score(pf_context *context, const pf_invocation *invocation, const pf_model *model,
                     int fit, pf_facts *facts, pf_error *error);
/* A fit that is not optimal gives its facts and PF_NOT_CONVERGED. */
PF_API bool pf_verify(pf_context *context, const pf_invocation *invocation, const pf_model *model,
                      int fit, pf_facts *facts, pf_error *error);

/* Collective. */
PF_API bool pf_convert(pf_context *context, const pf_invocation *invocation, pf_facts *facts,
                       pf_error *error);
PF_API bool pf_generate(pf_context *context, const pf_invocation *invocation, pf_facts *facts,
                        pf_error *error);

/* Local. A data set, a model or a checkpoint. */
PF_API bool pf_describe(const pf_invocation *invocation, pf_facts *facts, pf_error *error);
/* Local. With the option slurm, the last fact is a job script for `program`, named "script". */
PF_API bool pf_plan(const pf_invocation *invocation, const char *program, pf_facts *facts,
                    pf_error *error);

/* Local. `format` is "table", "csv" or "liblinear". */
PF_API bool pf_write_coefficients(FILE *stream, const pf_model *model, int fit, const char *format,
                                  bool nonzero_only, pf_error *error);
/* Local. One HTML page, which features the given fit. */
PF_API bool pf_write_report(FILE *stream, const pf_model *model, int fit, const char *title,
                            pf_error *error);

#ifdef __cplusplus
}
#endif
#endif
