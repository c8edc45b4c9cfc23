#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(pf_error *error, pf_status status, const char *format, ...) {
    if (failed(error))
        return;
    error->status = status;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}
