/* Each thread of each rank adds to its own copy of a vector, and the copies are reconciled in
 * rounds. An entry that many rows lean on is reconciled often, a light one once an epoch, and one
 * that a single thread uses only at the end. */
#pragma once

#include "problem/objective.h"

enum { MOST_LEVELS = 24 };

typedef struct {
    Problem *problem;
    int threads;
    int64_t length; /* from one copy to the next */
    double *copies;

    /* An epoch has 2^levels rounds. The first ends[l] listed entries go every 2^l of them. */
    int levels;
    int64_t ends[MOST_LEVELS + 1];
    int32_t *list;
    double *agreed;  /* by position in the list */
    double *changes; /* likewise, for each thread */
    int64_t pending; /* listed entries that the copies have yet to take */
} Replicas;

void replicas_reserve(Replicas *self, Problem *problem, Pool *pool);

static inline double *replica(const Replicas *self, int thread) {
    return self->copies + thread * self->length;
}

/* Collective. Entry j is to be reconciled about wanted[j] times an epoch, and never more often than
 * `most`. Entry 0 must be wanted most. Thread t works on matrix_part t. Sets all copies to x. */
void replicas_start(Replicas *self, const double *wanted, double most, const double *x);

/* Does a thread's share of a round on its copy. */
typedef void RoundWork(void *context, int thread, int64_t round, double *copy);

/* Collective. */
void replicas_run_epoch(Replicas *self, RoundWork *work, void *context);

/* Local, between epochs, and to be called alike on all ranks. Entry 0, which all threads use. */
double replicas_first(const Replicas *self);
void replicas_set_first(Replicas *self, double value);

/* Collective, between epochs. Adds all changes since the last call to x, which the copies take. */
void replicas_collect(Replicas *self, double *x);
