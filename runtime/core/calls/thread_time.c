#include "core/calls/thread_time.h"

#include "base/cpu_time.h"
#include "base/float_state.h"
#include "base/system.h"
#include "core/calls/current_call.h"
#include "core/spool/spool.h"
#include "core/system/sandbox.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

/*
 * A reading is a system call. Readings come often only while the thread keeps leaving the CPU, which costs it far more.
 * Reading the wait for a CPU takes a helper thread, and is only worth it for a thread that has often been preempted.
 */
enum { SHORTEST_PERIOD = 1 << 17, LONGEST_PERIOD = 1 << 23, MANY_PREEMPTIONS = 8 };

/* The thread's last reading. */
static __thread struct {
    uint64_t ticks, monotonic_ns, cpu_ns;
    uint64_t timed_ticks; /* The sum of its totals. */
    uint64_t period;      /* In ticks, up to the next. */
    long sleeps, preemptions;
} last __attribute__((tls_model("initial-exec")));

/* The thread's samples. The address in the spool may be one that the parent of a fork has stored since. */
static __thread struct {
    struct lk_spool_samples *samples;
    bool lacks_room;
} own __attribute__((tls_model("initial-exec")));

static void set_sample(struct lk_spool_samples *samples, uint64_t moment, unsigned value)
{
    unsigned place = lk_moment_place(moment), shift = place % 2 * 4;
    uint8_t *pair = &samples->classes[place / 2];
    if ((*pair >> shift & 15U) != value)
        *pair = (uint8_t)((*pair & ~(15U << shift)) | value << shift);
}

/* A signal handler may have forked, and its child must not give the parent's thread an address of its own. */
static struct lk_spool_samples *add_samples(struct lk_spool_thread *thread, uint64_t from)
{
    lk_lock();
    struct lk_spool_samples *samples =
        lk_is_attached() && thread == lk_thread.saved ? lk_spool_alloc(sizeof *samples) : NULL;
    if (samples) {
        samples->from = samples->until = from;
        lk_object_publish(&samples->object, LK_OBJECT_PART);
        __atomic_store_n(&thread->samples, (uintptr_t)samples, __ATOMIC_RELEASE);
    }
    lk_unlock();
    return samples;
}

uint64_t lk_samples_add(struct lk_spool_thread *thread, enum lk_time_class time_class, uint64_t start, uint64_t end)
{
    uint64_t origin = lk_process.origin.ticks, from = MAX(start, origin) - origin, until = MAX(end, origin) - origin;
    struct lk_spool_samples *samples = own.samples;
    /* Most short processes never have a call that covers a moment. */
    if (!samples && !own.lacks_room && lk_moment_after(from, LK_FIRST_STEP_BITS) <= until)
        own.lacks_room = !(samples = own.samples = add_samples(thread, from));
    if (own.lacks_room)
        return UINT64_MAX;
    if (!samples)
        return origin + lk_moment_after(until, LK_FIRST_STEP_BITS);
    until = MAX(until, samples->until);
    unsigned bits = MAX(lk_step_bits_for(until - samples->from), (unsigned)samples->step_bits);
    __atomic_store_n(&samples->step_bits, bits, __ATOMIC_RELEASE);
    uint64_t moment = lk_moment_after(samples->until, bits);
    for (; moment <= until; moment += (uint64_t)1 << bits)
        set_sample(samples, moment, moment > from ? 1 + time_class : 0);
    __atomic_store_n(&samples->until, until, __ATOMIC_RELEASE);
    return origin + moment;
}

/* The step of the whole run can only grow from here. */
void lk_samples_thin(struct lk_spool_thread *thread)
{
    struct lk_spool_samples *samples = (struct lk_spool_samples *)thread->samples;
    if (!samples)
        return;
    unsigned bits = (unsigned)samples->step_bits, run_bits = lk_step_bits_for(samples->until);
    uint8_t kept[sizeof samples->classes] = {0};
    if (run_bits <= bits)
        return;
    for (uint64_t moment = lk_moment_after(samples->from, run_bits); moment <= samples->until;
         moment += (uint64_t)1 << run_bits) {
        unsigned place = lk_moment_place(moment);
        kept[place / 2] |= samples->classes[place / 2] & 15U << place % 2 * 4;
    }
    __atomic_store_n(&samples->step_bits, run_bits, __ATOMIC_RELEASE);
    memcpy(samples->classes, kept, sizeof kept);
}

