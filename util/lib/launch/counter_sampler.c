#include "launch/counter_sampler.h"

#include "base/system.h"
#include "format/hash.h"
#include "job/counter_plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The same on every architecture. */
enum { PIDFD_OPEN = 434, PIDFD_GETFD = 438 };

/* A copy of the process's descriptor, if that is an event; else -1. */
static int borrow_event(int pidfd, int number)
{
    static const char kind[] = "anon_inode:[perf_event]";
    char path[48], target[sizeof kind + 1] = "";
    int fd = (int)lk_system_call(PIDFD_GETFD, pidfd, number, 0, 0, 0, 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (fd >= 0 && (readlink(path, target, sizeof kind) < 0 || strcmp(target, kind) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

/* Whether the process was started with this setting, or with none of its own. Another means other events. */
static bool has_setting(int pid, const char *list)
{
    static const char name[] = "LEKHA_PAPI=";
    char path[32], *entry = NULL;
    size_t size = 0;
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *environment = fopen(path, "re");
    bool agrees = environment;
    while (agrees && getdelim(&entry, &size, '\0', environment) > 0)
        agrees = strncmp(entry, name, strlen(name)) != 0 || strcmp(entry + strlen(name), list) == 0;
    if (environment)
        fclose(environment);
    free(entry);
    return agrees;
}

void lk_sample_counters(const struct lk_run *run, int pid, struct lk_sampled_counter counters[LK_MAX_PAPI_COUNTERS])
{
    const char *list = run->settings->papi_counters;
    const struct lk_counter_plan *plan = list ? lk_counter_plan_find(run->header, list) : NULL;
    int pidfd = plan && has_setting(pid, list) ? (int)lk_system_call(PIDFD_OPEN, pid, 0, 0, 0, 0, 0) : -1;
    if (pidfd < 0)
        return;
    int fds[LK_MAX_PERF_EVENTS];
    int64_t values[LK_MAX_PAPI_COUNTERS];
    for (int i = 0; i < LK_MAX_PERF_EVENTS; i++)
        fds[i] = (uint32_t)i < plan->event_count ? borrow_event(pidfd, LK_HIGHEST_FIRST_EVENT_FD + i) : -1;
    lk_counter_plan_read(plan, fds, values);
    for (int i = 0; i < LK_MAX_PAPI_COUNTERS; i++)
        if (values[i] >= 0)
            counters[i] = (struct lk_sampled_counter){lk_name_id(plan->counters[i].name), values[i]};
    for (int i = 0; i < LK_MAX_PERF_EVENTS; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    close(pidfd);
}
