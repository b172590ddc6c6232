/* Maps times to steps. Frame k of every process is in step k; a process without frames goes by the clock. */
#include "base/order.h"
#include "export/adios/writer.h"
#include "format/hash.h"

#include <math.h>
#include <sys/param.h>

static const int64_t highest_frame = INT64_MAX / 4, latest_second = INT64_MAX / 2000000000;

/* While a job runs, the numbers of its processes may change from one state to the next, but not their pids. */
static uint64_t key_of(const struct lk_adios *adios, const struct lk_processes_row *row, int64_t job, int64_t process)
{
    if (adios->options.follows && row)
        return lk_key_pair(lk_name_id(row->host ?: ""), (uint64_t)row->pid);
    return lk_key_pair((uint64_t)job, (uint64_t)process);
}

/* The place in `processes`; -1, and a noted failure, if memory ran out. */
static ssize_t find_process(struct lk_adios *adios, int64_t job, int64_t process, int64_t rank)
{
    uint32_t *place =
        lk_adios_entry(adios, &adios->process_places, lk_key_pair((uint64_t)job, (uint64_t)process), sizeof *place);
    if (!place || *place)
        return place ? (ssize_t)*place - 1 : -1;
    const struct lk_processes_row *row = lk_catalog_process(&adios->log->catalog, job, process);
    const struct lk_jobs_row *owner = lk_catalog_job(&adios->log->catalog, job);
    uint64_t key = key_of(adios, row, job, process);
    struct lk_adios_process *entry;
    /* A pid that is used again is another process. */
    while ((entry = lk_adios_entry(adios, &adios->processes, key, sizeof *entry)) && entry->row)
        key = lk_key_pair(key, 1);
    if (!entry)
        return -1;
    entry->job = job;
    entry->process = process;
    entry->rank = MAX(rank, 0);
    entry->row = row;
    if (owner)
        entry->job_start_ns =
            MIN(MAX(owner->start_sec, 0), latest_second) * 1000000000 + MAX(owner->start_nsec, 0) % 1000000000;
    *place = (uint32_t)(entry - lk_adios_process_at(adios, 0)) + 1;
    return (ssize_t)*place - 1;
}

ssize_t lk_adios_find_thread(struct lk_adios *adios, int64_t job, int64_t process, int64_t rank, int64_t id)
{
    ssize_t owner = find_process(adios, job, process, rank);
    struct lk_adios_thread *thread =
        owner < 0 ? NULL
                  : lk_adios_entry(adios, &adios->threads, lk_key_pair((uint64_t)owner, (uint64_t)id), sizeof *thread);
    if (!thread)
        return -1;
    thread->process = (uint32_t)owner;
    thread->id = id;
    return thread - lk_adios_thread_at(adios, 0);
}

static void take_frame(struct lk_adios *adios, const struct lk_frames_row *row)
{
    if (row->rank < 0) /* A launcher, which did nothing that is recorded. */
        return;
    ssize_t at = find_process(adios, row->job, row->process, row->rank);
    struct lk_frame_end frame = {MIN(MAX(row->frame, 0), highest_frame), fmax(row->end, 0), row->resident,
                                 row->peak_resident};
    if (at >= 0 &&
        lk_bp_require(&adios->bp, lk_buffer_add(&lk_adios_process_at(adios, (size_t)at)->frames, &frame, sizeof frame)))
        lk_adios_process_at(adios, (size_t)at)->has_interval |= row->cause != LEKHA_FRAME_CALLED;
}

static int by_time(const void *left, const void *right)
{
    const struct lk_frame_end *a = left, *b = right;
    return LK_COMPARE(a->time, b->time) ?: LK_COMPARE(a->step, b->step);
}

static int by_step(const void *left, const void *right)
{
    const struct lk_frame_end *a = left, *b = right;
    return LK_COMPARE(a->step, b->step);
}

static double since_1970(const struct lk_adios_process *process, double time)
{
    return (double)process->job_start_ns / 1e9 + time;
}

/* Turns frame numbers, which begin again after an exec, into steps. Notes in `ends` when each step ended. */
static void number_frames(struct lk_adios *adios, struct lk_adios_process *process, struct lk_map *ends)
{
    struct lk_frame_end *frames = LK_ITEMS(process->frames, struct lk_frame_end);
    size_t count = LK_ITEM_COUNT(process->frames, struct lk_frame_end);
    LK_SORT(process->frames, struct lk_frame_end, by_time);
    for (int64_t i = 0, number = -1; i < (int64_t)count; i++) {
        number = MAX(frames[i].step, number + 1);
        int64_t step = number / adios->options.frames_per_step;
        if (!process->has_shift && !process->has_interval)
            process->shift = MAX(adios->next_step - step, 0);
        process->has_shift = true;
        frames[i].step = step + process->shift;
        struct lk_frame_end *end = lk_adios_entry(adios, ends, (uint64_t)frames[i].step, sizeof *end);
        if (end)
            *end = (struct lk_frame_end){frames[i].step, fmax(end->time, since_1970(process, frames[i].time)), -1, -1};
    }
}

static void consider_as_program(struct lk_adios *adios, const struct lk_adios_process *process)
{
    bool calls_frames = process->frames.size && !process->has_interval;
    if (!process->row || !process->row->executable || (!calls_frames && process->row->rank != 0))
        return;
    struct lk_job_program *known =
        lk_adios_entry(adios, &adios->programs_of_jobs, (uint64_t)process->job, sizeof *known);
    if (known && (!known->executable || (calls_frames && !known->calls_frames)))
        *known = (struct lk_job_program){process->row->executable, calls_frames};
}

