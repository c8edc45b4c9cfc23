/* Roots of functions that never rise. The last call of f is always at the result. */
#pragma once

typedef double Decreasing(void *context, double x);

typedef struct {
    double x, value;
} Probe;

/* An x with −tolerance ≤ f(x) ≤ 0, or the nearest above that doubles can tell apart. f is positive
 * at one of the probes and negative at the other. */
double root_between(Decreasing *f, void *context, Probe one, Probe other, double tolerance);

/* The same from `low` on, or `low` itself if f(low) ≤ 0. The search widens from `high`; if f stays
 * positive, the result is the last x tried. */
double root_above(Decreasing *f, void *context, double low, double high, double tolerance);
