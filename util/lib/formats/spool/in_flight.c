/* The calls that threads were in at their end, or are in now: their time so far, and the table `calls_in_flight`. */
#include "formats/spool/binaries.h"
#include "formats/spool/blocked.h"
#include "formats/spool/counters.h"
#include "formats/spool/stacks.h"
#include "formats/spool/threads.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define KIND(id, name, time_class, argument) {name, LK_TIME_##time_class, LK_TAKES_##argument},

static const struct {
    const char *name;
    enum lk_time_class time_class;
    enum lk_call_argument argument;
} kinds[] = {LK_CALL_KINDS(KIND)};

static struct lk_spooled_process *process_of(const struct lk_spool *spool, const struct lk_held_thread *thread)
{
    return lk_process_at(spool, lk_image_at(spool, thread->image)->process);
}

static uint64_t ticks_so_far(const struct lk_spool *spool, const struct lk_held_thread *thread,
                             const struct lk_spool_call *call)
{
    uint64_t end = lk_flight_end(spool, thread->image);
    return end - MIN(call->start, end);
}

/*
 * The runtime does not read a path before the kernel has accepted it, and keeps no name of a pipe or an excluded file.
 * Those come from outside the process: from lekha-run while it lived, or from us while it lives. False if neither
 * knows.
 */
static bool find_unnamed_file(const struct lk_spool *spool, const struct lk_held_thread *thread,
                              const struct lk_spool_call *call, struct lk_blocked_call *seen)
{
    const struct lk_spooled_process *process = process_of(spool, thread);
    if (call->label.kind == LK_LIBRARY_CALL || call->label.name || kinds[call->label.kind].argument == LK_TAKES_PID)
        return false;
    if (process->is_known_by_pid)
        return lk_find_blocked_call((int)process->row.pid, (int)thread->saved.id, seen) &&
               seen->argument == call->argument;
    const struct lk_found *found = LK_MAP_FIND(spool->blocked, struct lk_found,
                                               lk_key_pair((uint64_t)process->row.pid, (uint64_t)thread->saved.id));
    const struct lk_spool_blocked *blocked = found ? found->object : NULL;
    const char *path = blocked ? lk_spool_text(found, blocked->path) : NULL;
    if (!path || blocked->argument != call->argument || blocked->ticks < call->start)
        return false;
    seen->is_fifo = blocked->is_fifo;
    snprintf(seen->path, sizeof seen->path, "%s", path);
    return true;
}

/* A call on a FIFO is no I/O time, but counts in the time of its file like those that returned. */
static enum lk_activity activity_of(const struct lk_spool_call *call)
{
    unsigned time_class =
        call->label.kind == LK_LIBRARY_CALL ? call->label.time_class : kinds[call->label.kind].time_class;
    return time_class == LK_TIME_READ                                  ? LK_READING
           : time_class == LK_TIME_WRITE || time_class == LK_TIME_SYNC ? LK_WRITING
           : time_class == LK_TIME_METADATA                            ? LK_META
                                                                       : LK_NO_ACTIVITY;
}

/* Calls in flight on one file all end together, so its time grows only by the longest. `longest` has their entries. */
static bool add_to_file(struct lk_spool *spool, const struct lk_held_thread *thread, const struct lk_spool_call *call,
                        struct lk_map *longest)
{
    const struct lk_layer_columns *layer = lk_layer_columns(call->label.layer);
    enum lk_activity activity = activity_of(call);
    if (!layer || !layer->time[activity] || !lk_spool_name(spool, thread->image, call->label.name).id)
        return true;
    union lk_entry_key key = {{call->label.name, call->label.layer, LK_OTHER_CALL, 0, (uint8_t)activity}};
    struct lk_entry **known =
        lk_map_entry(longest, lk_key_pair(key.all, thread->image), &(void *){NULL}, sizeof(void *));
    if (!known)
        return false;
    if (!*known) {
        if (!(*known = lk_arena_alloc(&spool->calls->copies, sizeof **known)))
            return false;
        **known = (struct lk_entry){.key = key};
        struct lk_row_part part = {*known,           sizeof **known,     thread->image,
                                   .name = key.name, .layer = key.layer, .form = LK_PART_ENTRIES};
        if (!lk_buffer_add(&spool->calls->parts, &part, sizeof part))
            return false;
    }
    (*known)->busy = MAX((*known)->busy, ticks_so_far(spool, thread, call));
    return true;
}

