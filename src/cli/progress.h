/* What a running job shows: notes, a bar or log lines on stderr, and --log. */
#pragma once

#include "cli.h"

typedef struct {
    bool shows, shows_position, on_terminal;
    double started, next_display;
    FILE *log; /* or NULL */
} Progress;

double seconds_now(void);

void progress_begin(Progress *progress, Session *session);
/* Takes the bar off the terminal, before other output. */
void progress_clear(void);
void progress_end(Progress *progress, Session *session);
