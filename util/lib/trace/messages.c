/* Communicators, and the pairing of sends with receives. */
#include "model/rows.h"
#include "trace/store.h"

#include <inttypes.h>
#include <stdlib.h>

uint32_t lk_timeline_rank_in(const struct lk_timeline *timeline, uint32_t communicator, uint32_t process)
{
    return lk_number_of(&timeline->store->local_ranks, (uint64_t)communicator << 32 | process);
}

static void add_member(struct lk_timeline *timeline, struct lk_group_member member)
{
    if (lk_timeline_rank_in(timeline, member.communicator, member.process) != LK_NO_INDEX)
        return;
    lk_set_number(timeline, &timeline->store->local_ranks, (uint64_t)member.communicator << 32 | member.process, 0);
    lk_timeline_require(timeline, lk_buffer_add(&timeline->store->members, &member, sizeof member));
}

static uint32_t define(struct lk_timeline *timeline, int64_t number, struct lk_group_member member)
{
    const struct lk_timeline_process *process = LK_PROCESS_AT(timeline, member.process);
    struct lk_timeline_communicator *fresh;
    member.communicator = lk_define(timeline, &timeline->communicators, lk_world_key(timeline, process->job, number),
                                    sizeof *fresh, &fresh);
    if (fresh) {
        fresh->name = number ? lk_timeline_text(timeline, "Communicator %" PRId64, number) : "MPI_COMM_WORLD";
        if (LK_CATALOG_COUNT(&timeline->log->catalog, jobs) > 1)
            fresh->name =
                lk_timeline_text(timeline, "%s of %s (job %" PRId64 ")", fresh->name, process->component, process->job);
    }
    if (lk_timeline_rank_in(timeline, member.communicator, member.process) == LK_NO_INDEX)
        lk_set_number(timeline, &timeline->store->ranks, lk_world_key(timeline, process->job, process->rank),
                      member.process);
    add_member(timeline, member);
    return member.communicator;
}

/* A member that `mpi_communicators` does not list, as after damage, is ordered by its world rank. */
uint32_t lk_define_communicator(struct lk_timeline *timeline, int64_t number, uint32_t member)
{
    return define(timeline, number,
                  (struct lk_group_member){.process = member, .rank = LK_PROCESS_AT(timeline, member)->rank});
}

uint32_t lk_find_peer(struct lk_timeline *timeline, uint32_t communicator, int64_t job, int64_t rank)
{
    uint32_t process =
        rank < 0 ? LK_NO_INDEX : lk_number_of(&timeline->store->ranks, lk_world_key(timeline, job, rank));
    if (process != LK_NO_INDEX)
        add_member(timeline, (struct lk_group_member){communicator, process, 0, rank});
    return process;
}

enum lekha_status lk_load_communicators(struct lk_timeline *timeline)
{
    struct lk_rows rows = {.scan = lekha_scan_open(timeline->log, LK_TABLE(mpi_communicators))};
    for (struct lk_mpi_communicators_row row; lk_rows_next(&rows, &row);) {
        struct lk_group_member member = {0, lk_define_process(timeline, row.job, row.process, row.rank), row.side == 1,
                                         row.local_rank};
        if (member.process == LK_NO_INDEX ||
            (member.communicator = define(timeline, row.communicator, member)) == LK_NO_INDEX)
            break;
        LK_COMMUNICATOR_AT(timeline, member.communicator)->is_window |= row.is_window == 1;
    }
    return lekha_scan_close(rows.scan);
}

static int by_communicator_and_rank(const void *left, const void *right)
{
    const struct lk_group_member *a = left, *b = right;
    return LK_COMPARE(a->communicator, b->communicator) ?: LK_COMPARE(a->side, b->side) ?: LK_COMPARE(a->rank, b->rank) ?: LK_COMPARE(a->process, b->process);
}

