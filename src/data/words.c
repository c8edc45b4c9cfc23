#include "data/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

Word word_of(const char *text) {
    return (Word){text, (int64_t)strlen(text)};
}

static int lower_case(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool word_is(Word word, const char *text) {
    for (int64_t i = 0; i < word.length; i++)
        if (!text[i] || lower_case(word.text[i]) != text[i])
            return false;
    return !text[word.length];
}

bool word_is_ascii(Word word) {
    for (int64_t i = 0; i < word.length; i++)
        if ((signed char)word.text[i] <= 0)
            return false;
    return true;
}

static char *mapped(Word word, int options) {
    utf8proc_uint8_t *result = NULL;
    if (!memchr(word.text, 0, (size_t)word.length))
        (void)utf8proc_map((const utf8proc_uint8_t *)word.text, word.length, &result,
                           (utf8proc_option_t)(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
    return (char *)result;
}

char *word_composed(Word word, pf_error *error) {
    char *text = word_is_ascii(word) ? strndup(word.text, (size_t)word.length) : mapped(word, 0);
    if (!text)
        (void)fail(error,
                   "'%s' is not UTF-8 text; name the file's encoding with --encoding, such as "
                   "--encoding windows-1252",
                   word_excerpt(word).text);
    return text;
}

static WordKey fold_in_place(char *text, int64_t length) {
    bool ends_in_space = length > 0 && text[length - 1] == ' ';
    int64_t kept = 0;
    for (int64_t i = 0; i < length; i++) {
        bool repeats = text[i] == ' ' && (kept == 0 || text[kept - 1] == ' ');
        if (!repeats)
            text[kept++] = (char)(text[i] == '_' ? ' ' : lower_case(text[i]));
    }
    return word_key(text, kept - (ends_in_space && kept > 0));
}

WordKey word_folded_key(Word word) {
    word.length -= word.length > 1 && word.text[word.length - 1] == '.';
    char copy[64];
    if (word.length <= (int64_t)sizeof copy && word_is_ascii(word))
        return fold_in_place(memcpy(copy, word.text, (size_t)word.length), word.length);
    char *text =
        mapped(word, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_LUMP | UTF8PROC_IGNORE);
    WordKey key = text ? fold_in_place(text, (int64_t)strlen(text)) : key_of(word);
    free(text);
    return key;
}

Excerpt word_excerpt(Word word) {
    Excerpt excerpt = {{0}};
    int64_t at = 0;
    while (at < word.length && at < 48) {
        utf8proc_int32_t character;
        int64_t length = utf8proc_iterate((const utf8proc_uint8_t *)word.text + at,
                                          word.length - at, &character);
        if (length > 0 && utf8proc_category(character) != UTF8PROC_CATEGORY_CC) {
            memcpy(excerpt.text + at, word.text + at, (size_t)length);
            at += length;
        } else {
            excerpt.text[at++] = '?';
        }
    }
    if (at < word.length)
        memcpy(excerpt.text + at, "...", 4);
    return excerpt;
}

const char *names_listed(NameList list, char *buffer, size_t size) {
    size_t used = 0;
    int shown = 0;
    for (buffer[0] = 0; shown < list.count && used + 2 * sizeof(Excerpt) < size; shown++)
        used += (size_t)snprintf(buffer + used, size - used, "%s%s", shown ? ", " : "",
                                 word_excerpt(word_of(list.names[shown])).text);
    if (shown < list.count)
        (void)snprintf(buffer + used, size - used, " and %d more", list.count - shown);
    return buffer;
}
