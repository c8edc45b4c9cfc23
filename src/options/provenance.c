/* Options as text again, for a model's record and for job scripts. */
#include "options/arguments.h"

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

char *options_text(const pf_options *options, Pool *pool) {
    size_t size = 1;
    for (int i = 0; i < option_count; i++)
        if (options->given[i])
            size += strlen(option_table[i].name) + 4 * strlen(options->given[i]) + 6;
    char *text = POOL_NEW(pool, char, (int64_t)size), *end = text;
    for (int i = 0; text && i < option_count; i++) {
        const char *value = options->given[i];
        if (!value || option_table[i].scope != SCOPE_MODEL)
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
