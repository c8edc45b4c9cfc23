#include "support/unit.h"

#include "comm/host.h"
#include "comm/layout.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void put_file(const char *path, const char *text) {
    char folder[256];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        (void)mkdir(folder, 0777);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static void the_tightest_parent_limits_a_cgroup(void **state) {
    (void)state;
    put_file("v2/proc/self/cgroup", "0::/job/step/task\n");
    put_file("v2/sys/fs/cgroup/job/step/task/memory.max", "max\n");
    put_file("v2/sys/fs/cgroup/job/step/task/cpu.max", "max 100000\n");
    put_file("v2/sys/fs/cgroup/job/step/memory.max", "9000000\n");
    put_file("v2/sys/fs/cgroup/job/memory.max", "5000000\n");
    put_file("v2/sys/fs/cgroup/job/cpu.max", "125000 50000\n");
    assert_true(host_memory("v2") == 5e6);
    assert_true(host_cpu_quota("v2") == 2.5);
}

static void a_container_sees_its_cgroup_at_the_top(void **state) {
    (void)state;
    put_file("v1/proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n");
    put_file("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "7000000\n");
    put_file("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
    put_file("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    assert_true(host_memory("v1") == 7e6);
    assert_true(host_cpu_quota("v1") == 3);

    put_file("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put_file("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_true(host_memory("v1") == host_memory("nowhere") && host_memory("v1") < 1e15);
    assert_true(isinf(host_cpu_quota("v1")));
}

/* `ranks` ranks on a node, of which `sharers` may run on this rank's `cpus` CPUs. */
static int threads_for(int ranks, int cpus, int sharers, double budget) {
    NodeView node = {.ranks = ranks, .budget = budget};
    for (int cpu = 0; cpu < cpus; cpu++) {
        CPU_SET(cpu, &node.own);
        node.users[cpu] = sharers;
    }
    return layout_fair_threads(&node);
}

static void ranks_divide_the_cpus_that_they_share(void **state) {
    (void)state;
    assert_int_equal(threads_for(1, 64, 1, INFINITY), 64);
    assert_int_equal(threads_for(6, 48, 6, INFINITY), 8);  /* unbound */
    assert_int_equal(threads_for(8, 32, 4, INFINITY), 8);  /* bound to one of two sockets */
    assert_int_equal(threads_for(4, 16, 1, INFINITY), 16); /* bound to cores of its own */
    assert_int_equal(threads_for(3, 2, 3, INFINITY), 1);
    assert_int_equal(threads_for(2, 64, 2, 8), 4);
}

static void the_option_beats_the_variable(void **state) {
    (void)state;
    Comm comm;
    pf_error error = {0};
    setenv("OMP_NUM_THREADS", "3000,2", 1);
    assert_true(comm_open(&comm, NULL, 0, &error));
    assert_null(comm.link);
    assert_int_equal(comm.threads, 3000);
    assert_non_null(strstr(comm.advice, "3000 threads share"));
    assert_true(comm_open(&comm, NULL, 1, &error));
    assert_int_equal(comm.threads, 1);
    assert_string_equal(comm.advice, "");

    unsetenv("OMP_NUM_THREADS");
    setenv("SLURM_CPUS_ON_NODE", "1", 1);
    assert_true(comm_open(&comm, NULL, 0, &error));
    assert_int_equal(comm.threads, 1);
    assert_string_equal(comm.advice, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_parent_limits_a_cgroup),
        cmocka_unit_test(a_container_sees_its_cgroup_at_the_top),
        cmocka_unit_test(ranks_divide_the_cpus_that_they_share),
        cmocka_unit_test(the_option_beats_the_variable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
