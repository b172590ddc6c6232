/*
 * The table `site_calls`. Each site keeps what its sampled calls measured. The rest of the exact totals is shared out
 * by the sites' estimates for their other calls.
 */
#include "base/order.h"
#include "format/hash.h"
#include "format/sites.h"
#include "formats/spool/counters.h"
#include "formats/spool/stacks.h"
#include "model/roles.h"
#include "model/rows.h"
#include "query/aggregate/group_by.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { SITE_CLASSES = LK_TIME_MPI + 1 };

/* One thread's calls of one key. Its measures are those of enum lk_site_measure. */
struct site_part {
    struct lk_site_calls_row row;
    unsigned time_class;
    uint64_t mpi_key; /* Of its row of `mpi_calls`. */
    double amounts[LK_SITE_MEASURES], unseen[LK_SITE_MEASURES];
};

struct site_amounts {
    double of[LK_SITE_MEASURES];
};

struct site_sharing {
    struct lekha_log *log;
    struct lk_map mpi_calls; /* struct site_amounts, by mpi_key. */
    struct lk_map parents;   /* uint64_t: the file of each dataset. */

    /* Of the current process. */
    const struct lk_processes_row *process;
    struct lk_buffer parts;
    struct site_amounts totals[SITE_CLASSES];
    size_t threads;
};

static uint64_t mpi_key(int64_t job, int64_t process, uint64_t function, uint64_t site)
{
    return lk_key_pair(lk_key_pair(lk_key_pair((uint64_t)job, (uint64_t)process), function), site);
}

static bool read_mpi_calls(struct site_sharing *sharing)
{
    const struct lk_spool *spool = sharing->log->state;
    struct lk_rows rows = {.scan = lekha_scan_open(sharing->log, LK_TABLE(mpi_calls))};
    for (struct lk_mpi_calls_row row; lk_rows_next(&rows, &row);) {
        double bytes =
            (double)MAX(row.bytes_sent, 0) + (double)MAX(row.bytes_received, 0) + (double)MAX(row.bytes_collective, 0);
        struct site_amounts amounts = {
            {(double)MAX(row.calls, 0), fmax(row.time, 0) * 1e9 / spool->ns_per_tick, bytes}};
        lk_map_entry(&sharing->mpi_calls, mpi_key(row.job, row.process, row.function, row.site), &amounts,
                     sizeof amounts);
    }
    return lekha_scan_close(rows.scan) == LEKHA_OK && !sharing->mpi_calls.items.failed;
}

static bool read_parents(struct site_sharing *sharing, const struct lekha_table *table)
{
    struct lk_role_columns columns = lk_role_columns(table);
    int id = columns.of[LK_ROLE_ID], parent = columns.of[LK_ROLE_PARENT_FILE];
    if (parent < 0 || !lekha_has_rows(sharing->log, table))
        return true;
    struct lekha_scan *scan = lekha_scan_open(sharing->log, table);
    for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan));)
        for (size_t row = 0; row < batch->rows; row++)
            if (batch->columns[parent].cells[row].u)
                lk_map_entry(&sharing->parents, batch->columns[id].cells[row].u, &batch->columns[parent].cells[row].u,
                             sizeof(uint64_t));
    return lekha_scan_close(scan) == LEKHA_OK && !sharing->parents.items.failed;
}

#define KIND_NAME(id, name, ...) name,

