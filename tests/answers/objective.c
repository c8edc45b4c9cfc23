#include "objective.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TEST_FEATURES = 64, TEST_CLASSES = 4 };

typedef struct {
    const pf_model *model;
    const pf_data *data;
    int features, outputs;
    double coefficients[(TEST_FEATURES + 1) * TEST_CLASSES];
} Point;

static double beta(const Point *point, int feature, int k) {
    return point->coefficients[(feature + 1) * point->outputs + k];
}

static double x(const Point *point, int64_t row, int feature) {
    return ((const double *)point->data->matrix.values)[row * point->features + feature];
}

static double value_or(const double *values, int64_t position, double usual) {
    return values ? values[position] : usual;
}

static double row_size(const pf_data *data, int64_t row) {
    double total = 0;
    for (int k = 0; k < data->target_width; k++)
        total += data->target[row * data->target_width + k];
    return data->target_width > 1 ? total : value_or(data->trials, row, 1);
}

static double weight(const pf_data *data, int64_t row) {
    return value_or(data->weights, row, 1) * row_size(data, row);
}

static double scalar_loss(const char *name, double parameter, double y, double eta) {
    double error = fabs(y - eta), p = parameter;
    if (strcmp(name, "squared") == 0)
        return error * error / 2;
    if (strcmp(name, "huber") == 0)
        return error <= p ? error * error / 2 : p * (error - p / 2);
    if (strcmp(name, "squared-hinge") == 0)
        return pow(fmax(0, 1 - (2 * y - 1) * eta), 2);
    if (strcmp(name, "poisson") == 0)
        return exp(eta) - y + (y > 0 ? y * (log(y) - eta) : 0);
    if (strcmp(name, "gamma") == 0)
        return y * exp(-eta) + eta - log(y) - 1;
    if (strcmp(name, "tweedie") == 0)
        return pow(y, 2 - p) / ((1 - p) * (2 - p)) - y * exp((1 - p) * eta) / (1 - p) +
               exp((2 - p) * eta) / (2 - p);
    return fmax(eta, 0) + log1p(exp(-fabs(eta))) - y * eta;
}

static double row_loss(const Point *point, int64_t row) {
    const pf_data *data = point->data;
    const double *y = data->target + row * data->target_width;
    double eta = 0, exponentials = 0, fitted = 0;
    for (int k = 0; k < point->outputs; k++) {
        eta = point->coefficients[k] + value_or(data->offset, row, 0);
        for (int j = 0; j < point->features; j++)
            eta += x(point, row, j) * beta(point, j, k);
        exponentials += exp(eta);
        fitted += eta * (data->target_width > 1 ? y[k] / row_size(data, row) : y[0] == k);
    }
    return point->outputs > 1 ? log(exponentials) - fitted
                              : scalar_loss(point->model->loss->name, point->model->loss_parameter,
                                            y[0] / row_size(data, row), eta);
}

static double deviation(const Point *point, int feature) {
    double total = 0, sum = 0, squares = 0;
    for (int64_t i = 0; i < point->data->matrix.rows; i++) {
        total += weight(point->data, i);
        sum += weight(point->data, i) * x(point, i, feature);
    }
    for (int64_t i = 0; i < point->data->matrix.rows; i++)
        squares += weight(point->data, i) * pow(x(point, i, feature) - sum / total, 2);
    return sqrt(squares / total);
}

/* (β − m)ᵀ Σ⁻¹ (β − m) / 2 by Gaussian elimination. */
static double covariance_penalty(const Point *point, int k) {
    const PenaltyTerms *terms = &point->model->penalty;
    int size = point->features;
    double matrix[TEST_FEATURES * TEST_FEATURES], u[TEST_FEATURES], sum = 0;
    memcpy(matrix, terms->covariance, (size_t)size * size * sizeof(double));
    for (int j = 0; j < size; j++)
        u[j] = beta(point, j, k) - value_or(terms->prior_mean, j, 0);
    for (int j = 0; j < size; j++) {
        sum += u[j] * u[j] / matrix[j * size + j];
        for (int i = j + 1; i < size; i++) {
            double ratio = matrix[i * size + j] / matrix[j * size + j];
            u[i] -= ratio * u[j];
            for (int l = j; l < size; l++)
                matrix[i * size + l] -= ratio * matrix[j * size + l];
        }
    }
    return sum / 2;
}

static double penalty(const Point *point) {
    const PenaltyTerms *terms = &point->model->penalty;
    double squares[TEST_FEATURES][TEST_CLASSES] = {0}, sizes[TEST_FEATURES][TEST_CLASSES] = {0};
    double sum = 0, r = terms->l1_ratio;
    for (int k = 0; terms->covariance && k < point->outputs; k++)
        sum += covariance_penalty(point, k);
    for (int j = 0; !terms->covariance && j < point->features; j++) {
        double scale = point->model->standardize ? deviation(point, j) : 1;
        for (int k = 0; k < point->outputs; k++) {
            int group = terms->group ? terms->group[j] : j, class = terms->group_classes ? 0 : k;
            double u = scale * (beta(point, j, k) - value_or(terms->prior_mean, j, 0));
            squares[group][class] += u * u;
            sizes[group][class]++;
        }
    }
    for (int j = 0; j < point->features; j++)
        for (int k = 0; k < point->outputs; k++)
            sum += value_or(terms->factor, j, 1) *
                   (r * sqrt(sizes[j][k] * squares[j][k]) + (1 - r) * squares[j][k] / 2);
    return sum;
}

/* Bounds hold exactly; a sum holds to its rounding. */
static bool is_feasible(const Point *point) {
    const PenaltyTerms *terms = &point->model->penalty;
    ConstraintKind kind = terms->constraint.kind;
    double sum = 0, squares = 0, size = terms->constraint.size, rounding = 1e-14 * size;
    for (int j = 0; j < point->features; j++)
        for (int k = 0; k < point->outputs; k++) {
            double value = beta(point, j, k);
            if (value < value_or(terms->lower, j, -INFINITY) ||
                value > value_or(terms->upper, j, INFINITY) ||
                (kind == CONSTRAINT_SIMPLEX && value < 0))
                return false;
            sum += fabs(value);
            squares += value * value;
        }
    return kind == CONSTRAINT_L2_BALL   ? sqrt(squares) <= size + rounding
           : kind == CONSTRAINT_L1_BALL ? sum <= size + rounding
                                        : kind == CONSTRAINT_NONE || fabs(sum - size) <= rounding;
}

double plain_objective(const pf_model *model, int fit, const pf_data *data) {
    Point point = {model, data, data->matrix.columns, model->outputs, {0}};
    if (point.features > TEST_FEATURES || point.outputs > TEST_CLASSES)
        abort();
    model_coefficients(model, fit, point.coefficients);
    double total = 0, sum = 0;
    for (int64_t i = 0; i < data->matrix.rows; i++) {
        total += weight(data, i);
        sum += weight(data, i) > 0 ? weight(data, i) * row_loss(&point, i) : 0;
    }
    return is_feasible(&point) ? sum / total + model->fits[fit].lambda * penalty(&point) : INFINITY;
}
