/*
 * What a process did outside its timed calls. The kernel gives its CPU time as a whole; the part that went into loading
 * programs and into timed calls is taken off, since those are classes of their own.
 */
#include "base/cpu_time.h"

#include "formats/spool/threads.h"

#include <sys/param.h>

/* Nanoseconds; below 0 where unknown. */
struct kernel_counts {
    double cpu, cpu_wait;
};

static struct kernel_counts counts_at_end(const struct lk_spooled_process *process, const struct lk_spool_image *last)
{
    if (process->is_known_by_pid)
        return (struct kernel_counts){(double)lk_process_cpu_ns((int)process->row.pid),
                                      (double)lk_process_cpu_wait_ns((int)process->row.pid)};
    struct kernel_counts counts = {-1, -1};
    if (process->watched) {
        counts.cpu_wait = (double)process->watched->cpu_wait_ns;
        /* lekha-run's last reading of the CPU time is used only if it covers half of the process's life. */
        uint64_t seen = process->watched->when.ticks - process->start_ticks;
        if (seen >= (process->end_ticks - process->start_ticks) / 2)
            counts.cpu = (double)process->watched->cpu_ns;
    }
    if (last->flags & LK_IMAGE_EXITED) {
        counts.cpu = last->cpu_ns ? (double)last->cpu_ns : -1;
        counts.cpu_wait = MAX(counts.cpu_wait, (double)last->cpu_wait_ns - 1);
    } else if (process->reaped_cpu_ns > 0) {
        counts.cpu = MAX(counts.cpu, (double)(process->reaped_cpu_ns - process->children_cpu_ns));
    }
    return counts;
}

/* Adds up the time and the CPU time from each exec to main, in nanoseconds. */
static void add_loading(const struct lk_spool *spool, const struct lk_spooled_process *process, double *ns, double *cpu)
{
    uint64_t exec_ticks = 0, cpu_before = 0;
    double lifetime_start = (double)lk_job_of(spool, process)->offset_ns + process->row.start * 1e9;
    if (process->spawn_ticks)
        *ns += MAX(lk_spool_ns(spool, process->start_ticks) - lifetime_start, 0);
    for (uint32_t i = 0; i < process->image_count; i++) {
        const struct lk_image *image = lk_image_at(spool, process->first_image + i);
        uint64_t start = image->head.start.ticks,
                 unrecorded = exec_ticks && exec_ticks < start ? start - exec_ticks : 0;
        double loading = (double)(unrecorded + image->head.startup_ticks) * spool->ns_per_tick;
        double used = (double)(image->head.loaded_cpu_ns - MIN(cpu_before, image->head.loaded_cpu_ns));
        *ns += loading;
        /* What the first image used before its lifetime began is taken off too. */
        *cpu += i ? MIN(used, loading) : used;
        exec_ticks = image->exec_ticks;
        cpu_before = image->head.cpu_ns;
    }
}

/* No reading covers a call that never returned. It gets the CPU time that no other reading explains, as far as it can.
 */
static double cpu_in_calls(const struct lk_spool *spool, const struct lk_spooled_process *process,
                           const struct lk_held_thread *threads, size_t count, double cpu)
{
    double ended = 0, in_flight = 0, unexplained = cpu;
    for (const struct lk_held_thread *thread = threads; thread < threads + count; thread++) {
        uint64_t ticks = lk_timed_ticks(&thread->saved);
        ended += (double)(ticks - MIN(thread->saved.idle_call_ticks, ticks)) * spool->ns_per_tick;
        if (!lk_is_last_image(spool, thread->image))
            continue;
        const struct lk_spool_call *call = lk_timed_call_in_flight(thread);
        unexplained -= (double)thread->saved.cpu_ns;
        if (call && call->start < process->end_ticks)
            in_flight += (double)(process->end_ticks - call->start) * spool->ns_per_tick;
    }
    return ended + MIN(in_flight, MAX(unexplained, 0));
}

struct lk_time_outside_calls lk_time_outside_calls(const struct lk_spool *spool,
                                                   const struct lk_spooled_process *process,
                                                   const struct lk_held_thread *threads, size_t count)
{
    double loading = 0, loading_cpu = 0;
    add_loading(spool, process, &loading, &loading_cpu);
    struct lk_time_outside_calls outside = {loading / 1e9, -1, -1};
    struct kernel_counts counts = counts_at_end(process, &lk_last_image(spool, process)->head);
    if (counts.cpu <= 0 || process->unrecorded_program)
        return outside;
    double cpu = MAX(counts.cpu - loading_cpu - cpu_in_calls(spool, process, threads, count, counts.cpu), 0);

    /* Threads that run at once use more CPU time than passes. */
    const struct lk_spool_watched *watched = process->watched;
    bool is_parallel = watched && watched->busy_ns > 0 && watched->busy_ns < watched->cpu_ns;
    double serial_share = is_parallel ? (double)watched->busy_ns / (double)watched->cpu_ns : 1;
    /* Children that have no row, such as forks that only compute, count like threads. */
    outside.cpu = (cpu * serial_share + (double)process->unrecorded_cpu_ns) / 1e9;

    /* A thread is preempted in proportion to the CPU time that it uses, but in calls for no longer than it was idle. */
    double ended_threads_wait = 0, idle_elsewhere = MAX(loading - loading_cpu, 0);
    for (const struct lk_held_thread *thread = threads; thread < threads + count; thread++) {
        const struct lk_spool_call *call = lk_timed_call_in_flight(thread);
        uint64_t in_flight = call ? process->end_ticks - MIN(call->start, process->end_ticks) : 0;
        ended_threads_wait += (double)thread->saved.cpu_wait_ns;
        idle_elsewhere += (double)(thread->saved.idle_call_ticks + in_flight) * spool->ns_per_tick;
    }
    double wait = MAX(counts.cpu_wait, ended_threads_wait);
    if (counts.cpu_wait >= 0)
        outside.cpu_wait = MAX(wait * cpu / counts.cpu, wait - idle_elsewhere) * serial_share / 1e9;
    return outside;
}
