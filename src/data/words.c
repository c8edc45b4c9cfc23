#include "data/words.h"

#include <stdio.h>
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

/* The same for words that differ only in the encoding of accents, in case, width, dashes,
 * spare spaces, underscores or a final period. */
static WordKey word_folded_key(Word word) {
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

int32_t vocabulary_intern(Vocabulary *vocabulary, Word word, pf_error *error) {
    char *texts = BUFFER_OF(&vocabulary->texts, char, vocabulary->bytes + word.length + 1, error);
    int32_t *number = texts ? dictionary_entry(&vocabulary->numbers, key_of(word), error) : NULL;
    if (number && *number == WORD_ABSENT) {
        *number = vocabulary->numbers.count - 1;
        *(char *)mempcpy(texts + vocabulary->bytes, word.text, (size_t)word.length) = 0;
        vocabulary->bytes += word.length + 1;
    }
    return number ? *number : WORD_ABSENT;
}

void vocabulary_free(Vocabulary *vocabulary) {
    dictionary_free(&vocabulary->numbers);
    buffer_free(&vocabulary->texts);
    vocabulary->bytes = 0;
}

enum { KEYS_AHEAD = 32 };

/* The key of name i. Called for each i in turn, it fetches the slots of those to come. */
static WordKey key_ahead(const Dictionary *dictionary, WordKey (*key)(Word), NameList list,
                         int32_t i, WordKey keys[KEYS_AHEAD]) {
    for (int32_t k = 0; i % KEYS_AHEAD == 0 && k < min_count(KEYS_AHEAD, list.count - i); k++) {
        keys[k] = key(word_of(list.names[i + k]));
        dictionary_prefetch(dictionary, keys[k]);
    }
    return keys[i % KEYS_AHEAD];
}

void vocabulary_places(const Vocabulary *vocabulary, NameList list, int32_t *places) {
    const Dictionary *numbers = &vocabulary->numbers;
    WordKey keys[KEYS_AHEAD];
    for (int32_t number = 0; number < numbers->count; number++)
        places[number] = WORD_ABSENT;
    for (int32_t i = 0; i < list.count; i++) {
        int32_t number = dictionary_find(numbers, key_ahead(numbers, key_of, list, i, keys));
        if (number != WORD_ABSENT)
            places[number] = i;
    }
}

static const Dictionary *indexed(Dictionary *positions, WordKey (*key)(Word), NameList list,
                                 pf_error *error) {
    WordKey keys[KEYS_AHEAD];
    if (positions->count > 0 || !dictionary_reserve(positions, list.count, error))
        return positions;
    for (int32_t i = 0; i < list.count; i++) {
        int32_t *position =
            dictionary_entry(positions, key_ahead(positions, key, list, i, keys), error);
        if (position)
            *position = *position == WORD_ABSENT ? i : WORD_AMBIGUOUS;
    }
    return positions;
}

bool finder_has_twins(NameFinder *finder, pf_error *error) {
    return indexed(&finder->folded, word_folded_key, finder->list, error)->count <
           finder->list.count;
}

int32_t finder_find_folded(NameFinder *finder, const char *name, pf_error *error) {
    return dictionary_find(indexed(&finder->folded, word_folded_key, finder->list, error),
                           word_folded_key(word_of(name)));
}

int32_t finder_find(NameFinder *finder, const char *name, pf_error *error) {
    int32_t position = dictionary_find(indexed(&finder->exact, key_of, finder->list, error),
                                       key_of(word_of(name)));
    return position != WORD_ABSENT ? position : finder_find_folded(finder, name, error);
}

int32_t finder_find_column(NameFinder *finder, const char *name, pf_error *error) {
    int32_t position = finder_find(finder, name, error);
    char *end;
    long number = strtol(name, &end, 10);
    bool by_number =
        position == WORD_ABSENT && !*end && number >= 1 && number <= finder->list.count;
    return by_number ? (int32_t)(number - 1) : position;
}

void finder_free(NameFinder *finder) {
    dictionary_free(&finder->exact);
    dictionary_free(&finder->folded);
}
