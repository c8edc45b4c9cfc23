/* Names and levels: the same word however its accents, and if need be its case, were typed. */
#pragma once

#include "data/buffer.h"
#include "data/schema.h"

typedef struct {
    const char *text;
    int64_t length;
} Word;

Word word_of(const char *text);
bool word_is(Word word, const char *text); /* in any ASCII letter case */
bool word_is_ascii(Word word);

/* Both return text to free(), or NULL for invalid UTF-8. The first composes accents. The second
 * also levels case, width, dashes, underscores and a final period, so it serves only to compare. */
char *word_composed(Word word);
char *word_folded(Word word);

typedef struct {
    char text[64];
} Excerpt;

/* The start of a word, safe to print. */
Excerpt word_excerpt(Word word);
/* "a, b, c and 12 more". */
const char *names_listed(NameList list, char *buffer, size_t size);

typedef struct DictionaryEntry DictionaryEntry;

/* Distinct words, each with a number. A zeroed Dictionary is empty. */
typedef struct {
    DictionaryEntry *entries;
} Dictionary;

enum { WORD_ABSENT = -1, WORD_AMBIGUOUS = -2 };

int32_t dictionary_find(const Dictionary *dictionary, Word word);
bool dictionary_add(Dictionary *dictionary, Word word, int32_t number, pf_error *error);
/* The word's number, counting from 0 in order of arrival; WORD_ABSENT on failure. */
int32_t dictionary_intern(Dictionary *dictionary, Word word, pf_error *error);
int32_t dictionary_count(const Dictionary *dictionary);
/* Points words[number] at each word of an interning dictionary. */
void dictionary_words(const Dictionary *dictionary, char **words);
void dictionary_free(Dictionary *dictionary);

/* Finds names in a list: as written, or else folded. Set `list` and zero the rest. */
typedef struct {
    NameList list;
    Dictionary exact, folded; /* built on first use */
} NameFinder;

/* A position, WORD_ABSENT or WORD_AMBIGUOUS. */
int32_t finder_find(NameFinder *finder, const char *name, pf_error *error);
int32_t finder_find_folded(NameFinder *finder, const char *name, pf_error *error);
/* Also takes a position from 1. */
int32_t finder_find_column(NameFinder *finder, const char *name, pf_error *error);
void finder_free(NameFinder *finder);
