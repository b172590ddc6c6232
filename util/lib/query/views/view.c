#include "query/views/view.h"

#include <stdlib.h>
#include <string.h>

/* Lines name their file already, so they are copied as they are. */
static void copy_new_lines(struct lk_buffer *to, const struct lk_buffer *from, size_t *seen)
{
    for (; *seen < LK_ITEM_COUNT(*from, char *); ++*seen) {
        const char *line = LK_ITEMS(*from, char *)[*seen];
        char *copy = line ? strdup(line) : NULL;
        if (!lk_buffer_add(to, &copy, sizeof copy))
            free(copy);
    }
}

static void copy_new_messages(struct lekha_log *log)
{
    struct lk_view *view = log->state;
    copy_new_lines(&log->damage, &view->source->damage, &view->damage_seen);
    copy_new_lines(&log->remarks, &view->source->remarks, &view->remarks_seen);
}

void *lk_view_open(struct lekha_log **log, const struct lk_reader *reader, size_t size)
{
    struct lekha_log *source = *log, *opened = lk_log_new(source->path, -1);
    struct lk_view *view = opened ? calloc(1, size) : NULL;
    if (!view) {
        lekha_close(opened);
        lk_no_memory(&source->error);
        return NULL;
    }
    view->source = source;
    opened->reader = reader;
    opened->state = view;
    opened->storage = source->storage;
    opened->is_anonymous = source->is_anonymous;
    opened->is_private = source->is_private;
    opened->ticks_per_second = source->ticks_per_second;
    memcpy(opened->has_rows, source->has_rows, sizeof opened->has_rows);
    copy_new_messages(opened);
    *log = opened;
    return view;
}

bool lk_view_copy(struct lekha_log *view, const struct lekha_table *table)
{
    const struct lk_catalog *from = &((struct lk_view *)view->state)->source->catalog;
    for (size_t i = 0; i < lk_catalog_count(from, table); i++)
        if (!lk_catalog_add(&view->catalog, table, lk_catalog_row(from, table, i)))
            return false;
    return true;
}

void *lk_view_scan_state(struct lekha_scan *scan, size_t size)
{
    if (!scan->state && !(scan->state = calloc(1, size)))
        lk_no_memory(&scan->log->error);
    return scan->state;
}

static struct lekha_scan *open_source_scan(const struct lekha_scan *scan)
{
    const struct lk_view *view = scan->log->state;
    const struct lekha_table *table = scan->batch.table;
    struct lekha_scan *source = lekha_scan_open(view->source, table);
    for (int c = 0; scan->chosen && view->reads_column && c < table->column_count; c++)
        if (scan->chosen[c] || view->reads_column(table, c))
            lk_scan_choose(source, c);
    return source;
}

enum lekha_status lk_view_pull(struct lekha_scan *scan)
{
    struct lekha_log *source = ((struct lk_view *)scan->log->state)->source;
    struct lk_view_scan *state = lk_view_scan_state(scan, sizeof *state);
    if (state && !state->source)
        state->source = open_source_scan(scan);
    if (!state || !state->source)
        return lk_no_memory(&scan->log->error);
    lk_batch_clear(&scan->batch);
    if (lekha_scan_next(state->source)) {
        struct lekha_batch empty = scan->batch;
        scan->batch = state->source->batch;
        state->source->batch = empty;
    }
    copy_new_messages(scan->log);
    return state->source->status == LEKHA_OK ? LEKHA_OK : lk_pass_on(&scan->log->error, &source->error);
}

void lk_view_rewind(struct lekha_scan *scan)
{
    struct lk_view_scan *state = scan->state;
    if (state && state->source) {
        lekha_scan_close(state->source);
        state->source = NULL;
    }
}

void lk_view_end_scan(struct lekha_scan *scan)
{
    struct lk_view_scan *state = scan->state;
    lk_view_rewind(scan);
    lk_batch_free(&state->rebinner.finished);
    lk_buffer_free(&state->keep);
    free(state);
}

void lk_view_close(struct lekha_log *log)
{
    lekha_close(((struct lk_view *)log->state)->source);
    free(log->state);
}
