#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_bool signalled;
static bool under_nohup;

static void note_nohup(void) {
    struct sigaction hang_up;
    under_nohup = sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler == SIG_IGN;
}

/* Runs before any library starts: UCX, which many MPIs load, takes SIGHUP for itself. */
__attribute__((used, section(".preinit_array"))) static void (*const at_start)(void) = note_nohup;

static void note_signal(int number) {
    (void)number;
    atomic_store(&signalled, true);
}

static void handle_ending_signals(void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    (void)sigaction(SIGTERM, &action, NULL);
    (void)sigaction(SIGINT, &action, NULL);
    action.sa_handler = under_nohup ? SIG_IGN : handler;
    (void)sigaction(SIGHUP, &action, NULL);
}

void catch_stop_signals(void) {
    /* The warnings of schedulers and of a limit on CPU time. */
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    (void)sigaction(SIGUSR1, &action, NULL);
    (void)sigaction(SIGUSR2, &action, NULL);
    (void)sigaction(SIGXCPU, &action, NULL);
    handle_ending_signals(note_signal);
    /* Past a limit on file size, a write then fails like any other. */
    (void)signal(SIGXFSZ, SIG_IGN);
}

void release_stop_signals(void) {
    handle_ending_signals(SIG_DFL);
}

bool stop_signalled(void) {
    return atomic_load(&signalled);
}
