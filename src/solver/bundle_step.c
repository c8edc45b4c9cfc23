/* Coordinate steps would crawl among a bundle's nearly equal columns, so it is solved for by Newton
 * steps on its face. Members off the face keep their place, and small sizes have their own
 * code, so that the loops unroll. */
#include "solver/low_rank.h"

#include <string.h>

#define SIZED static inline __attribute__((always_inline))

typedef struct {
    Term terms[BUNDLE];
    double z[BUNDLE], slope[BUNDLE], matrix[BUNDLE][BUNDLE];
    double free[BUNDLE], factor[BUNDLE][BUNDLE]; /* of the last face; 1 for its members, else 0 */
} Bundle;

SIZED void shift(int size, Bundle *bundle, int i, double to) {
    double move = to - bundle->z[i];
    bundle->z[i] = to;
    for (int j = 0; j < size; j++)
        bundle->slope[j] += bundle->matrix[i][j] * move;
}

/* A coordinate step for each member off the face; returns whether any moved. */
SIZED bool enter_face(int size, Bundle *bundle) {
    bool moved = false;
    for (int i = 0; i < size; i++) {
        Term term = bundle->terms[i];
        double z = bundle->z[i], curvature = bundle->matrix[i][i];
        if (((z == term.mean) & (fabs(bundle->slope[i]) <= term.l1)) | term_is_free(term, z))
            continue;
        shift(size, bundle, i, term_minimiser(term, curvature, curvature * z - bundle->slope[i]));
        moved = moved || bundle->z[i] != z;
    }
    return moved;
}

/* Goes to the face's minimiser, or as far as the first kink or bound; returns true in that case. */
SIZED bool step_on_face(int size, Bundle *bundle) {
    double step[BUNDLE], ends[BUNDLE], reach = 1;
    int blocked = -1;
    for (int i = 0; i < size; i++) {
        Term term = bundle->terms[i];
        double offset = bundle->z[i] - term.mean;
        double free = bundle->free[i] = term_is_free(term, bundle->z[i]);
        step[i] = -free * (bundle->slope[i] + copysign(term.l1, offset) + term.l2 * offset);
        for (int j = 0; j < i; j++)
            bundle->factor[i][j] = free * bundle->free[j] * bundle->matrix[i][j];
        bundle->factor[i][i] = bundle->matrix[i][i] + term.l2;
    }
    if (!solve_tiny(bundle->factor, size, step)) {
        memset(bundle->free, 0, sizeof bundle->free);
        return false;
    }
    for (int i = 0; i < size; i++) {
        Term term = bundle->terms[i];
        double z = bundle->z[i], to = clamp(z + step[i], term.lower, term.upper);
        bool crosses = (term.l1 > 0) & ((to - term.mean) * (z - term.mean) < 0);
        ends[i] = crosses ? term.mean : to;
        if (ends[i] != z + step[i] && fabs(ends[i] - z) < reach * fabs(step[i])) {
            reach = (ends[i] - z) / step[i];
            blocked = i;
        }
    }
    for (int i = 0; i < size; i++) {
        double z = bundle->z[i];
        shift(size, bundle, i,
              i == blocked ? ends[i]
                           : clamp(z + reach * step[i], smaller(z, ends[i]), larger(z, ends[i])));
    }
    return blocked >= 0;
}

/* The face's Hessian is L Lᵀ, and the rows are L⁻¹U. */
static void add_rows(int size, const Bundle *bundle, const double *factors, const int32_t *members,
                     Panel *panel) {
    double roots[BUNDLE];
    int face[BUNDLE], count = 0;
    for (int i = 0; i < size; i++) {
        face[count] = i;
        count += bundle->free[i] != 0;
    }
    double(*rows)[RANK] = panel_rows(panel, count);
    for (int i = 0; i < count; i++) {
        const double *lower = bundle->factor[face[i]];
        roots[i] = sqrt(lower[face[i]]);
        for (int c = 0; c < RANK; c++)
            rows[i][c] = roots[i] * factors[(int64_t)members[face[i]] * RANK + c];
        for (int j = 0; j < i; j++) {
            double factor = roots[i] * roots[j] * lower[face[j]];
#pragma omp simd
            for (int c = 0; c < RANK; c++)
                rows[i][c] -= factor * rows[j][c];
        }
    }
}

SIZED void solve_sized(int size, const Subproblem *model, const double *slope,
                       const int32_t *members, Panel *panel) {
    double *response = model->response + RANK;
    Bundle bundle;
    bool rests = true;
    for (int i = 0; i < size; i++) {
        int64_t a = members[i];
        Term term = bundle.terms[i] = penalty_term(model->penalty, model->lambda, a);
        bundle.z[i] = model->z[a];
        bundle.slope[i] = slope[a] + response[a];
        rests &= (bundle.z[i] == term.mean) & (fabs(bundle.slope[i]) < term.l1);
    }
    if (rests)
        return;
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++)
            bundle.matrix[i][j] =
                model->pairs->gamma * model->metric->entries[(int64_t)members[i] * BUNDLE + j];
    bool blocked = false;
    for (int steps = 0; steps < 2 * size; steps++) {
        if (!blocked && !enter_face(size, &bundle) && steps > 0)
            break;
        blocked = step_on_face(size, &bundle);
    }
    for (int i = 0; i < size; i++) {
        model->z[members[i]] = bundle.z[i];
        response[members[i]] = bundle.slope[i] - slope[members[i]];
    }
    if (panel)
        add_rows(size, &bundle, model->pairs->factors, members, panel);
}

int solve_bundle(const Subproblem *model, const double *slope, int64_t seat, Panel *panel) {
    const int32_t *members = model->metric->bundling.members + seat;
    int size = model->metric->bundling.seats[*members].size;
    if (size == 2)
        solve_sized(2, model, slope, members, panel);
    else if (size == 3)
        solve_sized(3, model, slope, members, panel);
    else if (size == 4)
        solve_sized(4, model, slope, members, panel);
    else
        solve_sized(size, model, slope, members, panel);
    return size;
}
