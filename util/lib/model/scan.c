/* A pass over one table: the catalog's from memory, any other through the log's reader. */
#include "model/log.h"

#include "base/progress.h"

#include <stdlib.h>
#include <sys/param.h>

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

const struct lekha_batch *lekha_scan_next(struct lekha_scan *scan)
{
    if (!scan || scan->status != LEKHA_OK || !lekha_has_rows(scan->log, scan->batch.table))
        return NULL;
    lk_batch_clear(&scan->batch);
    scan->batch.chosen = scan->chosen;
    bool is_in_catalog = lk_catalog_count(&scan->log->catalog, scan->batch.table) > 0;
    scan->status = is_in_catalog ? next_from_catalog(scan) : scan->log->reader->next(scan);
    lk_progress(LK_WORK_ROWS, scan->log->fd >= 0 ? scan->batch.rows : 0); /* A view repeats its source's rows. */
    return scan->status == LEKHA_OK && scan->batch.rows ? &scan->batch : NULL;
}

enum lekha_status lekha_scan_close(struct lekha_scan *scan)
{
    if (!scan)
        return LEKHA_NO_MEMORY;
    enum lekha_status status = scan->status;
    if (scan->state)
        scan->log->reader->end_scan(scan);
    lk_batch_free(&scan->batch);
    free(scan);
    return status;
}
