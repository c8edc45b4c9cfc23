/* What a Problem and its Solver add to a rank's rows at their peak, from sizes alone. Local. */
#pragma once

#include "solver/solver.h"

typedef struct {
    const ProblemSpec *spec; /* only its sizes are read, and which of its arrays are given */
    int64_t entries;         /* of this rank's matrix */
    bool sparse;
    const Comm *comm; /* for the numbers of ranks and threads */
    Method method;
    int fits;
    double support; /* coefficients that are not 0 at the smallest λ */
} Workload;

static inline double workload_matrix_bytes(const Workload *work) {
    const Matrix *matrix = work->spec->matrix;
    return (double)work->entries * (double)(value_size(matrix->type) + (work->sparse ? 4 : 0)) +
           (work->sparse ? 8.0 * (double)matrix->rows : 0);
}

/* Resident bytes of `count` pool arrays, of which this many bytes each are in use. */
double resident_arrays(double count, double bytes);

double solver_memory(const Workload *work);
