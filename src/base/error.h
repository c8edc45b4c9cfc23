/* A function that can fail returns false (or NULL) and fills the caller's pf_error. */
#pragma once

#include "proxfit/proxfit.h"

/* Keeps the first error: the cause, not what followed from it. */
void error_set(pf_error *error, pf_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Expressions that are false, for `return fail(error, ...)`. */
#define fail(error, ...) (error_set(error, PF_FAILED, __VA_ARGS__), false)
#define fail_usage(error, ...) (error_set(error, PF_USAGE, __VA_ARGS__), false)

static inline bool failed(const pf_error *error) {
    return error->status != PF_OK;
}
