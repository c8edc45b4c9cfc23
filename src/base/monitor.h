/* The caller's progress callback: the library's only way to say something. */
#pragma once

#include "proxfit/proxfit.h"

typedef struct {
    pf_callback *callback; /* may be NULL */
    void *user;
    bool stop_requested; /* on this rank; stays set */
} Monitor;

void monitor_report(Monitor *monitor, const pf_progress *progress);
void monitor_note(Monitor *monitor, const char *format, ...) __attribute__((format(printf, 2, 3)));
