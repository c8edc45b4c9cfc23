/* How the ranks of a node share its CPUs. Private to this folder and its tests. */
#pragma once

#include "comm/comm.h"

#include <sched.h>

/* One rank's view of its node. */
typedef struct {
    int ranks;
    int users[CPU_SETSIZE]; /* how many of them may run on each CPU */
    cpu_set_t own;
    double budget; /* the CPUs that a quota or SLURM grants them all; may be infinite */
} NodeView;

/* Local. The rank's CPUs, each divided among its users, within the budget; at least 1. */
int layout_fair_threads(const NodeView *node);

/* Fills threads, node_ranks, mixed and advice. Unless `may_unbind`, CPU masks stay as they are. */
void layout_choose(Comm *comm, int threads, bool may_unbind);
