/* Processes and their threads: clock, order and names. */
#include "format/hash.h"
#include "query/catalog.h"
#include "trace/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Nanoseconds since 1970; -1 if unknown. */
static int64_t start_of(const struct lk_jobs_row *job)
{
    if (!job || job->start_sec <= 0 || job->start_sec > UINT32_MAX)
        return -1;
    return job->start_sec * LK_TIMELINE_TICKS + MIN(MAX(job->start_nsec, 0), LK_TIMELINE_TICKS);
}

uint64_t lk_job_zero(const struct lk_timeline *timeline, int64_t job)
{
    int64_t start = start_of(lk_catalog_job(&timeline->log->catalog, job));
    return LK_TIME_BIAS + (start < 0 ? 0 : (uint64_t)(start - timeline->store->first_start));
}

uint64_t lk_world_key(const struct lk_timeline *timeline, int64_t job, int64_t number)
{
    const struct lk_catalog *catalog = &timeline->log->catalog;
    ssize_t index = timeline->store->worlds ? lk_index_find(&catalog->jobs, (uint64_t)job) : -1;
    int64_t world = index < 0 ? job : LK_CATALOG_ROWS(catalog, jobs)[timeline->store->worlds[index]].job;
    return lk_key_pair((uint64_t)world, (uint64_t)number);
}

static uint32_t add_thread(struct lk_timeline *timeline, uint32_t process, int64_t id, bool is_main)
{
    struct lk_timeline_thread *fresh;
    uint64_t key = lk_key_pair(process, is_main ? UINT64_MAX : (uint64_t)id);
    uint32_t index = lk_define(timeline, &timeline->threads, key, sizeof *fresh, &fresh);
    if (fresh)
        *fresh = (struct lk_timeline_thread){process, index, id, LK_NEVER, 0};
    return index;
}

/* Without a pid, as in a Darshan log, the first thread that is met is taken for the main one. */
uint32_t lk_define_thread(struct lk_timeline *timeline, uint32_t process, int64_t id)
{
    uint32_t main_thread = LK_PROCESS_AT(timeline, process)->first_thread;
    if (LK_THREAD_AT(timeline, main_thread)->id == -1)
        LK_THREAD_AT(timeline, main_thread)->id = id;
    return id == -1 || id == LK_THREAD_AT(timeline, main_thread)->id ? main_thread
                                                                     : add_thread(timeline, process, id, false);
}

const char *lk_thread_name(const struct lk_timeline *timeline, uint32_t index, char buffer[LK_THREAD_NAME_CAPACITY])
{
    const struct lk_timeline_thread *thread = LK_THREAD_AT(timeline, index);
    snprintf(buffer, LK_THREAD_NAME_CAPACITY, "thread %" PRIu64, (uint64_t)thread->id);
    return index == LK_PROCESS_AT(timeline, thread->process)->first_thread ? "main thread" : buffer;
}

static const char *program_of(const struct lk_processes_row *row, const char *component)
{
    return row && row->executable && *row->executable ? basename(row->executable) : component;
}

uint32_t lk_define_process(struct lk_timeline *timeline, int64_t job, int64_t process, int64_t rank)
{
    struct lk_timeline_process *fresh;
    uint64_t key = lk_key_pair((uint64_t)job, (uint64_t)process);
    uint32_t index = lk_define(timeline, &timeline->processes, key, sizeof *fresh, &fresh);
    if (!fresh)
        return index;
    const struct lk_jobs_row *job_row = lk_catalog_job(&timeline->log->catalog, job);
    const struct lk_processes_row *row = lk_catalog_process(&timeline->log->catalog, job, process);
    const char *component = job_row ? lk_component_of(job_row) : "unknown";
    bool has_tids = !lk_job_is_from(job_row, "darshan");
    *fresh = (struct lk_timeline_process){
        .component = component,
        .host = row && row->host && *row->host ? row->host : "unknown",
        .program = program_of(row, component),
        .row = row,
        .job = job,
        .rank = rank,
        .first_thread = add_thread(timeline, index, row && has_tids ? row->pid : -1, true),
    };
    uint64_t rank_key = lk_world_key(timeline, job, rank);
    if (lk_number_of(&timeline->store->ranks, rank_key) == LK_NO_INDEX)
        lk_set_number(timeline, &timeline->store->ranks, rank_key, index);
    return fresh->first_thread == LK_NO_INDEX ? LK_NO_INDEX : index;
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct lk_processes_row *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE((uint64_t)a->rank, (uint64_t)b->rank) ?: LK_COMPARE(a->process, b->process);
}

void lk_load_processes(struct lk_timeline *timeline)
{
    const struct lk_catalog *catalog = &timeline->log->catalog;
    uint64_t first = UINT64_MAX;
    LK_EACH_ROW(catalog, jobs, job)
        first = MIN(first, (uint64_t)start_of(job));
    timeline->store->first_start = (int64_t)first;
    lk_timeline_require(timeline, (timeline->store->worlds = lk_world_of_each_job(catalog)));

    struct lk_buffer sorted = {0};
    const struct lk_buffer *rows = &catalog->rows[LK_TABLE_INDEX_processes];
    lk_timeline_require(timeline, lk_buffer_add(&sorted, rows->bytes, rows->size));
    LK_SORT(sorted, struct lk_processes_row, by_job_and_rank);
    LK_EACH(const struct lk_processes_row, row, sorted)
        lk_define_process(timeline, row->job, row->process, row->rank);
    lk_buffer_free(&sorted);
}

