/* ℓ = log(1 + e^η) − yη, for labels (logistic) and proportions (binomial) */
#include "base/range.h"
#include "loss/loss.h"

#include <float.h>
#include <math.h>

static void evaluate(const Loss *loss, int rows, const double *y, const double *eta, double *value,
                     double *slope, double *curvature) {
    double *odds = curvature; /* e^−|η|, of the less likely label */
#pragma omp simd
    for (int i = 0; i < rows; i++)
        odds[i] = -fabs(eta[i]);
    loss->kernels->exp(rows, odds, odds);
    loss->kernels->log1p(rows, odds, value);
#pragma omp simd
    for (int i = 0; i < rows; i++) {
        double likely = 1 / (1 + odds[i]), unlikely = odds[i] * likely;
        double sign = copysign(1, eta[i]), miss = (sign + 1) / 2 - y[i];
        value[i] += miss * eta[i];
        slope[i] = miss - sign * unlikely;
        curvature[i] = likely * unlikely;
    }
}

static double derivatives(double y, double eta, double *curvature) {
    double odds = exp(-fabs(eta)), likely = 1 / (1 + odds), sign = copysign(1, eta);
    *curvature = likely * (odds * likely);
    return ((sign + 1) / 2 - y) - sign * (odds * likely);
}

/* The Kullback–Leibler divergence of m = y + θ from the fitted probability. */
static void gap(const Loss *loss, int rows, const double *y, const double *eta, const double *theta,
                double *value) {
    double log_yes[LOSS_ROWS] = {0}, log_no[LOSS_ROWS] = {0};
#pragma omp simd
    for (int i = 0; i < rows; i++) {
        log_yes[i] = larger(DBL_MIN, y[i] + theta[i]);
        log_no[i] = larger(DBL_MIN, (1 - y[i]) - theta[i]);
        value[i] = -fabs(eta[i]);
    }
    loss->kernels->log(rows, log_yes, log_yes);
    loss->kernels->log(rows, log_no, log_no);
    loss->kernels->exp(rows, value, value);
    loss->kernels->log1p(rows, value, value);
#pragma omp simd
    for (int i = 0; i < rows; i++) {
        double yes = y[i] + theta[i], no = (1 - y[i]) - theta[i];
        double inside = value[i] + yes * (log_yes[i] + larger(0, -eta[i])) +
                        no * (log_no[i] + larger(0, eta[i]));
        value[i] = smaller(yes, no) >= 0 ? inside : INFINITY;
    }
}

const LossType logistic_loss = {.name = "logistic",
                                .target = TARGET_TWO_LABELS,
                                .link = LINK_LOGIT,
                                .evaluate = evaluate,
                                .gap = gap,
                                .derivatives = derivatives};

const LossType binomial_loss = {.name = "binomial",
                                .target = TARGET_PROPORTION,
                                .link = LINK_LOGIT,
                                .evaluate = evaluate,
                                .gap = gap,
                                .derivatives = derivatives};
