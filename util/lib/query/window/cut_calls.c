/* Makes the rows of MPI calls, regions and counters anew from their events. */
#include "format/prefix.h"
#include "query/window/cut.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_DEPTH = 1 << 16 };

/* What one MPI call moved. */
struct call_bytes {
    int64_t sent, received, collective;
};

static void mark_rebuilt(struct lk_cut *cut, const struct lekha_table *table)
{
    lk_cut_job(cut)->is_rebuilt[lk_table_index(table)] = true;
}

static uint64_t thread_key(const struct lk_cut *cut)
{
    return lk_key_pair(lk_cut_owner(cut), lk_records_cell(&cut->records, LK_COL_THREAD).u);
}

static struct lk_regions_row *region_row(struct lk_cut *cut, uint64_t id)
{
    int64_t thread = lk_records_cell(&cut->records, LK_COL_THREAD).i;
    struct lk_regions_row *row = lk_cut_row(cut, LK_TABLE(regions), lk_key_pair((uint64_t)thread, id));
    if (row && row->calls < 0) {
        row->thread = thread;
        row->id = id;
        row->calls = row->bytes_read = row->bytes_written = row->reads = row->writes = 0;
        row->inclusive_time = row->exclusive_time = row->io_time = 0;
    }
    return row;
}

/* A visit is stored after those inside it, whose time waits in `inner` under their thread and depth. */
static void cut_regions(struct lk_cut *cut, struct lk_records *records)
{
    struct lk_map inner = {0};
    for (lk_records_start(records, LK_TABLE(region_events)); lk_records_next(records);) {
        struct lk_clip clip;
        uint64_t depth = LK_CELL(records, region_events, depth).u;
        mark_rebuilt(cut, LK_TABLE(regions));
        if (!lk_cut_event(cut, &clip) || depth >= MAX_DEPTH)
            continue;
        struct lk_regions_row *row = region_row(cut, LK_CELL(records, region_events, id).u);
        double *of_level = LK_MAP_ENTRY(inner, double, lk_key_pair(thread_key(cut), depth));
        double *of_children = LK_MAP_FIND(inner, double, lk_key_pair(thread_key(cut), depth + 1));
        if (!row || !lk_records_check(records, of_level))
            continue;
        double seconds = clip.end - clip.start;
        row->calls++;
        row->inclusive_time = fmin(row->inclusive_time + seconds, lk_cut_job(cut)->until - lk_cut_job(cut)->from);
        row->exclusive_time += fmax(0, seconds - (of_children ? *of_children : 0));
        *of_level += seconds;
        if (of_children)
            *of_children = 0;
    }
    lk_map_free(&inner);
}

void lk_cut_add_to_region(struct lk_cut *cut, int direction, int64_t bytes, double seconds)
{
    uint64_t id = LK_CELL(&cut->records, trace, region).u;
    bool has_region = id && id != UINT64_MAX && lk_cut_job(cut)->is_rebuilt[LK_TABLE_INDEX_regions];
    struct lk_regions_row *row = has_region ? region_row(cut, id) : NULL;
    if (!row)
        return;
    row->io_time += seconds;
    if (direction == LEKHA_READ || direction == LEKHA_WRITE) {
        lk_cut_count(direction == LEKHA_READ ? &row->reads : &row->writes, 1);
        lk_cut_count(direction == LEKHA_READ ? &row->bytes_read : &row->bytes_written, bytes);
    }
}

static void cut_counters(struct lk_cut *cut, struct lk_records *records)
{
    for (lk_records_start(records, LK_TABLE(counter_events)); lk_records_next(records);) {
        struct lk_clip clip;
        uint64_t id = LK_CELL(records, counter_events, id).u;
        int64_t thread = LK_CELL(records, counter_events, thread).i;
        mark_rebuilt(cut, LK_TABLE(counters));
        struct lk_counters_row *row =
            lk_cut_event(cut, &clip) ? lk_cut_row(cut, LK_TABLE(counters), lk_key_pair((uint64_t)thread, id)) : NULL;
        if (!row)
            continue;
        double value = LK_CELL(records, counter_events, value).f;
        if (row->samples < 0)
            *row = (struct lk_counters_row){row->job, row->process,     row->rank,       thread,
                                            id,       .minimum = value, .maximum = value};
        row->samples++;
        row->minimum = fmin(row->minimum, value);
        row->maximum = fmax(row->maximum, value);
        row->sum += value;
        row->sum_of_squares += value * value;
        row->last = clip.end >= row->last_time ? value : row->last;
        row->last_time = fmax(row->last_time, clip.end);
    }
}

void lk_cut_annotations(struct lk_cut *cut)
{
    cut_regions(cut, &cut->records);
    cut_counters(cut, &cut->records);
}

/* Transfers and collectives have the thread and the times of their call. */
static uint64_t call_key(const struct lk_cut *cut)
{
    return lk_key_pair(thread_key(cut), lk_records_cell(&cut->records, LK_COL_START).u);
}

