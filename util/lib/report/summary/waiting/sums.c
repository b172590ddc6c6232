/*
 * Waiting from the summed times of calls. No rank leaves a synchronising collective before the last has come, so what a
 * rank spent there beyond the least that any member spent was waiting. That is a lower bound, which is exact if the
 * same rank is always the last.
 */
#include "base/order.h"
#include "format/prefix.h"
#include "report/summary/waiting/analysis.h"

#include <string.h>

/* A rank whose time is this close to the least, as a share of the range, is as late as the one that has the least. */
#define NEARLY_LEAST 0.1

/* A rank's time in collectives that all members of its group are expected to share. */
struct share {
    uint64_t key; /* Of the world, the group, the function, and at first the site. */
    uint64_t key_without_site;
    uint32_t rank, group_size;
    double calls, seconds;
    bool is_finalize;
};

static bool synchronises(const char *function)
{
    static const char *const prefixes[] = {"MPI_Barrier",  "MPI_All",      "MPI_Reduce_scatter", "MPI_Comm_split",
                                           "MPI_Comm_dup", "MPI_Finalize", "MPI_Win_fence"};
    for (size_t i = 0; function && i < LK_COUNT_OF(prefixes); i++)
        if (lk_starts_with(function, prefixes[i]))
            return true;
    return false;
}

static bool is_synchronising(const struct lk_waiting_analysis *analysis, const struct lk_dependency *dependency)
{
    return dependency->collectives > 0 && synchronises(lekha_name(analysis->summary->log, dependency->function));
}

static uint64_t group_key(const struct lk_waiting_analysis *analysis, const struct lk_dependency *dependency)
{
    return lk_key_pair(lk_mpi_rank_at(analysis, dependency->waiter)->world, dependency->members);
}

static void list_shares(struct lk_waiting_analysis *analysis, struct lk_buffer *shares)
{
    struct group {
        uint32_t size, last_member;
    } none = {0, LK_NO_INDEX};
    struct lk_map groups = {0};
    LK_EACH(const struct lk_dependency, dependency, analysis->dependencies) {
        struct group *group = dependency->collectives > 0
                                  ? lk_map_entry(&groups, group_key(analysis, dependency), &none, sizeof none)
                                  : NULL;
        if (group && group->last_member != dependency->waiter)
            *group = (struct group){group->size + 1, dependency->waiter};
    }
    LK_EACH(const struct lk_dependency, dependency, analysis->dependencies) {
        if (groups.items.failed || !is_synchronising(analysis, dependency) ||
            lk_world_of_rank(analysis, dependency->waiter)->is_cut)
            continue;
        uint64_t group = group_key(analysis, dependency), key = lk_key_pair(group, dependency->function);
        struct share share = {lk_key_pair(key, dependency->site),
                              key,
                              dependency->waiter,
                              LK_MAP_FIND(groups, struct group, group)->size,
                              dependency->collectives,
                              dependency->seconds,
                              strcmp(lekha_name(analysis->summary->log, dependency->function), "MPI_Finalize") == 0};
        lk_buffer_add(shares, &share, sizeof share);
    }
    lk_analysis_check(analysis, !groups.items.failed && !shares->failed);
    lk_map_free(&groups);
}

static int by_key_and_rank(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return LK_COMPARE(a->key, b->key) ?: LK_COMPARE(a->rank, b->rank);
}

/* Returns false, and counts nothing, unless every member has made the same number of these calls. */
static bool compare_members(struct lk_waiting_analysis *analysis, const struct share *shares, size_t count)
{
    double least = INFINITY, most = 0, late_ranks = 0;
    for (size_t i = 0; i < count; i++) {
        if (count != shares[i].group_size || shares[i].calls != shares->calls)
            return false;
        least = fmin(least, shares[i].seconds);
        most = fmax(most, shares[i].seconds);
    }
    double late_below = least + NEARLY_LEAST * (most - least), waited = 0;
    for (size_t i = 0; i < count; i++)
        late_ranks += shares[i].seconds <= late_below;
    /* The ranks of one job are adjacent as a rule, and share the blame that they hand out. */
    for (size_t i = 0; i < count; i++) {
        struct lk_mpi_rank *rank = lk_mpi_rank_at(analysis, shares[i].rank);
        rank->waiting[LK_WAITING_FROM_SUMS] += shares[i].seconds - least;
        rank->in_finalize += shares[i].is_finalize ? shares[i].seconds - least : 0;
        waited += shares[i].seconds - least;
        if (i + 1 < count && lk_mpi_rank_at(analysis, shares[i + 1].rank)->job == rank->job)
            continue;
        for (size_t late = 0; waited > 0 && late < count; late++)
            if (shares[late].seconds <= late_below)
                lk_blame_rank(analysis, LK_WAITING_FROM_SUMS, shares[i].rank, shares[late].rank, waited / late_ranks,
                              NAN);
        waited = 0;
    }
    return true;
}

