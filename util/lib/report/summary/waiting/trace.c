/*
 * Waiting from a trace. Each send is paired with its receive, and each rank's part in a collective with those of the
 * other members. A call waited from its start until the latest of these others that began before it ended.
 */
#include "base/order.h"
#include "base/sort.h"
#include "report/summary/waiting/analysis.h"

#include <sys/param.h>

/* Pairing sorts every message, which would hold up the report of a larger trace. There the samples serve. */
#define MAX_PAIRED_CALLS 1e7

enum partition { SENDS, RECEIVES, COLLECTIVES };

/* One side of a message, or one rank's part in a collective. */
struct side {
    uint64_t channel, ranks, ordinal; /* The sort key. `ranks` is the sender and the receiver, or 0. */
    double start, end;
    uint64_t rank;
};

struct wait {
    uint64_t waiter, start_key; /* The sort key. */
    double start, end;
    uint64_t cause;
};

struct call_pairing {
    struct lk_waiting_analysis *analysis;
    struct lk_record_sorter sides, waits;
    double *counted_until; /* For each rank, the end of the latest call that is in its `paired_time`. */
};

static void note_status(const struct call_pairing *pairing, enum lekha_status status)
{
    struct lk_records *records = &pairing->analysis->summary->records;
    records->status = records->status ?: status;
}

/* Fills in the rank and the times of the current row. Returns false if it is not to be paired. */
static bool read_side(struct call_pairing *pairing, struct side *side)
{
    const struct lk_records *records = &pairing->analysis->summary->records;
    side->rank = lk_mpi_rank_of_row(pairing->analysis);
    if (side->rank == LK_NO_INDEX)
        return false;
    const struct lk_mpi_world *world = lk_world_of_rank(pairing->analysis, side->rank);
    struct lk_mpi_rank *rank = lk_mpi_rank_at(pairing->analysis, side->rank);
    side->start = rank->offset + lk_records_cell(records, LK_COL_START).f;
    side->end = rank->offset + lk_records_cell(records, LK_COL_END).f;
    if (world->is_cut || world->lacks_events || !isfinite(side->end - side->start) || side->end < side->start)
        return false;
    /* The rows of one call follow each other. */
    rank->paired_time += side->end == pairing->counted_until[side->rank] ? 0 : side->end - side->start;
    pairing->counted_until[side->rank] = side->end;
    return true;
}

static void read_messages(struct call_pairing *pairing)
{
    struct lk_records *records = &pairing->analysis->summary->records;
    for (lk_records_start(records, LK_TABLE(mpi_transfers)); lk_records_next(records);) {
        uint64_t operation = LK_CELL(records, mpi_transfers, operation).u;
        struct side side = {.ordinal = LK_CELL(records, mpi_transfers, sequence).u};
        if (operation > LEKHA_MPI_RECEIVE || !read_side(pairing, &side))
            continue;
        uint64_t peer = lk_mpi_peer_of(pairing->analysis, (uint32_t)side.rank, LK_CELL(records, mpi_transfers, peer).i);
        side.ranks = operation == LEKHA_MPI_SEND ? side.rank << 32 | peer : peer << 32 | side.rank;
        side.channel =
            lk_key_pair(LK_CELL(records, mpi_transfers, communicator).u, LK_CELL(records, mpi_transfers, tag).u);
        if (peer != LK_NO_INDEX && peer != side.rank)
            *(struct side *)lk_sort_append(&pairing->sides, operation == LEKHA_MPI_SEND ? SENDS : RECEIVES) = side;
    }
    lk_sort_flush(&pairing->sides);
}

static void read_collectives(struct call_pairing *pairing)
{
    struct lk_records *records = &pairing->analysis->summary->records;
    struct lk_map counts = {0}; /* uint64_t, for each rank and communicator. */
    for (lk_records_start(records, LK_TABLE(mpi_collectives)); lk_records_next(records);) {
        struct side side = {0};
        if (!read_side(pairing, &side))
            continue;
        side.channel = lk_key_pair(lk_mpi_rank_at(pairing->analysis, side.rank)->world,
                                   LK_CELL(records, mpi_collectives, communicator).u);
        uint64_t *count = LK_MAP_ENTRY(counts, uint64_t, lk_key_pair(side.channel, side.rank));
        if (!lk_records_check(records, count))
            continue;
        side.ordinal = ++*count;
        *(struct side *)lk_sort_append(&pairing->sides, COLLECTIVES) = side;
    }
    lk_map_free(&counts);
}

static void add_wait(struct call_pairing *pairing, const struct side *waiter, const struct side *cause)
{
    if (cause->start > waiter->start)
        *(struct wait *)lk_sort_append(&pairing->waits, 0) = (struct wait){
            waiter->rank, lk_real_key(waiter->start), waiter->start, fmin(cause->start, waiter->end), cause->rank};
}

/* A send that ended before its receive began was buffered, and did not wait. */
static void pair_messages(struct call_pairing *pairing)
{
    struct lk_sorted_reader sends = {.error = pairing->sides.error}, receives = {.error = pairing->sides.error};
    lk_sorted_include(&sends, &pairing->sides, SENDS);
    lk_sorted_include(&receives, &pairing->sides, RECEIVES);
    const struct side *send = lk_sorted_next(&sends), *receive = lk_sorted_next(&receives);
    while (send && receive) {
        int lead = LK_COMPARE(send->channel, receive->channel) ?: LK_COMPARE(send->ranks, receive->ranks);
        if (lead == 0)
            add_wait(pairing, receive, send);
        if (lead == 0 && receive->start <= send->end)
            add_wait(pairing, send, receive);
        send = lead <= 0 ? lk_sorted_next(&sends) : send;
        receive = lead >= 0 ? lk_sorted_next(&receives) : receive;
    }
    note_status(pairing, lk_sorted_close(&sends));
    note_status(pairing, lk_sorted_close(&receives));
}

