/* The heatmaps of a process's threads, added up on their job's bins. */
#include "format/hash.h"
#include "format/spread.h"
#include "formats/spool/counters.h"
#include "model/roles.h"
#include "query/aggregate/rebin.h"

#include <math.h>
#include <sys/param.h>

struct sum {
    struct lk_bins bins;
    uint64_t bytes[LK_HEAT_BINS][2];
};

static const struct lk_spool_heatmap *heatmap_of(const struct lk_spool *spool, const struct lk_held_recorder *recorder,
                                                 unsigned layer)
{
    uint64_t address = layer < recorder->heatmap_count ? recorder->heatmaps[layer] : 0;
    return lk_spool_object_at(spool, recorder->found.image, address, sizeof(struct lk_spool_heatmap)).object;
}

static bool is_in_heatmap(const struct lk_entry *entry, unsigned layer)
{
    return entry->key.layer == layer && entry->key.kind <= LEKHA_WRITE && (entry->key.options & LK_IN_HEATMAP) &&
           entry->length;
}

static bool has_heatmap(const struct lk_spool *spool, const struct lk_held_recorder *recorder, unsigned layer)
{
    for (uint32_t i = 0; i < recorder->entry_count; i++)
        if (is_in_heatmap(&recorder->entries[i], layer))
            return true;
    return heatmap_of(spool, recorder, layer);
}

bool lk_spool_index_heatmaps(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    for (const struct lk_interface_schema *interface = lk_interfaces; interface < lk_interfaces + LK_INTERFACE_COUNT;
         interface++) {
        bool is_used = false;
        LK_EACH(struct lk_held_recorder, recorder, spool->calls->recorders)
            is_used = is_used || (interface->trace_layer >= 0 && lk_owner_of(spool, &recorder->found) &&
                                  has_heatmap(spool, recorder, (unsigned)interface->trace_layer));
        log->has_rows[LK_TABLE_INDEX_heatmap] |= is_used;
        if (is_used &&
            !lk_catalog_add_name(&log->catalog, lk_name_id(interface->heatmap_name), interface->heatmap_name))
            return false;
    }
    return true;
}

static void add_map(struct sum *sum, const struct lk_spool_heatmap *map)
{
    for (int bin = 0; bin < LK_HEAT_BINS; bin++) {
        struct lk_heatmap_row part,
            old = {.bin_width = ldexp(LK_HEAT_FIRST_WIDTH_NS, (int)MIN(map->doublings, 64)) / 1e9,
                   .bin = bin,
                   .bytes_read = (int64_t)map->bytes[bin][LEKHA_READ],
                   .bytes_written = (int64_t)map->bytes[bin][LEKHA_WRITE]};
        if (!old.bytes_read && !old.bytes_written)
            continue;
        for (struct lk_bin_split split = lk_bin_split(&old, sum->bins); lk_bin_split_next(&split, &part);) {
            sum->bytes[part.bin][LEKHA_READ] += (uint64_t)part.bytes_read;
            sum->bytes[part.bin][LEKHA_WRITE] += (uint64_t)part.bytes_written;
        }
    }
}

/* A time as a position among the bins. */
static double position_of(const struct lk_spool *spool, const struct sum *sum, uint64_t ticks)
{
    return (lk_spool_ns(spool, ticks) / 1e9 + sum->bins.shift) / sum->bins.width;
}

static void add_recorder(struct lk_spool *spool, struct sum *sum, const struct lk_held_recorder *recorder,
                         unsigned layer)
{
    const struct lk_spool_heatmap *map = heatmap_of(spool, recorder, layer);
    if (map) {
        add_map(sum, map);
        lk_spool_touch(spool, sizeof *map);
    }
    for (const struct lk_entry *entry = recorder->entries; entry < recorder->entries + recorder->entry_count; entry++)
        if (is_in_heatmap(entry, layer))
            lk_spread(sum->bytes, (size_t)sum->bins.count, entry->key.kind, position_of(spool, sum, entry->start),
                      position_of(spool, sum, entry->end), entry->length);
}

/* `recorders` are those of one process. */
static bool add_rows(struct lk_spool *spool, const struct lk_held_recorder *recorders, size_t count,
                     const struct lk_interface_schema *interface, struct lekha_batch *batch)
{
    const struct lk_spooled_process *process = lk_owner_of(spool, &recorders->found);
    if (!process || interface->trace_layer < 0)
        return true;
    const struct lk_spooled_job *job = lk_job_of(spool, process);
    double width = LK_HEAT_FIRST_WIDTH_NS, length = (double)(job->end_ns - job->offset_ns);
    while (length > width * LK_HEAT_BINS)
        width *= 2;
    struct sum sum = {.bins = {width / 1e9, (int64_t)MAX(ceil(length / width), 1), -(double)job->offset_ns / 1e9}};
    for (size_t i = 0; i < count; i++)
        add_recorder(spool, &sum, &recorders[i], (unsigned)interface->trace_layer);
    for (int64_t bin = 0; bin < sum.bins.count; bin++) {
        if (!sum.bytes[bin][LEKHA_READ] && !sum.bytes[bin][LEKHA_WRITE])
            continue;
        struct lk_heatmap_row row = {
            process->row.job,
            process->row.process,
            process->row.rank,
            lk_name_id(interface->heatmap_name),
            sum.bins.width,
            sum.bins.count,
            bin,
            (int64_t)sum.bytes[bin][LEKHA_READ],
            (int64_t)sum.bytes[bin][LEKHA_WRITE],
        };
        if (!lk_batch_add_row(batch, &row))
            return false;
    }
    return true;
}

enum lekha_status lk_spool_next_heatmaps(struct lekha_scan *scan)
{
    struct lk_spool *spool = scan->log->state;
    const struct lk_held_recorder *recorders = LK_ITEMS(spool->calls->recorders, struct lk_held_recorder);
    size_t count = LK_ITEM_COUNT(spool->calls->recorders, struct lk_held_recorder);
    while (scan->position < count && scan->batch.rows < lk_batch_target(scan->batch.table) / 2) {
        size_t first = scan->position;
        while (scan->position < count &&
               lk_owner_of(spool, &recorders[scan->position].found) == lk_owner_of(spool, &recorders[first].found))
            scan->position++;
        for (int i = 0; i < LK_INTERFACE_COUNT; i++)
            if (!add_rows(spool, &recorders[first], scan->position - first, &lk_interfaces[i], &scan->batch))
                return lk_no_memory(&scan->log->error);
    }
    return LEKHA_OK;
}
