/* The duality gap: a proven bound on F − F*. */
#pragma once

#include "penalty/stirring.h"
#include "problem/objective.h"

/* Unpenalised coefficients, beyond which the bound costs too much. */
enum { GAP_FREE_LIMIT = 1024 };

typedef struct {
    double value; /* absolute; infinite if no dual point was found here */
    bool exists;  /* false with too many unpenalised coefficients */
    /* A Newton step on those still moves some η by a half or more. That never ends where the
     * objective falls forever, and does at any optimum. */
    bool runs_away;
} Gap;

void gap_reserve(Problem *problem);
void gap_free(Problem *problem);

typedef struct {
    double enough;            /* a gap above this is worth more work; 0 asks for the least */
    double slack;             /* an amount too small to matter */
    const Stirring *stirring; /* optional */
} GapAim;

/* Collective. At the rows' point, given with its gradient in all coordinates. */
Gap problem_gap(Problem *problem, double lambda, const double *point, const double *gradient,
                const Totals *totals, GapAim aim);

/* Local. False where problem_gap needs no rows placed. */
bool problem_gap_reads_rows(const Problem *problem, double lambda);

/* Collective. The rows' share of the gap, for the dual values scale × theta (rows × K). */
double problem_loss_gap(Problem *problem, const double *theta, double scale);

/* F* ≥ 0, so 1 is always a bound; an objective that is all rounding error has no gap. */
static inline double relative_gap(double gap, double objective, const Totals *totals) {
    if (objective <= 64 * totals_floor(totals))
        return 0;
    gap *= 1 + 1e-9; /* its own rounding matters where it is nearly all of F */
    return gap < objective ? larger(1e-16, gap / objective) : 1;
}
