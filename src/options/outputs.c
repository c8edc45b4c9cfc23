#include "options/outputs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static bool same_inode(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool stat_folder(const char *path, struct stat *status) {
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    return stat(folder, status) == 0;
}

/* Files that do not exist yet are the same if their folders and names are. */
static bool same_file(const char *first, const char *second) {
    struct stat a, b;
    if (!first || !second || strcmp(first, "-") == 0)
        return false;
    if (stat(first, &a) == 0 && stat(second, &b) == 0)
        return S_ISREG(a.st_mode) && same_inode(&a, &b);
    return strcmp(basename(first), basename(second)) == 0 && stat_folder(first, &a) &&
           stat_folder(second, &b) && same_inode(&a, &b);
}

static const char *side_file(const char *column) {
    return column && column[0] == '@' ? column + 1 : NULL;
}

static bool is_input(const pf_options *options, const char *const *operands, int operand_count,
                     const char *path) {
    const char *others[] = {options->feature_table,         options->prior_covariance,
                            side_file(options->weights),    side_file(options->offset),
                            side_file(options->exposure),   side_file(options->trials),
                            side_file(options->fold_column)};
    bool found = false;
    for (int i = 0; i < operand_count; i++)
        found |= same_file(path, operands[i]);
    for (int i = 0; i < options->target.count; i++)
        found |= same_file(path, side_file(options->target.values[i]));
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        found |= same_file(path, others[i]);
    return found;
}

static bool sounds_compressed(const char *path) {
    static const char *const extensions[] = {".gz", ".bz2", ".xz", ".zst"};
    const char *own = path ? strrchr(path, '.') : NULL;
    bool found = false;
    for (size_t i = 0; own && i < sizeof extensions / sizeof *extensions; i++)
        found |= strcasecmp(own, extensions[i]) == 0;
    return found;
}

bool outputs_check(const pf_options *options, pf_command command, const char *const *operands,
                   int operand_count, pf_error *error) {
    bool writes_text =
        command == PF_COMMAND_PREDICT || command == PF_COMMAND_COEF || command == PF_COMMAND_REPORT;
    Pool scratch = {0};
    bool fits = option_applies(option_named("checkpoint", error), command);
    const struct {
        const char *role, *path;
    } outputs[] = {{"the output", options->output},
                   {"the checkpoint", fits ? options_checkpoint_path(options, &scratch) : NULL},
                   {"the log", options->log},
                   {"the fold predictions", options->fold_predictions}};
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        const char *path = outputs[i].path;
        if (path && strcmp(path, "-") == 0 && (i > 0 || !writes_text))
            error_set(error, PF_USAGE, "%s cannot go to standard output; give it a file's name",
                      outputs[i].role);
        /* The output alone may replace the model that the fit starts from. */
        if (is_input(options, operands, operand_count, path) ||
            (i > 0 && same_file(path, options->init)))
            error_set(error, PF_USAGE, "%s, %s, would overwrite an input; choose another name",
                      outputs[i].role, path);
        if (sounds_compressed(path))
            error_set(error, PF_USAGE,
                      "cannot write %s compressed; leave out %s, and compress it afterwards", path,
                      strrchr(path, '.'));
        for (size_t j = 0; j < i; j++)
            if (same_file(path, outputs[j].path))
                error_set(error, PF_USAGE, "%s and %s both name %s; choose two files",
                          outputs[j].role, outputs[i].role, path);
    }
    (void)pool_check(&scratch, error);
    pool_free(&scratch);
    return !failed(error);
}
