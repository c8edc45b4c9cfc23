#include "penalty/root.h"

#include <math.h>

enum { MAX_STEPS = 400 };

/* Regula falsi with the Illinois rule, and a bisection whenever three steps fail to halve. */
double root_above(Decreasing *f, void *context, double low, double high, double tolerance) {
    double at_low = f(context, low);
    if (at_low <= 0)
        return low;
    double at_high = f(context, high);
    for (int step = 0; at_high > 0 && step < MAX_STEPS; step++) {
        double width = high - low;
        low = high;
        at_low = at_high;
        high += 4 * width;
        at_high = f(context, high);
    }
    if (at_high >= -tolerance)
        return high;
    double width = high - low;
    for (int step = 1, side = 0; step < MAX_STEPS; step++) {
        double x = low + (high - low) * ((at_low + tolerance / 2) / (at_low - at_high));
        if (!(x > low && x < high) || (step % 4 == 0 && high - low > width / 2))
            x = low + (high - low) / 2;
        if (step % 4 == 0)
            width = high - low;
        if (x <= low || x >= high)
            break;
        double value = f(context, x);
        if (value <= 0 && value >= -tolerance)
            return x;
        if (value > 0) {
            low = x;
            at_low = value;
            at_high /= side > 0 ? 2 : 1;
        } else {
            high = x;
            at_high = value;
            at_low /= side < 0 ? 2 : 1;
        }
        side = value > 0 ? 1 : -1;
    }
    (void)f(context, high);
    return high;
}
