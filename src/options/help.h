/* The option table, written out for people and for bash. */
#pragma once

#include "options/table.h"

/* As pf_write_help. */
bool help_write(FILE *stream, const char *topic, pf_error *error);
void completion_write(FILE *stream);
