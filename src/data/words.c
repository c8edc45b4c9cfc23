#include "data/words.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, length, hash) ((hash) = (unsigned)XXH3_64bits(key, length))
#include <uthash.h>

Word word_of(const char *text) {
    return (Word){text, (int64_t)strlen(text)};
}

bool word_is(Word word, const char *text) {
    for (int64_t i = 0; i < word.length; i++) {
        char c = word.text[i];
        if (!text[i] || (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != text[i])
            return false;
    }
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

char *word_composed(Word word) {
    return word_is_ascii(word) ? strndup(word.text, (size_t)word.length) : mapped(word, 0);
}

char *word_folded(Word word) {
    word.length -= word.length > 1 && word.text[word.length - 1] == '.';
    char *text =
        mapped(word, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_LUMP | UTF8PROC_IGNORE);
    for (char *at = text; at && (at = strchr(at, '_'));)
        *at = ' ';
    return text;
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

struct DictionaryEntry {
    UT_hash_handle hh;
    int32_t number;
    char text[];
};

/* NOLINTNEXTLINE(readability-function-size): uthash's macros */
static DictionaryEntry *find_entry(const Dictionary *dictionary, Word word) {
    DictionaryEntry *entry;
    HASH_FIND(hh, dictionary->entries, word.text, (unsigned)word.length, entry);
    return entry;
}

int32_t dictionary_find(const Dictionary *dictionary, Word word) {
    const DictionaryEntry *entry = find_entry(dictionary, word);
    return entry ? entry->number : WORD_ABSENT;
}

/* NOLINTNEXTLINE(readability-function-size): uthash's macros */
bool dictionary_add(Dictionary *dictionary, Word word, int32_t number, pf_error *error) {
    DictionaryEntry *entry = calloc(1, sizeof *entry + (size_t)word.length + 1);
    if (entry && dictionary_count(dictionary) < INT32_MAX) {
        entry->number = number;
        memcpy(entry->text, word.text, (size_t)word.length);
        HASH_ADD_KEYPTR(hh, dictionary->entries, entry->text, (unsigned)word.length, entry);
        if (entry->hh.tbl)
            return true;
    }
    free(entry);
    return fail(error, "out of memory for the distinct texts of a column; --drop identifiers");
}

int32_t dictionary_intern(Dictionary *dictionary, Word word, pf_error *error) {
    int32_t number = dictionary_find(dictionary, word);
    if (number != WORD_ABSENT)
        return number;
    number = dictionary_count(dictionary);
    return dictionary_add(dictionary, word, number, error) ? number : WORD_ABSENT;
}

int32_t dictionary_count(const Dictionary *dictionary) {
    return (int32_t)HASH_COUNT(dictionary->entries);
}

void dictionary_words(const Dictionary *dictionary, char **words) {
    for (DictionaryEntry *entry = dictionary->entries; entry; entry = entry->hh.next)
        words[entry->number] = entry->text;
}

void dictionary_free(Dictionary *dictionary) {
    DictionaryEntry *entry = dictionary->entries;
    HASH_CLEAR(hh, dictionary->entries);
    for (DictionaryEntry *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
}

static void add_name(Dictionary *dictionary, const char *name, int32_t position, pf_error *error) {
    DictionaryEntry *known = find_entry(dictionary, word_of(name));
    if (known)
        known->number = WORD_AMBIGUOUS;
    else
        (void)dictionary_add(dictionary, word_of(name), position, error);
}

int32_t finder_find_folded(NameFinder *finder, const char *name, pf_error *error) {
    for (int32_t i = finder->folded.entries ? finder->list.count : 0; i < finder->list.count; i++) {
        char *folded = word_folded(word_of(finder->list.names[i]));
        add_name(&finder->folded, folded ? folded : finder->list.names[i], i, error);
        free(folded);
    }
    char *folded = word_folded(word_of(name));
    int32_t position = folded ? dictionary_find(&finder->folded, word_of(folded)) : WORD_ABSENT;
    free(folded);
    return position;
}

int32_t finder_find(NameFinder *finder, const char *name, pf_error *error) {
    for (int32_t i = finder->exact.entries ? finder->list.count : 0; i < finder->list.count; i++)
        add_name(&finder->exact, finder->list.names[i], i, error);
    int32_t position = dictionary_find(&finder->exact, word_of(name));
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
