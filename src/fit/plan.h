/* What a job will need, found before it is queued and without loading its data. Local. */
#pragma once

#include "data/data.h"

/* How long before its time limit SLURM warns a job, at most. */
enum { PLAN_WARNING_SECONDS = 300 };

/* Zeros and NULL stand for the defaults. A rank's threads are options->threads; without them the
 * script takes whole nodes. */
typedef struct {
    int nodes, ranks_per_node; /* 1 and 1 */
    bool cross_validate;
    const char *launcher; /* "srun" or "mpirun" */
    double job_seconds;   /* of one turn in the queue: --time-limit and a margin, or 12 hours */
} PlanRequest;

/* Bytes are one rank's, at its peak. */
typedef struct {
    PlanRequest request; /* with the defaults filled in */
    DataSummary data;
    int ranks, threads;
    double data_bytes;    /* its share of the matrix and of the other columns */
    double solver_bytes;  /* the solver and the fits */
    double program_bytes; /* code, MPI and buffers */
    double rank_bytes, node_bytes;
} Plan;

bool plan_job(const char *const *paths, int path_count, const pf_options *options,
              const PlanRequest *request, Plan *plan, pf_error *error);

/* scripts/slurm/job.sh with the plan's resources and `command`, the words of a whole `fit` or `cv`
 * line from the program on, not quoted. NULL if the pool refuses. */
char *plan_script(const Plan *plan, const char *const *command, int word_count, Pool *pool);
