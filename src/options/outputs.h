#pragma once

#include "options/table.h"

/* Refuses a job that would write over one of its inputs, write one file twice, write a file whose
 * name promises compression, or send anything but its one text to standard output. The inputs are
 * the operands and the files that options name. */
bool outputs_check(const pf_options *options, pf_command command, const char *const *operands,
                   int operand_count, pf_error *error);
