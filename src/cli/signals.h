/* The signals that ask a job to save and stop. */
#pragma once

#include <stdbool.h>

/* From here on they only make stop_signalled true. */
void catch_stop_signals(void);
/* For a command with nothing to save. */
void release_stop_signals(void);
bool stop_signalled(void);
