/* A log with its derived tables. */
#include "query/views/view.h"
#include "dataset/merge.h"
#include "query/views/selection_note.h"
#include "query/window.h"
#include "report/derived.h"

#include <string.h>
#include <sys/param.h>

struct derived_view {
    struct lk_view view;
    bool is_computed;
    struct lekha_batch rows[LK_TABLE_COUNT]; /* Of the derived tables. */
};

static bool keep_row(void *context, const struct lekha_table *table, const void *row)
{
    struct lekha_batch *rows = &((struct derived_view *)context)->rows[lk_table_index(table)];
    rows->table = table;
    return lk_batch_add_row(rows, row);
}

static void free_rows(struct lekha_log *log)
{
    struct derived_view *derived = log->state;
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        if (derived->rows[i].table)
            lk_batch_free(&derived->rows[i]);
}

static void spare_source(struct lekha_log *log)
{
    ((struct lk_view *)log->state)->source = NULL;
}

/* The totals of a selection are cut as a report cuts them, in a view of their own that leaves the source open. */
static enum lekha_status cut_like_report(struct lekha_log **log)
{
    static const struct lk_view_type borrowing_type = {.close = spare_source};
    static const struct lk_selection nothing_more;
    if (!lk_selection_options_of(&(*log)->catalog))
        return LEKHA_OK;
    if (!lk_view_open(log, &borrowing_type, sizeof(struct lk_view)))
        return LEKHA_NO_MEMORY;
    return lk_view_copy_catalog(*log, NULL) ?: lk_select_for_summary(log, &nothing_more);
}

static enum lekha_status compute(struct lekha_log *log)
{
    struct derived_view *derived = log->state;
    struct lekha_log *source = derived->view.source;
    enum lekha_status status =
        cut_like_report(&source) ?: lk_derive_rows(source, (struct lk_row_sink){keep_row, derived});
    lk_log_carry_over(log, source);
    derived->is_computed = status == LEKHA_OK;
    if (!derived->is_computed) {
        free_rows(log);
        lk_pass_on(&log->error, &source->error);
    }
    if (source != derived->view.source)
        lekha_close(source);
    return status;
}

static enum lekha_status next_batch(struct lekha_scan *scan)
{
    struct derived_view *derived = scan->log->state;
    const struct lekha_table *table = scan->batch.table;
    if (table->kind != LK_DERIVED)
        return lk_view_pull(scan);
    enum lekha_status status = derived->is_computed ? LEKHA_OK : compute(scan->log);
    const struct lekha_batch *rows = &derived->rows[lk_table_index(table)];
    size_t count = MIN(rows->rows - scan->position, lk_batch_target(table));
    if (status == LEKHA_OK && count && !lk_batch_add_rows(&scan->batch, rows, scan->position, count))
        status = lk_no_memory(&scan->log->error);
    scan->position += count;
    return status;
}

/* A merge has noted the jobs' origins only so that `job_totals` can name their logs. */
static bool drop_origins(struct lekha_log *log __attribute__((unused)), struct lekha_batch *batch, bool *keep)
{
    for (size_t row = 0; batch->table == LK_TABLE(metadata) && row < batch->rows; row++)
        keep[row] = strcmp(LK_CELLS(batch, metadata, key)[row].text, LK_ORIGIN_KEY) != 0;
    return true;
}

static bool reads_no_column(const struct lekha_table *table __attribute__((unused)), int column __attribute__((unused)))
{
    return false;
}

static const struct lk_view_type derived_type = {drop_origins, .reads_column = reads_no_column, .next = next_batch,
                                                 .close = free_rows};

enum lekha_status lk_add_derived_tables(struct lekha_log **log)
{
    if (!LK_CATALOG_COUNT(&(*log)->catalog, jobs))
        return LEKHA_OK;
    if (!lk_view_open(log, &derived_type, sizeof(struct derived_view)))
        return LEKHA_NO_MEMORY;
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        (*log)->has_rows[i] |= lk_tables[i].kind == LK_DERIVED;
    return lk_view_copy_catalog(*log, NULL);
}
