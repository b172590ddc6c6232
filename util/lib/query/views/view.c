#include "query/views/view.h"

#include <stdlib.h>
#include <string.h>

static void copy_new_lines(struct lekha_log *log)
{
    struct lk_view *view = log->state;
    size_t lines = view->source->damage.size + view->source->remarks.size;
    if (lines != view->lines_seen)
        lk_log_carry_over(log, view->source);
    view->lines_seen = lines;
}

static struct lekha_scan *open_source_scan(const struct lekha_scan *scan)
{
    const struct lk_view *view = scan->log->state;
    const struct lekha_table *table = scan->batch.table;
    struct lekha_scan *source = lekha_scan_open(view->source, table);
    for (int c = 0; scan->chosen && view->type->reads_column && c < table->column_count; c++)
        if (scan->chosen[c] || view->type->reads_column(table, c))
            lk_scan_choose(source, c);
    return source;
}

enum lekha_status lk_view_pull(struct lekha_scan *scan)
{
    struct lk_view_scan *state = scan->state;
    if (!state->source && !(state->source = open_source_scan(scan)))
        return lk_no_memory(&scan->log->error);
    lk_batch_clear(&scan->batch);
    if (lekha_scan_next(state->source)) {
        struct lekha_batch empty = scan->batch;
        scan->batch = state->source->batch;
        state->source->batch = empty;
    }
    copy_new_lines(scan->log);
    return state->source->status == LEKHA_OK ? LEKHA_OK : lk_pass_on(&scan->log->error, &state->source->log->error);
}

void lk_view_rewind(struct lekha_scan *scan)
{
    struct lk_view_scan *state = scan->state;
    lekha_scan_close(state->source);
    state->source = NULL;
}

static bool rewrite(struct lekha_log *log, struct lekha_batch *batch, struct lk_buffer *flags)
{
    const struct lk_view_type *type = ((struct lk_view *)log->state)->type;
    if (!type->rewrite)
        return true;
    bool *keep = lk_buffer_room(flags, batch->rows);
    if (!keep || !type->rewrite(log, batch, memset(keep, true, batch->rows)))
        return false;
    if (memchr(keep, false, batch->rows))
        lk_batch_keep(batch, keep);
    return true;
}

static enum lekha_status next_batch(struct lekha_scan *scan)
{
    const struct lk_view_type *type = ((struct lk_view *)scan->log->state)->type;
    struct lk_view_scan *state = scan->state = scan->state ?: calloc(1, type->scan_size ?: sizeof *state);
    if (!state)
        return lk_no_memory(&scan->log->error);
    if (type->next)
        return type->next(scan);
    while (!scan->batch.rows) {
        enum lekha_status status = type->bins_of && scan->batch.table == LK_TABLE(heatmap)
                                       ? lk_rebinner_next(&state->rebinner, scan, lk_view_pull, type->bins_of)
                                       : lk_view_pull(scan);
        if (status != LEKHA_OK || !scan->batch.rows)
            return status;
        if (!rewrite(scan->log, &scan->batch, &state->keep))
            return lk_no_memory(&scan->log->error);
    }
    return LEKHA_OK;
}

static void end_scan(struct lekha_scan *scan)
{
    const struct lk_view_type *type = ((struct lk_view *)scan->log->state)->type;
    struct lk_view_scan *state = scan->state;
    if (type->end_scan)
        type->end_scan(state);
    lekha_scan_close(state->source);
    lk_batch_free(&state->rebinner.finished);
    lk_buffer_free(&state->keep);
    free(state);
}

static void close_view(struct lekha_log *log)
{
    struct lk_view *view = log->state;
    if (view->type->close)
        view->type->close(log);
    lekha_close(view->source);
    free(view);
}

static const struct lk_reader view_reader = {.next = next_batch, .end_scan = end_scan, .close = close_view};

struct lekha_log *lk_view_new(const char *name, const struct lk_view_type *type, size_t size)
{
    struct lekha_log *log = lk_log_new(name, -1);
    if (!log || !(log->state = calloc(1, size))) {
        lekha_close(log);
        return NULL;
    }
    ((struct lk_view *)log->state)->type = type;
    log->reader = &view_reader;
    return log;
}

void *lk_view_open(struct lekha_log **log, const struct lk_view_type *type, size_t size)
{
    struct lekha_log *source = *log, *opened = lk_view_new(source->path, type, size);
    if (!opened) {
        lk_no_memory(&source->error);
        return NULL;
    }
    ((struct lk_view *)opened->state)->source = source;
    opened->storage = source->storage;
    opened->is_anonymous = source->is_anonymous;
    opened->is_private = source->is_private;
    opened->ticks_per_second = source->ticks_per_second;
    memcpy(opened->has_rows, source->has_rows, sizeof opened->has_rows);
    copy_new_lines(opened);
    *log = opened;
    return opened->state;
}

void *lk_view_state(const struct lekha_log *log, const struct lk_view_type *type)
{
    return log->reader == &view_reader && ((struct lk_view *)log->state)->type == type ? log->state : NULL;
}

enum lekha_status lk_view_copy_catalog(struct lekha_log *view, const struct lekha_table *skipped)
{
    struct lk_buffer keep = {0};
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++) {
        if (table->kind != LK_CATALOG || table == skipped)
            continue;
        struct lekha_scan *scan = lekha_scan_open(((struct lk_view *)view->state)->source, table);
        while (lekha_scan_next(scan)) {
            view->catalog.failed |= !rewrite(view, &scan->batch, &keep);
            lk_catalog_add_batch(&view->catalog, &scan->batch);
        }
        view->catalog.failed |= lekha_scan_close(scan) != LEKHA_OK;
    }
    lk_buffer_free(&keep);
    return lk_log_check_catalog(view);
}