static struct site_part *add_part(struct site_sharing *sharing, uint32_t image, struct lk_site_key key,
                                  struct lk_stack_ids ids)
{
    static const char *const kinds[] = {LK_CALL_KINDS(KIND_NAME)};
    static const int64_t operations[SITE_CLASSES] = {[LK_TIME_WRITE] = LEKHA_SITE_WRITE,
                                                     [LK_TIME_READ] = LEKHA_SITE_READ,
                                                     [LK_TIME_SYNC] = LEKHA_SITE_SYNC,
                                                     [LK_TIME_METADATA] = LEKHA_SITE_METADATA,
                                                     [LK_TIME_MPI] = LEKHA_SITE_MPI};
    struct lk_catalog *catalog = &sharing->log->catalog;
    const struct lk_spool *spool = sharing->log->state;
    const struct lk_processes_row *process = sharing->process;
    struct lk_site_calls_row row = {process->job,
                                    process->process,
                                    process->rank,
                                    ids.site,
                                    ids.stack,
                                    .operation = key.has_failed && key.time_class == LK_TIME_METADATA
                                                     ? LEKHA_SITE_FAILED_LOOKUP
                                                     : operations[key.time_class],
                                    .function = lk_spool_name(spool, image, key.function).id,
                                    .id = lk_spool_name(spool, image, key.name).id};
    if (key.kind < LK_COUNT_OF(kinds))
        lk_spool_add_name(catalog, kinds[key.kind], &row.function);
    if (key.name == LK_OTHER_FILES_SERIAL)
        lk_spool_add_name(catalog, LEKHA_OTHER_FILES, &row.id);
    const uint64_t *parent = LK_MAP_FIND(sharing->parents, uint64_t, row.id);
    row.parent_file = parent ? *parent : UINT64_MAX;
    uint64_t mpi_site = lk_spool_name(spool, image, key.mpi_site).id;
    struct site_part part = {
        row, key.time_class,
        .mpi_key = key.time_class == LK_TIME_MPI ? mpi_key(row.job, row.process, row.function, mpi_site) : 0};
    return lk_buffer_add(&sharing->parts, &part, sizeof part);
}

static void add_samples(struct site_sharing *sharing, const struct lk_found *found)
{
    struct lk_spool_site site = *(const struct lk_spool_site *)found->object;
    if (site.key.time_class >= SITE_CLASSES) {
        lk_log_damage(sharing->log, "some call sites are damaged");
        return;
    }
    struct site_part *part =
        add_part(sharing, found->image, site.key, lk_spool_name_stack(sharing->log, found->image, site.key.stack));
    for (int i = 0; part && i < LK_SITE_MEASURES; i++) {
        part->amounts[i] = (double)site.seen[i];
        part->unseen[i] = isfinite(site.unseen[i]) && site.unseen[i] > 0 ? site.unseen[i] : 0;
    }
    if (part)
        part->row.sampled_calls = (int64_t)MIN(site.seen[LK_SITE_CALLS], INT64_MAX);
}

/* A call that never returned has time, as in `elapsed`, but is no completed call. */
static void add_thread(struct site_sharing *sharing, const struct lk_held_thread *thread)
{
    const struct lk_spool *spool = sharing->log->state;
    sharing->threads++;
    for (int i = 0; i < SITE_CLASSES; i++) {
        sharing->totals[i].of[LK_SITE_CALLS] += (double)thread->saved.totals[i].calls;
        sharing->totals[i].of[LK_SITE_TICKS] += (double)thread->saved.totals[i].ticks;
        sharing->totals[i].of[LK_SITE_BYTES] += (double)thread->saved.totals[i].bytes;
    }
    const struct lk_spool_call *call = spool->part ? NULL : lk_timed_call_in_flight(thread);
    uint64_t end = lk_flight_end(spool, thread->image);
    if (!call || call->label.time_class >= SITE_CLASSES || call->start >= end)
        return;
    struct site_part *part =
        add_part(sharing, thread->image, lk_site_key_of(call, 0), lk_spool_stack_in_flight(sharing->log, thread, call));
    if (part)
        sharing->totals[part->time_class].of[LK_SITE_TICKS] += part->amounts[LK_SITE_TICKS] =
            (double)(end - call->start);
}

/* What a part gets of the rest. If no estimate says where that went, it goes by the calls. */
static double weight_of(const struct site_part *part, int measure, int attempt)
{
    switch (attempt) {
    case 0: return part->unseen[measure];
    case 1: return part->unseen[LK_SITE_CALLS];
    case 2: return part->amounts[LK_SITE_CALLS];
    default: return 1;
    }
}

/* Makes one measure of some parts add up to its total. A kill may have left the samples a call ahead of that. */
static void share_measure(struct site_part *first, struct site_part *end, int measure, double total)
{
    double seen = 0, weights = 0;
    int attempt = -1;
    for (const struct site_part *part = first; part < end; part++)
        seen += part->amounts[measure];
    while (!(weights > 0)) {
        attempt++;
        for (const struct site_part *part = first; part < end; part++)
            weights += weight_of(part, measure, attempt);
    }
    for (struct site_part *part = first; part < end; part++)
        part->amounts[measure] =
            total >= seen ? part->amounts[measure] + (total - seen) * weight_of(part, measure, attempt) / weights
                          : part->amounts[measure] * total / seen;
}

