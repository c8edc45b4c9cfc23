/* What must hold of every loss in the table, at every kernel level. */
#include "synthetic.h"

#include <string.h>

enum { CLASSES = 3, DRAWS = 60 };

typedef struct {
    Loss loss;
    Dice dice;
    double y[CLASSES], eta[CLASSES], other[CLASSES];
} Row;

typedef struct {
    double value, slope[CLASSES], curvature[CLASSES];
} Derivatives;

static Derivatives derive(const Row *row, const double *eta) {
    Derivatives at = {0};
    row->loss.type->evaluate(&row->loss, 1, row->y, eta, &at.value, at.slope, at.curvature);
    return at;
}

static double gap_at(const Row *row, const double *eta, const double *theta) {
    double gap;
    row->loss.type->gap(&row->loss, 1, row->y, eta, theta, &gap);
    return gap;
}

static double hessian(const Row *row, const Derivatives *at, int k, int l) {
    bool coupled = row->loss.type->link == LINK_SOFTMAX;
    return (k == l) * at->curvature[k] - coupled * at->curvature[k] * at->curvature[l];
}

static double dot(const double *a, const double *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* η + share × (other − η) */
static Derivatives derive_toward(const Row *row, double share) {
    double eta[CLASSES];
    for (int k = 0; k < CLASSES; k++)
        eta[k] = row->eta[k] + share * (row->other[k] - row->eta[k]);
    return derive(row, eta);
}

static Row draw_row(const LossType *type, int level, int draw) {
    int outputs = type->target == TARGET_CLASSES ? CLASSES : 1;
    Row row = {.loss = {type, kernels_at(level), 0, outputs, draw % 2 ? outputs : 1},
               .dice = {.seed = (uint64_t)draw}};
    row.loss.parameter = between(&row.dice, 1.1, 1.9);
    for (int k = 0; k < outputs; k++) {
        row.eta[k] = between(&row.dice, -3, 3);
        row.other[k] = between(&row.dice, -3, 3);
    }
    draw_target(&row.loss, &row.dice, row.other, row.y);
    return row;
}

static void for_every_row(void (*check)(Row *)) {
    for (int position = 0; loss_at(position); position++)
        for (int level = 0; level <= kernel_level(); level++)
            for (int draw = 0; draw < DRAWS; draw++) {
                Row row = draw_row(loss_at(position), level, draw);
                check(&row);
            }
}

/* Defines a test whose body sees each row in turn. */
#define ROW_TEST(name)                                                                             \
    static void name##_in(Row *row);                                                               \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        for_every_row(name##_in);                                                                  \
    }                                                                                              \
    static void name##_in(Row *row)

ROW_TEST(derivatives_match_finite_differences) {
    const double step = 1e-6;
    Derivatives at = derive(row, row->eta);
    for (int k = 0; k < row->loss.outputs; k++) {
        memcpy(row->other, row->eta, sizeof row->eta);
        row->other[k] += 1;
        Derivatives up = derive_toward(row, step), down = derive_toward(row, -step);
        double tolerance = 1e-7 * (1 + at.value);
        assert_near(at.slope[k], (up.value - down.value) / (2 * step), tolerance);
        for (int l = 0; l < row->loss.outputs; l++)
            assert_near(hessian(row, &at, k, l), (up.slope[l] - down.slope[l]) / (2 * step),
                        tolerance);
    }
    if (row->loss.type->derivatives) {
        double curvature, slope = row->loss.type->derivatives(row->y[0], row->eta[0], &curvature);
        assert_near(slope, at.slope[0], 1e-14 * (1 + fabs(slope)));
        assert_near(curvature, at.curvature[0], 1e-14 * curvature);
    }
    assert_true(!row->loss.type->quadratic || at.curvature[0] == 1);
}

ROW_TEST(is_convex_and_not_negative) {
    double share = between(&row->dice, 0, 1), move[CLASSES], quadratic = 0;
    Derivatives at = derive(row, row->eta), far = derive(row, row->other);
    double rounding = 1e-13 * (1 + at.value + far.value);
    for (int k = 0; k < CLASSES; k++)
        move[k] = row->other[k] - row->eta[k];
    for (int k = 0; k < CLASSES; k++)
        for (int l = 0; l < CLASSES; l++)
            quadratic += move[k] * hessian(row, &at, k, l) * move[l];
    assert_at_most(0, at.value);
    assert_at_most(derive_toward(row, share).value,
                   (1 - share) * at.value + share * far.value + rounding);
    assert_at_most(at.value + dot(at.slope, move), far.value + rounding);
    assert_at_most(-rounding, quadratic);
}

