/*
 * A rank is blocked if it has long been in an MPI call that no call of its peer matches. A call with several requests
 * does not tell which of them are complete. So it counts as deadlocked only if all its peers are, and a cycle is named
 * only among ranks that are deadlocked whichever requests are left.
 */
#include "report/summary/hangs.h"

#include "base/order.h"
#include "format/hash.h"
#include "format/prefix.h"

#include <signal.h>
#include <string.h>

/* A shorter call may be part of a healthy job that was killed, or one that a launcher ends rank by rank. */
#define BLOCKED_SECONDS 1.0
#define KILLING_SECONDS 3.0

/* These bound the time for any log: the passes over all ranks, and the members that are compared for collectives. */
enum { MAX_PASSES = 1000, MAX_COMPARED_MEMBERS = 1 << 24 };

struct rank_node {
    struct lk_thread_call *call; /* Its longest MPI call, or else any entry of its rank. */
    size_t world;
    uint32_t collective; /* If it waits for a group; else LK_NO_INDEX. */
    uint32_t walk;       /* The search for cycles that came here first, plus 1. */
    bool is_blocked, is_deadlocked;
};

struct group_member {
    uint64_t communicator; /* Hashed with the world. */
    uint32_t node;
    int64_t collectives, size;
};

/* One collective call, and the members that it lacks. */
struct collective {
    uint32_t first_waiter;
    struct lk_buffer absent;     /* uint32_t: nodes. */
    struct lk_buffer mismatched; /* The members that are in other functions at the same count. */
    uint32_t deadlocked;         /* An absent member that is deadlocked, or LK_NO_INDEX. */
};

struct hang_search {
    struct lk_summary *summary;
    struct lk_map nodes;      /* By world and rank. */
    struct lk_buffer members; /* By communicator and node. */
    struct lk_map collectives, causes;
    size_t compared;
};

#define NODE(search, index) (&LK_MAP_ITEMS((search)->nodes, struct rank_node)[index])
#define COLLECTIVE(search, index) (&LK_MAP_ITEMS((search)->collectives, struct collective)[index])

static bool check(const struct hang_search *search, bool has_memory)
{
    return lk_records_check(&search->summary->records, has_memory);
}

static uint32_t node_count(const struct hang_search *search)
{
    return (uint32_t)search->nodes.keys.count;
}

/* LK_NO_INDEX if the log lacks the rank. */
static uint32_t node_of(const struct hang_search *search, size_t world, int64_t rank)
{
    return (uint32_t)lk_index_find(&search->nodes.keys, lk_key_pair(world, (uint64_t)rank));
}

static bool is_in(const struct rank_node *node, const char *prefix)
{
    return node->call->function && lk_starts_with(node->call->function, prefix);
}

bool lk_had_ended(const struct lk_processes_row *process, double time)
{
    int64_t code = process->ending_code;
    bool is_fault =
        code > 0 && code != SIGTERM && code != SIGKILL && code != SIGINT && code != SIGHUP && code != SIGXCPU;
    return lk_has_finished(process) || (process->ending == LEKHA_ENDING_SIGNAL && is_fault) ||
           (process->ending != LEKHA_ENDING_RUNNING && process->end < time - KILLING_SECONDS);
}

/* A launcher's signal may make a rank exit from within its call. If the others soon follow, it was stuck to the end. */
static bool is_gone(const struct hang_search *search, const struct rank_node *node)
{
    const struct lk_thread_call *call = node->call;
    double end = search->summary->jobs[call->job].row->run_time;
    bool was_stuck =
        call->awaited_count && call->seconds >= BLOCKED_SECONDS && call->process->end >= end - KILLING_SECONDS;
    return is_in(node, "MPI_Finalize") || (!was_stuck && lk_had_ended(call->process, end));
}

