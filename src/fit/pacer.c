#include "fit/pacer.h"

#include "base/clock.h"
#include "base/range.h"

enum { ASK_STOP = 1, ASK_OUT_OF_TIME = 2, ASK_SAVE = 4, ASK_ANY = 7 };

/* Steps without a reduction before one is made only to carry requests. */
enum { MOST_SILENT_STEPS = 16 };

/* Some ten vectors of state, on a slow disk. */
static const double save_seconds_per_coefficient = 1e-6;

void pacer_start(Pacer *pacer, const Job *job, int64_t coefficients) {
    double now = clock_seconds();
    *pacer = (Pacer){.job = job,
                     .began = now,
                     .last_save = now,
                     .last_heard = now,
                     .save_seconds = (double)coefficients * save_seconds_per_coefficient,
                     .allreduces_heard = job->comm->allreduces};
}

/* A request made now is heard after one more silence, and missing this chance costs another. The
 * rest of the reserve is for the launcher, whose clock started before ours. */
static bool is_out_of_time(const Pacer *pacer, double now) {
    double limit = pacer->job->options->time_limit;
    double reserve = 2 * pacer->longest_silence + 2 * pacer->save_seconds + smaller(limit / 50, 60);
    return now - pacer->job->started + reserve >= limit;
}

static void post_requests(const Pacer *pacer, double now) {
    const Job *job = pacer->job;
    if (job->monitor->stop_requested)
        job->comm->posted |= ASK_STOP;
    if (job->comm->rank != 0)
        return;
    if (is_out_of_time(pacer, now))
        job->comm->posted |= ASK_OUT_OF_TIME;
    if (now - pacer->last_save >= job->options->checkpoint_every)
        job->comm->posted |= ASK_SAVE;
}

Pace pacer_next(Pacer *pacer) {
    Comm *comm = pacer->job->comm;
    double now = clock_seconds(), nothing = 0;
    pacer->longest_silence = larger(pacer->longest_silence, now - pacer->last_heard);
    post_requests(pacer, now);
    bool heard = comm->size == 1 || comm->allreduces != pacer->allreduces_heard;
    if (comm->size == 1)
        comm->agreed |= comm->posted;
    if (!heard && ++pacer->silent_steps >= MOST_SILENT_STEPS) {
        comm_sum(comm, &nothing, 1);
        heard = true;
    }
    if (heard) {
        pacer->last_heard = now;
        pacer->allreduces_heard = comm->allreduces;
        pacer->silent_steps = 0;
    }
    if (comm->agreed & ASK_STOP)
        return PACE_STOP_ASKED;
    if (comm->agreed & ASK_OUT_OF_TIME)
        return PACE_OUT_OF_TIME;
    return comm->agreed & ASK_SAVE || pacer->job->options->checkpoint_every == 0 ? PACE_SAVE
                                                                                 : PACE_GO_ON;
}

static void withdraw(Comm *comm, unsigned requests) {
    comm->posted &= ~requests;
    comm->agreed &= ~requests;
}

void pacer_saved(Pacer *pacer, double began) {
    pacer->last_save = clock_seconds();
    pacer->last_heard += pacer->last_save - began;
    pacer->save_seconds = larger(pacer->save_seconds, pacer->last_save - began);
    withdraw(pacer->job->comm, ASK_SAVE);
}

void pacer_end(Pacer *pacer) {
    if (pacer->job)
        withdraw(pacer->job->comm, ASK_ANY);
}
