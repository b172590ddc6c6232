/* A pass over one table: the catalog's from memory, any other through the log's reader. */
#include "model/log.h"

#include "base/progress.h"
#include "base/threads.h"

#include <stdlib.h>
#include <sys/param.h>

enum { BATCHES_AHEAD = 3 };
enum { MIN_ROWS_AHEAD = 8192 }; /* Fewer are decoded in less time than a thread takes to start. */

struct lk_read_ahead {
    struct lk_prefetch_queue queue;
    struct lekha_batch batches[BATCHES_AHEAD];
    size_t rows; /* That the caller has been given. */
};

struct lekha_scan *lekha_scan_open(struct lekha_log *log, const struct lekha_table *table)
{
    struct lekha_scan *scan = calloc(1, sizeof *scan + (size_t)table->column_count * sizeof *scan->chosen);
    if (!scan) {
        lk_no_memory(&log->error);
        return NULL;
    }
    scan->log = log;
    scan->batch.table = table;
    return scan;
}

void lk_scan_choose(struct lekha_scan *scan, int column)
{
    if (!scan)
        return;
    const struct lekha_table *table = scan->batch.table;
    if (!scan->chosen) {
        scan->chosen = (bool *)(scan + 1);
        for (int c = 0; c < table->column_count; c++)
            scan->chosen[c] = c < LK_OWNER_COLUMNS || table->columns[c].type == LEKHA_TEXT;
    }
    if (column >= 0)
        scan->chosen[column] = true;
}

static enum lekha_status next_from_catalog(struct lekha_scan *scan)
{
    const struct lk_catalog *catalog = &scan->log->catalog;
    const struct lekha_table *table = scan->batch.table;
    size_t count = lk_catalog_count(catalog, table),
           rows = MIN(count - MIN(scan->position, count), lk_batch_target(table));
    if (!lk_batch_reserve(&scan->batch, rows))
        return lk_no_memory(&scan->log->error);
    scan->is_last = scan->position + rows == count;
    while (scan->batch.rows < rows)
        if (!lk_batch_add_row(&scan->batch, lk_catalog_row(catalog, table, scan->position++)))
            return lk_no_memory(&scan->log->error);
    return LEKHA_OK;
}

/* Fills scan->batch. Returns false at the end, and after a failure. */
static bool read_batch(struct lekha_scan *scan)
{
    if (scan->status != LEKHA_OK || !lekha_has_rows(scan->log, scan->batch.table))
        return false;
    lk_batch_clear(&scan->batch);
    scan->batch.chosen = scan->chosen;
    bool is_in_catalog = lk_catalog_count(&scan->log->catalog, scan->batch.table) > 0;
    scan->status = is_in_catalog ? next_from_catalog(scan) : scan->log->reader->next(scan);
    lk_progress(LK_WORK_ROWS, scan->log->fd >= 0 ? scan->batch.rows : 0); /* A view repeats its source's rows. */
    return scan->status == LEKHA_OK && scan->batch.rows;
}

/* Swaps the scan's batch with the slot's used one, so that no rows are copied. */
static bool fill_slot(void *context, size_t slot)
{
    struct lekha_scan *scan = context;
    if (!read_batch(scan))
        return false;
    struct lekha_batch used = scan->ahead->batches[slot];
    used.table = scan->batch.table;
    scan->ahead->batches[slot] = scan->batch;
    scan->batch = used;
    return true;
}

/* Without memory for it, the scan stays an ordinary one. */
void lk_scan_read_ahead(struct lekha_scan *scan)
{
    if (scan && (scan->ahead = calloc(1, sizeof *scan->ahead)))
        scan->ahead->queue = (struct lk_prefetch_queue){.fill = fill_slot, .context = scan, .slots = BATCHES_AHEAD};
}

const struct lekha_batch *lekha_scan_next(struct lekha_scan *scan)
{
    struct lk_read_ahead *ahead = scan ? scan->ahead : NULL;
    if (!ahead)
        return scan && read_batch(scan) ? &scan->batch : NULL;
    ssize_t slot = lk_prefetch_next(&ahead->queue);
    if (slot < 0)
        return NULL;
    if ((ahead->rows += ahead->batches[slot].rows) >= MIN_ROWS_AHEAD)
        lk_prefetch_start(&ahead->queue);
    return &ahead->batches[slot];
}

static void stop_reading_ahead(struct lk_read_ahead *ahead)
{
    lk_prefetch_stop(&ahead->queue);
    for (int i = 0; i < BATCHES_AHEAD; i++)
        lk_batch_free(&ahead->batches[i]);
    free(ahead);
}

enum lekha_status lekha_scan_close(struct lekha_scan *scan)
{
    if (!scan)
        return LEKHA_NO_MEMORY;
    if (scan->ahead)
        stop_reading_ahead(scan->ahead);
    enum lekha_status status = scan->status;
    if (scan->state)
        scan->log->reader->end_scan(scan);
    lk_batch_free(&scan->batch);
    free(scan);
    return status;
}
