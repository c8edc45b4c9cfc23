/* ℓ = (y − η)² / 2 */
#include "loss/loss.h"

static void evaluate(const Loss *loss, int rows, const double *y, const double *eta, double *value,
                     double *slope, double *curvature) {
    (void)loss;
#pragma omp simd
    for (int i = 0; i < rows; i++) {
        double error = eta[i] - y[i];
        value[i] = error * error / 2;
        slope[i] = error;
        curvature[i] = 1;
    }
}

static void gap(const Loss *loss, int rows, const double *y, const double *eta, const double *theta,
                double *value) {
    (void)loss;
    for (int i = 0; i < rows; i++) {
        double difference = eta[i] - y[i] - theta[i];
        value[i] = difference * difference / 2;
    }
}

const LossType squared_loss = {.name = "squared",
                               .target = TARGET_REAL,
                               .link = LINK_IDENTITY,
                               .quadratic = true,
                               .evaluate = evaluate,
                               .gap = gap};
