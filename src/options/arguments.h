/* Reading the words of a command line. */
#pragma once

#include "options/table.h"

/* Sets the options among `words` and moves the other words to its front. Returns how many those
 * are, or -1. */
int arguments_take_options(pf_options *options, pf_command command, const char **words, int count,
                           pf_error *error);

/* `words` follow the program's name. The result points into them and `options`. */
bool arguments_parse(pf_options *options, const char *const *words, int count,
                     pf_invocation *invocation, pf_error *error);
