/* For a cmocka program that runs on 1, 2 and 3 ranks, as including this header arranges:
 *
 *     static void sums(void **state) { Comm *comm = *state; ... }
 *     return cmocka_run_group_tests(tests, ranks_setup, ranks_teardown);
 *
 * A failed assertion on any rank ends the whole job. All ranks start in one empty folder. */
#pragma once

#include "support/unit.h"

#include "comm/comm.h"
#include "store/store.h"

/* Two threads a rank; a test may change comm->threads. */
static inline int ranks_setup(void **state) {
    static Comm comm;
    pf_error error = {0};
    store_prepare();
    *state = &comm;
    return comm_open(&comm, NULL, 2, &error) ? 0 : -1;
}

static inline int ranks_teardown(void **state) {
    comm_close(*state);
    return 0;
}