/* The most of θ·η − ℓ(η) in a wide box, by bisecting each derivative in turn. */
static double searched_conjugate(const Row *row, const double *theta) {
    double eta[CLASSES] = {0};
    for (int sweep = 0; sweep < (row->loss.outputs > 1 ? 100 : 1); sweep++) {
        double moved = 0;
        for (int k = 0; k < row->loss.outputs; k++) {
            double before = eta[k];
            eta[k] = 0;
            for (int halvings = 0; halvings < 45; halvings++)
                eta[k] += copysign(ldexp(128, -halvings), theta[k] - derive(row, eta).slope[k]);
            moved += fabs(eta[k] - before);
        }
        if (moved < 1e-8)
            break;
    }
    return dot(theta, eta) - derive(row, eta).value;
}

static double searched_gap(const Row *row, const double *theta) {
    return derive(row, row->eta).value + searched_conjugate(row, theta) - dot(theta, row->eta);
}

/* Tweedie's conjugate has no closed form, so its gap is a bound that is tight near the slope. */
static bool gap_is_exact(const Row *row) {
    return strcmp(row->loss.type->name, "tweedie") != 0;
}

ROW_TEST(gap_is_fenchel_young) {
    Derivatives at = derive(row, row->eta), far = derive(row, row->other);
    assert_near(gap_at(row, row->eta, at.slope), 0, 1e-13 * (1 + at.value));

    double theta[CLASSES], shrink = between(&row->dice, 0.3, 1);
    for (int k = 0; k < CLASSES; k++)
        theta[k] = shrink * far.slope[k];
    double gap = gap_at(row, row->eta, theta), searched = searched_gap(row, theta);
    assert_at_most(searched, gap + 1e-10 * (1 + searched));
    if (gap_is_exact(row))
        assert_near(gap, searched, 1e-7 * (1 + searched));
}

/* At the slope of a point, the gap is the Bregman divergence from it. */
ROW_TEST(gap_is_tight_near_the_slope) {
    const double share = 1e-3;
    Derivatives at = derive(row, row->eta), near = derive_toward(row, share);
    double divergence =
        at.value - near.value + share * (dot(near.slope, row->other) - dot(near.slope, row->eta));
    assert_near(gap_at(row, row->eta, near.slope), divergence,
                1e-2 * divergence + 1e-13 * (1 + at.value));
}

ROW_TEST(gap_is_a_bound_outside_the_domain_too) {
    double theta[CLASSES] = {between(&row->dice, -4, 4)};
    theta[1] = row->loss.outputs > 1 ? -theta[0] : 0;
    double gap = gap_at(row, row->eta, theta);
    if (gap != INFINITY)
        assert_at_most(searched_gap(row, theta), gap + 1e-10 * (1 + gap));
}

ROW_TEST(a_short_tapered_step_stays_in_the_domain) {
    if (!row->loss.type->taper)
        return;
    /* Bisects to the kink, if one lies between the two points. */
    double share = 0, curvature, first = derive(row, row->eta).curvature[0];
    for (int halvings = 1; halvings < 20; halvings++)
        if (derive_toward(row, share + ldexp(1, -halvings)).curvature[0] == first)
            share += ldexp(1, -halvings);
    Derivatives at = derive_toward(row, share);
    row->loss.type->taper(&row->loss, 1, at.slope, &curvature);
    assert_true(curvature >= 0 && curvature <= at.curvature[0]);
    for (int sign = -1; sign <= 1; sign += 2) {
        double theta = at.slope[0] + sign * curvature * KINK_WIDTH / 2;
        assert_true(isfinite(gap_at(row, row->eta, &theta)));
    }
}

ROW_TEST(survives_a_huge_link) {
    bool may_overflow = row->loss.type->link == LINK_LOG;
    Derivatives usual = derive(row, row->eta);
    for (int k = 0; k < row->loss.outputs; k++)
        row->eta[k] = copysign(1e4, row->eta[k]);
    Derivatives at = derive(row, row->eta);
    double gap = gap_at(row, row->eta, usual.slope);
    if (!(at.value >= 0 && gap >= 0))
        fail_msg("%s has the value %g and the gap %g", row->loss.type->name, at.value, gap);
    assert_true(may_overflow || (isfinite(at.value) && isfinite(gap)));
    loss_response(&row->loss, 1, row->eta);
    for (int k = 0; k < row->loss.outputs; k++) {
        assert_true(!isnan(at.slope[k]) && at.curvature[k] >= 0 && !isnan(row->eta[k]));
        assert_true(may_overflow || isfinite(at.slope[k] + at.curvature[k] + row->eta[k]));
    }
}