/* Adds a part of a row whose cells are all absent, and returns those. */
static void *add_row_part(struct lk_spool *spool, uint32_t image, const struct lekha_table *table)
{
    size_t cells_size = (size_t)table->column_count * sizeof(uint64_t), size = sizeof(struct lk_spool_row) + cells_size;
    struct lk_spool_row *row = lk_arena_alloc(&spool->calls->copies, size);
    struct lk_row_part part = {row, (uint32_t)size, image, .form = LK_PART_ROW};
    if (!row || !lk_buffer_add(&spool->calls->parts, &part, sizeof part))
        return NULL;
    *row = (struct lk_spool_row){.table = table->id, .columns = (uint32_t)table->column_count};
    return memset(row->cells, 0xff, cells_size);
}

/* `app_ticks` is how far the calls of the image's other threads have lengthened its time in the application. */
static bool add_to_mpi(struct lk_spool *spool, const struct lk_held_thread *thread, const struct lk_spool_call *call,
                       uint64_t *app_ticks)
{
    uint64_t ticks = ticks_so_far(spool, thread, call), site = lk_spool_name(spool, thread->image, call->site).id;
    const struct lk_image *image = lk_image_at(spool, thread->image);
    if (!site || call->label.time_class == LK_TIME_STARTUP || !(image->head.flags & LK_IMAGE_CALLED_MPI_INIT))
        return true;
    struct lk_mpi_calls_cells *calls = add_row_part(spool, thread->image, LK_TABLE(mpi_calls));
    struct lk_mpi_ranks_cells *rank = calls ? add_row_part(spool, thread->image, LK_TABLE(mpi_ranks)) : NULL;
    if (!rank)
        return false;
    calls->function = lk_spool_name(spool, thread->image, call->function).id;
    calls->site = site;
    calls->calls = 0;
    calls->time = rank->mpi_time = ticks;
    rank->app_time = ticks - MIN(*app_ticks, ticks);
    *app_ticks += rank->app_time;
    return true;
}

/* The log that MPI_Finalize writes is of a job that has ended, though its threads are still in that call. */
bool lk_spool_count_calls_in_flight(struct lk_spool *spool)
{
    struct lk_map longest = {0};
    uint64_t app_ticks = 0;
    uint32_t image = LK_NO_INDEX;
    bool has_memory = true;
    LK_EACH(struct lk_held_thread, thread, spool->threads) {
        app_ticks = thread->image == image ? app_ticks : 0;
        image = thread->image;
        for (uint32_t level = 0; level < thread->depth && !spool->part && !process_of(spool, thread)->is_left_out;
             level++) {
            struct lk_spool_call *call = &thread->saved.calls[level];
            struct lk_blocked_call seen;
            if (call->label.kind == LK_CALL_OPEN && find_unnamed_file(spool, thread, call, &seen) && seen.is_fifo)
                call->label.time_class = LK_UNTIMED;
            has_memory = has_memory && add_to_file(spool, thread, call, &longest) &&
                         (call->label.kind != LK_LIBRARY_CALL || add_to_mpi(spool, thread, call, &app_ticks));
        }
    }
    lk_map_free(&longest);
    return has_memory;
}

/* A program that succeeds may well leave a thread blocked on a pipe. */
static bool is_worth_listing(const struct lk_spool *spool, const struct lk_held_thread *thread)
{
    const struct lk_spooled_process *process = process_of(spool, thread);
    bool has_succeeded = process->row.ending == LEKHA_ENDING_EXIT && !process->row.ending_code;
    return !spool->part && !process->is_left_out && !lk_image_at(spool, thread->image)->exec_ticks &&
           lk_is_last_image(spool, thread->image) && (!has_succeeded || lk_timed_call_in_flight(thread));
}

/*
 * Whether the thread's latest polls stand for a wait: they have lasted a second, and go on to the end. A program that
 * looks for messages between pieces of its work spends too little of its time in them.
 */
static bool is_polling(const struct lk_spool *spool, const struct lk_held_thread *thread)
{
    enum { SECOND_NS = 1000000000, TIME_PER_POLLING_TIME = 10 };
    const struct lk_spool_polls *polls = &thread->saved.polls;
    uint64_t calls = thread->saved.totals[LK_TIME_MPI].calls, end = lk_flight_end(spool, thread->image);
    bool is_in_poll = calls < polls->mpi_calls;
    bool is_between_polls = calls == polls->mpi_calls && !thread->depth &&
                            lk_spool_ns(spool, end) - lk_spool_ns(spool, polls->end) < SECOND_NS;
    return polls->start && polls->start < polls->end && (is_in_poll || is_between_polls) &&
           lk_spool_ns(spool, end) - lk_spool_ns(spool, polls->start) >= SECOND_NS &&
           polls->ticks >= (polls->end - polls->start) / TIME_PER_POLLING_TIME;
}

