/* Not getopt_long, which keeps global state and accepts abbreviations that a later option would
 * break. */
#include "options/arguments.h"

#include "options/outputs.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Takes --name, --name=value, -o or -ovalue. */
static const Option *find_option(const char *word, const char **value, pf_error *error) {
    char name[64];
    bool is_short = word[1] != '-';
    const char *start = is_short ? word + 1 : word + 2, *equals = strchr(start, '=');
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    if (!is_short) {
        *value = equals ? equals + 1 : NULL;
        return option_named(name, error);
    }
    pf_error unknown = {0};
    if (option_named(name, &unknown)) {
        error_set(error, PF_USAGE, "%s needs two dashes: -%s", word, word);
        return NULL;
    }
    *value = word[2] ? word + 2 + (word[2] == '=') : NULL;
    for (int i = 0; i < option_count; i++)
        if (option_table[i].letter == word[1])
            return &option_table[i];
    error_set(error, PF_USAGE, "unknown option %s; %s", word,
              strcasecmp(word, "-c") == 0
                  ? "the cost C of other tools is --prior-scale for L1 and --prior-variance for L2"
                  : "--help lists the options");
    return NULL;
}

static bool check_applies(const Option *option, pf_command command, pf_error *error) {
    if (option_applies(option, command))
        return true;
    if (strcmp(option->name, "lambda") == 0 && option_applies(option_named("at", error), command))
        return fail_usage(error, "%s chooses among a model's lambdas with --at, not --lambda",
                          command_table[command].name);
    char users[256];
    option_commands(option, users, sizeof users);
    return fail_usage(error, "%s has no option --%s; it belongs to %s", command_table[command].name,
                      option->name, users);
}

int arguments_take_options(pf_options *options, pf_command command, const char **words, int count,
                           pf_error *error) {
    int operands = 0;
    bool options_ended = false;
    for (int i = 0; i < count; i++) {
        const char *word = words[i], *value = NULL;
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            words[operands++] = word;
            continue;
        }
        options_ended = strcmp(word, "--") == 0;
        if (options_ended)
            continue;
        const Option *option = find_option(word, &value, error);
        if (!option || !check_applies(option, command, error))
            return -1;
        bool value_follows = i + 1 < count && strncmp(words[i + 1], "--", 2) != 0;
        if (option->kind != OPTION_FLAG && !value && value_follows)
            value = words[++i];
        if (!options_set(options, option->name, value, error))
            return -1;
    }
    return operands;
}

static bool check_complete(const pf_options *options, const pf_invocation *invocation,
                           pf_error *error) {
    const Command *command = &command_table[invocation->command];
    if (invocation->operand_count < command->fewest_operands)
        return fail_usage(error, "a file is missing; the form is: proxfit %s %s", command->name,
                          command->usage);
    if (invocation->operand_count > command->most_operands)
        return fail_usage(error, "unexpected '%s'; the form is: proxfit %s %s",
                          invocation->operands[command->most_operands], command->name,
                          command->usage);
    for (const char *rest = command->required; *rest; rest += *rest == ' ') {
        char name[32];
        rest += snprintf(name, sizeof name, "%.*s", (int)strcspn(rest, " "), rest);
        if (!options_given(options, name))
            return fail_usage(error, "%s needs --%s %s", command->name, name,
                              option_named(name, error)->value);
    }
    return true;
}

bool arguments_parse(pf_options *options, const char *const *words, int count,
                     pf_invocation *invocation, pf_error *error) {
    *invocation = (pf_invocation){.command = PF_COMMAND_HELP};
    if (count < 1)
        return fail_usage(error, "no command was given; proxfit --help lists them");
    if (!command_named(words[0], &invocation->command, error))
        return false;

    const char **operands = POOL_NEW(&options->pool, const char *, count);
    if (!operands)
        return pool_check(&options->pool, error);
    memcpy(operands, words + 1, (size_t)(count - 1) * sizeof *operands);
    int found = arguments_take_options(options, invocation->command, operands, count - 1, error);
    if (found < 0)
        return false;
    if (options->help) {
        operands[0] = command_table[invocation->command].name;
        *invocation =
            (pf_invocation){.command = PF_COMMAND_HELP, .operands = operands, .operand_count = 1};
        return true;
    }
    *invocation = (pf_invocation){.command = invocation->command,
                                  .options = options,
                                  .operands = operands,
                                  .operand_count = found,
                                  .output = options->output,
                                  .log = options->log,
                                  .at = options->at,
                                  .type = options->type,
                                  .format = options->format,
                                  .threads = (int)options->threads,
                                  .json = options->json,
                                  .quiet = options->quiet,
                                  .nonzero = options->nonzero};
    return check_complete(options, invocation, error) &&
           outputs_check(options, invocation->command, operands, found, error);
}
