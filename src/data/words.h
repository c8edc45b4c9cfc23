/* Names and levels: the same word however its accents, and if need be its case, were typed. */
#pragma once

#include "data/dictionary.h"
#include "data/schema.h"

typedef struct {
    const char *text;
    int64_t length;
} Word;

Word word_of(const char *text);
bool word_is(Word word, const char *text); /* in any ASCII letter case */
bool word_is_ascii(Word word);

static inline WordKey key_of(Word word) {
    return word_key(word.text, word.length);
}

/* The same for words that differ only in the encoding of accents, in case, width, dashes,
 * spare spaces, underscores or a final period. */
WordKey word_folded_key(Word word);

/* The word with its accents composed, as text to free(). NULL on failure, as for invalid UTF-8. */
char *word_composed(Word word, pf_error *error);

typedef struct {
    char text[64];
} Excerpt;

/* The start of a word, safe to print. */
Excerpt word_excerpt(Word word);
/* "a, b, c and 12 more". */
const char *names_listed(NameList list, char *buffer, size_t size);
