#pragma once

typedef double Decreasing(void *context, double x);

/* An x ≥ low with −tolerance ≤ f(x) ≤ 0, or the nearest above that doubles can tell apart; `low`
 * itself if f(low) ≤ 0. The search widens from `high`. The last call of f is at the result. */
double root_above(Decreasing *f, void *context, double low, double high, double tolerance);