void lk_adios_load_frames(struct lk_adios *adios, struct lekha_log *log)
{
    adios->log = log;
    lk_map_free(&adios->process_places);
    lk_map_free(&adios->programs_of_jobs);
    LK_EACH(struct lk_adios_process, process, adios->processes.items) {
        process->row = NULL;
        process->frames.size = 0;
    }
    LK_EACH_ROW(&log->catalog, processes, row)
        find_process(adios, row->job, row->process, row->rank);
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(frames))};
    for (struct lk_frames_row row; adios->bp.status == LEKHA_OK && lk_rows_next(&rows, &row);)
        take_frame(adios, &row);
    lk_adios_note_log(adios, lekha_scan_close(rows.scan));
    struct lk_map ends = {0};
    LK_EACH(struct lk_adios_process, process, adios->processes.items) {
        number_frames(adios, process, &ends);
        consider_as_program(adios, process);
    }
    lk_buffer_free(&adios->steps);
    adios->steps = ends.items;
    lk_index_free(&ends.keys);
    struct lk_frame_end *steps = LK_ITEMS(adios->steps, struct lk_frame_end);
    size_t count = LK_ITEM_COUNT(adios->steps, struct lk_frame_end);
    LK_SORT(adios->steps, struct lk_frame_end, by_step);
    for (size_t i = 1; i < count; i++)
        steps[i].time = fmax(steps[i].time, steps[i - 1].time);
}

/* The position of the first that is not below `key`. */
static size_t search(const struct lk_buffer *list, struct lk_frame_end key, int (*compare)(const void *, const void *))
{
    const struct lk_frame_end *ends = LK_ITEMS(*list, struct lk_frame_end);
    return LK_LOWER_BOUND(i, 0, LK_ITEM_COUNT(*list, struct lk_frame_end), compare(&ends[i], &key) < 0);
}

int64_t lk_adios_step_at(const struct lk_adios *adios, const struct lk_adios_process *process, double time,
                         double *until)
{
    const struct lk_buffer *list = process->frames.size ? &process->frames : &adios->steps;
    const struct lk_frame_end *ends = LK_ITEMS(*list, struct lk_frame_end);
    struct lk_frame_end key = {.step = -1, .time = process->frames.size ? time : since_1970(process, time)};
    size_t at = search(list, key, by_time), count = LK_ITEM_COUNT(*list, struct lk_frame_end);
    int64_t step = at < count ? ends[at].step : count ? ends[count - 1].step + 1 : 0;
    *until = at == count ? INFINITY : ends[at].time - (process->frames.size ? 0 : since_1970(process, 0));
    return MAX(step, adios->next_step);
}

int64_t lk_adios_next_framed_step(const struct lk_adios *adios)
{
    size_t at = search(&adios->steps, (struct lk_frame_end){.step = adios->next_step}, by_step);
    const struct lk_frame_end *steps = LK_ITEMS(adios->steps, struct lk_frame_end);
    return at < LK_ITEM_COUNT(adios->steps, struct lk_frame_end) && steps[at].step < adios->limit ? steps[at].step
                                                                                                  : INT64_MAX;
}

enum { HAS_FRAMES = -2 }; /* In place of a pid: some process of the program has frames. */

static uint64_t program_key(const struct lk_adios_process *process, int64_t pid)
{
    return lk_key_pair(lk_name_id(process->row->executable ?: ""), (uint64_t)pid);
}

/*
 * A step is complete once every running process that calls lekha_frame has ended that frame. A process without frames
 * is expected to call it too if another process of its program has, unless it is a fork of that program. With frames
 * on an interval, a step waits at most one more interval, so that a silent process cannot hold it up.
 */
enum lekha_status lk_adios_complete_steps(struct lk_adios *adios, struct lekha_log *log, int64_t *limit)
{
    lk_adios_load_frames(adios, log);
    struct lk_index programs = {0};
    LK_EACH(const struct lk_adios_process, process, adios->processes.items) {
        if (process->row)
            lk_bp_require(&adios->bp, lk_index_add(&programs, program_key(process, process->row->pid)) >= 0);
        if (process->row && process->frames.size)
            lk_bp_require(&adios->bp, lk_index_add(&programs, program_key(process, HAS_FRAMES)) >= 0);
    }
    size_t count = LK_ITEM_COUNT(adios->steps, struct lk_frame_end), running = 0;
    int64_t last = count ? LK_ITEMS(adios->steps, struct lk_frame_end)[count - 1].step : -1, awaited = INT64_MAX;
    int64_t is_partial = adios->options.frames_per_step > 1;
    bool has_interval = false;
    LK_EACH(const struct lk_adios_process, process, adios->processes.items) {
        has_interval |= process->has_interval;
        if (!process->row || process->row->ending != LEKHA_ENDING_RUNNING)
            continue;
        running += process->frames.size > 0;
        if (process->frames.size)
            awaited = MIN(awaited, lk_adios_step_at(adios, process, INFINITY, &(double){0}) - is_partial);
        else if (lk_index_find(&programs, program_key(process, HAS_FRAMES)) >= 0 &&
                 lk_index_find(&programs, program_key(process, process->row->parent_pid)) < 0)
            awaited = 0;
    }
    lk_index_free(&programs);
    *limit = has_interval && running ? MAX(awaited, last - is_partial) : MIN(awaited, last + 1);
    *limit = MAX(*limit, adios->next_step);
    return adios->bp.status;
}
