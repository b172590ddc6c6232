#include "launch/launcher_image.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/system.h"
#include "format/regions.h"
#include "job/extent.h"
#include "launch/counter_sampler.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { EXTENT_SIZE = 64 << 10 };

struct lk_spool_extent *lk_sampler_take_extent(struct lk_sampler *sampler, size_t size)
{
    const struct lk_launcher_image *image = sampler->image;
    size = roundup(size, (size_t)getpagesize());
    struct lk_extent_request request = {image->extent->image, sampler->extents + 1, size, size,
                                        LK_NEED_TRACE,        LK_NEED_TRACE};
    struct lk_spool_extent *extent = lk_extent_take(image->run, &request);
    sampler->extents += extent != NULL;
    return extent;
}

/* Samples get extents of their own, so that the launcher's first keeps its room for how the command ended. */
static struct lk_spool_sample *new_sample(struct lk_sampler *sampler)
{
    size_t size = sampler->image->settings->papi_counters ? sizeof(struct lk_spool_counter_sample)
                                                          : sizeof(struct lk_spool_sample);
    void *sample = sampler->extent ? lk_extent_alloc(sampler->extent, size) : NULL;
    if (sample)
        return sample;
    if (sampler->extent)
        munmap(sampler->extent, sampler->extent->size);
    if (!(sampler->extent = lk_sampler_take_extent(sampler, EXTENT_SIZE)))
        return NULL;
    return lk_extent_alloc(sampler->extent, size);
}

static void sample(struct lk_sampler *sampler, int pid)
{
    char path[32], status[LK_STATUS_SIZE];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    lk_read_text(path, status, sizeof status);
    int64_t resident = lk_status_bytes(status, LK_RESIDENT);
    struct lk_spool_sample *sample = resident < 0 ? NULL : new_sample(sampler);
    if (!sample)
        return;
    *sample = (struct lk_spool_sample){sample->object,
                                       pid,
                                       (int64_t)sampler->intervals - 1,
                                       resident,
                                       lk_status_bytes(status, LK_PEAK_RESIDENT),
                                       lk_clock_anchor(sampler->image->run->header->flags & LK_SPOOL_TSC)};
    if (sampler->image->settings->papi_counters)
        lk_sample_counters(sampler->image->run, pid, ((struct lk_spool_counter_sample *)sample)->counters);
    lk_object_publish(&sample->object, LK_OBJECT_SAMPLE);
}

static void add_children(struct lk_index *pids, int pid)
{
    char pattern[48], *word = NULL;
    size_t size = 0;
    glob_t lists = {0};
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/children", pid);
    glob(pattern, GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        FILE *list = fopen(lists.gl_pathv[i], "re");
        while (list && getdelim(&word, &size, ' ', list) > 0)
            lk_index_add(pids, strtoull(word, NULL, 10));
        if (list)
            fclose(list);
    }
    globfree(&lists);
    free(word);
}

void lk_sampler_find_processes(const struct lk_sampler *sampler, struct lk_index *pids)
{
    lk_index_add(pids, (uint64_t)sampler->command);
    for (size_t i = 0; i < pids->count; i++)
        add_children(pids, (int)pids->keys[i]);
}

static void sample_all(struct lk_sampler *sampler)
{
    struct lk_index pids = {0};
    lk_sampler_find_processes(sampler, &pids);
    for (size_t i = 0; i < pids.count; i++)
        sample(sampler, (int)pids.keys[i]);
    lk_index_free(&pids);
}

uint64_t lk_sampler_poll(struct lk_sampler *sampler)
{
    uint64_t interval = (uint64_t)sampler->image->settings->frame_interval_ms * 1000000;
    if (!interval || !sampler->image->extent)
        return UINT64_MAX;
    uint64_t origin = sampler->image->run->header->origin.monotonic_ns, age = lk_clock_ns(CLOCK_MONOTONIC) - origin;
    if (age / interval > sampler->intervals) {
        sampler->intervals = age / interval;
        sample_all(sampler);
    }
    return interval - (lk_clock_ns(CLOCK_MONOTONIC) - origin) % interval;
}
