/* The version, and the libraries in use. */
#include "api/api.h"

#include "kernel/kernel.h"
#include "store/store.h"

#include <dlfcn.h>
#include <stdlib.h>

const char *pf_version(void) {
    return PROXFIT_VERSION;
}

/* BLAS has no common way to name itself, so this is the file that it was loaded from. */
static void add_library(pf_facts *facts, const char *name, const char *function) {
    Dl_info library;
    void *address = dlsym(RTLD_DEFAULT, function);
    char *path = address && dladdr(address, &library) ? realpath(library.dli_fname, NULL) : NULL;
    add_text(facts, name, path ? path : "linked statically");
    free(path);
}

void pf_describe_build(pf_facts *facts) {
    char text[256];
    add_text(facts, "proxfit", pf_version());
    add_text(facts, "kernels", kernels_at(kernel_level())->name);
    comm_version(text, sizeof text);
    add_text(facts, "mpi", text);
    store_version(text, sizeof text);
    add_text(facts, "hdf5", text);
    add_library(facts, "blas", "dsyrk_");
    add_library(facts, "openmp", "omp_get_max_threads");
    add_text(facts, "compiler", __VERSION__);
}
