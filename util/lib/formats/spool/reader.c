/* The reader of spools: of a run that has ended, was killed, or goes on. */
#include "base/clock.h"
#include "formats/readers.h"
#include "formats/spool/annexes.h"
#include "formats/spool/counters.h"
#include "formats/spool/live.h"
#include "formats/spool/stacks.h"
#include "formats/spool/threads.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool claims(const struct lekha_log *log)
{
    return memcmp(log->head, LK_SPOOL_MAGIC, strlen(LK_SPOOL_MAGIC)) == 0;
}

static enum lekha_status find_extents(struct lekha_log *log, const struct lk_buffer *annexes)
{
    if (annexes)
        return lk_spool_find_extents(log, annexes);
    struct lk_buffer found = {0};
    enum lekha_status status = lk_annexes_find(log->path, &((struct lk_spool *)log->state)->header, &found)
                                   ? lk_spool_find_extents(log, &found)
                                   : lk_no_memory(&log->error);
    lk_annexes_free(&found);
    return status;
}

static enum lekha_status open_spool(struct lekha_log *log, const struct lk_part_plan *part,
                                    const struct lk_buffer *annexes, bool is_live)
{
    struct lk_spool *spool = log->state = calloc(1, sizeof *spool);
    if (spool)
        spool->is_live = is_live;
    enum lekha_status status = spool ? lk_spool_read_header(log, log->fd, &spool->header) : lk_no_memory(&log->error);
    if ((status = status ?: find_extents(log, annexes)) != LEKHA_OK)
        return status;
    spool->part = part;
    spool->header.origin_realtime_ns = lk_clock_aligned_ns(&spool->header, spool->header.origin.monotonic_ns);
    snprintf(log->storage.format, sizeof log->storage.format, "spool");
    snprintf(log->storage.version, sizeof log->storage.version, "%" PRIu32, spool->header.version);
    log->ticks_per_second = 1000000000 / spool->header.resolution_ns;
    bool has_memory = lk_spool_find_processes(log) && lk_spool_index_records(log) && lk_spool_index_timeline(log) &&
                      lk_spool_fill_catalog(log) && lk_spool_add_notices(log) && lk_spool_resolve_functions(log) &&
                      lk_spool_finish_regions(log) && lk_spool_fill_frames(log) && lk_spool_fill_layouts(log) &&
                      lk_spool_fill_elapsed(log) && lk_spool_index_stacks(log) && lk_spool_fill_site_calls(log) &&
                      lk_spool_list_calls_in_flight(log) && (!is_live || lk_spool_list_live_threads(spool)) &&
                      lk_spool_resolve_sites(log);
    return has_memory ? LEKHA_OK : lk_no_memory(&log->error);
}

static enum lekha_status open_log(struct lekha_log *log)
{
    return open_spool(log, NULL, NULL, false);
}

static enum lekha_status open_path(const char *path, const struct lk_part_plan *part, const struct lk_buffer *annexes,
                                   struct lekha_log **log)
{
    enum lekha_status status = (*log = lk_log_new(path, -1)) ? lk_log_inspect(*log) : LEKHA_NO_MEMORY;
    if (status != LEKHA_OK)
        return status;
    (*log)->reader = &lk_spool_reader;
    return claims(*log) ? open_spool(*log, part, annexes, false)
                        : lk_fail(&(*log)->error, LEKHA_NOT_A_LOG, "not a spool");
}

/* The annexes' ranks write parts of their own. */
enum lekha_status lk_spool_open_part(const char *path, const struct lk_part_plan *plan, struct lekha_log **log)
{
    return open_path(path, plan, &(struct lk_buffer){0}, log);
}

enum lekha_status lk_spool_open_with(const char *path, const struct lk_buffer *annexes, struct lekha_log **log)
{
    return open_path(path, NULL, annexes, log);
}

enum lekha_status lk_spool_open_live(int fd, const char *path, struct lekha_log **log)
{
    enum lekha_status status =
        (*log = lk_log_new(path, fcntl(fd, F_DUPFD_CLOEXEC, 0))) ? lk_log_inspect(*log) : LEKHA_NO_MEMORY;
    if (status != LEKHA_OK)
        return status;
    (*log)->reader = &lk_spool_reader;
    return claims(*log) ? open_spool(*log, NULL, NULL, true) : lk_fail(&(*log)->error, LEKHA_NOT_A_LOG, "not a spool");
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
    lk_spool_close_files(log);
    LK_EACH(struct lk_image, image, spool->images)
        lk_buffer_free(&image->name_ids);
    struct lk_buffer *lists[] = {&spool->images, &spool->processes, &spool->jobs,
                                 &spool->blocks, &spool->threads,   &spool->live_threads};
    lk_spool_free_counters(spool);
    lk_spool_free_stacks(spool);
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
    lk_map_free(&spool->blocked);
    free(spool->by_address);
    free(spool);
}

const struct lk_reader lk_spool_reader = {claims, open_log, next_batch, end_scan, close_log};
