/* Joining and leaving the launcher's job. */
#include "comm/host.h"
#include "comm/layout.h"
#include "comm/link.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* MPI_Init takes a third of a second, so one rank does without. */
static bool launched_with_others(void) {
    int64_t ranks = environment_count("OMPI_COMM_WORLD_SIZE");
    return ranks > 0 ? ranks > 1 : getenv("PMIX_RANK") || getenv("PMI_RANK");
}

static bool join(Comm *comm, MPI_Comm parent, bool start_mpi, pf_error *error) {
    int ended, provided;
    MPI_Finalized(&ended);
    if (ended)
        return fail_usage(error, "MPI has already ended in this process and cannot start again: "
                                 "call MPI_Init and MPI_Finalize yourself, around all fits");
    CommLink *link = calloc(1, sizeof *link);
    if (!link)
        return fail(error, "out of memory while starting MPI");
    if (start_mpi)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    link->started_mpi = start_mpi;
    link->piece_bytes = PIECE_BYTES;
    MPI_Comm_dup(parent, &link->world);
    MPI_Comm_set_errhandler(link->world, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(link->world, &comm->rank);
    MPI_Comm_size(link->world, &comm->size);
    MPI_Comm_split_type(link->world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &link->node);
    comm->link = link;
    return true;
}

/* Copies that do not know of each other would each do the whole job and write the same files.
 * Each takes the launcher's number as its rank, so that only the first one reports. */
static bool refuse_lone_copies(Comm *comm, pf_error *error) {
    if (comm->size > 1 || environment_count("OMPI_COMM_WORLD_SIZE") == 1)
        return true;
    long long tasks = environment_count("SLURM_STEP_NUM_TASKS");
    if (tasks > 1) {
        comm->rank = (int)environment_count("SLURM_PROCID");
        return fail_usage(error,
                          "srun started %lld separate copies instead of one MPI job: use "
                          "srun --mpi=pmix, or mpirun (if the copies are meant to do different "
                          "jobs, unset SLURM_STEP_NUM_TASKS)",
                          tasks);
    }
    tasks = environment_count("PMI_SIZE") + environment_count("OMPI_COMM_WORLD_SIZE");
    if (tasks > 1) {
        comm->rank =
            (int)(environment_count("PMI_RANK") + environment_count("OMPI_COMM_WORLD_RANK"));
        return fail_usage(error,
                          "the launcher started %lld separate copies instead of one MPI job: use "
                          "the mpirun of the MPI library that proxfit was built with",
                          tasks);
    }
    return true;
}

bool comm_open(Comm *comm, const void *communicator, int threads, pf_error *error) {
    *comm = (Comm){.size = 1, .threads = 1};
    int running;
    MPI_Initialized(&running);
    if (communicator) {
        if (!running || *(const MPI_Comm *)communicator == MPI_COMM_NULL)
            return fail_usage(error, "the communicator is null, or MPI_Init has not been called");
        if (!join(comm, *(const MPI_Comm *)communicator, false, error))
            return false;
    } else {
        if (launched_with_others() && !join(comm, MPI_COMM_WORLD, !running, error))
            return false;
        if (!refuse_lone_copies(comm, error))
            return false;
    }
    layout_choose(comm, threads, !running);
    return true;
}

void comm_close(Comm *comm) {
    CommLink *link = comm->link;
    if (!link)
        return;
    int ended;
    MPI_Finalized(&ended);
    if (!ended) {
        MPI_Comm_free(&link->node);
        MPI_Comm_free(&link->world);
        if (link->started_mpi)
            MPI_Finalize();
    }
    free(link);
    comm->link = NULL;
}

void comm_version(char *text, size_t size) {
    char full[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    (void)MPI_Get_library_version(full, &length);
    (void)snprintf(text, size, "%.*s", (int)strcspn(full, ",\n"), full);
}
