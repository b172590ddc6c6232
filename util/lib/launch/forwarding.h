/* Passing on to the command the signals that reach lekha-run and have not reached it, and following its stops. */
#ifndef LK_LAUNCH_FORWARDING_H
#define LK_LAUNCH_FORWARDING_H

#include "launch/witness.h"

#include <stddef.h>
#include <stdint.h>

enum { LK_MAX_HELD_SIGNALS = 64 };

/* Starts as {.witness, .command}. This process must keep all signals blocked while it uses one. */
struct lk_forwarder {
    struct lk_witness *witness;
    pid_t command;
    size_t held_count;
    struct lk_held_signal {
        siginfo_t info;
        uint64_t arrival_ns;
    } held[LK_MAX_HELD_SIGNALS];
};

/* Call it while the command has yet to be executed and still blocks all signals. It gets those that came before it. */
void lk_forward_early_signals(struct lk_forwarder *forwarder);

/* Waits for a signal, for at most `timeout_ns`, and deals with it. The command's end or stop also ends the wait. */
void lk_forward_next_signal(struct lk_forwarder *forwarder, uint64_t timeout_ns);

/*
 * Stops this process by the signal that has stopped the command, so that a shell sees it, and returns once continued.
 * While signals remain to be dealt with, it returns at once.
 */
void lk_stop_like_command(struct lk_forwarder *forwarder, int number);

#endif
