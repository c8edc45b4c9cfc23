#include "matrix/symmetric.h"

#include <math.h>

/* LAPACK takes the length of each text after all other arguments. */
void dpotrf_(const char *triangle, const int *size, double *matrix, const int *stride, int *info,
             size_t triangle_length);
void dpotri_(const char *triangle, const int *size, double *matrix, const int *stride, int *info,
             size_t triangle_length);
void dsyev_(const char *job, const char *triangle, const int *size, double *matrix,
            const int *stride, double *values, double *work, const int *work_size, int *info,
            size_t job_length, size_t triangle_length);

/* An inverse's diagonal above this has few correct digits. */
static const double largest_inflation = 1e13;

void symmetric_equilibrate(double *matrix, int size, double *scales) {
    for (int64_t i = 0; i < size; i++)
        scales[i] = matrix[i * size + i] > 0 ? 1 / sqrt(matrix[i * size + i]) : 0;
    for (int64_t i = 0; i < size; i++)
        for (int64_t j = 0; j < size; j++)
            matrix[i * size + j] *= scales[i] * scales[j];
}

bool symmetric_invert(double *matrix, int size) {
    int info = 0;
    if (size > 0)
        dpotrf_("U", &size, matrix, &size, &info, 1);
    if (size > 0 && info == 0)
        dpotri_("U", &size, matrix, &size, &info, 1);
    for (int64_t i = 0; i < size && info == 0; i++) {
        if (!(matrix[i * size + i] < largest_inflation))
            return false;
        for (int64_t j = 0; j < i; j++)
            matrix[j * size + i] = matrix[i * size + j];
    }
    return info == 0;
}

double symmetric_least_eigenvalue(double *matrix, int size, Pool *scratch) {
    enum { WORK_COLUMNS = 66 };
    int work_size = WORK_COLUMNS * size, info = 0;
    double *values = POOL_NEW(scratch, double, size), *work = POOL_NEW(scratch, double, work_size);
    if (!values || !work)
        return NAN;
    dsyev_("N", "U", &size, matrix, &size, values, work, &work_size, &info, 1, 1);
    return info == 0 ? values[0] : NAN;
}
