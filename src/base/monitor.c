#include "base/monitor.h"

#include <stdarg.h>
#include <stdio.h>

void monitor_report(Monitor *monitor, const pf_progress *progress) {
    if (monitor->callback && !monitor->callback(progress, monitor->user))
        monitor->stop_requested = true;
}

void monitor_note(Monitor *monitor, const char *format, ...) {
    char note[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    monitor_report(monitor, &(pf_progress){.event = PF_EVENT_NOTE, .note = note});
}
