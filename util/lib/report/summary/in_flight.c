/* Reads the calls in flight, and groups the threads that are alike. */
#include "base/order.h"
#include "format/hash.h"
#include "format/prefix.h"
#include "report/summary/hangs.h"

#include <string.h>

/* While there are no more groups than this, threads that differ in their peer, tag or file stay apart. */
enum { MAX_DETAILED_GROUPS = 6 };

#define NOTABLE_SECONDS 1.0

struct flight_row {
    size_t job;
    struct lk_calls_in_flight_row row;
};

static const char *name_or_null(const struct lk_summary *summary, uint64_t id)
{
    const char *name = id && id != UINT64_MAX ? lekha_name(summary->log, id) : NULL;
    return name && *name ? name : NULL;
}

static int by_thread_and_number(const void *left, const void *right)
{
    const struct lk_calls_in_flight_row *a = &((const struct flight_row *)left)->row,
                                        *b = &((const struct flight_row *)right)->row;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->process, b->process) ?: LK_COMPARE(a->thread, b->thread) ?: LK_COMPARE(a->number, b->number);
}

/* The rows of one thread begin with its outermost call, which has a row for each thing that it waits for. */
static void add_row(struct lk_summary *summary, struct lk_thread_call *call, const struct lk_calls_in_flight_row *row)
{
    const char *function = name_or_null(summary, row->function) ?: "a call";
    if (!call->function) {
        call->function = function;
        call->site = name_or_null(summary, row->site);
        call->polls = row->polls;
        call->start = isfinite(row->start) ? row->start : 0;
        call->seconds = isfinite(row->end - row->start) ? lk_or_zero(row->end - row->start) : 0;
    } else if (row->start != call->start || strcmp(function, call->function) != 0) {
        call->inner_function = function;
    }
    call->file = call->file ?: name_or_null(summary, row->id);
    if (row->waits_to > LEKHA_WAITS_FOR_FILE && row->waits_to <= LEKHA_WAITS_FOR_GROUP &&
        call->awaited_count < LK_MAX_AWAITED_PARTIES)
        call->awaited[call->awaited_count++] =
            (struct lk_awaited_party){row->waits_to, row->peer < 0 || row->peer > INT32_MAX ? -1 : row->peer, row->tag,
                                      row->communicator, LK_UNKNOWN};
}

static void read_calls(struct lk_summary *summary)
{
    struct lk_records *records = &summary->records;
    struct lk_buffer rows = {0};
    for (lk_records_start(records, LK_TABLE(calls_in_flight)); lk_records_next(records);) {
        struct flight_row entry = {.job = records->job_index};
        lk_batch_get_row(records->batch, records->row, &entry.row);
        lk_records_check(records, lk_buffer_add(&rows, &entry, sizeof entry));
    }
    LK_SORT(rows, struct flight_row, by_thread_and_number);
    struct lk_thread_call *call = NULL;
    LK_EACH(const struct flight_row, entry, rows) {
        const struct lk_processes_row *process =
            lk_catalog_process(&summary->log->catalog, entry->row.job, entry->row.process);
        if (!process || lk_has_ended_well(process))
            continue;
        if (!call || call->process != process || call->thread != entry->row.thread)
            call = lk_buffer_add(&summary->in_flight.calls,
                                 &(struct lk_thread_call){.job = entry->job, process, entry->row.thread}, sizeof *call);
        if (lk_records_check(records, call))
            add_row(summary, call, &entry->row);
    }
    lk_buffer_free(&rows);
}

static bool is_mpi_call(const struct lk_thread_call *call)
{
    return call->function && (call->awaited_count || lk_starts_with(call->function, "MPI_"));
}

/* Adds an entry without a function for a rank that has none yet. `listed` has the processes and ranks that do. */
static void add_idle_rank(struct lk_summary *summary, struct lk_index *listed, size_t job,
                          const struct lk_processes_row *process)
{
    size_t known = listed->count;
    if (lk_records_check(&summary->records, lk_index_add(listed, lk_key_pair(job, (uint64_t)process->rank)) >= 0) &&
        listed->count > known)
        lk_records_check(&summary->records, lk_buffer_add(&summary->in_flight.calls,
                                                          &(struct lk_thread_call){.job = job, process, process->pid},
                                                          sizeof(struct lk_thread_call)));
}

