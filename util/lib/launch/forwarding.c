#include "launch/forwarding.h"

#include "base/clock.h"
#include "base/system.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/*
 * Slurm and systemd signal each process of a job in turn. So a signal is held this long, in case the witness and the
 * command are still to get theirs.
 */
enum { HOLD_NS = 20000000 };

/* timeout(1) signals its child and then its group. Two so close together would have reached the command as one. */
enum { MERGE_NS = 5000000 };

enum { NS_PER_SECOND = 1000000000 };

static bool take_pending(int number, siginfo_t *info)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return sigtimedwait(&set, info, &(struct timespec){0}) > 0;
}

/* The kernel's news of our children, what our own calls have earned, and what the command sends to its parent. */
static bool is_for_launcher(const struct lk_forwarder *forwarder, const siginfo_t *info)
{
    if (info->si_code > 0)
        return info->si_signo == SIGCHLD;
    return info->si_pid == getpid() || info->si_pid == forwarder->command ||
           (info->si_pid && info->si_pid == forwarder->witness->pid);
}

static void send_to_command(const struct lk_forwarder *forwarder, const siginfo_t *info)
{
    /* A queued signal keeps its value and its sender. The kernel lets no other kind do so. */
    if (info->si_code != SI_QUEUE || LK_SYS(rt_sigqueueinfo, forwarder->command, info->si_signo, info) < 0)
        kill(forwarder->command, info->si_signo);
}

/*
 * Deals with a signal that our group has had. The command may have made a group of its own since, as timeout(1) does.
 * If we lead our group, it would have led that one without us, and so would have stayed in it.
 */
static void follow_group_signal(const struct lk_forwarder *forwarder, const siginfo_t *info)
{
    if (getpgrp() == getpid() && getpgid(forwarder->command) == forwarder->command)
        kill(-forwarder->command, info->si_signo);
}

/* Returns whether the witness has had the signal too, in which case nothing more is to be done. */
static bool settle_with_witness(struct lk_forwarder *forwarder, const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE || !lk_witness_take(forwarder->witness, info))
        return false;
    follow_group_signal(forwarder, info);
    /* The witness may have had two as one that we get as two. Anyone else's signal is still to be dealt with. */
    for (siginfo_t again; info->si_signo < SIGRTMIN && take_pending(info->si_signo, &again);) {
        if (!lk_witness_take(forwarder->witness, &again) && again.si_pid != info->si_pid &&
            !is_for_launcher(forwarder, &again))
            send_to_command(forwarder, &again);
    }
    return true;
}

static void remove_held(struct lk_forwarder *forwarder, size_t index)
{
    forwarder->held_count--;
    memmove(&forwarder->held[index], &forwarder->held[index + 1],
            (forwarder->held_count - index) * sizeof *forwarder->held);
}

static void release_oldest(struct lk_forwarder *forwarder)
{
    siginfo_t info = forwarder->held[0].info;
    remove_held(forwarder, 0);
    if (!settle_with_witness(forwarder, &info))
        send_to_command(forwarder, &info);
}

static void receive(struct lk_forwarder *forwarder, const siginfo_t *info)
{
    uint64_t now = lk_clock_ns(CLOCK_MONOTONIC);
    if (info->si_signo == SIGCHLD && info->si_code > 0)
        return;
    bool is_settled = settle_with_witness(forwarder, info);
    if (is_for_launcher(forwarder, info))
        return;
    for (size_t i = forwarder->held_count; i-- > 0;) {
        const struct lk_held_signal *held = &forwarder->held[i];
        bool is_same = held->info.si_signo == info->si_signo && held->info.si_pid == info->si_pid;
        if (lk_signal_cancels(info->si_signo, held->info.si_signo) ||
            (is_settled && is_same && info->si_signo < SIGRTMIN && now - held->arrival_ns < MERGE_NS))
            remove_held(forwarder, i);
    }
    if (is_settled)
        return;
    if (forwarder->held_count == LK_MAX_HELD_SIGNALS)
        release_oldest(forwarder);
    forwarder->held[forwarder->held_count++] = (struct lk_held_signal){*info, now};
}

void lk_forward_early_signals(struct lk_forwarder *forwarder)
{
    sigset_t all;
    sigfillset(&all);
    /* One that the command has had already is still pending there, and merges with ours. */
    for (siginfo_t info; sigtimedwait(&all, &info, &(struct timespec){0}) > 0;)
        if (!is_for_launcher(forwarder, &info))
            send_to_command(forwarder, &info);
    lk_witness_forget_all(forwarder->witness);
}

void lk_forward_next_signal(struct lk_forwarder *forwarder, uint64_t timeout_ns)
{
    uint64_t age = forwarder->held_count ? lk_clock_ns(CLOCK_MONOTONIC) - forwarder->held[0].arrival_ns : 0;
    if (age >= HOLD_NS) {
        release_oldest(forwarder);
        return;
    }
    timeout_ns = forwarder->held_count ? MIN(timeout_ns, HOLD_NS - age) : timeout_ns;
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_SECOND), (long)(timeout_ns % NS_PER_SECOND)};
    sigset_t all;
    siginfo_t info;
    sigfillset(&all);
    if (sigtimedwait(&all, &info, timeout_ns == UINT64_MAX ? NULL : &timeout) > 0)
        receive(forwarder, &info);
}

static bool has_pending_signals(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&pending, number) == 1)
            return true;
    return false;
}

void lk_stop_like_command(struct lk_forwarder *forwarder, int number)
{
    lk_witness_watch_stopped(forwarder->witness, forwarder->command);
    /* One of them may be a SIGCONT, which our own stop would discard. */
    if (forwarder->held_count || has_pending_signals())
        return;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}