static int by_start(const void *left, const void *right)
{
    const struct side *a = left, *b = right;
    return LK_COMPARE(a->start, b->start) ?: LK_COMPARE(a->rank, b->rank);
}

/* Takes the members' parts in one collective, and empties the list. */
static void compare_members(struct call_pairing *pairing, struct lk_buffer *members)
{
    LK_SORT(*members, struct side, by_start);
    const struct side *sides = LK_ITEMS(*members, struct side);
    size_t count = LK_ITEM_COUNT(*members, struct side);
    for (size_t i = 0; i < count; i++) {
        size_t too_late = LK_LOWER_BOUND(other, i + 1, count, sides[other].start <= sides[i].end);
        add_wait(pairing, &sides[i], &sides[too_late - 1]);
    }
    members->size = 0;
}

static void pair_collectives(struct call_pairing *pairing)
{
    struct lk_sorted_reader reader = {.error = pairing->sides.error};
    struct lk_buffer members = {0};
    lk_sorted_include(&reader, &pairing->sides, COLLECTIVES);
    for (const struct side *side; (side = lk_sorted_next(&reader));) {
        const struct side *first = LK_ITEMS(members, struct side);
        if (members.size && (first->channel != side->channel || first->ordinal != side->ordinal))
            compare_members(pairing, &members);
        lk_analysis_check(pairing->analysis, lk_buffer_add(&members, side, sizeof *side));
    }
    compare_members(pairing, &members);
    lk_buffer_free(&members);
    note_status(pairing, lk_sorted_close(&reader));
}

/*
 * `awaited` has, for each rank of the world, the rank that it waits for plus 1, or 0. The blame goes to the end of each
 * chain, since a rank that is waiting itself is not the cause. Clocks that differ can close a chain to a ring.
 */
static void blame_moment(struct lk_waiting_analysis *analysis, const struct lk_mpi_world *world, uint32_t *awaited,
                         double time)
{
    for (uint32_t rank = 0; rank < world->count; rank++) {
        uint32_t cause = rank, steps = 0;
        while (awaited[cause] && steps++ < world->count)
            cause = awaited[cause] - 1;
        if (awaited[cause])
            awaited[cause] = 0;
        for (uint32_t at = rank, next; at != cause && awaited[at]; at = next) {
            next = awaited[at] - 1;
            awaited[at] = cause + 1;
        }
        if (cause != rank)
            lk_blame_rank(analysis, LK_WAITING_FROM_TRACE, world->first + rank, world->first + cause, world->step,
                          time);
    }
}

/* Adds up the waits of one world, of which `wait` is the first. Returns the one after its last. */
static const struct wait *add_up_world(struct lk_waiting_analysis *analysis, struct lk_sorted_reader *reader,
                                       const struct wait *wait)
{
    struct lk_mpi_world *world = lk_world_of_rank(analysis, wait->waiter);
    lk_choose_moments(analysis, world, 0, 1e-6);
    uint32_t *awaited = calloc((size_t)world->moments * world->count + 1, sizeof *awaited);
    if (!lk_analysis_check(analysis, awaited))
        return NULL;
    struct wait previous = {.waiter = LK_NO_INDEX};
    for (; wait && wait->waiter < world->first + world->count; wait = lk_sorted_next(reader)) {
        /* A call may wait for several ranks, and threads may wait at once. That time counts once. */
        double from = wait->waiter == previous.waiter ? fmax(wait->start, previous.end) : wait->start;
        if (wait->end <= from)
            continue;
        previous = *wait;
        lk_mpi_rank_at(analysis, wait->waiter)->waiting[LK_WAITING_FROM_TRACE] += wait->end - from;
        double first = fmin(lk_or_zero(ceil((from - world->origin) / world->step)), world->moments);
        for (uint32_t moment = (uint32_t)first;
             moment < world->moments && world->origin + moment * world->step < wait->end; moment++)
            awaited[(size_t)moment * world->count + wait->waiter - world->first] =
                (uint32_t)wait->cause - world->first + 1;
    }
    for (uint32_t moment = 0; moment < world->moments; moment++)
        blame_moment(analysis, world, awaited + (size_t)moment * world->count, world->origin + moment * world->step);
    free(awaited);
    return wait;
}

void lk_waiting_from_trace(struct lk_waiting_analysis *analysis)
{
    struct lk_summary *summary = analysis->summary;
    double calls = 0;
    for (size_t job = 0; job < summary->job_count; job++)
        calls += summary->jobs[job].activity.mpi_calls;
    if (calls > MAX_PAIRED_CALLS || !lekha_has_rows(summary->log, LK_TABLE(mpi_trace)))
        return;
    struct call_pairing pairing = {analysis, LK_RECORD_SORTER(struct side, 3, &summary->log->error),
                                   LK_RECORD_SORTER(struct wait, 2, &summary->log->error),
                                   calloc(LK_ITEM_COUNT(analysis->ranks, struct lk_mpi_rank), sizeof(double))};
    if (lk_analysis_check(analysis, pairing.counted_until)) {
        read_messages(&pairing);
        read_collectives(&pairing);
        pair_messages(&pairing);
        pair_collectives(&pairing);
        struct lk_sorted_reader reader = {.error = &summary->log->error};
        lk_sorted_include(&reader, &pairing.waits, 0);
        for (const struct wait *wait = lk_sorted_next(&reader); wait;)
            wait = add_up_world(analysis, &reader, wait);
        note_status(&pairing, lk_sorted_close(&reader));
    }
    free(pairing.counted_until);
    lk_sort_free(&pairing.sides);
    lk_sort_free(&pairing.waits);
}