/*
 * In a world where some thread is in a call, every rank is accounted for. The process that called MPI_Init stands for
 * its rank, unless it is in a call; so a script that waits for it hides nothing.
 */
static void add_idle_ranks(struct lk_summary *summary, const size_t *worlds)
{
    struct lk_records *records = &summary->records;
    struct lk_index busy_worlds = {0}, busy_processes = {0}, listed = {0};
    LK_EACH(const struct lk_thread_call, call, summary->in_flight.calls)
        lk_records_check(records,
                         lk_index_add(&busy_worlds, worlds[call->job]) >= 0 &&
                             lk_index_add(&busy_processes, (uintptr_t)call->process) >= 0 &&
                             (!is_mpi_call(call) ||
                              lk_index_add(&listed, lk_key_pair(call->job, (uint64_t)call->process->rank)) >= 0));
    for (lk_records_start(records, LK_TABLE(mpi_ranks)); lk_records_next(records);) {
        const struct lk_processes_row *process =
            lk_catalog_process(&summary->log->catalog, records->job->job, lk_records_cell(records, LK_COL_PROCESS).i);
        if (process && lk_index_find(&busy_processes, (uintptr_t)process) >= 0)
            lk_records_check(records,
                             lk_index_add(&listed, lk_key_pair(records->job_index, (uint64_t)process->rank)) >= 0);
        else if (process && lk_index_find(&busy_worlds, worlds[records->job_index]) >= 0)
            add_idle_rank(summary, &listed, records->job_index, process);
    }
    /* These have not come through MPI_Init, or were ranked by another launcher. */
    LK_EACH(const struct lk_thread_call, call, summary->in_flight.calls)
        lk_records_check(records, lk_index_add(&listed, lk_key_pair(call->job, (uint64_t)call->process->rank)) >= 0);
    LK_EACH_ROW(&summary->log->catalog, processes, process) {
        const struct lk_job_summary *job = lk_summary_job(summary, process->job);
        if (job && job->has_ranks && process->rank >= 0 && !lk_is_helper(job, process->rank) &&
            lk_index_find(&busy_worlds, worlds[job - summary->jobs]) >= 0)
            add_idle_rank(summary, &listed, (size_t)(job - summary->jobs), process);
    }
    lk_index_free(&busy_worlds);
    lk_index_free(&busy_processes);
    lk_index_free(&listed);
}

static int by_rank(const void *left, const void *right)
{
    const struct lk_thread_call *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE((uint64_t)a->process->rank, (uint64_t)b->process->rank) ?: LK_COMPARE(a->process->process, b->process->process) ?: LK_COMPARE(a->thread, b->thread);
}

static uint64_t mix_text(uint64_t key, const char *text)
{
    return lk_key_pair(key, text ? lk_name_id(text) : 0);
}

static uint64_t group_key(const struct lk_thread_call *call, bool has_ended, bool is_detailed)
{
    uint64_t key = mix_text(mix_text(lk_key_pair(call->job, has_ended), call->function), call->site);
    for (size_t i = 0; is_detailed && i < call->awaited_count; i++)
        key = lk_key_pair(lk_key_pair(key, (uint64_t)call->awaited[i].peer), (uint64_t)call->awaited[i].tag);
    return is_detailed ? mix_text(mix_text(key, call->file), call->inner_function) : key;
}

/* The distance is modulo the number of ranks, so that the last rank of a ring is like the others. */
static int64_t distance_to_peer(const struct lk_summary *summary, const struct lk_thread_call *call)
{
    int64_t size = summary->jobs[call->job].rank_limit, rank = call->process->rank;
    if (call->awaited_count != 1 || call->awaited->peer < 0 || rank < 0 || rank >= size)
        return LK_UNKNOWN;
    return (call->awaited->peer + size - rank) % size;
}

