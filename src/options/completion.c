/* Completion for bash. Where it offers nothing, bash falls back on file names. */
#include "options/help.h"

static void write_words_of_commands(FILE *stream) {
    for (int command = 0; command < PF_COMMAND_COUNT; command++) {
        (void)fprintf(stream, "        %s) words='", command_table[command].name);
        for (int i = 0; i < option_count; i++)
            if (option_applies(&option_table[i], (pf_command)command))
                (void)fprintf(stream, "--%s|", option_table[i].name);
        (void)fputs("' ;;\n", stream);
    }
}

void completion_write(FILE *stream) {
    (void)fputs("# shellcheck shell=bash\n"
                "_proxfit() {\n"
                "    local current=${COMP_WORDS[COMP_CWORD]} words=\n"
                "    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then\n"
                "        words='",
                stream);
    for (int command = 0; command < PF_COMMAND_COUNT; command++)
        (void)fprintf(stream, "%s|", command_table[command].name);
    (void)fputs("'\n    elif [[ $current == -* ]]; then\n        case ${COMP_WORDS[1]} in\n",
                stream);
    write_words_of_commands(stream);
    (void)fputs("        esac\n    else\n        case ${COMP_WORDS[COMP_CWORD - 1]} in\n", stream);
    for (const Option *option = option_table; option < option_table + option_count; option++)
        if (option->kind == OPTION_CHOICE)
            (void)fprintf(stream, "        --%s) words='%s' ;;\n", option->name, option->value);
    (void)fputs("        esac\n    fi\n"
                "    mapfile -t COMPREPLY < <(compgen -W \"${words//|/ }\" -- \"$current\")\n"
                "}\n"
                "complete -o default -F _proxfit proxfit\n",
                stream);
}
