/* Options as the text that models and checkpoints keep, and back. */
#include "options/arguments.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Returns the end of the word. It takes at most 4 × its length + 2 bytes. */
static char *put_quoted(char *to, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+.,:/@%=";
    if (*word && word[strspn(word, plain)] == '\0')
        return stpcpy(to, word);
    *to++ = '\'';
    for (; *word; word++)
        if (*word == '\'')
            to = stpcpy(to, "'\\''");
        else
            *to++ = *word;
    return stpcpy(to, "'");
}

char *shell_quote(const char *word, Pool *pool) {
    char *text = POOL_NEW(pool, char, 4 * (int64_t)strlen(word) + 3);
    if (text)
        (void)put_quoted(text, word);
    return text;
}

char *options_text(const pf_options *options, unsigned scopes, Pool *pool) {
    size_t size = 1;
    for (int i = 0; i < option_count; i++)
        if (options->given[i])
            size += strlen(option_table[i].name) + 4 * strlen(options->given[i]) + 6;
    char *text = POOL_NEW(pool, char, (int64_t)size), *end = text;
    for (int i = 0; text && i < option_count; i++) {
        const char *value = options->given[i];
        if (!value || !(option_table[i].scope & scopes))
            continue;
        end = stpcpy(stpcpy(end, end == text ? "--" : " --"), option_table[i].name);
        if (option_table[i].kind != OPTION_FLAG)
            end = put_quoted(stpcpy(end, strncmp(value, "--", 2) == 0 ? "=" : " "), value);
    }
    return text;
}

int options_words(const pf_options *options, pf_command command, const char **words, Pool *pool) {
    int count = 0;
    for (int i = 0; i < option_count; i++) {
        const char *value = options->given[i], *name = option_table[i].name;
        if (!value || !option_applies(&option_table[i], command))
            continue;
        char *word = POOL_NEW(pool, char, (int64_t)(strlen(name) + strlen(value) + 4));
        if (!word)
            break;
        char *end = stpcpy(stpcpy(word, "--"), name);
        words[count++] = word;
        if (strncmp(value, "--", 2) == 0)
            (void)stpcpy(stpcpy(end, "="), value);
        else if (*value)
            words[count++] = value;
    }
    return count;
}

/* Undoes put_quoted, in place. */
static int split_words(char *text, const char **words) {
    int count = 0;
    for (char *from = text, *to = text; *from; *to++ = '\0') {
        words[count++] = to;
        for (bool quoted = false; *from && (quoted || *from != ' '); from++)
            if (*from == '\'')
                quoted = !quoted;
            else
                *to++ = *from == '\\' && !quoted && from[1] ? *++from : *from;
        from += *from == ' ';
    }
    return count;
}

pf_options *options_from_text(const char *text, pf_error *error) {
    pf_options *options = options_create();
    char *copy = options ? pool_copy_text(&options->pool, text) : NULL;
    const char **words =
        copy ? POOL_NEW(&options->pool, const char *, (int64_t)strlen(text) + 1) : NULL;
    if (!words)
        error_set(error, PF_FAILED, "out of memory");
    else if (arguments_take_options(options, PF_COMMAND_COUNT, words, split_words(copy, words),
                                    error) >= 0)
        return options;
    options_destroy(options);
    return NULL;
}

static bool same_reals(const RealList *a, const RealList *b) {
    bool same = a->count == b->count;
    for (int i = 0; same && i < a->count; i++)
        same = a->values[i] == b->values[i];
    return same;
}

static bool same_texts(const TextList *a, const TextList *b) {
    bool same = a->count == b->count;
    for (int i = 0; same && i < a->count; i++)
        same = strcmp(a->values[i], b->values[i]) == 0;
    return same;
}

static bool same_value(OptionKind kind, const void *a, const void *b) {
    switch (kind) {
    case OPTION_FLAG:
        return *(const bool *)a == *(const bool *)b;
    case OPTION_COUNT:
        return *(const int64_t *)a == *(const int64_t *)b;
    case OPTION_REAL:
    case OPTION_DURATION: {
        double first = *(const double *)a, second = *(const double *)b;
        return first == second || (isnan(first) && isnan(second));
    }
    case OPTION_REALS:
        return same_reals(a, b);
    case OPTION_TEXTS:
        return same_texts(a, b);
    default: {
        const char *first = *(const char *const *)a, *second = *(const char *const *)b;
        return first && second ? strcmp(first, second) == 0 : first == second;
    }
    }
}

static const char *shown_value(const pf_options *options, int row) {
    const char *value = options->given[row] ? options->given[row] : option_table[row].initial;
    return !value ? "not given" : *value ? value : "given";
}

bool options_differ(const pf_options *before, const pf_options *now, unsigned scopes,
                    char *difference, size_t size) {
    for (int i = 0; i < option_count; i++) {
        const Option *option = &option_table[i];
        if (option->scope & scopes &&
            !same_value(option->kind, (const char *)before + option->offset,
                        (const char *)now + option->offset)) {
            (void)snprintf(difference, size, "--%s was %.200s and is now %.200s", option->name,
                           shown_value(before, i), shown_value(now, i));
            return true;
        }
    }
    return false;
}