/*
 * The thread's CPU time at `monotonic_ns`. The kernel's clock of that time is exact, but reading it lets the scheduler
 * preempt the thread there and then, which would move every wait for a CPU into a call. So it is only read after the
 * thread has slept. Without a switch the time is known anyway, and after a preemption a value from the last tick will
 * do.
 */
static uint64_t cpu_ns_at(uint64_t monotonic_ns, const struct rusage *usage)
{
    if (last.monotonic_ns && usage->ru_nivcsw == last.preemptions && usage->ru_nvcsw == last.sleeps)
        return last.cpu_ns + (monotonic_ns - last.monotonic_ns);
    int64_t exact = !last.monotonic_ns || usage->ru_nivcsw == last.preemptions ? lk_thread_cpu_ns() : -1;
    return MAX((uint64_t)(exact < 0 ? lk_usage_cpu_ns(usage) : exact), last.cpu_ns);
}

/* Takes the place of the last reading. False if the kernel does not tell; there are then no more. */
static bool take_reading(struct lk_spool_thread *thread, uint64_t now, uint64_t call_ticks)
{
    struct rusage usage;
    uint64_t monotonic_ns = lk_clock_ns(CLOCK_MONOTONIC);
    bool were_optional = lk_sandbox_set_calls_optional(true), is_told = LK_SYS(getrusage, RUSAGE_THREAD, &usage) == 0;
    uint64_t cpu_ns = is_told ? cpu_ns_at(monotonic_ns, &usage) : 0;
    lk_sandbox_set_calls_optional(were_optional);
    thread->next_reading = is_told ? now + last.period : UINT64_MAX;
    if (!is_told)
        return false;
    thread->cpu_ns += cpu_ns - last.cpu_ns;
    last = (typeof(last)){now,         monotonic_ns,   cpu_ns,         lk_timed_ticks(thread) + call_ticks,
                          last.period, usage.ru_nvcsw, usage.ru_nivcsw};
    return true;
}

/*
 * Readings are taken at both ends of calls. So the time since the last consists of short stretches, and then perhaps of
 * one long call or one long gap between calls. If there is such a stretch, it is where the thread left the CPU. What it
 * cannot explain is shared out evenly.
 */
void lk_read_cpu_time(struct lk_spool_thread *thread, uint64_t now, uint64_t call_ticks)
{
    LK_KEEP_FLOAT_STATE();
    const typeof(last) before = last;
    if (!take_reading(thread, now, call_ticks) || now <= before.ticks || last.monotonic_ns <= before.monotonic_ns)
        return;
    double ticks = (double)(now - before.ticks), timed = MIN((double)(last.timed_ticks - before.timed_ticks), ticks);
    double busy_share = (double)(last.cpu_ns - before.cpu_ns) / (double)(last.monotonic_ns - before.monotonic_ns);
    double idle = ticks * MAX(1 - busy_share, 0);
    last.period = idle > ticks / 8 ? SHORTEST_PERIOD : MIN(2 * last.period, LONGEST_PERIOD);
    thread->next_reading = now + last.period;

    double stretch = call_ticks ? MIN((double)call_ticks, timed) : ticks - timed;
    if (call_ticks ? stretch < ticks / 2 : ticks < 2 * (double)before.period)
        stretch = 0;
    double in_stretch = MIN(idle, stretch), others = ticks - stretch, other_calls = timed - (call_ticks ? stretch : 0);
    double in_calls = (call_ticks ? in_stretch : 0) + (others >= 1 ? (idle - in_stretch) * other_calls / others : 0);
    thread->idle_call_ticks += (uint64_t)MAX(in_calls, 0);
}

void lk_thread_time_begin(struct lk_spool_thread *thread)
{
    own = (typeof(own)){(struct lk_spool_samples *)thread->samples, false};
    last = (typeof(last)){.period = SHORTEST_PERIOD};
    take_reading(thread, lk_now(), 0);
}

void lk_thread_time_end(struct lk_spool_thread *thread)
{
    struct rusage usage;
    /* The first thread stays among the process's threads, whose waits are read at its exit. */
    if (lk_thread.id == lk_process.pid)
        return;
    bool were_optional = lk_sandbox_set_calls_optional(true);
    if (LK_SYS(getrusage, RUSAGE_THREAD, &usage) == 0 && usage.ru_nivcsw >= MANY_PREEMPTIONS) {
        int64_t wait_ns = lk_thread_cpu_wait_ns(lk_thread.id);
        thread->cpu_wait_ns += (uint64_t)MAX(wait_ns, 0);
    }
    lk_sandbox_set_calls_optional(were_optional);
}
