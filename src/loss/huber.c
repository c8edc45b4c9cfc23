/* ℓ = e²/2 for |e| ≤ δ, else δ(|e| − δ/2), with e = η − y */
#include "base/range.h"
#include "loss/loss.h"

#include <math.h>

static void evaluate(const Loss *loss, int rows, const double *y, const double *eta, double *value,
                     double *slope, double *curvature) {
    double delta = loss->parameter;
#pragma omp simd
    for (int i = 0; i < rows; i++) {
        double error = eta[i] - y[i], clipped = clamp(error, -delta, delta);
        value[i] = clipped * (error - clipped / 2);
        slope[i] = clipped;
        curvature[i] = fabs(error) < delta ? 1 : 0;
    }
}

/* ℓ*(θ) = θy + θ²/2 for |θ| ≤ δ */
static void gap(const Loss *loss, int rows, const double *y, const double *eta, const double *theta,
                double *value) {
    double delta = loss->parameter;
    for (int i = 0; i < rows; i++) {
        double error = eta[i] - y[i], clipped = clamp(error, -delta, delta);
        double inside = (clipped - theta[i]) * (error - (clipped + theta[i]) / 2);
        value[i] = fabs(theta[i]) <= delta ? inside : INFINITY;
    }
}

static void taper(const Loss *loss, int64_t rows, const double *slope, double *curvature) {
    double delta = loss->parameter, sharpness = 1 / (KINK_WIDTH * delta);
    for (int64_t i = 0; i < rows; i++)
        curvature[i] = smaller(1, (delta - fabs(slope[i])) * sharpness);
}

const LossType huber_loss = {.name = "huber",
                             .target = TARGET_REAL,
                             .link = LINK_IDENTITY,
                             .evaluate = evaluate,
                             .gap = gap,
                             .taper = taper};
