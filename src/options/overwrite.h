#pragma once

#include "options/table.h"

/* Refuses a job that would write over one of its inputs, or write one file twice. The inputs are
 * the operands and the files that options name. */
bool check_no_overwrite(const pf_options *options, pf_command command, const char *const *operands,
                        int operand_count, pf_error *error);
