#include "fit/resources.h"

#include "solver/solver.h"

/* Resident bytes of a job on a few rows, measured alone and under Open MPI. */
static const double program_alone = 20e6, program_with_mpi = 35e6;

Footprint resources_footprint(const ProblemSpec *spec, int64_t entries, bool sparse,
                              const Comm *comm) {
    const Matrix *matrix = spec->matrix;
    int row_values = spec->loss.target_width + (spec->weights != NULL) + (spec->offset != NULL);
    return (Footprint){
        .data = (double)entries * (double)(value_size(matrix->type) + (sparse ? 4 : 0)) +
                8.0 * (double)matrix->rows * (row_values + sparse),
        .solver = solver_memory(spec, entries, sparse, comm->threads),
        .program = comm->size > 1 ? program_with_mpi : program_alone,
    };
}

bool resources_check(const ProblemSpec *spec, Comm *comm, pf_error *error) {
    const Matrix *matrix = spec->matrix;
    Footprint need =
        resources_footprint(spec, matrix_entries(matrix), matrix_is_sparse(matrix), comm);
    double total = need.data + need.solver + need.program, limit = comm_memory_limit(comm);
    /* The solver's share rests on a guess at the support, and a job that fits must not be refused.
     */
    if (total - need.solver / 2 > limit)
        (void)fail(
            error,
            "the job does not fit in memory: rank %d needs about %.3g GB (%.3g for its rows, %.3g "
            "for the solver) and may use %.3g GB; use more nodes, more memory or fewer "
            "ranks a node (`proxfit plan` gives the figures)",
            comm->rank, total / 1e9, need.data / 1e9, need.solver / 1e9, limit / 1e9);
    return comm_agree(comm, error);
}
