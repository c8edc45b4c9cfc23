/* When to save and when to stop, decided alike on every rank without messages of its own. */
#pragma once

#include "fit/fit.h"

typedef struct {
    const Job *job;
    double began, last_save, save_seconds;
    double last_heard, longest_silence; /* between reductions that carry requests */
    int64_t allreduces_heard;
    int silent_steps;
} Pacer;

typedef enum { PACE_GO_ON, PACE_SAVE, PACE_STOP_ASKED, PACE_OUT_OF_TIME } Pace;

/* The number of coefficients gives a first guess at how long saving takes. */
void pacer_start(Pacer *pacer, const Job *job, int64_t coefficients);
/* Collective; call it after each step. */
Pace pacer_next(Pacer *pacer);
/* After an attempt to save that began at `began`. */
void pacer_saved(Pacer *pacer, double began);
/* Withdraws every request, so that the Comm can serve another job. */
void pacer_end(Pacer *pacer);
