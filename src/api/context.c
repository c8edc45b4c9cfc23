#include "api/api.h"

#include "base/clock.h"
#include "store/store.h"

#include <stdlib.h>

pf_context *pf_context_create(const void *communicator, int threads, pf_error *error) {
    begin_call(error);
    pf_context *context = calloc(1, sizeof *context);
    if (!context) {
        error_set(error, PF_FAILED, "out of memory");
        return NULL;
    }
    context->started = clock_seconds();
    store_prepare();
    if (comm_open(&context->comm, communicator, threads, error))
        return context;
    /* With no context the caller cannot ask for its rank, so only rank 0 keeps the message. */
    if (context->comm.rank != 0)
        error->message[0] = '\0';
    pf_context_destroy(context);
    return NULL;
}

void pf_context_destroy(pf_context *context) {
    if (context)
        comm_close(&context->comm);
    free(context);
}

int pf_context_rank(const pf_context *context) {
    return context->comm.rank;
}

void pf_context_watch(pf_context *context, pf_callback *callback, void *user) {
    context->monitor = (Monitor){.callback = callback, .user = user};
}

bool pf_agree(pf_context *context, pf_error *error) {
    return comm_agree(&context->comm, error);
}
