/* Saving a job and taking it up again. Rank 0 writes; every rank reads. A checkpoint is a model
 * file of the finished fits, with a group /checkpoint added. */
#pragma once

#include "fit/run.h"

/* Local. A failure is noted, and leaves the last good checkpoint and the job as they were. */
bool checkpoint_save(Run *run);
/* Collective. Here a failure is the job's error. */
bool checkpoint_save_to_stop(Run *run, const char *cause);

/* Collective. Fills the position, λs, scores and finished fits, and refuses a checkpoint that is
 * damaged or belongs to other data or another problem. */
bool checkpoint_load(Run *run);
/* Collective; for the new solver of the loaded position. */
bool checkpoint_restore_solver(Run *run);
