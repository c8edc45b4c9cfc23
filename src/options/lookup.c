/* Finding rows of the tables by name. */
#include "options/table.h"

#include "options/suggest.h"

#include <string.h>

const Option *option_named(const char *name, pf_error *error) {
    Suggestion near = {.typed = name};
    for (int i = 0; i < option_count; i++)
        if (strcmp(option_table[i].name, name) == 0)
            return &option_table[i];
    for (int i = 0; i < option_count; i++)
        suggestion_offer(&near, option_table[i].name, strlen(option_table[i].name));
    if (strcmp(name, "alpha") == 0)
        error_set(error, PF_USAGE,
                  "there is no --alpha, because it means opposite things elsewhere: for glmnet's "
                  "alpha (the L1 share) use --l1-ratio; for scikit-learn's (the strength) use "
                  "--lambda");
    else if (near.best)
        error_set(error, PF_USAGE, "unknown option --%s; did you mean --%s?", name, near.best);
    else
        error_set(error, PF_USAGE, "unknown option --%s; --help lists the options", name);
    return NULL;
}

bool command_named(const char *name, pf_command *command, pf_error *error) {
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        name = "help";
    else if (strcmp(name, "--version") == 0)
        name = "version";
    Suggestion near = {.typed = name};
    for (int i = 0; i < PF_COMMAND_COUNT; i++) {
        *command = (pf_command)i;
        if (strcmp(command_table[i].name, name) == 0)
            return true;
        suggestion_offer(&near, command_table[i].name, strlen(command_table[i].name));
    }
    if (near.best)
        return fail_usage(error, "unknown command '%s'; did you mean %s?", name, near.best);
    return fail_usage(error, "unknown command '%s'; proxfit --help lists the commands", name);
}

void option_commands(const Option *option, char *text, size_t size) {
    size_t used = 0;
    for (int command = 0; command < PF_COMMAND_COUNT && used < size; command++)
        if (option_applies(option, (pf_command)command))
            used += (size_t)snprintf(text + used, size - used, "%s%s", used ? ", " : "",
                                     command_table[command].name);
}
