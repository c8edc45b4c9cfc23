/* The metrics against their definitions, written out in full. */
#include "support/ranks.h"

#include "base/random.h"
#include "base/range.h"
#include "model/auc.h"
#include "model/metrics.h"

#include <math.h>

enum { ROWS = 9000, CLASSES = 3 };

static double target[ROWS], eta[ROWS * CLASSES], weights[ROWS];

static void assert_close(double actual, double expected, double tolerance) {
    if (!(fabs(actual - expected) <= tolerance * fabs(expected)))
        fail_msg("%.17g is not %.17g", actual, expected);
}

/* Rows of weight 0 hold NaN, which must never be read. */
static double draw_weights(int outputs) {
    double total = 0;
    for (int i = 0; i < ROWS; i++) {
        total += weights[i] = i % 4;
        for (int k = 0; weights[i] == 0 && k < outputs; k++)
            eta[i * outputs + k] = NAN;
    }
    return total;
}

/* Feeds this rank's rows in two batches. */
static Scores score(const char *name, int outputs, Comm *comm) {
    Loss loss = {loss_named(name), kernels_at(kernel_level()), 1, outputs, 1};
    unsigned wanted = 0;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        wanted |= (unsigned)metric_applies((Metric)metric, loss.type) << metric;
    pf_error error = {0};
    Scorer *scorer = scorer_create(&loss, wanted, comm, &error);
    Range own = range_part(ROWS, comm->size, comm->rank);
    const int64_t cuts[] = {own.begin, own.begin + 7, own.end};
    for (int i = 0; i < 2; i++)
        assert_true(scorer_add(scorer, cuts[i + 1] - cuts[i], target + cuts[i],
                               eta + cuts[i] * outputs, weights + cuts[i], &error));
    Scores scores;
    assert_true(scorer_finish(scorer, comm, &scores, &error));
    scorer_destroy(scorer);
    return scores;
}

static void regression_far_from_zero(void **state) {
    const double centre = 1e9;
    for (int i = 0; i < ROWS; i++) {
        target[i] = centre + 10 * random_uniform(1, 0, i);
        eta[i] = target[i] + random_uniform(1, 1, i) - 0.3;
    }
    double total = draw_weights(1), squared = 0, absolute = 0, first = 0, second = 0;
    for (int i = 0; i < ROWS; i++) {
        double residual = weights[i] > 0 ? target[i] - eta[i] : 0, share = weights[i] / total;
        squared += share * residual * residual;
        absolute += share * fabs(residual);
        first += share * (target[i] - centre);
        second += share * (target[i] - centre) * (target[i] - centre);
    }
    Scores scores = score("squared", 1, *state);
    assert_true(scores.weight == total && isnan(scores.value[METRIC_AUC]));
    assert_close(scores.value[METRIC_DEVIANCE], squared, 1e-12);
    assert_close(scores.value[METRIC_RMSE], sqrt(squared), 1e-12);
    assert_close(scores.value[METRIC_MAE], absolute, 1e-12);
    assert_close(scores.value[METRIC_R2], 1 - squared / (second - first * first), 1e-9);
}

static double area_by_pairs(void) {
    double won = 0, pairs = 0;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; target[i] == 1 && weights[i] > 0 && j < ROWS; j++) {
            double weight = weights[i] * weights[j] * (1 - target[j]);
            won += weight * (eta[i] > eta[j] ? 1 : eta[i] == eta[j] ? 0.5 : 0);
            pairs += weight;
        }
    return won / pairs;
}

static double draw_labels(double rounding) {
    for (int i = 0; i < ROWS; i++) {
        eta[i] = round((6 * random_uniform(2, 0, i) - 3) / rounding) * rounding;
        target[i] = random_uniform(2, 1, i) < 1 / (1 + exp(-eta[i]));
    }
    return draw_weights(1);
}

static void two_classes_with_ties(void **state) {
    double total = draw_labels(0.25), loss = 0, correct = 0;
    for (int i = 0; i < ROWS; i++)
        if (weights[i] > 0) {
            loss += weights[i] * (log(1 + exp(eta[i])) - target[i] * eta[i]);
            correct += weights[i] * ((eta[i] > 0) == (target[i] == 1));
        }
    Scores scores = score("logistic", 1, *state);
    assert_close(scores.value[METRIC_LOG_LOSS], loss / total, 1e-12);
    assert_close(scores.value[METRIC_ACCURACY], correct / total, 1e-12);
    assert_close(scores.value[METRIC_AUC], area_by_pairs(), 1e-12);
}

static void area_stays_close_in_bounded_memory(void **state) {
    Comm *comm = *state;
    (void)draw_labels(1e-9);
    Roc roc = {.most = 500};
    pf_error error = {0};
    Range own = range_part(ROWS, comm->size, comm->rank);
    double area;
    assert_true(roc_add(&roc, own.end - own.begin, target + own.begin, eta + own.begin,
                        weights + own.begin, &error));
    assert_true(roc.capacity <= 1000 && roc.dropped_bits > 0);
    assert_true(roc_area(&roc, comm, &area, &error));
    assert_close(area, area_by_pairs(), 2e-4);
    pool_free(&roc.pool);
}

static void one_class_has_no_area(void **state) {
    (void)draw_labels(1);
    for (int i = 0; i < ROWS; i++)
        target[i] = 1;
    assert_true(isnan(score("logistic", 1, *state).value[METRIC_AUC]));
}

static void many_classes(void **state) {
    for (int i = 0; i < ROWS * CLASSES; i++)
        eta[i] = 4 * random_uniform(3, 0, i);
    double total = draw_weights(CLASSES), loss = 0, correct = 0;
    for (int64_t i = 0; i < ROWS; i++) {
        const double *row = eta + i * CLASSES;
        target[i] = (double)(i % CLASSES);
        if (weights[i] > 0) {
            loss += weights[i] * (log(exp(row[0]) + exp(row[1]) + exp(row[2])) - row[i % CLASSES]);
            correct += weights[i] * (row[i % CLASSES] == fmax(row[0], fmax(row[1], row[2])));
        }
    }
    Scores scores = score("multinomial", CLASSES, *state);
    assert_close(scores.value[METRIC_DEVIANCE], 2 * loss / total, 1e-12);
    assert_close(scores.value[METRIC_ACCURACY], correct / total, 1e-12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regression_far_from_zero), cmocka_unit_test(two_classes_with_ties),
        cmocka_unit_test(area_stays_close_in_bounded_memory),
        cmocka_unit_test(one_class_has_no_area), cmocka_unit_test(many_classes)};
    return cmocka_run_group_tests(tests, ranks_setup, ranks_teardown);
}
