/*
 * The witness is an idle child of lekha-run in the same process group. A signal that is sent to the group reaches the
 * command directly, and lekha-run must not pass it on a second time. Nothing in a signal tells whether it was sent to
 * a group; but if it was, the witness has it too.
 */
#ifndef LK_LAUNCH_WITNESS_H
#define LK_LAUNCH_WITNESS_H

#include <signal.h>
#include <stdbool.h>

struct lk_witness {
    pid_t pid; /* 0 if there is none; it has then seen no signal. */
    int socket;
};

/*
 * Call it before joining the run, of which the witness must not be a member. `own_words` is main's argv, and `command`
 * the part of it that holds the command. The witness ends when this process does.
 */
void lk_witness_start(struct lk_witness *witness, char **own_words, char *const *command);

/* Whether the witness has had this signal from the same sender. If so, it forgets it. */
bool lk_witness_take(struct lk_witness *witness, const siginfo_t *signal);

void lk_witness_forget_all(struct lk_witness *witness);

/* Call it just before this process stops. The witness continues it as soon as `command` is no longer stopped. */
void lk_witness_watch_stopped(struct lk_witness *witness, pid_t command);

void lk_witness_end(struct lk_witness *witness);

static inline bool lk_is_stop_signal(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* Whether the kernel discards the pending signal `earlier` when `later` is sent. */
static inline bool lk_signal_cancels(int later, int earlier)
{
    return later == SIGCONT ? lk_is_stop_signal(earlier) : earlier == SIGCONT && lk_is_stop_signal(later);
}

#endif