/* Gives the main thread the lifetime of its process, cut to the window, but long enough to enclose all threads. */
static void set_lifetimes(struct lk_timeline *timeline, const struct lk_timeline_process *process)
{
    struct lk_timeline_thread *main_thread = LK_THREAD_AT(timeline, process->first_thread);
    const struct lk_timeline_options *options = &timeline->options;
    const struct lk_jobs_row *job = lk_catalog_job(&timeline->log->catalog, process->job);
    double start = process->row && process->row->start != -1 ? process->row->start : 0;
    double end = process->row && process->row->end != -1 ? process->row->end : job ? MAX(job->run_time, start) : start;
    if (options->has_window) {
        start = MIN(MAX(start, options->from), options->until);
        end = MIN(MAX(end, options->from), options->until);
    }
    uint64_t zero = lk_job_zero(timeline, process->job), from = zero, until = zero;
    lk_stored_time(zero, start, &from);
    lk_stored_time(zero, end, &until);
    main_thread->begin = MIN(main_thread->begin, from);
    main_thread->end = MAX(MAX(main_thread->end, until), main_thread->begin);
    for (uint32_t i = 1; i < process->thread_count; i++) {
        if (main_thread[i].begin == LK_NEVER)
            main_thread[i].begin = main_thread[i].end = main_thread->begin;
        main_thread->begin = MIN(main_thread->begin, main_thread[i].begin);
        main_thread->end = MAX(main_thread->end, main_thread[i].end);
    }
}

/* Whether the log's only job is named after its first program, such as mpirun, which would not suit its processes. */
static bool is_named_for_launcher(const struct lk_catalog *catalog, const struct lk_timeline_process *process)
{
    const struct lk_jobs_row *job = lk_catalog_job(catalog, process->job);
    if (LK_CATALOG_COUNT(catalog, jobs) != 1 || !job || !job->command)
        return false;
    size_t length;
    const char *name = lk_program_name(job->command, &length);
    return strlen(process->component) == length && strncmp(process->component, name, length) == 0;
}

/* A name includes the job's number if its component has several jobs, and the pid unless the rank is enough. */
static void name_processes(struct lk_timeline *timeline)
{
    struct lk_index jobs[2] = {0}; /* The components that have a job, and that have several. */
    const struct lk_catalog *catalog = &timeline->log->catalog;
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, jobs); i++) {
        uint64_t key = lk_name_id(lk_component_of(&LK_CATALOG_ROWS(catalog, jobs)[i]));
        lk_timeline_require(timeline, lk_index_add(&jobs[lk_index_find(jobs, key) >= 0], key) >= 0);
    }
    for (uint32_t i = 0; i < LK_PROCESS_COUNT(timeline); i++) {
        struct lk_timeline_process *process = LK_PROCESS_AT(timeline, i);
        const char *name = is_named_for_launcher(catalog, process) ? process->program : process->component;
        if (lk_index_find(&jobs[1], lk_name_id(name)) >= 0)
            name = lk_timeline_text(timeline, "%s job %" PRId64, name, process->job);
        if (process->rank >= 0)
            name = lk_timeline_text(timeline, "%s rank %" PRId64, name, process->rank);
        uint32_t ranked = lk_number_of(&timeline->store->ranks, lk_world_key(timeline, process->job, process->rank));
        if (process->row && (process->rank < 0 || ranked != i))
            name = lk_timeline_text(timeline, "%s (%s %" PRId64 ")", name, process->program, process->row->pid);
        process->name = name;
        process->function = timeline->options.for_vite ? lk_define_program(timeline, process->program) : LK_NO_INDEX;
    }
    lk_index_free(&jobs[0]);
    lk_index_free(&jobs[1]);
}

/* A thread's partition is the index that it had while the events were loaded. */
static int by_process(const void *left, const void *right, void *context)
{
    const struct lk_timeline_thread *a = left, *b = right;
    uint32_t main_thread = LK_PROCESS_AT((const struct lk_timeline *)context, a->process)->first_thread;
    return LK_COMPARE(a->process, b->process) ?: LK_COMPARE(a->partition != main_thread, b->partition != main_thread) ?: LK_COMPARE(a->begin, b->begin) ?: LK_COMPARE(a->partition, b->partition);
}

uint32_t *lk_arrange_threads(struct lk_timeline *timeline)
{
    uint32_t count = LK_THREAD_COUNT(timeline);
    uint32_t *moved = lk_arena_alloc(&timeline->store->texts, count * sizeof *moved);
    if (!lk_timeline_require(timeline, moved))
        return NULL;
    qsort_r(LK_THREAD_AT(timeline, 0), count, sizeof(struct lk_timeline_thread), by_process, timeline);
    for (uint32_t i = 0; i < count; i++) {
        struct lk_timeline_process *process = LK_PROCESS_AT(timeline, LK_THREAD_AT(timeline, i)->process);
        moved[LK_THREAD_AT(timeline, i)->partition] = i;
        if (!process->thread_count++)
            process->first_thread = i;
    }
    lk_index_free(&timeline->threads.keys);
    for (uint32_t i = 0; i < LK_PROCESS_COUNT(timeline); i++)
        set_lifetimes(timeline, LK_PROCESS_AT(timeline, i));
    name_processes(timeline);
    return moved;
}
