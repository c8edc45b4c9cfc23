/* Finds the word that a typing mistake, or another tool's term, was meant to be. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start with only `typed` set. `best` stays NULL unless a candidate comes close. */
typedef struct {
    const char *typed;
    const char *best;
    int best_length, distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate, size_t length);
