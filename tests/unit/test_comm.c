#include "support/ranks.h"

#include "comm/link.h"

#include <math.h>
#include <stdlib.h>

/* Pieces of 1000 elements, so that short messages already need several. */
static int setup(void **state) {
    int status = ranks_setup(state);
    Comm *comm = *state;
    if (comm->link)
        comm->link->piece_bytes = 8000;
    return status;
}

static void sums_of_every_length_are_exact(void **state) {
    Comm *comm = *state;
    const int64_t lengths[] = {0, 1, 999, 1001, STAGED_VALUES, STAGED_VALUES + 2500};
    int64_t ranks_total = comm->size * (comm->size + 1) / 2;
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        Pool pool = {0};
        int64_t count = lengths[i];
        double *reals = POOL_NEW(&pool, double, count + 1);
        int64_t *counts = POOL_NEW(&pool, int64_t, count);
        for (int64_t j = 0; j < count; j++) {
            reals[j] = (double)(j * (comm->rank + 1));
            counts[j] = (j << 33) * (comm->rank + 1);
        }
        comm->posted = 1;
        comm_sum(comm, reals, count);
        comm_sum_counts(comm, counts, count);
        for (int64_t j = 0; j < count; j++) {
            assert_true(reals[j] == (double)(j * ranks_total));
            assert_int_equal(counts[j], (j << 33) * ranks_total);
        }
        assert_true(reals[count] == 0);
        pool_free(&pool);
    }
}

static void requests_of_any_rank_reach_all(void **state) {
    Comm *comm = *state;
    comm->posted = comm->agreed = 0;
    comm_poll(comm);
    assert_int_equal(comm->agreed, 0);

    comm->posted = (comm->rank == 0 ? 1U : 0) | (comm->rank == comm->size - 1 ? 8U : 0);
    double value = NAN;
    comm_poll(comm);
    assert_int_equal(comm->agreed, 9);

    comm->posted &= ~1U;
    comm->agreed = 0;
    int64_t polls = comm->polls;
    comm_sum(comm, &value, 1);
    assert_int_equal(comm->agreed, comm->size > 1 ? 8 : 0);
    assert_int_equal(comm->polls - polls, comm->size > 1);
}

static void maxima_keep_nan_and_order_negatives(void **state) {
    Comm *comm = *state;
    for (int odd = 0; odd < comm->size; odd++) {
        bool is_odd = comm->rank == odd;
        double values[] = {is_odd ? -NAN : INFINITY, is_odd ? -1.5 : -2.5, is_odd ? 0.0 : -0.0,
                           is_odd ? 1e-310 : -INFINITY};
        comm_max(comm, values, 4);
        assert_true(isnan(values[0]));
        assert_true(values[1] == -1.5);
        assert_true(values[2] == 0 && !signbit(values[2]));
        assert_true(values[3] == 1e-310);
    }
}

static char byte_of(int rank, int64_t position) {
    return (char)((position + 31 * (int64_t)rank) % 127);
}

static void bytes_are_gathered_and_broadcast(void **state) {
    Comm *comm = *state;
    const int64_t lengths[] = {20011, 0, 7000};
    char own[20011];
    for (size_t j = 0; j < sizeof own; j++)
        own[j] = byte_of(comm->rank, (int64_t)j);

    Pool pool = {0};
    pf_error error = {0};
    int64_t starts[4];
    const char *all = comm_gather_all(comm, own, lengths[comm->rank], starts, &pool, &error);
    assert_non_null(all);
    assert_int_equal(comm_sum_before(comm, lengths[comm->rank]), starts[comm->rank]);
    for (int rank = 0; rank < comm->size; rank++) {
        assert_int_equal(starts[rank + 1] - starts[rank], lengths[rank]);
        for (int64_t j = 0; j < lengths[rank]; j++)
            assert_int_equal(all[starts[rank] + j], byte_of(rank, j));
    }
    assert_non_null(comm_gather_all(comm, NULL, 0, NULL, &pool, &error));

    comm_broadcast(comm, own, sizeof own, comm->size - 1);
    for (size_t j = 0; j < sizeof own; j++)
        assert_int_equal(own[j], byte_of(comm->size - 1, (int64_t)j));
    pool_free(&pool);
}

static void the_lowest_failing_rank_speaks(void **state) {
    Comm *comm = *state;
    pf_error error = {0};
    assert_true(comm_agree(comm, &error));
    int first = comm->size > 1;
    if (comm->rank >= first)
        error_set(&error, comm->rank == first ? PF_USAGE : PF_FAILED, "rank %d", comm->rank);
    assert_false(comm_agree(comm, &error));
    assert_int_equal(error.status, PF_USAGE);
    assert_string_equal(error.message, first ? "rank 1" : "rank 0");
}

static void unlike_ranks_are_mixed(void **state) {
    Comm *world = *state, comm;
    pf_error error = {0};
    assert_false(world->mixed);
    assert_int_equal(world->node_ranks, world->size);

    assert_true(comm_open(&comm, NULL, 1 + (world->rank == 1), &error));
    assert_int_equal(comm.mixed, world->size > 1);
    comm_close(&comm);

    if (world->rank == 1)
        setenv("PROXFIT_CPU_TYPE", "other", 1);
    assert_true(comm_open(&comm, NULL, 1, &error));
    unsetenv("PROXFIT_CPU_TYPE");
    assert_int_equal(comm.mixed, world->size > 1);
    double value = 7 + comm.rank;
    comm_unify(&comm, &value, 1);
    assert_true(value == 7);
    comm_close(&comm);
}

static void a_part_of_the_world_works_alone(void **state) {
    Comm *world = *state, comm;
    pf_error error = {0};
    MPI_Comm part = MPI_COMM_NULL;
    assert_false(comm_open(&comm, &part, 1, &error));
    assert_int_equal(error.status, PF_USAGE);
    if (world->size == 1)
        return;

    MPI_Comm_split(MPI_COMM_WORLD, world->rank == 0, 0, &part);
    assert_true(comm_open(&comm, &part, 1, &(pf_error){0}));
    double members = 1;
    comm_sum(&comm, &members, 1);
    assert_true(members == (world->rank == 0 ? 1 : world->size - 1));
    comm_close(&comm);
    MPI_Comm_free(&part);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_of_every_length_are_exact),
        cmocka_unit_test(requests_of_any_rank_reach_all),
        cmocka_unit_test(maxima_keep_nan_and_order_negatives),
        cmocka_unit_test(bytes_are_gathered_and_broadcast),
        cmocka_unit_test(the_lowest_failing_rank_speaks),
        cmocka_unit_test(unlike_ranks_are_mixed),
        cmocka_unit_test(a_part_of_the_world_works_alone),
    };
    return cmocka_run_group_tests(tests, setup, ranks_teardown);
}
