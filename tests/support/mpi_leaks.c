/* Linked into sanitized builds. Open MPI leaks from plug-ins that it has unloaded by the time of
 * exit, where no suppression can name them. So what MPI_Init allocates is exempt, and leaks are
 * looked for just before MPI_Finalize instead of at exit. */
#include <mpi.h>
#include <sanitizer/lsan_interface.h>

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    __lsan_disable();
    int status = PMPI_Init_thread(argc, argv, required, provided);
    __lsan_enable();
    return status;
}

int MPI_Init(int *argc, char ***argv) {
    int provided;
    return MPI_Init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int MPI_Finalize(void) {
    __lsan_do_leak_check();
    return PMPI_Finalize();
}
