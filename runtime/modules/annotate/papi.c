/*
 * The counters that LEKHA_PAPI names. PAPI itself is never loaded into the program: it allocates, is unsafe in signal
 * handlers and after a fork, and the program may want it for itself. The command lekha-papi asks it once for each run
 * and node which of the kernel's events make up each counter, and every process then opens and reads those directly.
 */
#include "base/float_state.h"
#include "base/system.h"
#include "core/hooks.h"
#include "core/lifetime/packer.h"
#include "core/system/sandbox.h"
#include "job/counter_plan.h"
#include "job/spool_file.h"
#include "modules/annotate/annotator.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

#define NOTICE "papi"

/* Bits of perf_event_attr's word of flags, which follows `read_format`. Older headers lack a name for the last. */
#define INHERIT (UINT64_C(1) << 1)
#define INHERIT_THREAD (UINT64_C(1) << 35)

/* Under the lock. */
static struct {
    const struct lk_counter_plan *plan; /* NULL while nothing is counted. */
    int fds[LK_MAX_PERF_EVENTS];
    uint64_t ids[LK_MAX_PERF_EVENTS]; /* By which the kernel knows the events. */
    struct lk_spool_row *rows[LK_MAX_PAPI_COUNTERS];
    bool has_told_of_estimates, is_forked;
} papi;

/* What holds for the whole program is told by its first process only. */
static void tell(const char *subject, const char *text, const char *detail)
{
    char line[384];
    snprintf(line, sizeof line, "%s %s%s", subject, text, detail);
    if (!papi.is_forked)
        lk_spool_notice(NOTICE, line);
}