static double sum_of(const struct site_part *first, const struct site_part *end, int measure)
{
    double sum = 0;
    for (const struct site_part *part = first; part < end; part++)
        sum += part->amounts[measure];
    return sum;
}

static void share_out(struct site_part *first, struct site_part *end, const struct site_amounts *totals)
{
    bool is_estimate = sum_of(first, end, LK_SITE_CALLS) < totals->of[LK_SITE_CALLS];
    for (int measure = 0; measure < LK_SITE_MEASURES; measure++)
        share_measure(first, end, measure, totals->of[measure]);
    for (struct site_part *part = first; part < end; part++) {
        part->row.estimated |= is_estimate;
        memset(part->unseen, 0, sizeof part->unseen);
    }
}

static struct site_part *end_of_mpi_site(struct site_part *first, const struct site_part *end)
{
    struct site_part *part = first;
    while (part < end && part->mpi_key == first->mpi_key)
        part++;
    return part;
}

/*
 * `mpi_calls` has exact figures for each place that calls MPI, so only their division among its stacks is estimated.
 * That holds unless some of a place's calls were not outermost. The class's own total of bytes leaves messages out.
 */
static void share_out_mpi(struct site_sharing *sharing, struct site_part *first, struct site_part *end)
{
    struct site_amounts *totals = &sharing->totals[LK_TIME_MPI];
    double calls = 0;
    totals->of[LK_SITE_BYTES] = 0;
    for (struct site_part *part = first, *next; part < end; part = next) {
        const struct site_amounts *exact = LK_MAP_FIND(sharing->mpi_calls, struct site_amounts, part->mpi_key);
        next = end_of_mpi_site(part, end);
        calls += exact ? exact->of[LK_SITE_CALLS] : sum_of(part, next, LK_SITE_CALLS);
        totals->of[LK_SITE_BYTES] += exact ? exact->of[LK_SITE_BYTES] : 0;
    }
    if (fabs(calls - totals->of[LK_SITE_CALLS]) > (double)sharing->threads)
        return;
    totals->of[LK_SITE_CALLS] = calls;
    for (struct site_part *part = first, *next; part < end; part = next) {
        const struct site_amounts *exact = LK_MAP_FIND(sharing->mpi_calls, struct site_amounts, part->mpi_key);
        next = end_of_mpi_site(part, end);
        if (exact)
            share_out(part, next, exact);
    }
    totals->of[LK_SITE_CALLS] = sum_of(first, end, LK_SITE_CALLS);
}

/* Each gets the rounded sum so far less that before it, so that the integers add up too. */
static void round_amounts(const struct lk_spool *spool, struct site_part *first, const struct site_part *end)
{
    double sums[LK_SITE_MEASURES] = {0};
    for (struct site_part *part = first; part < end; part++) {
        double rounded[LK_SITE_MEASURES];
        for (int i = 0; i < LK_SITE_MEASURES; i++) {
            double before = round(sums[i]);
            sums[i] += part->amounts[i] * (i == LK_SITE_TICKS ? spool->ns_per_tick : 1);
            rounded[i] = fmin(fmax(round(sums[i]) - before, 0), 0x1p62);
        }
        part->row.calls = (int64_t)rounded[LK_SITE_CALLS];
        part->row.time = rounded[LK_SITE_TICKS] / 1e9;
        part->row.bytes = (int64_t)rounded[LK_SITE_BYTES];
    }
}

static int by_class(const void *left, const void *right)
{
    const struct site_part *a = left, *b = right;
    return LK_COMPARE(a->time_class, b->time_class) ?: LK_COMPARE(a->mpi_key, b->mpi_key)
               ?: LK_COMPARE(a->row.stack, b->row.stack) ?: LK_COMPARE(a->row.id, b->row.id);
}