/* Adds up the shares of each key and rank, and compares the members. Keeps those that did not match, without site. */
static void compare_shares(struct lk_waiting_analysis *analysis, struct lk_buffer *buffer)
{
    LK_SORT(*buffer, struct share, by_key_and_rank);
    struct share *shares = LK_ITEMS(*buffer, struct share);
    size_t count = 0, kept = 0;
    LK_EACH(const struct share, share, *buffer) {
        if (count && by_key_and_rank(share, &shares[count - 1]) == 0) {
            shares[count - 1].calls += share->calls;
            shares[count - 1].seconds += share->seconds;
        } else {
            shares[count++] = *share;
        }
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && shares[end].key == shares[first].key)
            end++;
        bool has_matched = compare_members(analysis, shares + first, end - first);
        for (size_t i = first; !has_matched && i < end; i++) {
            shares[i].key = shares[i].key_without_site;
            shares[kept++] = shares[i];
        }
    }
    buffer->size = kept * sizeof *shares;
}

/* A rank's time in calls with one peer, and the peer that has the least such time. */
struct exchanges {
    double seconds;
    uint32_t least_peer;
};

/* Follows `least_peer` to the end of its chain, and shortens the chain for later searches. */
static uint32_t find_least(struct exchanges *ranks, uint32_t rank)
{
    uint32_t least = rank;
    while (ranks[least].least_peer != least)
        least = ranks[least].least_peer;
    for (uint32_t next; rank != least; rank = next) {
        next = ranks[rank].least_peer;
        ranks[rank].least_peer = least;
    }
    return least;
}

/*
 * The samples of different nodes cannot show short waits between them. There, a rank is taken to have waited for as
 * long as its time with peers exceeds that of the rank at the end of its chain of peers. That is an estimate, not a
 * bound.
 */
static void compare_peers(struct lk_waiting_analysis *analysis)
{
    uint32_t count = (uint32_t)LK_ITEM_COUNT(analysis->ranks, struct lk_mpi_rank);
    struct exchanges *ranks = calloc(count, sizeof *ranks);
    if (!lk_analysis_check(analysis, ranks))
        return;
    for (uint32_t i = 0; i < count; i++)
        ranks[i].least_peer = i;
    LK_EACH(const struct lk_dependency, dependency, analysis->dependencies)
        ranks[dependency->waiter].seconds += dependency->peer == LK_NO_INDEX ? 0 : dependency->seconds;
    LK_EACH(const struct lk_dependency, dependency, analysis->dependencies) {
        struct exchanges *waiter = &ranks[dependency->waiter];
        if (dependency->peer != LK_NO_INDEX && dependency->seconds >= waiter->seconds / 100 &&
            ranks[dependency->peer].seconds < ranks[waiter->least_peer].seconds)
            waiter->least_peer = dependency->peer;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t least = find_least(ranks, i);
        if (least == i || !lk_world_of_rank(analysis, i)->has_several_hosts || lk_world_of_rank(analysis, i)->is_cut)
            continue;
        lk_mpi_rank_at(analysis, i)->waiting[LK_WAITING_FROM_SUMS] += ranks[i].seconds - ranks[least].seconds;
        lk_blame_rank(analysis, LK_WAITING_FROM_SUMS, i, least, ranks[i].seconds - ranks[least].seconds, NAN);
    }
    free(ranks);
}

void lk_waiting_from_sums(struct lk_waiting_analysis *analysis)
{
    struct lk_buffer shares = {0};
    list_shares(analysis, &shares);
    compare_shares(analysis, &shares);
    /* The members may reach one collective from different places, as coupled programs do. */
    compare_shares(analysis, &shares);
    lk_buffer_free(&shares);
    compare_peers(analysis);
}