void lk_arrange_communicators(struct lk_timeline *timeline)
{
    struct lk_timeline_store *store = timeline->store;
    struct lk_group_member *members = LK_ITEMS(store->members, struct lk_group_member);
    size_t count = LK_ITEM_COUNT(store->members, struct lk_group_member);
    uint32_t *processes = count ? lk_arena_alloc(&store->texts, count * sizeof *processes) : NULL;
    if (!count || !lk_timeline_require(timeline, processes))
        return;
    qsort(members, count, sizeof *members, by_communicator_and_rank);
    for (size_t i = 0, first = 0; i < count; i++) {
        struct lk_timeline_communicator *communicator = LK_COMMUNICATOR_AT(timeline, members[i].communicator);
        if (!communicator->size++)
            communicator->members = &processes[first = i];
        bool is_first_side = members[i].side == members[first].side;
        communicator->first_side += is_first_side;
        processes[i] = members[i].process;
        lk_set_number(timeline, &store->local_ranks, (uint64_t)members[i].communicator << 32 | processes[i],
                      (uint32_t)(i - first) - (is_first_side ? 0 : communicator->first_side));
    }
}

static void add_message(struct lk_timeline *timeline, enum lk_trace_event_kind kind, const struct lk_transfer *transfer,
                        uint32_t thread, uint32_t peer, uint64_t until, uint32_t pair)
{
    *lk_new_record(timeline, thread) = (struct lk_trace_record){
        transfer->start, lk_order_of(LK_LEVEL_MPI, transfer->duration, kind), transfer->sequence, transfer->duration,
        .message = {transfer->communicator, peer, transfer->bytes, until, transfer->tag, pair}};
}

/* A send that nobody received stays, if its receiver is in the trace. */
static void add_unreceived(struct lk_timeline *timeline, const struct lk_transfer *send, uint32_t thread)
{
    int64_t job = LK_PROCESS_AT(timeline, LK_THREAD_AT(timeline, thread)->process)->job;
    uint32_t peer = lk_find_peer(timeline, send->communicator, job, (int32_t)send->ranks);
    if (peer == LK_NO_INDEX)
        timeline->store->unpaired++;
    else
        add_message(timeline, LK_TRACE_SEND, send, thread, LK_PROCESS_AT(timeline, peer)->first_thread, LK_NEVER, 0);
}

static int compare_channels(const struct lk_transfer *a, const struct lk_transfer *b)
{
    return LK_COMPARE(a->channel_hash, b->channel_hash) ?: LK_COMPARE(a->ranks, b->ranks);
}

/* The n-th send of a channel belongs to its n-th receive. */
void lk_pair_messages(struct lk_timeline *timeline, const uint32_t *threads)
{
    struct lk_timeline_store *store = timeline->store;
    struct lk_sorted_reader sends = {.error = &store->error}, receives = {.error = &store->error};
    lk_sorted_include(&sends, &store->transfers, LK_SENDS);
    lk_sorted_include(&receives, &store->transfers, LK_RECEIVES);
    const struct lk_transfer *send = lk_sorted_next(&sends), *receive = lk_sorted_next(&receives);
    for (uint32_t pair = 0; send || receive;) {
        int lead = !send ? 1 : !receive ? -1 : compare_channels(send, receive);
        bool has_send = lead <= 0 && send->is_in_window, has_receive = lead >= 0 && receive->is_in_window;
        if (has_send && has_receive) {
            uint32_t sender = threads[send->thread], receiver = threads[receive->thread];
            lk_note_message_in_flight(timeline, send->start, receive->start + receive->duration);
            add_message(timeline, LK_TRACE_SEND, send, sender, receiver, receive->start + receive->duration, ++pair);
            add_message(timeline, LK_TRACE_RECEIVE, receive, receiver, sender, receive->start + receive->duration,
                        pair);
        } else if (has_send) {
            add_unreceived(timeline, send, threads[send->thread]);
        } else {
            store->unpaired += has_receive;
        }
        send = lead <= 0 ? lk_sorted_next(&sends) : send;
        receive = lead >= 0 ? lk_sorted_next(&receives) : receive;
    }
    lk_sorted_close(&sends);
    lk_sorted_close(&receives);
    lk_sort_flush(&store->records);
}
