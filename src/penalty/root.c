#include "penalty/root.h"

#include "base/range.h"

#include <math.h>

enum { MAX_STEPS = 400 };

/* Halves the number of decades where there are several. */
static double middle(double low, double high) {
    double near = smaller(fabs(low), fabs(high)), far = larger(fabs(low), fabs(high));
    if (low < 0 && high > 0)
        return 0;
    if (far > 16 * near)
        return copysign(larger(sqrt(near) * sqrt(far), far / 256), low + high);
    return low + (high - low) / 2;
}

/* Regula falsi with the Illinois rule, and a bisection whenever three steps fail to narrow the
 * range to an eighth. */
double root_between(Decreasing *f, void *context, Probe one, Probe other, double tolerance) {
    Probe low = one.value > 0 ? one : other, high = one.value > 0 ? other : one;
    double width = high.x - low.x;
    for (int step = 1, side = 0; step < MAX_STEPS; step++) {
        double share = (low.value + tolerance / 2) / (low.value - high.value);
        double x = low.x + (high.x - low.x) * share;
        if (!(x > low.x && x < high.x) || (step % 4 == 0 && high.x - low.x > width / 8))
            x = middle(low.x, high.x);
        if (step % 4 == 0)
            width = high.x - low.x;
        if (x <= low.x || x >= high.x)
            break;
        double value = f(context, x);
        if (value <= 0 && value >= -tolerance)
            return x;
        if (value > 0) {
            low = (Probe){x, value};
            high.value /= side > 0 ? 2 : 1;
        } else {
            high = (Probe){x, value};
            low.value /= side < 0 ? 2 : 1;
        }
        side = value > 0 ? 1 : -1;
    }
    (void)f(context, high.x);
    return high.x;
}

double root_above(Decreasing *f, void *context, double low, double high, double tolerance) {
    Probe before = {low, f(context, low)};
    if (before.value <= 0)
        return low;
    Probe last = {high, f(context, high)};
    for (int step = 0; last.value > 0 && step < MAX_STEPS; step++) {
        high += 4 * (last.x - before.x);
        before = last;
        last = (Probe){high, f(context, high)};
    }
    return last.value >= -tolerance ? high : root_between(f, context, before, last, tolerance);
}
