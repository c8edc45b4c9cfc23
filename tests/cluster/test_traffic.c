/* What a fit sends, as MPI's profiling interface sees it. */
#include "support/ranks.h"

#include "base/random.h"
#include "support/options.h"

#include <mpi.h>

static int64_t allreduces, other_exchanges;

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
    allreduces++;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
    other_exchanges++;
    return PMPI_Bcast(buffer, count, datatype, root, comm);
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    other_exchanges++;
    return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

enum { ROWS = 60, ROW_ENTRIES = 4, WIDE = 70000 };

/* The last rank asks for a stop at this iteration, if it is positive. */
static int64_t stop_at;

static bool watch(const pf_progress *progress, void *state) {
    const Comm *comm = state;
    return stop_at == 0 || comm->rank < comm->size - 1 || progress->iteration < stop_at;
}

/* Returns the iterations made. */
static int64_t run(Comm *comm, int32_t features, const char *words, bool cross_validate) {
    int64_t starts[ROWS + 1] = {0};
    int32_t indices[ROWS * ROW_ENTRIES];
    double values[ROWS * ROW_ENTRIES], target[ROWS];
    for (int i = 0; i < ROWS * ROW_ENTRIES; i++) {
        indices[i] = (i / ROW_ENTRIES + 3 * (i % ROW_ENTRIES)) % 20;
        values[i] = random_uniform(1, comm->rank, i);
        target[i / ROW_ENTRIES] = values[i] > 0.5;
        starts[i / ROW_ENTRIES + 1] = i + 1;
    }
    pf_error error = {0};
    pf_context *context = pf_context_create(NULL, 1, &error);
    pf_options *options = options_from_text(words, &error);
    pf_rows rows = {ROWS, features, PF_DOUBLE, values, starts, indices, .target = target};
    pf_data *data = pf_data_wrap(context, &rows, &error);
    pf_context_watch(context, watch, comm);

    allreduces = other_exchanges = 0;
    pf_model *model = (cross_validate ? pf_cross_validate : pf_fit)(context, data, options, &error);
    assert_int_equal(error.status, stop_at ? PF_STOPPED : PF_OK);
    pf_summary summary = pf_model_summary(model);
    if (comm->size > 1) /* one more agrees that the options are sound, before the fit */
        assert_int_equal(allreduces, summary.allreduces + 1);
    pf_model_destroy(model);
    pf_data_destroy(data);
    options_destroy(options);
    pf_context_destroy(context);
    return summary.iterations;
}

static void every_allreduce_is_counted(void **state) {
    (void)run(*state, WIDE, "--loss logistic --lambda 0.01", false);
    (void)run(*state, WIDE, "--loss squared --penalty ridge --lambda 0.1", false);
    (void)run(*state, 20, "--loss logistic --folds 2 --path-length 3 --metric auc", true);
}

static void a_longer_path_needs_only_allreduces(void **state) {
    (void)run(*state, 20, "--loss logistic --lambda 0.1", false);
    int64_t to_set_up = other_exchanges;
    (void)run(*state, 20, "--loss logistic --path-length 10 --path-ratio 0.1", false);
    assert_int_equal(other_exchanges, to_set_up);
}

/* Requests ride on short sums, and must also get through where all sums are long. */
static void a_stop_is_heard_soon(void **state) {
    const char *endless =
        "--loss logistic --lambda 0.01 --solver gradient --step-schedule constant --step 1e-9";
    stop_at = 3;
    assert_in_range(run(*state, 20, endless, false), stop_at, stop_at + 1);
    assert_in_range(run(*state, WIDE, endless, false), stop_at, stop_at + 16);
    stop_at = 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_allreduce_is_counted),
        cmocka_unit_test(a_longer_path_needs_only_allreduces),
        cmocka_unit_test(a_stop_is_heard_soon),
    };
    return cmocka_run_group_tests(tests, ranks_setup, ranks_teardown);
}
