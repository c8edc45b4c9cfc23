#include "options/suggest.h"

#include "base/range.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 40 };

/* What other tools call our options, choices and commands. */
static const struct {
    const char *theirs, *ours;
} translations[] = {{"family", "loss"},
                    {"nlambda", "path-length"},
                    {"n-alphas", "path-length"},
                    {"lambda-min-ratio", "path-ratio"},
                    {"foldid", "fold-column"},
                    {"label", "target"},
                    {"response", "target"},
                    {"jobs", "threads"},
                    {"n-jobs", "threads"},
                    {"gaussian", "squared"},
                    {"linear", "squared"},
                    {"normal", "squared"},
                    {"mse", "squared"},
                    {"softmax", "multinomial"},
                    {"svm", "squared-hinge"},
                    {"hinge", "squared-hinge"},
                    {"l1", "lasso"},
                    {"l2", "ridge"},
                    {"train", "fit"},
                    {"-v", "version"}};

static int folded(char letter) {
    return letter == '_' || letter == '.' ? '-' : tolower((unsigned char)letter);
}

/* Insertions, deletions, substitutions and swaps of neighbours. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int64_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = min_count(min_count(cost[i - 1][j], cost[i][j - 1]) + 1,
                                   cost[i - 1][j - 1] + (folded(a[i - 1]) != folded(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = min_count(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return (int)cost[a_length][b_length];
}

static bool translates(const char *typed, const char *candidate, size_t length) {
    bool found = false;
    for (size_t i = 0; i < sizeof translations / sizeof *translations; i++) {
        const char *theirs = translations[i].theirs, *ours = translations[i].ours;
        found |= strlen(ours) == length && strncmp(ours, candidate, length) == 0 &&
                 edit_distance(typed, (int)strlen(typed), theirs, (int)strlen(theirs)) == 0;
    }
    return found;
}

void suggestion_offer(Suggestion *suggestion, const char *candidate, size_t length) {
    size_t typed_length = strlen(suggestion->typed);
    if (typed_length > LONGEST_WORD || length > LONGEST_WORD)
        return;
    int distance =
        translates(suggestion->typed, candidate, length)
            ? 0
            : edit_distance(suggestion->typed, (int)typed_length, candidate, (int)length);
    size_t shared = typed_length < length ? typed_length : length;
    bool same_start = shared >= 3 && strncmp(suggestion->typed, candidate, shared) == 0;
    bool close = same_start || distance <= (typed_length > 4 ? 2 : 1);
    if (close && (!suggestion->best || distance < suggestion->distance))
        *suggestion = (Suggestion){suggestion->typed, candidate, (int)length, distance};
}
