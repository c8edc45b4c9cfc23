#pragma once

#include "proxfit/commands.h"

/* Refuses a command line that would write over one of its inputs, or write one file twice. */
bool check_no_overwrite(const pf_invocation *invocation, pf_error *error);
