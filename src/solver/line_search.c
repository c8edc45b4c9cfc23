#include "solver/line_search.h"

#include <string.h>

enum { MOST_TRIALS = 40 };

static void interpolate(const Line *line, double share) {
    int64_t count = line->selection->count;
    if (share == 1)
        memcpy(line->new_x, line->z, (size_t)count * sizeof(double));
    for (int64_t a = 0; share < 1 && a < count; a++) {
        double x = line->x[a], z = line->z[a];
        line->new_x[a] = clamp(x + share * (z - x), smaller(x, z), larger(x, z));
    }
}

Arrival line_search(Solver *solver, const Line *line) {
    Progress *now = &solver->now;
    double noise = totals_noise(&now->totals, solver_objective(solver)), share = 1;
    double slope = line->decrease + line->curvature / 2; /* F falls at least this fast at x */
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        interpolate(line, share);
        Totals totals = problem_evaluate(solver->problem, line->selection, now->lambda, line->new_x,
                                         line->new_gradient);
        double decrease = now->totals.loss - totals.loss -
                          penalty_change(line->penalty, now->lambda, line->x, line->new_x);
        if (fabs(decrease) <= noise && share * slope <= 16 * noise) {
            /* Values cannot tell, but the change of gradient still gives the curvature. */
            double met = 0;
            for (int64_t a = 0; a < line->selection->count; a++)
                met += (line->new_gradient[a] - line->gradient[a]) * (line->new_x[a] - line->x[a]);
            decrease = share * slope - met / 2;
        }
        if (decrease >= 1e-3 * share * slope && isfinite(totals.slope_squares)) {

            solver_arrive(solver, &totals, line->penalty, line->new_x);
            solver->rows_placed = true;
            return (Arrival){share, decrease};
        }
        /* The minimum of the parabola with this slope and decrease. */
        double best = slope * share / (2 * (slope * share - decrease));
        share *= best > 0.1 ? smaller(0.5, best) : isfinite(decrease) && trial < 3 ? 0.1 : 0.01;
        if (share * slope <= 1e-3 * totals_floor(&now->totals))
            break;
    }
    solver->rows_placed = false;
    return (Arrival){0};
}
