/* Reads the table `lookups`. No file's row has these calls, so their time is added to the ranks here. */
#include "base/order.h"
#include "report/summary/aggregates.h"

#include <string.h>

_Static_assert(LK_COL(lookups, failed_opens) + 2 * LK_UNNAMED_SYNCS == LK_COL(lookups, syncs), "two columns a kind");

struct rank_seconds {
    double failed, all;
};

static void add_cost(struct lk_call_cost *total, struct lk_call_cost part)
{
    total->calls += part.calls;
    total->seconds += part.seconds;
}

static void add_sought(struct lk_summary *summary, struct lk_folder_lookups *folder)
{
    for (int i = 0; i < LK_SOUGHT_NAMES; i++) {
        const char *path = lekha_name(summary->log, lk_records_cell(&summary->records, LK_COL(lookups, sought1) + i).u);
        const char *name = path ? basename(path) : "";
        int place = 0;
        while (place < LK_SOUGHT_NAMES && folder->sought[place] && strcmp(folder->sought[place], name) != 0)
            place++;
        if (*name && place < LK_SOUGHT_NAMES)
            folder->sought[place] = name;
    }
}

static void add_to_job(struct lk_summary *summary, double seconds, double sync_seconds, double owners)
{
    struct lk_job_summary *job = lk_current_job(summary);
    struct lk_load load = {.transfer[LEKHA_WRITE] = sync_seconds, .metadata = seconds - sync_seconds};
    job->activity.io_time += seconds * LK_MICROSECONDS;
    job->has_io_time = true;
    struct lk_rank_load *rank = lk_rank_of(summary, summary->records.job_index, summary->records.rank);
    if (rank) {
        lk_load_add(&rank->load, &load, 1 / owners);
        rank->interface_seconds[LK_INTERFACE_POSIX] += seconds / owners;
    }
}

static void add_row(struct lk_summary *summary, struct lk_folder_lookups *folder, struct rank_seconds *of_rank)
{
    struct lk_records *records = &summary->records;
    double owners = records->rank < 0 ? (double)lk_current_job(summary)->ranks : 1, seconds = 0;
    for (enum lk_lookup_kind kind = 0; kind < LK_LOOKUP_KINDS; kind++) {
        int column = LK_COL(lookups, failed_opens) + 2 * (int)kind;
        struct lk_call_cost cost = {lk_or_zero(lk_amount(records, column)), lk_or_zero(lk_amount(records, column + 1))};
        add_cost(&summary->file_details.lookup_kinds[kind], cost);
        add_cost(&folder->kinds[kind], cost);
        add_cost(&folder->all, cost);
        seconds += cost.seconds;
        if (kind < LK_FAILED_KINDS) {
            add_cost(&folder->failed, cost);
            of_rank->failed += cost.seconds / owners;
        }
        if (kind == LK_UNNAMED_SYNCS)
            add_to_job(summary, seconds, cost.seconds, owners);
    }
    of_rank->all += seconds / owners;
    folder->slowest_failed = fmax(folder->slowest_failed, of_rank->failed);
    folder->slowest_all = fmax(folder->slowest_all, of_rank->all);
    add_sought(summary, folder);
}

/* A job that does little but search has still used POSIX. A few lookups, which every shell makes, do not count. */
static void add_to_interface(struct lk_summary *summary, const struct lk_folder_lookups *folder)
{
    enum { MANY_CALLS = 1000 };
    struct lk_interface_summary *posix = &summary->interfaces[LK_INTERFACE_POSIX];
    if (folder->all.calls < MANY_CALLS)
        return;
    summary->jobs[folder->job].uses[LK_INTERFACE_POSIX] = true;
    lk_add_known(&posix->files, 0);
    lk_add_known(&posix->seconds, 0);
    for (enum lk_role role = LK_ROLE_READS; role <= LK_ROLE_BYTES_WRITTEN; role++)
        lk_add_known(&posix->total.measures[role], 0);
}

static int slower_first(const void *left, const void *right)
{
    const struct lk_folder_lookups *a = left, *b = right;
    return LK_COMPARE(b->all.seconds, a->all.seconds) ?: strcmp(a->name, b->name) ?: LK_COMPARE(a->job, b->job);
}

void lk_read_lookups(struct lk_summary *summary)
{
    struct lk_records *records = &summary->records;
    struct lk_map folders = {0}, ranks = {0};
    for (lk_records_start(records, LK_TABLE(lookups)); lk_records_next(records);) {
        struct lk_folder_lookups fresh = {records->job_index, .id = LK_CELL(records, lookups, id).u};
        uint64_t key = lk_key_pair(fresh.job, fresh.id);
        struct lk_folder_lookups *folder = lk_map_entry(&folders, key, &fresh, sizeof fresh);
        /* A rank of one process has one row for the folder, so nothing need be kept of it. */
        struct rank_seconds alone = {0}, *of_rank = &alone;
        if (lk_current_job(summary)->has_shared_ranks)
            of_rank = LK_MAP_ENTRY(ranks, struct rank_seconds, lk_key_pair(key, (uint64_t)records->rank));
        if (lk_records_check(records, folder && of_rank))
            add_row(summary, folder, of_rank);
    }
    LK_EACH(struct lk_folder_lookups, folder, folders.items) {
        folder->name = lk_summary_name(summary, folder->id);
        add_to_interface(summary, folder);
    }
    LK_SORT(folders.items, struct lk_folder_lookups, slower_first);
    summary->file_details.lookups = folders.items;
    lk_index_free(&folders.keys);
    lk_map_free(&ranks);
}
