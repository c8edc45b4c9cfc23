/* What a Comm holds of MPI. Private to this folder and its tests. */
#pragma once

#include "comm/comm.h"

#include <mpi.h>

enum { REQUEST_BITS = 4, STAGED_VALUES = 1 << 16 };

/* Far below MPI's int counts, and a bound on the buffers that MPI allocates for a reduction. */
enum { PIECE_BYTES = 64 << 20 };

struct CommLink {
    MPI_Comm world; /* our own duplicate, so that our messages never meet the caller's */
    MPI_Comm node;
    bool started_mpi;
    int64_t piece_bytes; /* the most that one MPI call moves */
    double staging[STAGED_VALUES + REQUEST_BITS];
};
