#include "fit/checkpoint.h"

#include "base/clock.h"
#include "fit/checkpoint_info.h"
#include "fit/identity.h"
#include "store/replace.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { CHECKPOINT_VERSION = 1, FIELD_NAME = 128 };
static const char group[] = "checkpoint";

/* A number in a struct, kept as an attribute of the group. */
typedef struct {
    const char *name;
    FieldType type;
    size_t offset;
} Member;

#define MEMBER(owner, member, type)                                                                \
    { #member, FIELD_##type, offsetof(owner, member) }

static const Member position_members[] = {MEMBER(Position, fold, INT64),
                                          MEMBER(Position, fit, INT64),
                                          MEMBER(Position, fits, INT64),
                                          MEMBER(Position, iterations, INT64),
                                          MEMBER(Position, fit_iterations, INT64),
                                          MEMBER(Position, history_stride, INT64),
                                          MEMBER(Position, passes, INT64),
                                          MEMBER(Position, grams, INT64),
                                          MEMBER(Position, allreduces, INT64),
                                          MEMBER(Position, allreduce_bytes, INT64),
                                          MEMBER(Position, seconds, REAL),
                                          MEMBER(Position, trouble.count, INT64),
                                          MEMBER(Position, trouble.outcome, INT64),
                                          MEMBER(Position, trouble.fold, INT64),
                                          MEMBER(Position, trouble.lambda, REAL),
                                          MEMBER(Position, trouble.gap, REAL),
                                          MEMBER(Position, trouble.safe_step, REAL),
                                          {0}};

static const Member info_members[] = {MEMBER(CheckpointInfo, progress.fraction, REAL),
                                      MEMBER(CheckpointInfo, progress.seconds_left, REAL),
                                      MEMBER(CheckpointInfo, progress.fold, INT32),
                                      MEMBER(CheckpointInfo, progress.folds, INT32),
                                      MEMBER(CheckpointInfo, progress.fit, INT32),
                                      MEMBER(CheckpointInfo, progress.fits, INT32),
                                      MEMBER(CheckpointInfo, progress.iteration, INT64),
                                      MEMBER(CheckpointInfo, progress.nonzeros, INT64),
                                      MEMBER(CheckpointInfo, progress.lambda, REAL),
                                      MEMBER(CheckpointInfo, progress.objective, REAL),
                                      MEMBER(CheckpointInfo, progress.gap, REAL),
                                      MEMBER(CheckpointInfo, saved_at, INT64),
                                      {0}};

static void save_members(Store *store, const Member *members, const void *owner) {
    for (const Member *member = members; member->name; member++)
        store_set_numbers(store, group, member->name, member->type,
                          (const char *)owner + member->offset, 1);
}

static void load_members(Store *store, const Member *members, void *owner) {
    for (const Member *member = members; member->name; member++)
        store_get_numbers(store, group, member->name, member->type, (char *)owner + member->offset,
                          1);
}

static int32_t load_version(Store *store, const char *name) {
    int32_t version = 0;
    store_get_numbers(store, group, name, FIELD_INT32, &version, 1);
    return version;
}

bool checkpoint_is(Store *store) {
    return store_has(store, group);
}

CheckpointInfo checkpoint_info(Store *store) {
    CheckpointInfo info = {.progress.event = PF_EVENT_ITERATION};
    load_members(store, info_members, &info);
    store_get_numbers(store, group, "seconds", FIELD_REAL, &info.seconds, 1);
    return info;
}

static const char *field_name(const Field *field, char name[FIELD_NAME]) {
    (void)snprintf(name, FIELD_NAME, "checkpoint/solver/%s", field->name);
    return name;
}

static void save_solver(Run *run, Store *store) {
    const int32_t version = SOLVER_STATE_VERSION;
    store_set_numbers(store, group, "solver_version", FIELD_INT32, &version, 1);
    solver_coefficients(run->solver, run->coefficients);
    store_write(store, "checkpoint/coefficients", FIELD_REAL, run->coefficients,
                model_coefficient_count(run->model));
    Field fields[SOLVER_MAX_FIELDS];
    char name[FIELD_NAME];
    int count = solver_fields(run->solver, fields);
    for (const Field *field = fields; field < fields + count; field++)
        store_write(store, field_name(field, name), field->type, field->data, field->count);
}

static bool write_file(Run *run, pf_error *error) {
    Store *store = store_create(run->checkpoint_path, error);
    if (!store)
        return false;
    const int32_t version = CHECKPOINT_VERSION;
    Position totals = run_totals(run);
    run_summarize(run);
    model_write(run->model, store);
    identity_save(run, store);
    store_set_numbers(store, group, "format_version", FIELD_INT32, &version, 1);
    save_members(store, position_members, &totals);
    save_members(store, info_members,
                 &(CheckpointInfo){.progress = run->progress, .saved_at = time(NULL)});
    store_write(store, "checkpoint/lambdas", FIELD_REAL, run->lambdas, totals.fits);
    store_write(store, "checkpoint/fold_scores", FIELD_REAL, run->fold_scores,
                run->folds.count * totals.fits);
    if (run->solver)
        save_solver(run, store);
    return store_commit(store);
}

bool checkpoint_save(Run *run) {
    double began = clock_seconds();
    pf_error error = {0};
    if (run->comm->rank == 0 && run->checkpoint_path) {
        bool saved = write_file(run, &error);
        if (!saved && !run->saving_fails)
            monitor_note(run->monitor,
                         "warning: no checkpoint was saved: %s. The fit goes on and will try "
                         "again; an earlier checkpoint stays as it was",
                         error.message);
        if (saved && run->saving_fails)
            monitor_note(run->monitor, "checkpoints are being saved again");
        run->saving_fails = !saved;
    }
    pacer_saved(&run->pacer, began);
    return run->checkpoint_path && !failed(&error);
}

void checkpoint_stop(Run *run, const char *cause) {
    const char *again = run->options->restart ? "without --restart" : "again";
    pf_error error = {0};
    if (!run->checkpoint_path)
        error_set(run->error, PF_STOPPED, "stopped %s, with no checkpoint", cause);
    else if (run->comm->rank == 0 && write_file(run, &error))
        error_set(run->error, PF_STOPPED,
                  "stopped %s and saved in %s; run the same command %s to resume", cause,
                  run->checkpoint_path, again);
    else if (run->comm->rank == 0)
        error_set(run->error, PF_FAILED,
                  "stopped %s, but could not save: %s. To resume from the last checkpoint, if "
                  "there was one, run the same command %s",
                  cause, error.message, again);
    (void)comm_agree(run->comm, run->error);
}

static const char *discarded_path(const Run *run, char path[2 * PATH_MAX]) {
    (void)snprintf(path, 2 * (size_t)PATH_MAX, "%s.discarded", run->checkpoint_path);
    return path;
}

bool checkpoint_discard(Run *run) {
    char path[2 * PATH_MAX];
    if (run->comm->rank == 0 && access(run->checkpoint_path, F_OK) == 0) {
        if (rename(run->checkpoint_path, discarded_path(run, path)) == 0)
            monitor_note(run->monitor,
                         "starting over; the old checkpoint is kept as %s until this job is done",
                         path);
        else
            (void)fail_to_write(run->error, path, errno);
    }
    return comm_agree(run->comm, run->error);
}

void checkpoint_remove(const Run *run) {
    char path[2 * PATH_MAX];
    if (run->comm->rank != 0 || !run->checkpoint_path)
        return;
    (void)unlink(discarded_path(run, path));
    (void)unlink(run->checkpoint_path);
}

/* Adds the cure to an error from reading the checkpoint, and shares it. The lowest failing rank
 * speaks, so any other one knows that the file is sound. */
static bool agree_on_reading(Run *run) {
    pf_error *error = run->error;
    size_t used = failed(error) ? strlen(error->message) : 0, room = sizeof error->message - used;
    if (failed(error) && run->comm->rank > 0)
        (void)snprintf(error->message + used, room,
                       "; that is on rank %d, and rank 0 can read it: every node must see the same "
                       "checkpoint, on a shared file system",
                       run->comm->rank);
    else if (failed(error) && access(run->checkpoint_path, R_OK) == 0)
        (void)snprintf(error->message + used, room,
                       "; to discard the checkpoint and start over, add --restart");
    return comm_agree(run->comm, error);
}

static bool check_ownership(Run *run, Store *store) {
    const char *path = run->checkpoint_path;
    char differences[1024];
    if (!checkpoint_is(store))
        return fail(run->error, "%s is not a checkpoint", path);
    if (load_version(store, "format_version") > CHECKPOINT_VERSION)
        return fail(run->error, "%s is a checkpoint of a newer proxfit; resume it with that", path);
    if (identity_differs(run, store, differences, sizeof differences))
        return fail(run->error, "%s is the checkpoint of another job: %s", path, differences);
    return !failed(run->error);
}

static bool fits_position(const Run *run, const pf_model *saved) {
    const Position *at = &run->at;
    if (at->fits < 1 || at->fits > run->planned || at->fit < 0 || at->fit >= at->fits ||
        at->fold < 0 || at->fold > run->folds.count + 1 || at->history_stride < 1)
        return false;
    bool keeps_all = at->fold == 0 || run->options->fold_predictions;
    return saved->fit_count == (keeps_all ? at->fold * at->fits + at->fit : at->fits) &&
           saved->history_count < HISTORY_CAPACITY && saved->outputs == run->model->outputs &&
           saved->schema.features == run->model->schema.features;
}

/* Moves them, as a job that just fits in memory has no room for a copy. */
static bool take_fits(Run *run, pf_model *saved) {
    pf_model *model = run->model;
    if (!fits_position(run, saved))
        return fail(run->error, "%s is damaged: its parts disagree", run->checkpoint_path);
    pool_adopt(&model->pool, &saved->pool);
    model->fits = saved->fits;
    model->fit_count = model->fit_capacity = saved->fit_count;
    for (int64_t i = 0; i < saved->history_count; i++)
        model->history[i] = saved->history[i];
    model->history_count = saved->history_count;
    model->null_loss = saved->null_loss;
    model->run.resumed = true;
    return true;
}

static void read_file(Run *run, Store *store) {
    if (!check_ownership(run, store))
        return;
    load_members(store, position_members, &run->at);
    run->progress = checkpoint_info(store).progress;
    pf_model *saved = model_read(store, run->error);
    if (saved && take_fits(run, saved)) {
        store_read(store, "checkpoint/lambdas", FIELD_REAL, run->lambdas, run->at.fits);
        store_read(store, "checkpoint/fold_scores", FIELD_REAL, run->fold_scores,
                   run->folds.count * run->at.fits);
    }
    model_destroy(saved);
    int64_t limit = run->options->max_iter;
    if (limit > 0 && run->at.iterations > limit)
        error_set(run->error, PF_FAILED,
                  "%s is already at iteration %lld, past --max-iter %lld, which counts across "
                  "resumes; to go on, raise it",
                  run->checkpoint_path, (long long)run->at.iterations, (long long)limit);
}

bool checkpoint_load(Run *run) {
    run->resumed_from = store_open(run->checkpoint_path, run->error);
    if (run->resumed_from)
        read_file(run, run->resumed_from);
    /* A node's own disk, or its cache of a shared one, may hold an earlier save. */
    double seconds = run->at.seconds;
    comm_broadcast(run->comm, &seconds, sizeof seconds, 0);
    if (seconds != run->at.seconds)
        error_set(run->error, PF_FAILED, "%s is another save of this job", run->checkpoint_path);
    return agree_on_reading(run);
}

/* False, with nothing changed, if the saved state is another release's or too large here. */
static bool load_solver(Run *run, Store *store) {
    if (load_version(store, "solver_version") != SOLVER_STATE_VERSION)
        return false;
    Field fields[SOLVER_MAX_FIELDS];
    char name[FIELD_NAME];
    int count = solver_fields(run->solver, fields);
    for (Field *field = fields; field < fields + count; field++) {
        if (!store_has(store, field_name(field, name)))
            return false;
        field->count = store_count(store, name);
        if (field->count > field->capacity)
            return false;
    }
    for (const Field *field = fields; field < fields + count; field++)
        store_read(store, field_name(field, name), field->type, field->data, field->count);
    return true;
}

bool checkpoint_restore_solver(Run *run) {
    Store *store = run->resumed_from;
    bool exact = load_solver(run, store);
    if (!exact)
        store_read(store, "checkpoint/coefficients", FIELD_REAL, run->coefficients,
                   model_coefficient_count(run->model));
    (void)store_close(store);
    run->resumed_from = NULL;
    if (!agree_on_reading(run))
        return false;
    if (exact)
        return solver_restore(run->solver, run->error);
    monitor_note(run->monitor,
                 "the solver's state is from another release or layout, so the fit goes on "
                 "from its coefficients: within --tol, but not bit for bit");
    solver_set_coefficients(run->solver, run->coefficients);
    return solver_start(run->solver, run->lambdas[run->at.fit], run->error);
}
