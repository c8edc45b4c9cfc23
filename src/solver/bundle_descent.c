/* A sweep of the quadratic model under a metric of bundles. Coordinate steps would crawl among a
 * bundle's nearly equal columns, so each bundle is solved for by Newton steps on its face. */
#include "solver/face.h"

/* The members that may move. */
typedef struct {
    int count;
    int32_t positions[BUNDLE];
    Term terms[BUNDLE];
    double z[BUNDLE], slope[BUNDLE], matrix[BUNDLE][BUNDLE];
} Movers;

static inline double shift(Movers *movers, int i, double to) {
    double move = to - movers->z[i];
    double gain = term_value(movers->terms[i], movers->z[i]) - term_value(movers->terms[i], to) -
                  move * (movers->slope[i] + movers->matrix[i][i] * move / 2);
    movers->z[i] = to;
    for (int j = 0; j < movers->count; j++)
        movers->slope[j] += movers->matrix[i][j] * move;
    return gain;
}

static double step_coordinates(Movers *movers) {
    double gain = 0;
    for (int i = 0; i < movers->count; i++) {
        double curvature = movers->matrix[i][i];
        gain += shift(movers, i,
                      term_minimiser(movers->terms[i], curvature,
                                     curvature * movers->z[i] - movers->slope[i]));
    }
    return gain;
}

/* Goes to the face's minimiser, or as far as the first kink or bound; returns true in that case. */
static bool step_on_face(Movers *movers, double *gain) {
    double matrix[BUNDLE][BUNDLE], step[BUNDLE], reach = 1;
    Piece pieces[BUNDLE];
    int face[BUNDLE], size = 0, blocked = -1;
    for (int i = 0; i < movers->count; i++) {
        Term term = movers->terms[i];
        double z = movers->z[i];
        pieces[size] = term.l1 > 0 ? piece_beside((Piece){term.lower, term.upper}, term.mean, z)
                                   : (Piece){term.lower, term.upper};
        face[size] = i;
        step[size] =
            -(movers->slope[i] + copysign(term.l1, z - term.mean) + term.l2 * (z - term.mean));
        for (int j = 0; j <= size; j++)
            matrix[size][j] = movers->matrix[i][face[j]] + (j == size ? term.l2 : 0);
        size += z > pieces[size].lower && z < pieces[size].upper;
    }
    if (size < 2 || !solve_tiny(matrix, size, step))
        return false;
    for (int j = 0; j < size; j++) {
        double room = (step[j] > 0 ? pieces[j].upper : pieces[j].lower) - movers->z[face[j]];
        if (fabs(room) < reach * fabs(step[j])) {
            reach = room / step[j];
            blocked = j;
        }
    }
    for (int j = 0; j < size; j++) {
        double to =
            j == blocked ? copysign(INFINITY, step[j]) : movers->z[face[j]] + reach * step[j];
        *gain += shift(movers, face[j], clamp(to, pieces[j].lower, pieces[j].upper));
    }
    return blocked >= 0;
}

static double update_bundle(Subproblem *model, const Penalty *penalty, const int32_t *members,
                            int size) {
    const Metric *metric = model->metric;
    Movers movers;
    int slots[BUNDLE], count = 0;
    for (int k = 0; k < size; k++) {
        int32_t a = movers.positions[count] = members[k];
        Term term = movers.terms[count] = penalty_term(penalty, model->lambda, a);
        movers.z[count] = model->z[a];
        movers.slope[count] = subproblem_slope(model, a);
        slots[count] = k;
        count += model->z[a] != term.mean || fabs(movers.slope[count]) > term.l1;
    }
    movers.count = count;
    for (int i = 0; i < count; i++) {
        int64_t a = movers.positions[i];
        movers.matrix[i][i] = model->pairs->diagonal[a];
        for (int j = 0; j < i; j++)
            movers.matrix[i][j] = movers.matrix[j][i] =
                model->pairs->gamma * metric->entries[a * BUNDLE + slots[j]] +
                pairs_entry(model->pairs, a, movers.positions[j]);
    }
    double gain = step_coordinates(&movers);
    for (int rounds = 1; rounds < count && step_on_face(&movers, &gain); rounds++)
        continue;
    for (int i = 0; i < count; i++)
        subproblem_move(model, movers.positions[i], movers.z[i]);
    return gain;
}

double sweep_bundles(const Subproblem *shared) {
    Subproblem copy = *shared, *model = &copy; /* no store can alias a local's fields */
    const Penalty penalty = *model->penalty;
    const Bundling *bundling = &model->metric->bundling;
    double gain = 0;
    for (int64_t seat = 0, size; seat < penalty.count; seat += size) {
        size = bundling->seats[bundling->members[seat]].size;
        gain += size == 1 ? update_coordinate(model, &penalty, bundling->members[seat])
                          : update_bundle(model, &penalty, bundling->members + seat, (int)size);
    }
    return gain;
}
