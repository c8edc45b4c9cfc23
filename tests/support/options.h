#pragma once

#include "support/unit.h"

#include "options/arguments.h"

#include <wordexp.h>

/* Options of fit or cv, as a shell would split them; NULL if they are refused. */
static inline pf_options *options_from_text(const char *text, pf_error *error) {
    wordexp_t split;
    assert_int_equal(wordexp(text, &split, WRDE_NOCMD), 0);
    pf_options *options = options_create();
    int count = (int)split.we_wordc;
    const char **words = POOL_NEW(&options->pool, const char *, count);
    for (int i = 0; i < count; i++)
        words[i] = pool_copy_text(&options->pool, split.we_wordv[i]);
    wordfree(&split);
    if (arguments_take_options(options, PF_COMMAND_PLAN, words, count, error) >= 0)
        return options;
    options_destroy(options);
    return NULL;
}
