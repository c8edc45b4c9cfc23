/* Reductions and broadcasts of any length. MPI's own error handler ends the job if one fails. */
#include "comm/link.h"

#include "base/range.h"

#include <math.h>
#include <string.h>

/* The only way to MPI_Allreduce once a job is set up, so that the count is complete. Elements are
 * 8 bytes wide. */
static void reduce(Comm *comm, void *values, int64_t count, MPI_Datatype type, MPI_Op operation) {
    const CommLink *link = comm->link;
    int64_t piece = (link ? link->piece_bytes : PIECE_BYTES) / 8;
    for (int64_t done = 0; done < count; done += piece) {
        int64_t length = min_count(piece, count - done);
        comm->allreduces++;
        comm->allreduce_bytes += 8 * length;
        if (link)
            MPI_Allreduce(MPI_IN_PLACE, (char *)values + 8 * done, (int)length, type, operation,
                          link->world);
    }
}

/* A short message goes through a buffer with room for one vote a request. Copying a long one
 * would cost more than the votes are worth. */
void comm_sum(Comm *comm, double *values, int64_t count) {
    if (!comm->link || count > STAGED_VALUES) {
        reduce(comm, values, count, MPI_DOUBLE, MPI_SUM);
        return;
    }
    double *staging = comm->link->staging, *votes = staging + count;
    for (int64_t i = 0; i < count; i++)
        staging[i] = values[i];
    for (int bit = 0; bit < REQUEST_BITS; bit++)
        votes[bit] = (comm->posted >> bit) & 1U;
    reduce(comm, staging, count + REQUEST_BITS, MPI_DOUBLE, MPI_SUM);
    for (int64_t i = 0; i < count; i++)
        values[i] = staging[i];
    for (int bit = 0; bit < REQUEST_BITS; bit++)
        comm->agreed |= (unsigned)(votes[bit] > 0) << bit;
    comm->polls++;
}

void comm_poll(Comm *comm) {
    if (comm->size > 1)
        comm_sum(comm, NULL, 0);
    else
        comm->agreed |= comm->posted;
}

void comm_sum_counts(Comm *comm, int64_t *values, int64_t count) {
    reduce(comm, values, count, MPI_INT64_T, MPI_SUM);
}

/* Maps the bits of doubles to integers in the same order, and back. */
static void flip_negatives(double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        bits ^= bits < 0 ? INT64_MAX : 0;
        memcpy(&values[i], &bits, sizeof bits);
    }
}

/* MPI_MAX on doubles keeps a NaN, or one of ±0, on some ranks only. As integers they have one
 * order, with NaN on top. */
void comm_max(Comm *comm, double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = isnan(values[i]) ? NAN : values[i];
    flip_negatives(values, count);
    reduce(comm, values, count, MPI_INT64_T, MPI_MAX);
    flip_negatives(values, count);
}

void comm_broadcast(Comm *comm, void *bytes, int64_t count, int root) {
    const CommLink *link = comm->link;
    for (int64_t done = 0; link && done < count; done += link->piece_bytes)
        MPI_Bcast((char *)bytes + done, (int)min_count(link->piece_bytes, count - done), MPI_BYTE,
                  root, link->world);
}

int64_t comm_sum_before(Comm *comm, int64_t value) {
    int64_t through = value;
    if (comm->link)
        MPI_Scan(&value, &through, 1, MPI_INT64_T, MPI_SUM, comm->link->world);
    return through - value;
}

bool comm_agree(Comm *comm, pf_error *error) {
    int64_t first_failed = failed(error) ? comm->rank : comm->size;
    reduce(comm, &first_failed, 1, MPI_INT64_T, MPI_MIN);
    if (first_failed == comm->size)
        return true;
    comm_broadcast(comm, error, sizeof *error, (int)first_failed);
    return false;
}

void comm_gather_equal(Comm *comm, const void *own, int bytes, void *all) {
    if (comm->link)
        MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm->link->world);
    else
        memcpy(all, own, (size_t)bytes);
}

/* Each rank's bytes are in place; shares them one window of `all` at a time. `layout` has room
 * for two numbers a rank. */
static void share_parts(const Comm *comm, char *all, const int64_t *starts, int *layout) {
    const CommLink *link = comm->link;
    int *counts = layout, *offsets = layout + comm->size;
    for (int64_t window = 0; window < starts[comm->size]; window += link->piece_bytes) {
        for (int rank = 0; rank < comm->size; rank++) {
            int64_t begin = min_count(max_count(starts[rank] - window, 0), link->piece_bytes);
            int64_t end = min_count(max_count(starts[rank + 1] - window, 0), link->piece_bytes);
            offsets[rank] = (int)begin;
            counts[rank] = (int)(end - begin);
        }
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all + window, counts, offsets, MPI_BYTE,
                       link->world);
    }
}

void *comm_gather_all(Comm *comm, const void *bytes, int64_t count, int64_t *starts, Pool *pool,
                      pf_error *error) {
    int64_t begin = comm_sum_before(comm, count), end = begin + count, total = end;
    comm_broadcast(comm, &total, sizeof total, comm->size - 1);

    Pool scratch = {0};
    char *all = POOL_NEW(pool, char, total);
    int *layout = POOL_NEW(&scratch, int, 2 * (int64_t)comm->size);
    if (!starts)
        starts = POOL_NEW(&scratch, int64_t, comm->size + 1);
    (void)(pool_check(pool, error) && pool_check(&scratch, error));
    bool ready = comm_agree(comm, error) && all && starts;
    if (ready) {
        starts[0] = 0;
        if (count > 0)
            memcpy(all + begin, bytes, (size_t)count);
        comm_gather_equal(comm, &end, sizeof end, starts + 1);
        if (comm->link)
            share_parts(comm, all, starts, layout);
    }
    pool_free(&scratch);
    return ready ? all : NULL;
}
