/* Gives words numbers. A word is known by 95 bits of its hash, so a look-up touches one cache line,
 * which can be fetched ahead; among 10^9 words, two share them with a chance of 10^-11. */
#pragma once

#include "base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WORD_ABSENT = -1, WORD_AMBIGUOUS = -2 };

typedef struct {
    uint64_t place;
    uint32_t check; /* never 0 */
} WordKey;

static inline WordKey word_key(const char *text, int64_t length) {
    XXH128_hash_t hash = XXH3_128bits(text, (size_t)length);
    return (WordKey){hash.low64, (uint32_t)hash.high64 | 1};
}

typedef struct {
    uint64_t place;
    uint32_t check; /* 0 while the slot is free */
    int32_t number;
} DictionarySlot;

/* Open addressing, at most half full. A zeroed Dictionary is empty. */
typedef struct {
    Pool pool;
    DictionarySlot *slots;
    uint64_t mask;
    int32_t count;
} Dictionary;

/* The key's slot, or the free one that it would take. The dictionary is not empty. */
static inline DictionarySlot *dictionary_slot(const Dictionary *dictionary, WordKey key) {
    for (uint64_t at = key.place;; at++) {
        DictionarySlot *slot = &dictionary->slots[at & dictionary->mask];
        if ((slot->place == key.place && slot->check == key.check) || !slot->check)
            return slot;
    }
}

static inline int32_t dictionary_find(const Dictionary *dictionary, WordKey key) {
    const DictionarySlot *slot = dictionary->slots ? dictionary_slot(dictionary, key) : NULL;
    return slot && slot->check ? slot->number : WORD_ABSENT;
}

static inline void dictionary_prefetch(const Dictionary *dictionary, WordKey key) {
    if (dictionary->slots)
        __builtin_prefetch(&dictionary->slots[key.place & dictionary->mask]);
}

/* Makes room for `count` keys in all. */
bool dictionary_reserve(Dictionary *dictionary, int64_t count, pf_error *error);
/* Where the key's number is, until the next call; a new key's is WORD_ABSENT. NULL on failure. */
int32_t *dictionary_entry(Dictionary *dictionary, WordKey key, pf_error *error);
void dictionary_free(Dictionary *dictionary);
