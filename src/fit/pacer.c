#include "fit/pacer.h"

#include "base/clock.h"
#include "base/range.h"

enum { ASK_STOP = 1, ASK_OUT_OF_TIME = 2, ASK_SAVE = 4, ASK_ANY = 7 };

/* Steps, or allreduces, that carry no requests before a poll is made for them. */
enum { LONGEST_SILENCE = 16 };

/* With this many entries on a rank, a poll costs nothing beside a pass. Polling after every step
 * answers a request a whole step sooner than letting it ride. */
static const double large_share = 3e7;

/* Some ten vectors of state, on a slow disk. */
static const double save_seconds_per_coefficient = 1e-6;

void pacer_start(Pacer *pacer, const Job *job, int64_t coefficients, double most_entries) {
    double now = clock_seconds();
    *pacer = (Pacer){.job = job,
                     .began = now,
                     .last_save = now,
                     .last_heard = now,
                     .save_seconds = (double)coefficients * save_seconds_per_coefficient,
                     .always_polls = job->comm->size == 1 || most_entries >= large_share,
                     .polls_heard = job->comm->polls,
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

static void hear_requests(Pacer *pacer, double now) {
    Comm *comm = pacer->job->comm;
    bool heard = comm->polls != pacer->polls_heard;
    int64_t silence = max_count(++pacer->silent_steps, comm->allreduces - pacer->allreduces_heard);
    if (pacer->always_polls || (!heard && silence >= LONGEST_SILENCE))
        comm_poll(comm);
    else if (!heard)
        return;
    pacer->last_heard = now;
    pacer->polls_heard = comm->polls;
    pacer->allreduces_heard = comm->allreduces;
    pacer->silent_steps = 0;
}

Pace pacer_next(Pacer *pacer) {
    const Comm *comm = pacer->job->comm;
    double now = clock_seconds();
    pacer->longest_silence = larger(pacer->longest_silence, now - pacer->last_heard);
    post_requests(pacer, now);
    hear_requests(pacer, now);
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
