/* proxfit: regularized convex models on one core or many MPI ranks. */
#ifndef PROXFIT_H
#define PROXFIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PF_API __attribute__((visibility("default")))

/* The values are the command line's exit codes. */
typedef enum pf_status {
    PF_OK = 0,
    PF_FAILED = 1,        /* bad input, an I/O failure or too little memory */
    PF_USAGE = 2,         /* options that are unknown or contradict each other */
    PF_NOT_CONVERGED = 3, /* there is a model, and it is marked */
    PF_STOPPED = 75       /* stopped on request; the same call resumes */
} pf_status;

/* A collective call leaves the same error on every rank. */
typedef struct pf_error {
    pf_status status;
    char message[2048];
} pf_error;

typedef struct pf_options pf_options;
typedef struct pf_data pf_data;
typedef struct pf_model pf_model;

typedef enum pf_event {
    PF_EVENT_NOTE,      /* `note` is something the user should know */
    PF_EVENT_READING,   /* `fraction` of the data is in memory */
    PF_EVENT_ITERATION, /* the solver took one step */
    PF_EVENT_FIT        /* one lambda is finished */
} pf_event;

typedef struct pf_progress {
    pf_event event;
    const char *note;
    double fraction;     /* of the whole job, 0 to 1 */
    double seconds_left; /* negative while unknown */
    int fold, folds;     /* fold 0 is the fit on all rows */
    int fit, fits;       /* position on the path, from 0 */
    int64_t iteration;   /* in the whole run, across resumes */
    int64_t nonzeros;
    double lambda, objective, gap;
} pf_progress;

/* Called on every rank, on the calling thread. Returning false on any rank stops them all. */
typedef bool pf_callback(const pf_progress *progress, void *user);

#ifdef __cplusplus
}
#endif
#endif