/* Threads inherit the event. Child processes do not, as they open their own. */
static long open_event(const struct lk_perf_event *event, uint64_t inheritance)
{
    struct perf_event_attr attributes = {
        .type = event->type,
        .size = PERF_ATTR_SIZE_VER1,
        .config = event->config[0],
        .config1 = event->config[1],
        .config2 = event->config[2],
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    uint64_t flags = event->exclusions | inheritance;
    memcpy((char *)&attributes + offsetof(struct perf_event_attr, read_format) + sizeof flags, &flags, sizeof flags);
    return LK_SYS(perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Out of the program's way, so that its own descriptors get the numbers that they would without us. */
static long move_up(long fd, long event)
{
    struct rlimit limit = {0};
    LK_SYS(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    long first = MIN((long)MIN(limit.rlim_cur, INT_MAX) - 2L * LK_MAX_PERF_EVENTS, LK_HIGHEST_FIRST_EVENT_FD);
    long moved = first >= LK_MAX_PERF_EVENTS ? LK_SYS(fcntl, fd, F_DUPFD_CLOEXEC, first + event) : -EMFILE;
    LK_SYS(close, fd);
    if (moved < 0 || moved == first + event)
        return moved;
    LK_SYS(close, moved);
    return -EMFILE;
}

static const char *counter_using(size_t event)
{
    for (const struct lk_papi_counter *counter = papi.plan->counters;; counter++)
        for (size_t i = 0; i < counter->step_count; i++)
            if (counter->steps[i].kind == 'N' && counter->steps[i].value == event)
                return counter->name;
}

static void open_events(void)
{
    bool includes_children = false;
    for (size_t i = 0; i < papi.plan->event_count; i++) {
        long fd = open_event(&papi.plan->events[i], INHERIT | INHERIT_THREAD);
        if (fd == -EINVAL)
            includes_children |= (fd = open_event(&papi.plan->events[i], INHERIT)) >= 0;
        fd = fd < 0 ? fd : move_up(fd, (long)i);
        papi.fds[i] = (int)MAX(fd, -1);
        if (fd >= 0)
            LK_SYS(ioctl, fd, PERF_EVENT_IOC_ID, &papi.ids[i]);
        else if (fd == -ENOENT || fd == -EOPNOTSUPP || fd == -ENODEV)
            tell(counter_using(i), "is not counted: this machine has no such counter", "");
        else if (fd == -EACCES)
            tell(counter_using(i), "is not counted: /proc/sys/kernel/perf_event_paranoid forbids it", "");
        else
            tell(counter_using(i), "is not counted: ", lk_error_text((int)-fd));
    }
    /* For the values that lekha-run reads, should the process be killed before its own first frame. */
    for (size_t i = 0; i < papi.plan->counter_count; i++)
        lk_file_labelled(papi.plan->counters[i].name, 0);
    if (includes_children)
        tell("before Linux 5.13,", "the counters of a process include its children, which also have their own", "");
}

/* The program may have closed the descriptor, and its number may now be one of the program's. */
static bool still_has_event(size_t i)
{
    uint64_t id = 0;
    return papi.fds[i] >= 0 && LK_SYS(ioctl, papi.fds[i], PERF_EVENT_IOC_ID, &id) == 0 && id == papi.ids[i];
}

static void begin_child(void)
{
    if (!papi.plan)
        return;
    for (size_t i = 0; i < papi.plan->event_count; i++)
        if (still_has_event(i))
            LK_SYS(close, papi.fds[i]);
    memset(papi.rows, 0, sizeof papi.rows);
    papi.is_forked = true;
    open_events();
}

/* A child that only computes would otherwise record nothing, not even its counters. */
static void record_child(void)
{
    lk_is_recording();
}

static const struct lk_counter_plan *obtain_plan(void)
{
    const struct lk_counter_plan *plan = lk_counter_plan_find(lk_run.header, lk_settings.papi_counters);
    struct lk_spool_shared *shared = lk_spool_shared(lk_run.header);
    if (plan || lk_sandbox_has_filters() || !lk_reserve_mapped(shared->plans, sizeof shared->plans))
        return plan;
    __atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_HAS_COUNTER_PLAN, __ATOMIC_RELEASE);
    lk_run_helper("lekha-papi",
                  (const char *[]){lk_settings.papi_counters, lk_settings.papi_library ?: "libpapi.so", NULL});
    return lk_counter_plan_find(lk_run.header, lk_settings.papi_counters);
}

__attribute__((constructor)) static void start_counting(void)
{
    if (!lk_is_recording() || !lk_settings.papi_counters || (lk_process.image->flags & LK_IMAGE_LEFT_OUT))
        return;
    const struct lk_counter_plan *plan = obtain_plan();
    lk_lock();
    if (!plan)
        tell("LEKHA_PAPI", "is ignored, as lekha-papi could not look up its counters", "");
    for (size_t i = 0; plan && i < LK_MAX_PAPI_COUNTERS + 1; i++)
        if (*plan->problems[i])
            tell("LEKHA_PAPI:", plan->problems[i], "");
    if ((papi.plan = plan && plan->counter_count ? plan : NULL))
        open_events();
    lk_unlock();
    if (papi.plan)
        pthread_atfork(NULL, NULL, record_child);
}

bool lk_papi_is_counting(void)
{
    return papi.plan;
}

static const struct lk_spool_name *name_of(const char *text)
{
    const struct lk_file *label = lk_file_labelled(text, 0);
    return label ? label->name : NULL;
}

/* The main thread owns the row, whichever thread ends a frame. */
static struct lk_spool_row *add_row(const char *counter)
{
    const struct lk_spool_name *name = name_of(counter), *group = name_of(LK_PAPI_GROUP);
    struct lk_spool_row *definition =
        name && group ? lk_row_new(LK_TABLE_ID_counter_definitions, LK_COLUMNS(counter_definitions)) : NULL;
    struct lk_spool_row *row = definition ? lk_row_new(LK_TABLE_ID_counters, LK_COLUMNS(counters)) : NULL;
    if (!row) {
        lk_lose_call();
        return NULL;
    }
    *LK_CELLS_OF(definition, counter_definitions) = (struct lk_counter_definitions_cells){
        .id = name->id, .group = group->id, .unit = UINT64_MAX, .kind = LEKHA_RUNNING_TOTAL};
    *LK_CELLS_OF(row, counters) = (struct lk_counters_cells){.thread = (uint64_t)lk_process.pid, .id = name->id};
    row->name_serial = name->serial;
    lk_object_publish(&definition->object, LK_OBJECT_ROW);
    lk_object_publish(&row->object, LK_OBJECT_ROW);
    return row;
}

size_t lk_papi_read(struct lk_recorder *recorder, uint64_t now, struct lk_spool_row *changed[LK_MAX_PAPI_COUNTERS])
{
    LK_KEEP_FLOAT_STATE();
    for (size_t i = 0; i < papi.plan->event_count; i++) {
        if (papi.fds[i] >= 0 && !still_has_event(i)) {
            papi.fds[i] = -1;
            papi.is_forked = false;
            tell(counter_using(i),
                 "is no longer counted, since the program has closed the descriptor through which lekha read it", "");
        }
    }
    int64_t values[LK_MAX_PAPI_COUNTERS];
    if (lk_counter_plan_read(papi.plan, papi.fds, values) && !papi.has_told_of_estimates) {
        papi.has_told_of_estimates = true;
        lk_spool_notice(NOTICE, "the counters are estimates, since their events had to take turns on the hardware; "
                                "name fewer in LEKHA_PAPI to get exact values");
    }
    size_t count = 0;
    for (size_t i = 0; i < papi.plan->counter_count; i++) {
        if (values[i] >= 0 && (papi.rows[i] = papi.rows[i] ?: add_row(papi.plan->counters[i].name)))
            lk_counter_add(recorder, changed[count++] = papi.rows[i], (double)values[i], now);
    }
    return count;
}

LK_HOOKS = {.image_begins = begin_child};