/* Nearly separable classes have a tiny objective, and the gap is relative to it. */
ROW_TEST(a_confident_fit_keeps_its_digits) {
    TargetKind target = row->loss.type->target;
    Link link = row->loss.type->link;
    if ((link != LINK_LOGIT && link != LINK_SOFTMAX) || row->loss.target_width > 1)
        return;
    row->y[0] = target == TARGET_CLASSES ? 0 : 1;
    double eta[CLASSES] = {between(&row->dice, 30, 60)};
    double expected = exp(-eta[0]) * (link == LINK_SOFTMAX ? CLASSES - 1 : 1);
    Derivatives at = derive(row, eta);
    assert_near(at.value, expected, 1e-12 * expected);
    assert_near(at.slope[0], -expected, 1e-12 * expected);
    assert_near(gap_at(row, eta, at.slope), 0, 1e-12 * expected);
}

ROW_TEST(response_inverts_the_link) {
    double response[CLASSES], sum = 0;
    memcpy(response, row->eta, sizeof response);
    loss_response(&row->loss, 1, response);
    for (int k = 0; k < row->loss.outputs; k++)
        sum += exp(row->eta[k]);
    for (int k = 0; k < row->loss.outputs; k++) {
        double odds = exp(row->eta[k]);
        const double expected[] = {[LINK_IDENTITY] = row->eta[k],
                                   [LINK_LOG] = odds,
                                   [LINK_LOGIT] = odds / (1 + odds),
                                   [LINK_SOFTMAX] = odds / sum};
        assert_near(response[k], expected[row->loss.type->link], 1e-13);
    }
}

static void check_block(const LossType *type, int level) {
    enum { ROWS = LOSS_ROWS, VALUES = ROWS * CLASSES };
    static double y[VALUES], eta[VALUES], theta[VALUES], value[ROWS], gap[ROWS];
    static double slope[VALUES], curvature[VALUES];
    static Row rows[ROWS];
    Loss loss = draw_row(type, level, 1).loss;
    for (int64_t i = 0; i < ROWS; i++) {
        rows[i] = draw_row(type, level, 2 * (int)i + 1);
        rows[i].loss = loss;
        Derivatives far = derive(&rows[i], rows[i].other);
        for (int k = 0; k < loss.outputs; k++) {
            y[i * loss.outputs + k] = rows[i].y[k];
            eta[i * loss.outputs + k] = rows[i].eta[k];
            theta[i * loss.outputs + k] = far.slope[k];
        }
    }
    type->evaluate(&loss, ROWS, y, eta, value, slope, curvature);
    type->gap(&loss, ROWS, y, eta, theta, gap);
    for (int64_t i = 0; i < ROWS; i++) {
        assert_near(value[i], derive(&rows[i], rows[i].eta).value, 1e-13 * (1 + value[i]));
        assert_near(gap[i], gap_at(&rows[i], rows[i].eta, theta + i * loss.outputs),
                    1e-12 * (1 + gap[i]));
    }
}

static void blocks_equal_single_rows(void **state) {
    (void)state;
    for (int position = 0; loss_at(position); position++) {
        assert_ptr_equal(loss_named(loss_at(position)->name), loss_at(position));
        for (int level = 0; level <= kernel_level(); level++)
            check_block(loss_at(position), level);
    }
    assert_null(loss_named("hinge"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_match_finite_differences),
        cmocka_unit_test(is_convex_and_not_negative),
        cmocka_unit_test(gap_is_fenchel_young),
        cmocka_unit_test(gap_is_tight_near_the_slope),
        cmocka_unit_test(gap_is_a_bound_outside_the_domain_too),
        cmocka_unit_test(a_short_tapered_step_stays_in_the_domain),
        cmocka_unit_test(survives_a_huge_link),
        cmocka_unit_test(a_confident_fit_keeps_its_digits),
        cmocka_unit_test(response_inverts_the_link),
        cmocka_unit_test(blocks_equal_single_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