static struct call_bytes *bytes_of_call(struct lk_cut *cut, struct lk_map *calls)
{
    struct lk_clip clip;
    struct call_bytes *bytes = lk_cut_event(cut, &clip) ? LK_MAP_ENTRY(*calls, struct call_bytes, call_key(cut)) : NULL;
    lk_records_check(&cut->records, !calls->items.failed);
    return bytes;
}

static void add_message(struct lk_cut *cut, int64_t destination, int64_t bytes)
{
    struct lk_mpi_messages_row *row = lk_cut_row(cut, LK_TABLE(mpi_messages), (uint64_t)destination);
    if (row) {
        row->site = 0;
        row->destination = destination;
        lk_cut_count(&row->messages, 1);
        lk_cut_count(&row->bytes, bytes);
    }
}

static void read_bytes_of_calls(struct lk_cut *cut, struct lk_records *records, struct lk_map *calls)
{
    for (lk_records_start(records, LK_TABLE(mpi_transfers)); lk_records_next(records);) {
        struct call_bytes *bytes = bytes_of_call(cut, calls);
        int64_t operation = LK_CELL(records, mpi_transfers, operation).i,
                peer = LK_CELL(records, mpi_transfers, peer).i;
        int64_t size = MIN(LK_CELL(records, mpi_transfers, bytes).i, INT64_C(1) << 42);
        bool is_sent = operation == LEKHA_MPI_SEND || operation == LEKHA_MPI_PUT;
        if (bytes)
            lk_cut_count(is_sent ? &bytes->sent : &bytes->received, size);
        if (bytes && is_sent && peer >= 0)
            add_message(cut, peer, size);
    }
    for (lk_records_start(records, LK_TABLE(mpi_collectives)); lk_records_next(records);) {
        struct call_bytes *bytes = bytes_of_call(cut, calls);
        int64_t sent = LK_CELL(records, mpi_collectives, bytes_sent).i;
        if (bytes)
            lk_cut_count(&bytes->collective,
                         MIN(sent > 0 ? sent : LK_CELL(records, mpi_collectives, bytes_received).i, INT64_C(1) << 42));
    }
}

static void add_call(struct lk_cut *cut, uint64_t function, uint64_t site, const struct call_bytes *bytes,
                     struct lk_clip clip)
{
    const struct lk_records *records = &cut->records;
    struct lk_mpi_calls_row *row = lk_cut_row(cut, LK_TABLE(mpi_calls), lk_key_pair(function, site));
    if (!row)
        return;
    row->function = function;
    row->site = site;
    lk_add_known(&row->time, clip.end - clip.start);
    lk_cut_count(&row->calls, 1);
    lk_cut_count(&row->bytes_sent, bytes ? bytes->sent : 0);
    lk_cut_count(&row->bytes_received, bytes ? bytes->received : 0);
    lk_cut_count(&row->bytes_collective, bytes ? bytes->collective : 0);
    lk_cut_add_time(cut, lk_cut_class_of(lekha_name(records->log, function) ?: "MPI_"), clip);
}

/* A call that never returned has no event. The polls of a loop have theirs. */
static void add_calls_in_flight(struct lk_cut *cut, struct lk_records *records)
{
    for (lk_records_start(records, LK_TABLE(calls_in_flight)); lk_records_next(records);) {
        struct lk_calls_in_flight_row call;
        struct lk_clip clip;
        lk_batch_get_row(records->batch, records->row, &call);
        if (call.number != 0 || call.polls > 0 || !lk_cut_job(cut)->is_traced ||
            !lk_cut_clip(lk_cut_job(cut), call.start, call.end, &clip))
            continue;
        const char *name = lekha_name(records->log, call.function) ?: "";
        if (lk_starts_with(name, "MPI_"))
            add_call(cut, call.function, call.site == UINT64_MAX ? 0 : call.site, NULL, clip);
        else if (call.waits_to == LEKHA_WAITS_FOR_FILE)
            lk_cut_add_time(cut, lk_cut_class_of(name), clip);
    }
}

void lk_cut_mpi(struct lk_cut *cut)
{
    struct lk_records *records = &cut->records;
    struct lk_map calls = {0};
    read_bytes_of_calls(cut, records, &calls);
    for (lk_records_start(records, LK_TABLE(mpi_trace)); lk_records_next(records);) {
        struct lk_clip clip;
        bool is_in_window = lk_cut_event(cut, &clip);
        struct lk_mpi_ranks_row *rank = lk_cut_job(cut)->has_window ? lk_cut_row(cut, LK_TABLE(mpi_ranks), 0) : NULL;
        if (rank)
            lk_add_known(&rank->mpi_time, is_in_window ? clip.end - clip.start : 0);
        if (is_in_window)
            add_call(cut, LK_CELL(records, mpi_trace, function).u, LK_CELL(records, mpi_trace, site).u,
                     LK_MAP_FIND(calls, struct call_bytes, call_key(cut)), clip);
        mark_rebuilt(cut, LK_TABLE(mpi_calls));
        mark_rebuilt(cut, LK_TABLE(mpi_ranks));
        mark_rebuilt(cut, LK_TABLE(mpi_messages));
    }
    lk_map_free(&calls);
    add_calls_in_flight(cut, records);
}