static void add_to_group(struct lk_summary *summary, struct lk_call_group *group, const struct lk_thread_call *call)
{
    const struct lk_thread_call *first = group->first;
    group->threads++;
    group->has_other_files |= strcmp(call->file ?: "", first->file ?: "") != 0;
    group->has_other_peers |= call->awaited_count != first->awaited_count;
    for (size_t i = 0; i < call->awaited_count && i < first->awaited_count; i++) {
        group->has_other_peers |= call->awaited[i].peer != first->awaited[i].peer;
        group->has_other_tags |= call->awaited[i].tag != first->awaited[i].tag;
    }
    group->has_same_distance &=
        distance_to_peer(summary, call) >= 0 && distance_to_peer(summary, call) == distance_to_peer(summary, first);
    if (call->seconds > group->seconds) {
        group->seconds = call->seconds;
        group->start = call->start;
    }
    size_t count = LK_ITEM_COUNT(group->ranks, int64_t);
    if (!count || LK_ITEMS(group->ranks, int64_t)[count - 1] != call->process->rank)
        lk_records_check(&summary->records, lk_buffer_add(&group->ranks, &call->process->rank, sizeof(int64_t)));
}

static void free_groups(struct lk_buffer *groups)
{
    LK_EACH(struct lk_call_group, group, *groups)
        lk_buffer_free(&group->ranks);
    lk_buffer_free(groups);
}

static void form_groups(struct lk_summary *summary, bool is_detailed)
{
    struct lk_map groups = {0};
    LK_EACH(const struct lk_thread_call, call, summary->in_flight.calls) {
        bool has_ended = !call->function && lk_had_ended(call->process, summary->jobs[call->job].row->run_time);
        struct lk_call_group fresh = {call, .has_ended = has_ended, .has_same_distance = true, .start = call->start};
        struct lk_call_group *group =
            lk_map_entry(&groups, group_key(call, has_ended, is_detailed), &fresh, sizeof fresh);
        if (lk_records_check(&summary->records, group))
            add_to_group(summary, group, call);
    }
    free_groups(&summary->in_flight.groups);
    summary->in_flight.groups = groups.items;
    lk_index_free(&groups.keys);
}

/* A call on a file or in MPI says more than a wait for a child or a pipe, which has often lasted longer. */
static int weight_of(const struct lk_call_group *group)
{
    return is_mpi_call(group->first) || group->first->file ? 2 : !group->first->function;
}

static int by_weight(const void *left, const void *right)
{
    const struct lk_call_group *a = left, *b = right;
    return LK_COMPARE(weight_of(b), weight_of(a)) ?: LK_COMPARE(floor(b->seconds), floor(a->seconds)) ?: LK_COMPARE(a->first, b->first);
}

/* A pool's idle workers are often ended by a signal in a run that is healthy. */
static bool is_notable(const struct lk_summary *summary, const struct lk_thread_call *call)
{
    const struct lk_job_summary *job = &summary->jobs[call->job];
    return is_mpi_call(call) || (call->file && call->seconds >= NOTABLE_SECONDS) ||
           (job->first_process && !lk_has_ended_well(job->first_process));
}

void lk_read_in_flight(struct lk_summary *summary, const size_t *worlds)
{
    struct lk_in_flight *in_flight = &summary->in_flight;
    read_calls(summary);
    if (!in_flight->calls.size)
        return;
    LK_EACH(const struct lk_thread_call, call, in_flight->calls)
        in_flight->is_notable |= is_notable(summary, call);
    add_idle_ranks(summary, worlds);
    LK_SORT(in_flight->calls, struct lk_thread_call, by_rank);
    lk_find_hang_causes(summary, worlds);
    form_groups(summary, true);
    if (LK_ITEM_COUNT(in_flight->groups, struct lk_call_group) > MAX_DETAILED_GROUPS)
        form_groups(summary, false);
    LK_SORT(in_flight->groups, struct lk_call_group, by_weight);
}

void lk_in_flight_free(struct lk_in_flight *in_flight)
{
    free_groups(&in_flight->groups);
    LK_EACH(struct lk_hang_cause, cause, in_flight->causes) {
        lk_buffer_free(&cause->waiting);
        lk_buffer_free(&cause->awaited);
    }
    lk_buffer_free(&in_flight->causes);
    lk_buffer_free(&in_flight->calls);
}