/* Calls for which there was no room, or that a kill left without a sample, get an unknown site. */
static void add_unknown_sites(struct site_sharing *sharing, uint32_t image)
{
    bool has_part[SITE_CLASSES] = {0};
    LK_EACH(const struct site_part, part, sharing->parts)
        has_part[part->time_class] = true;
    for (unsigned i = 0; i < SITE_CLASSES; i++)
        if (!has_part[i] && sharing->totals[i].of[LK_SITE_CALLS] > 0)
            add_part(sharing, image, (struct lk_site_key){.time_class = (uint8_t)i, .kind = LK_LIBRARY_CALL},
                     (struct lk_stack_ids){0});
}

static bool finish_process(struct site_sharing *sharing, uint32_t image)
{
    struct lk_spool *spool = sharing->log->state;
    struct lk_groups rows = {.table = LK_TABLE(site_calls)};
    add_unknown_sites(sharing, image);
    LK_SORT(sharing->parts, struct site_part, by_class);
    struct site_part *parts = LK_ITEMS(sharing->parts, struct site_part);
    bool has_memory = !sharing->parts.failed;
    for (size_t first = 0, end = 0, count = LK_ITEM_COUNT(sharing->parts, struct site_part); first < count;
         first = end) {
        while (end < count && parts[end].time_class == parts[first].time_class)
            end++;
        if (parts[first].time_class == LK_TIME_MPI)
            share_out_mpi(sharing, parts + first, parts + end);
        share_out(parts + first, parts + end, &sharing->totals[parts[first].time_class]);
        round_amounts(spool, parts + first, parts + end);
    }
    LK_EACH(const struct site_part, part, sharing->parts)
        has_memory = has_memory && lk_groups_add(&rows, &part->row);
    if (rows.rows.items.size) {
        has_memory = has_memory && lk_buffer_add(&spool->extra_rows[LK_TABLE_INDEX_site_calls], rows.rows.items.bytes,
                                                 rows.rows.items.size);
        sharing->log->has_rows[LK_TABLE_INDEX_site_calls] = true;
    }
    lk_groups_free(&rows);
    return has_memory;
}

/* Threads and sites are both in the order of their images, and those in the order of their processes. */
static bool fill_rows(struct site_sharing *sharing)
{
    struct lk_spool *spool = sharing->log->state;
    const struct lk_held_thread *thread = LK_ITEMS(spool->threads, struct lk_held_thread);
    const struct lk_found *site = LK_ITEMS(spool->found[LK_OBJECT_SITE], struct lk_found);
    size_t threads_left = LK_ITEM_COUNT(spool->threads, struct lk_held_thread);
    size_t sites_left = LK_ITEM_COUNT(spool->found[LK_OBJECT_SITE], struct lk_found);
    while (threads_left) {
        const struct lk_spooled_process *process = lk_process_at(spool, lk_image_at(spool, thread->image)->process);
        uint32_t image = thread->image, end = MAX(process->first_image + process->image_count, image + 1);
        bool takes_stacks = lk_objects_of_image(spool, LK_OBJECT_CALL_STACK, end - 1).size;
        sharing->process = &process->row;
        sharing->parts.size = sharing->threads = 0;
        memset(sharing->totals, 0, sizeof sharing->totals);
        for (; sites_left && site->image < end; sites_left--, site++)
            if (site->image >= process->first_image && !process->is_left_out)
                add_samples(sharing, site);
        takes_stacks |= sharing->parts.size > 0;
        for (; threads_left && thread->image < end; threads_left--, thread++)
            if (takes_stacks && !process->is_left_out)
                add_thread(sharing, thread);
        if (!finish_process(sharing, image))
            return false;
    }
    return true;
}

bool lk_spool_fill_site_calls(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    if (spool->is_live || (!spool->found[LK_OBJECT_SITE].size && !spool->found[LK_OBJECT_CALL_STACK].size))
        return true;
    struct site_sharing sharing = {.log = log};
    bool has_memory = read_mpi_calls(&sharing);
    for (size_t i = 0; i < LK_FILE_TABLE_COUNT; i++)
        has_memory = has_memory && read_parents(&sharing, lk_file_tables[i].table);
    has_memory = has_memory && fill_rows(&sharing) && !spool->stacks->failed && !log->catalog.failed;
    lk_map_free(&sharing.mpi_calls);
    lk_map_free(&sharing.parents);
    lk_buffer_free(&sharing.parts);
    return has_memory;
}
