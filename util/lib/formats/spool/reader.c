/* The reader of spools: of a run that has ended, was killed, or goes on. */
#include "base/clock.h"
#include "formats/readers.h"
#include "formats/spool/counters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static bool claims(const struct lekha_log *log)
{
    return memcmp(log->head, LK_SPOOL_MAGIC, strlen(LK_SPOOL_MAGIC)) == 0;
}

static enum lekha_status read_header(struct lekha_log *log, struct lk_spool_header *header)
{
    enum lekha_status status = lk_read_at(log, 0, header, sizeof *header);
    if (status != LEKHA_OK)
        return status;
    if (header->version != LK_SPOOL_VERSION)
        return lk_fail(&log->error, LEKHA_TOO_NEW,
                       "the spool has version %u, and this release reads version %d on hosts of its own byte order",
                       header->version, LK_SPOOL_VERSION);
    if (header->mounts_at > log->size || header->mounts_size > log->size - header->mounts_at ||
        header->mounts_at < offsetof(struct lk_spool_header, delivery) || header->resolution_ns - 1 >= 1000000000)
        return lk_fail(&log->error, LEKHA_DAMAGED, "the spool's header is damaged");
    /* The header of an older spool is shorter, and the mounts follow it. */
    if (header->mounts_at < sizeof *header)
        memset((char *)header + header->mounts_at, 0, sizeof *header - header->mounts_at);
    header->host[sizeof header->host - 1] = header->boot_id[sizeof header->boot_id - 1] = '\0';
    header->origin_realtime_ns = lk_clock_aligned_ns(header, header->origin.monotonic_ns);
    return LEKHA_OK;
}

static enum lekha_status open_spool(struct lekha_log *log, const struct lk_part_plan *part)
{
    struct lk_spool *spool = log->state = calloc(1, sizeof *spool);
    enum lekha_status status = spool ? read_header(log, &spool->header) : lk_no_memory(&log->error);
    if (status != LEKHA_OK)
        return status;
    /* Private and writable, so that unfinished operations can be taken back without changing the file. */
    void *mapping = mmap(NULL, log->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, log->fd, 0);
    if (mapping == MAP_FAILED)
        return lk_fail(&log->error, LEKHA_IO_ERROR, "cannot map the spool: %m");
    spool->part = part;
    spool->mapping = mapping;
    spool->mapping_size = log->size;
    snprintf(log->storage.format, sizeof log->storage.format, "spool");
    snprintf(log->storage.version, sizeof log->storage.version, "%d", LK_SPOOL_VERSION);
    log->ticks_per_second = 1000000000 / spool->header.resolution_ns;
    bool has_memory = lk_spool_find_extents(log) && lk_spool_find_processes(log) && lk_spool_index_records(log) &&
                      lk_spool_index_timeline(log) && lk_spool_fill_catalog(log) && lk_spool_add_notices(log) &&
                      lk_spool_resolve_functions(log) && lk_spool_finish_regions(log) && lk_spool_fill_frames(log) &&
                      lk_spool_resolve_sites(log);
    return has_memory ? LEKHA_OK : lk_no_memory(&log->error);
}

static enum lekha_status open_log(struct lekha_log *log)
{
    return open_spool(log, NULL);
}

enum lekha_status lk_spool_open_part(const char *path, const struct lk_part_plan *plan, struct lekha_log **log)
{
    enum lekha_status status = (*log = lk_log_new(path, -1)) ? lk_log_inspect(*log) : LEKHA_NO_MEMORY;
    if (status != LEKHA_OK)
        return status;
    (*log)->reader = &lk_spool_reader;
    return open_spool(*log, plan);
}

static enum lekha_status next_batch(struct lekha_scan *scan)
{
    if (scan->batch.table == LK_TABLE(heatmap))
        return lk_spool_next_heatmaps(scan);
    if (scan->batch.table == LK_TABLE(region_events))
        return lk_spool_next_visits(scan);
    const struct lk_spool *spool = scan->log->state;
    bool is_replaced = spool->extra_rows[lk_table_index(scan->batch.table)].size;
    return scan->batch.table->kind == LK_EVENTS && !is_replaced ? lk_spool_next_events(scan)
                                                                : lk_spool_next_records(scan);
}

static void end_scan(struct lekha_scan *scan)
{
    if (scan->batch.table == LK_TABLE(region_events))
        lk_spool_end_visits(scan);
    free(scan->state);
}

static void close_log(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    LK_EACH(struct lk_held_extent, extent, spool->extents)
        if (extent->is_copy)
            free(extent->bytes);
    LK_EACH(struct lk_image, image, spool->images)
        lk_buffer_free(&image->name_ids);
    struct lk_buffer *lists[] = {&spool->extents, &spool->images, &spool->processes, &spool->jobs, &spool->blocks};
    lk_spool_free_counters(spool);
    for (size_t i = 0; i < LK_COUNT_OF(lists); i++)
        lk_buffer_free(lists[i]);
    for (size_t i = 0; i < LK_COUNT_OF(spool->found); i++)
        lk_buffer_free(&spool->found[i]);
    for (size_t i = 0; i < LK_TABLE_COUNT; i++) {
        lk_buffer_free(&spool->records[i]);
        lk_buffer_free(&spool->extra_rows[i]);
    }
    lk_index_free(&spool->untraced);
    lk_index_free(&spool->changed_pages);
    lk_map_free(&spool->sites);
    if (spool->mapping)
        munmap(spool->mapping, spool->mapping_size);
    free(spool);
}

const struct lk_reader lk_spool_reader = {claims, open_log, next_batch, end_scan, close_log};
