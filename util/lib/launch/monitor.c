#include "launch/monitor.h"

#include "base/clock.h"
#include "base/cpu_time.h"
#include "base/system.h"
#include "format/threads.h"
#include "formats/spool/blocked.h"
#include "job/extent.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/*
 * The time between checks is a hundredth of the run's age, within these bounds. It grows if the checks would take more
 * than a small share of a CPU.
 */
#define SHORTEST_PERIOD_NS UINT64_C(100000000)
#define LONGEST_PERIOD_NS UINT64_C(10000000000)
enum { LOOKS_IN_AGE = 100, PERIOD_PER_COST = 200, MAX_EXTENTS = 64 };

/* Its objects are changed in place, so its extents stay mapped. */
static void *new_object(struct lk_monitor *monitor, size_t size)
{
    void *object = monitor->extent ? lk_extent_alloc(monitor->extent, size) : NULL;
    if (object || monitor->extent_count >= MAX_EXTENTS)
        return object;
    monitor->extent = lk_sampler_take_extent(monitor->sampler, monitor->extent_count ? 64 << 10 : 8 << 10);
    monitor->extent_count += monitor->extent != NULL;
    return monitor->extent ? lk_extent_alloc(monitor->extent, size) : NULL;
}

static struct lk_anchor now_of(const struct lk_monitor *monitor)
{
    return lk_clock_anchor(monitor->sampler->image->run->header->flags & LK_SPOOL_TSC);
}

/* A thread that stays in one call, or comes back to the same, keeps one object. */
static void note_blocked_thread(struct lk_monitor *monitor, int pid, int thread)
{
    struct lk_blocked_call call;
    uint64_t ticks = now_of(monitor).ticks;
    if (!lk_find_blocked_call(pid, thread, &call))
        return;
    struct lk_spool_blocked **latest =
        lk_map_entry(&monitor->blocked, (uint64_t)thread, &(void *){NULL}, sizeof(void *));
    if (!latest)
        return;
    struct lk_spool_blocked *blocked = *latest;
    if (blocked && blocked->pid == pid && blocked->argument == call.argument && strcmp(blocked->path, call.path) == 0) {
        __atomic_store_n(&blocked->ticks, ticks, __ATOMIC_RELAXED);
    } else if ((blocked = *latest = new_object(monitor, sizeof *blocked + strlen(call.path) + 1))) {
        *blocked = (struct lk_spool_blocked){blocked->object, pid, thread, ticks, call.argument, call.is_fifo};
        stpcpy(blocked->path, call.path);
        lk_object_publish(&blocked->object, LK_OBJECT_BLOCKED);
    }
}

static void note_blocked_threads(struct lk_monitor *monitor, int pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        if (*entry->d_name != '.')
            note_blocked_thread(monitor, pid, (int)strtol(entry->d_name, NULL, 10));
    if (threads)
        closedir(threads);
}

/* Returns whether the process has hardly used a CPU since the last look, and so may be blocked. */
static bool update(const struct lk_monitor *monitor, struct lk_spool_watched *watched)
{
    int64_t cpu_ns = lk_process_cpu_ns((int)watched->pid), wait_ns = lk_process_cpu_wait_ns((int)watched->pid);
    struct lk_anchor now = now_of(monitor);
    if (cpu_ns < 0)
        return false;
    int64_t used = cpu_ns - watched->cpu_ns, passed = (int64_t)(now.monotonic_ns - watched->when.monotonic_ns);
    watched->busy_ns += MIN(used, passed);
    watched->cpu_ns = cpu_ns;
    watched->cpu_wait_ns = MAX(watched->cpu_wait_ns, wait_ns); /* A thread that ends takes its share with it. */
    watched->when = now;
    return used < passed / 2;
}

static void look_at(struct lk_monitor *monitor, int pid)
{
    uint64_t birth = lk_process_birth(pid);
    struct lk_spool_watched **known =
        birth ? lk_map_entry(&monitor->watched, lk_key_pair((uint64_t)pid, birth), &(void *){NULL}, sizeof(void *))
              : NULL;
    if (!known)
        return;
    struct lk_spool_watched *watched = *known ?: new_object(monitor, sizeof *watched);
    if (!watched)
        return;
    if (!*known)
        *watched = (struct lk_spool_watched){watched->object, pid, birth, monitor->last_look, .cpu_wait_ns = -1};
    bool may_be_blocked = update(monitor, watched);
    lk_object_publish(&watched->object, LK_OBJECT_WATCHED);
    *known = watched;
    if (pid == monitor->sampler->command)
        monitor->command = watched;
    if (may_be_blocked)
        note_blocked_threads(monitor, pid);
}

uint64_t lk_monitor_poll(struct lk_monitor *monitor)
{
    const struct lk_launcher_image *image = monitor->sampler->image;
    if (!image->extent)
        return UINT64_MAX;
    uint64_t now = lk_clock_ns(CLOCK_MONOTONIC), age = now - image->run->header->origin.monotonic_ns;
    if (!monitor->due_ns) {
        monitor->last_look = image->run->header->origin;
        monitor->due_ns = now + SHORTEST_PERIOD_NS;
    }
    if (now < monitor->due_ns)
        return monitor->due_ns - now;
    uint64_t cpu_before = lk_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct lk_index pids = {0};
    lk_sampler_find_processes(monitor->sampler, &pids);
    for (size_t i = 0; i < pids.count; i++)
        look_at(monitor, (int)pids.keys[i]);
    lk_index_free(&pids);
    uint64_t period = MAX(MIN(MAX(age / LOOKS_IN_AGE, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS),
                          PERIOD_PER_COST * (lk_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before));
    monitor->last_look = now_of(monitor);
    monitor->due_ns = monitor->last_look.monotonic_ns + period;
    return period;
}

void lk_monitor_finish(struct lk_monitor *monitor)
{
    if (monitor->command)
        update(monitor, monitor->command);
    lk_map_free(&monitor->watched);
    lk_map_free(&monitor->blocked);
}