static int by_value(const void *left, const void *right)
{
    return LK_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void sort_distinct(struct lk_buffer *ranks)
{
    LK_SORT(*ranks, int64_t, by_value);
    int64_t *kept = LK_ITEMS(*ranks, int64_t);
    size_t count = 0;
    LK_EACH(const int64_t, rank, *ranks)
        if (!count || kept[count - 1] != *rank)
            kept[count++] = *rank;
    ranks->size = count * sizeof *kept;
}

/* Returns whether any rank waits for another. A rank's other processes, such as its script, do not stand for it. */
static bool find_nodes(struct hang_search *search, const size_t *worlds)
{
    bool has_waiters = false;
    LK_EACH(struct lk_thread_call, call, search->summary->in_flight.calls) {
        struct rank_node fresh = {call, worlds[call->job], .collective = LK_NO_INDEX};
        if (lk_is_helper(&search->summary->jobs[call->job], call->process->rank))
            continue;
        struct rank_node *node =
            lk_map_entry(&search->nodes, lk_key_pair(fresh.world, (uint64_t)call->process->rank), &fresh, sizeof fresh);
        if (!check(search, node))
            return false;
        if (call->awaited_count ? !node->call->awaited_count || call->seconds > node->call->seconds
                                : !call->function && !node->call->awaited_count)
            node->call = call;
        has_waiters |= call->awaited_count > 0;
    }
    return has_waiters;
}

static int by_communicator(const void *left, const void *right)
{
    const struct group_member *a = left, *b = right;
    return LK_COMPARE(a->communicator, b->communicator) ?: LK_COMPARE(a->node, b->node);
}

static uint64_t communicator_key(size_t world, int64_t communicator)
{
    return lk_key_pair(world, (uint64_t)communicator);
}

static void read_members(struct hang_search *search, const size_t *worlds)
{
    struct lk_records *records = &search->summary->records;
    struct lk_index wanted = {0};
    LK_EACH(const struct lk_thread_call, call, search->summary->in_flight.calls)
        for (size_t i = 0; i < call->awaited_count; i++)
            check(search,
                  lk_index_add(&wanted, communicator_key(worlds[call->job], call->awaited[i].communicator)) >= 0);
    for (lk_records_start(records, LK_TABLE(mpi_communicators)); lk_records_next(records);) {
        size_t world = worlds[records->job_index];
        struct group_member member = {communicator_key(world, LK_CELL(records, mpi_communicators, communicator).i),
                                      node_of(search, world, records->rank),
                                      LK_CELL(records, mpi_communicators, collectives).i,
                                      (int64_t)fmin(lk_known_sum(LK_AMOUNT(records, mpi_communicators, size),
                                                                 LK_AMOUNT(records, mpi_communicators, remote_size)),
                                                    INT32_MAX)};
        if (member.node != LK_NO_INDEX && lk_index_find(&wanted, member.communicator) >= 0)
            check(search, lk_buffer_add(&search->members, &member, sizeof member));
    }
    LK_SORT(search->members, struct group_member, by_communicator);
    lk_index_free(&wanted);
}

/* NULL if the log does not list that member. */
static const struct group_member *find_member(const struct hang_search *search, uint32_t node, int64_t communicator)
{
    if (node == LK_NO_INDEX || !search->members.size)
        return NULL;
    struct group_member key = {.communicator = communicator_key(NODE(search, node)->world, communicator), node};
    return bsearch(&key, search->members.bytes, LK_ITEM_COUNT(search->members, struct group_member), sizeof key,
                   by_communicator);
}

static void note_communicator_sizes(const struct hang_search *search, const size_t *worlds)
{
    LK_EACH(struct lk_thread_call, call, search->summary->in_flight.calls)
        for (struct lk_awaited_party *party = call->awaited; party < call->awaited + call->awaited_count; party++) {
            const struct group_member *member =
                find_member(search, node_of(search, worlds[call->job], call->process->rank), party->communicator);
            party->communicator_size = member ? member->size : LK_UNKNOWN;
        }
}

/* Whether the peer is in a call that matches, so that the message is on its way. */
static bool is_matched(const struct rank_node *node, const struct lk_awaited_party *party, const struct rank_node *peer)
{
    for (const struct lk_awaited_party *other = peer->call->awaited;
         other < peer->call->awaited + peer->call->awaited_count; other++)
        if (other->waits_to == LEKHA_WAITS_TO_SEND + LEKHA_WAITS_TO_RECEIVE - party->waits_to &&
            other->communicator == party->communicator &&
            (other->peer < 0 || other->peer == node->call->process->rank) &&
            (other->tag < 0 || party->tag < 0 || other->tag == party->tag))
            return true;
    return false;
}

static bool is_in_group_call(const struct rank_node *node, int64_t communicator)
{
    return node->call->awaited_count == 1 && node->call->awaited->waits_to == LEKHA_WAITS_FOR_GROUP &&
           node->call->awaited->communicator == communicator;
}

static bool is_nonblocking(const struct rank_node *node)
{
    return is_in(node, "MPI_Wait") || is_in(node, "MPI_Test");
}

/* Every rank of the world takes part in these two, and they are not among a communicator's counted calls. */
static bool is_init_or_finalize(const struct rank_node *node)
{
    return is_in(node, "MPI_Init") || is_in(node, "MPI_Finalize");
}

static void list_absent_ranks(struct hang_search *search, struct collective *collective)
{
    const struct rank_node *waiter = NODE(search, collective->first_waiter);
    const char *function = is_in(waiter, "MPI_Init") ? "MPI_Init" : "MPI_Finalize";
    search->compared += node_count(search);
    for (uint32_t i = 0; i < node_count(search); i++) {
        const struct rank_node *node = NODE(search, i);
        bool is_past_init = is_in(waiter, "MPI_Init") && find_member(search, i, 0);
        if (node->world == waiter->world && !is_in(node, function) && !is_past_init &&
            node->call->process->ending != LEKHA_ENDING_FINALIZE)
            check(search, lk_buffer_add(&collective->absent, &i, sizeof i));
    }
}

/*
 * A member that is in no such call may have left it already, as the root of a broadcast does. Its count tells.
 * Of two functions that do not match, only the later in the alphabet lists the other, so that the pair is named once.
 */
static void list_absent_members(struct hang_search *search, struct collective *collective,
                                const struct group_member *own)
{
    const struct rank_node *waiter = NODE(search, collective->first_waiter);
    const struct group_member *all = LK_ITEMS(search->members, struct group_member),
                              *end = all + LK_ITEM_COUNT(search->members, struct group_member), *member = own;
    while (member > all && member[-1].communicator == own->communicator)
        member--;
    for (; member < end && member->communicator == own->communicator; member++, search->compared++) {
        const struct rank_node *node = NODE(search, member->node);
        if (member->collectives < own->collectives)
            check(search, lk_buffer_add(&collective->absent, &member->node, sizeof member->node));
        else if (member->collectives == own->collectives &&
                 is_in_group_call(node, waiter->call->awaited->communicator) && !is_nonblocking(node) &&
                 !is_nonblocking(waiter) && !is_init_or_finalize(node) &&
                 strcmp(node->call->function, waiter->call->function) < 0)
            check(search, lk_buffer_add(&collective->mismatched, &member->node, sizeof member->node));
    }
}

static uint32_t find_collective(struct hang_search *search, uint32_t index)
{
    const struct rank_node *node = NODE(search, index);
    const struct group_member *own =
        is_init_or_finalize(node) ? NULL : find_member(search, index, node->call->awaited->communicator);
    if (!own && !is_init_or_finalize(node))
        return LK_NO_INDEX;
    uint64_t key = own ? lk_key_pair(own->communicator, (uint64_t)own->collectives) : node->world;
    struct collective fresh = {index, .deadlocked = LK_NO_INDEX};
    struct collective *collective =
        lk_map_entry(&search->collectives, lk_key_pair(key, lk_name_id(node->call->function)), &fresh, sizeof fresh);
    if (!check(search, collective))
        return LK_NO_INDEX;
    if (collective->first_waiter == index && search->compared < MAX_COMPARED_MEMBERS) {
        if (own)
            list_absent_members(search, collective, own);
        else
            list_absent_ranks(search, collective);
    }
    return (uint32_t)(collective - COLLECTIVE(search, 0));
}

/* The target of a lock or a flush need not make any call. */
static void find_blocked(struct hang_search *search)
{
    for (uint32_t i = 0; i < node_count(search); i++) {
        struct rank_node *node = NODE(search, i);
        const struct lk_thread_call *call = node->call;
        node->is_blocked = call->awaited_count && call->seconds >= BLOCKED_SECONDS && !is_in(node, "MPI_Win_lock") &&
                           !is_in(node, "MPI_Win_unlock") && !is_in(node, "MPI_Win_flush");
        if (node->is_blocked && is_in_group_call(node, call->awaited->communicator))
            node->is_blocked = (node->collective = find_collective(search, i)) != LK_NO_INDEX;
        node->is_deadlocked = node->is_blocked && !is_gone(search, node);
    }
}

/* The peer of one request; LK_NO_INDEX if it is unknown, or if it is in the matching call. */
static uint32_t unmatched_peer(const struct hang_search *search, const struct rank_node *node,
                               const struct lk_awaited_party *party)
{
    uint32_t peer = party->peer < 0 ? LK_NO_INDEX : node_of(search, node->world, party->peer);
    return peer == LK_NO_INDEX || is_matched(node, party, NODE(search, peer)) ? LK_NO_INDEX : peer;
}

/*
 * Returns a deadlocked rank that keeps this one from going on, or LK_NO_INDEX if it may go on. A call that may wait for
 * any rank can go on unless the whole world is deadlocked.
 */
static uint32_t find_blocker(const struct hang_search *search, uint32_t index, bool is_whole_world)
{
    const struct rank_node *node = NODE(search, index);
    const struct lk_thread_call *call = node->call;
    if (node->collective != LK_NO_INDEX)
        return COLLECTIVE(search, node->collective)->deadlocked;
    uint32_t blocker = LK_NO_INDEX;
    bool may_be_any = call->awaited_count == LK_MAX_AWAITED_PARTIES, has_wildcard = false;
    for (const struct lk_awaited_party *party = call->awaited; party < call->awaited + call->awaited_count; party++) {
        uint32_t peer = unmatched_peer(search, node, party);
        has_wildcard |= party->peer < 0;
        if (party->peer >= 0 && node_of(search, node->world, party->peer) == LK_NO_INDEX)
            return LK_NO_INDEX;
        if (peer != LK_NO_INDEX && !NODE(search, peer)->is_deadlocked)
            return LK_NO_INDEX;
        blocker = blocker == LK_NO_INDEX ? peer : blocker;
    }
    if ((may_be_any || has_wildcard) && !is_whole_world)
        return LK_NO_INDEX;
    if (blocker == LK_NO_INDEX && has_wildcard)
        blocker = node_of(search, node->world,
                          (call->process->rank & INT32_MAX) + 1 < search->summary->jobs[call->job].rank_limit
                              ? call->process->rank + 1
                              : 0);
    return blocker;
}

/* `deadlocked` counts the deadlocked ranks of each world. */
static bool is_whole_world(const struct hang_search *search, const size_t *deadlocked, const struct rank_node *node)
{
    return (int64_t)deadlocked[node->world] >= search->summary->jobs[node->call->job].rank_limit;
}

/* Marks as not deadlocked each rank that waits for one which can still go on. Returns whether it marked any. */
static bool free_ranks(struct hang_search *search, size_t *deadlocked, bool goes_down)
{
    LK_EACH(struct collective, collective, search->collectives.items) {
        collective->deadlocked = LK_NO_INDEX;
        LK_EACH(const uint32_t, absent, collective->absent)
            if (collective->deadlocked == LK_NO_INDEX && NODE(search, *absent)->is_deadlocked)
                collective->deadlocked = *absent;
    }
    bool has_freed = false;
    for (uint32_t step = 0; step < node_count(search); step++) {
        uint32_t i = goes_down ? node_count(search) - 1 - step : step;
        struct rank_node *node = NODE(search, i);
        if (node->is_deadlocked && find_blocker(search, i, is_whole_world(search, deadlocked, node)) == LK_NO_INDEX) {
            node->is_deadlocked = false;
            deadlocked[node->world]--;
            has_freed = true;
        }
    }
    return has_freed;
}

/* The causes with one key are one. Returns NULL if memory ran out. */
static struct lk_hang_cause *add_waiter(struct hang_search *search, enum lk_hang_kind kind, uint64_t key,
                                        const struct rank_node *waiter)
{
    waiter->call->is_stuck = true;
    struct lk_hang_cause fresh = {kind, waiter->call->job, .function = waiter->call->function};
    struct lk_hang_cause *cause =
        lk_map_entry(&search->causes, lk_key_pair(lk_key_pair(waiter->world, kind), key), &fresh, sizeof fresh);
    return check(search, cause && lk_buffer_add(&cause->waiting, &waiter->call->process->rank, sizeof(int64_t))) ? cause
                                                                                                                 : NULL;
}

static void add_awaited(struct hang_search *search, struct lk_hang_cause *cause, uint32_t node)
{
    if (cause)
        check(search, lk_buffer_add(&cause->awaited, &NODE(search, node)->call->process->rank, sizeof(int64_t)));
}

static void find_cycles(struct hang_search *search)
{
    size_t *deadlocked = calloc(search->summary->job_count, sizeof *deadlocked);
    if (!check(search, deadlocked))
        return;
    LK_EACH(const struct rank_node, node, search->nodes.items)
        deadlocked[node->world] += node->is_deadlocked;
    int passes = 0;
    while (passes < MAX_PASSES && free_ranks(search, deadlocked, passes % 2))
        passes++;
    for (uint32_t start = 0; passes < MAX_PASSES && start < node_count(search); start++) {
        bool is_whole = is_whole_world(search, deadlocked, NODE(search, start));
        uint32_t at = start;
        while (at != LK_NO_INDEX && NODE(search, at)->is_deadlocked && !NODE(search, at)->walk) {
            NODE(search, at)->walk = start + 1;
            at = find_blocker(search, at, is_whole);
        }
        if (at == LK_NO_INDEX || NODE(search, at)->walk != start + 1)
            continue;
        uint32_t first = at;
        do
            add_waiter(search, LK_HANG_CYCLE, first, NODE(search, at));
        while ((at = find_blocker(search, at, is_whole)) != first);
    }
    free(deadlocked);
}

static void explain_collective(struct hang_search *search, uint32_t index)
{
    const struct rank_node *node = NODE(search, index);
    const struct collective *collective = COLLECTIVE(search, node->collective);
    uint64_t function = lk_name_id(node->call->function);
    if (collective->absent.size) {
        struct lk_hang_cause *cause = add_waiter(search, LK_HANG_NOT_JOINED, function, node);
        LK_EACH(const uint32_t, absent, collective->absent) {
            if (collective->first_waiter != index)
                break;
            add_awaited(search, cause, *absent);
        }
    } else if (collective->mismatched.size) {
        struct lk_hang_cause *cause = add_waiter(search, LK_HANG_MISMATCH, function, node);
        if (!cause || collective->first_waiter != index)
            return;
        cause->awaited_function = NODE(search, *LK_ITEMS(collective->mismatched, uint32_t))->call->function;
        LK_EACH(const uint32_t, other, collective->mismatched) {
            NODE(search, *other)->call->is_stuck = true;
            if (strcmp(NODE(search, *other)->call->function, cause->awaited_function) == 0)
                add_awaited(search, cause, *other);
        }
    }
}

static void explain_requests(struct hang_search *search, const struct rank_node *node)
{
    for (const struct lk_awaited_party *party = node->call->awaited;
         party < node->call->awaited + node->call->awaited_count; party++) {
        uint32_t peer = unmatched_peer(search, node, party);
        if (peer != LK_NO_INDEX && is_gone(search, NODE(search, peer)))
            add_awaited(search, add_waiter(search, LK_HANG_ENDED, 0, node), peer);
        else if (peer != LK_NO_INDEX && !NODE(search, peer)->is_blocked)
            add_awaited(search, add_waiter(search, LK_HANG_BUSY, 0, node), peer);
    }
}

/* Ranks in MPI_Finalize wait for all others as a matter of course, which is worth saying only if nothing else is. */
static void explain(struct hang_search *search, bool are_finalizing)
{
    for (uint32_t i = 0; i < node_count(search); i++) {
        const struct rank_node *node = NODE(search, i);
        if (!node->is_blocked || is_in(node, "MPI_Finalize") != are_finalizing)
            continue;
        node->call->is_stuck |= node->is_deadlocked;
        if (node->collective != LK_NO_INDEX)
            explain_collective(search, i);
        else
            explain_requests(search, node);
    }
}

void lk_find_hang_causes(struct lk_summary *summary, const size_t *worlds)
{
    struct hang_search search = {.summary = summary};
    if (find_nodes(&search, worlds)) {
        read_members(&search, worlds);
        note_communicator_sizes(&search, worlds);
        find_blocked(&search);
        find_cycles(&search);
        explain(&search, false);
        if (!search.causes.items.size)
            explain(&search, true);
    }
    summary->in_flight.causes = search.causes.items;
    LK_EACH(struct lk_hang_cause, cause, summary->in_flight.causes) {
        if (cause->kind != LK_HANG_CYCLE)
            sort_distinct(&cause->waiting);
        sort_distinct(&cause->awaited);
    }
    LK_EACH(struct collective, collective, search.collectives.items) {
        lk_buffer_free(&collective->absent);
        lk_buffer_free(&collective->mismatched);
    }
    lk_map_free(&search.collectives);
    lk_map_free(&search.nodes);
    lk_index_free(&search.causes.keys);
    lk_buffer_free(&search.members);
}