static uint64_t id_or_absent(const struct lk_spool *spool, const struct lk_held_thread *thread, uint32_t serial)
{
    return lk_spool_name(spool, thread->image, serial).id ?: UINT64_MAX;
}

static bool describe_system_call(struct lekha_log *log, const struct lk_held_thread *thread,
                                 const struct lk_spool_call *call, struct lk_calls_in_flight_row *row)
{
    struct lk_blocked_call seen;
    bool is_on_file = kinds[call->label.kind].argument != LK_TAKES_PID;
    const char *path = find_unnamed_file(log->state, thread, call, &seen) ? seen.path : NULL;
    row->waits_to = is_on_file ? LEKHA_WAITS_FOR_FILE : -1;
    return lk_spool_add_name(&log->catalog, kinds[call->label.kind].name, &row->function) &&
           (!path || lk_spool_add_name(&log->catalog, path, &row->id));
}

/* `site` is 0 if no stack gave one. `polls` is -1 for a single call. */
static bool list_call(struct lekha_log *log, const struct lk_held_thread *thread, const struct lk_spool_call *call,
                      uint64_t site, int64_t polls, int64_t *number)
{
    struct lk_spool *spool = log->state;
    const struct lk_spooled_process *process = process_of(spool, thread);
    double start_ns = lk_spool_ns(spool, call->start) - (double)lk_job_of(spool, process)->offset_ns;
    struct lk_calls_in_flight_row row;
    lk_row_clear(LK_TABLE(calls_in_flight), &row);
    row.job = process->row.job;
    row.process = process->row.process;
    row.rank = process->row.rank;
    row.thread = thread->saved.id;
    row.start = MIN(lk_seconds_on_grid(start_ns, (double)spool->header.resolution_ns), process->row.end);
    row.end = process->row.end;
    row.id = id_or_absent(spool, thread, call->label.name);
    row.site = site ?: UINT64_MAX;
    row.polls = polls;
    if (call->label.kind == LK_LIBRARY_CALL) {
        row.function = id_or_absent(spool, thread, call->function);
        row.site = call->site && !site ? id_or_absent(spool, thread, call->site) : row.site;
        row.waits_to = call->label.name ? LEKHA_WAITS_FOR_FILE : -1;
    } else if (!describe_system_call(log, thread, call, &row)) {
        return false;
    }
    struct lk_buffer *rows = &spool->extra_rows[LK_TABLE_INDEX_calls_in_flight];
    size_t wait_count = call->label.has_waits ? MIN(thread->saved.wait_count, LK_MAX_WAITS) : 0;
    for (size_t i = 0; i < MAX(wait_count, 1); i++) {
        const struct lk_spool_wait *wait = &thread->saved.waits[i];
        if (wait_count) {
            row.waits_to = MAX(wait->waits_to, -1);
            row.peer = MAX(wait->peer, -1);
            row.tag = MAX(wait->tag, -1);
            row.communicator = wait->communicator;
            row.id = id_or_absent(spool, thread, wait->name ?: call->label.name);
        }
        row.number = (*number)++;
        lk_buffer_add(rows, &row, sizeof row);
    }
    log->has_rows[LK_TABLE_INDEX_calls_in_flight] = true;
    return !rows->failed;
}

static bool list_thread(struct lekha_log *log, const struct lk_held_thread *thread)
{
    int64_t number = 0;
    if (is_polling(log->state, thread)) {
        const struct lk_spool_polls *polls = &thread->saved.polls;
        struct lk_spool_call loop = {
            .stack = polls->stack,
            .start = polls->start,
            .label = {{.time_class = LK_TIME_MPI, .kind = LK_LIBRARY_CALL, .has_waits = polls->waits_key != 0}},
            .caller = polls->caller,
            .function = polls->function,
            .site = polls->site};
        uint64_t site = lk_spool_stack_in_flight(log, thread, &loop).site;
        return list_call(log, thread, &loop, site, (int64_t)MIN(polls->count, INT64_MAX), &number);
    }
    for (uint32_t level = 0; level < thread->depth; level++)
        if (!list_call(log, thread, &thread->saved.calls[level], thread->sites[level], -1, &number))
            return false;
    return true;
}

bool lk_spool_list_calls_in_flight(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    LK_EACH(struct lk_held_thread, thread, spool->threads)
        if (is_worth_listing(spool, thread) && !list_thread(log, thread))
            return false;
    return true;
}
