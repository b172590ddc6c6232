/* The tables of events. */
#include "format/varint.h"
#include "formats/spool/counters.h"
#include "formats/spool/stacks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool lk_spool_index_timeline(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    size_t kept = 0;
    LK_EACH(struct lk_block, block, spool->blocks) {
        if (lk_owner_of(spool, &block->found)) {
            const struct lk_spool_events *events = block->found.object;
            log->has_rows[lk_table_index(lk_table_by_id(events->table))] = true;
            LK_ITEMS(spool->blocks, struct lk_block)[kept++] = *block;
        }
    }
    spool->blocks.size = kept * sizeof(struct lk_block);
    return lk_spool_index_heatmaps(log);
}

/* Where a scan stands in its current block. */
struct event_cursor {
    struct lk_cursor in;
    uint64_t last_end, fields[LK_EVENT_FIELDS];
};

static int column_of_field(int field)
{
    return field ? LK_EVENT_COLUMNS + field - 1 : LK_COL_THREAD;
}

/* Fills the cells of the fields with what the spool holds, and the times with seconds. Returns the new row count. */
static size_t decode_events(const struct lk_spool *spool, const struct lk_block *block, int fields,
                            struct event_cursor *state, struct lekha_batch *batch, size_t target)
{
    struct event_cursor cursor = *state;
    double offset_ns = (double)lk_job_of(spool, lk_owner_of(spool, &block->found))->offset_ns;
    double step_ns = (double)spool->header.resolution_ns;
    union lk_cell *starts = batch->columns[LK_COL_START].cells, *ends = batch->columns[LK_COL_END].cells,
                  *cells[LK_EVENT_FIELDS];
    for (int field = 0; field < fields; field++)
        cells[field] = batch->columns[column_of_field(field)].cells;
    size_t row = batch->rows;
    for (; row < target && cursor.in.at < cursor.in.end; row++) {
        uint64_t mask = lk_varint_take(&cursor.in), start = cursor.last_end + lk_unzigzag(lk_varint_take(&cursor.in));
        cursor.last_end = start + lk_varint_take(&cursor.in);
        for (mask &= (1 << LK_EVENT_FIELDS) - 1; mask; mask &= mask - 1)
            cursor.fields[__builtin_ctzll(mask)] += lk_unzigzag(lk_varint_take(&cursor.in));
        if (cursor.in.overrun)
            break;
        starts[row].f = lk_seconds_on_grid(lk_spool_ns(spool, start) - offset_ns, step_ns);
        ends[row].f = lk_seconds_on_grid(lk_spool_ns(spool, cursor.last_end) - offset_ns, step_ns);
        for (int field = 0; field < fields; field++)
            cells[field][row].u = cursor.fields[field];
    }
    *state = cursor;
    return row;
}

/* Turns serials into ids, ticks into seconds and -1 into absence, from row `first` on. */
static void finish_column(const struct lk_spool *spool, const struct lk_image *image, struct lekha_batch *batch, int c,
                          size_t first)
{
    const struct lk_column_schema *schema = &batch->table->columns[c];
    struct lk_column column = batch->columns[c];
    size_t rows = batch->rows;
    uint32_t index = (uint32_t)(image - lk_image_at(spool, 0));
    uint64_t serial = 0, id = UINT64_MAX;
    for (size_t row = first; schema->unit == LK_UNIT_NAME && row < rows; row++) {
        if (column.cells[row].u != serial)
            id = lk_spool_name(spool, index, serial = column.cells[row].u).id ?: UINT64_MAX;
        column.cells[row].u = id;
    }
    for (size_t row = first; schema->unit == LK_UNIT_SECONDS && row < rows; row++)
        column.cells[row].f = lk_seconds_on_grid((double)column.cells[row].u * spool->ns_per_tick, 1);
    bool can_lack = schema->unit != LK_UNIT_SIGNED && schema->type != LEKHA_F64;
    for (size_t row = first; row < rows; row++)
        column.absent[row] = can_lack & (column.cells[row].i == -1);
    if (schema->type == LEKHA_TEXT)
        lk_batch_fill_absent(batch, c, first, rows - first);
}

void lk_spool_finish_events(const struct lk_spool *spool, const struct lk_image *image, struct lekha_batch *batch,
                            size_t first, int fields)
{
    const struct lk_processes_row *owner = &lk_process_at(spool, image->process)->row;
    size_t count = batch->rows - first;
    lk_batch_fill(batch, LK_COL_JOB, first, count, (union lk_cell){.i = owner->job});
    lk_batch_fill(batch, LK_COL_PROCESS, first, count, (union lk_cell){.i = owner->process});
    lk_batch_fill(batch, LK_COL_RANK, first, count, (union lk_cell){.i = owner->rank});
    memset(batch->columns[LK_COL_START].absent + first, false, count);
    memset(batch->columns[LK_COL_END].absent + first, false, count);
    for (int field = 0; column_of_field(field) < batch->table->column_count; field++) {
        if (field < fields)
            finish_column(spool, image, batch, column_of_field(field), first);
        else
            lk_batch_fill_absent(batch, column_of_field(field), first, count);
    }
}

static bool drop_untraced(const struct lk_spool *spool, uint32_t process, struct lekha_batch *batch, size_t first)
{
    bool *keep = malloc(batch->rows + 1);
    for (size_t row = 0; keep && row < batch->rows; row++)
        keep[row] =
            row < first || lk_index_find(&spool->untraced, lk_key_pair(process, LK_CELLS(batch, trace, id)[row].u)) < 0;
    if (keep)
        lk_batch_keep(batch, keep);
    free(keep);
    return keep;
}

static bool add_events(struct lk_spool *spool, const struct lk_block *block, struct event_cursor *cursor,
                       struct lekha_batch *batch, size_t target)
{
    const struct lk_image *image = lk_image_at(spool, block->found.image);
    const struct lk_spool_events *events = block->found.object;
    int fields =
        (int)MIN(MIN(events->fields, LK_EVENT_FIELDS), (uint32_t)(batch->table->column_count - LK_EVENT_COLUMNS + 1));
    size_t first = batch->rows, bytes = (size_t)(cursor->in.end - cursor->in.at);
    if (!lk_batch_reserve(batch, MIN(target, first + bytes)))
        return false;
    batch->rows = decode_events(spool, block, fields, cursor, batch, target);
    lk_spool_touch(spool, bytes - (size_t)(cursor->in.end - cursor->in.at));

    lk_spool_finish_events(spool, image, batch, first, fields);
    if (batch->table == LK_TABLE(site_trace))
        lk_spool_finish_site_events(spool, block->found.image, batch, first);
    return !spool->untraced.count || batch->table != LK_TABLE(trace) ||
           drop_untraced(spool, image->process, batch, first);
}

enum lekha_status lk_spool_next_events(struct lekha_scan *scan)
{
    struct lk_spool *spool = scan->log->state;
    struct event_cursor *cursor = scan->state = scan->state ?: calloc(1, sizeof *cursor);
    size_t target = lk_batch_target(scan->batch.table);
    bool has_memory = cursor;
    while (has_memory && scan->position < LK_ITEM_COUNT(spool->blocks, struct lk_block) && scan->batch.rows < target) {
        const struct lk_block *block = &LK_ITEMS(spool->blocks, struct lk_block)[scan->position];
        const struct lk_spool_events *events = block->found.object;
        if (!cursor->in.at && events->table == scan->batch.table->id)
            cursor->in = (struct lk_cursor){events->bytes, events->bytes + block->used, false};
        has_memory = !cursor->in.at || add_events(spool, block, cursor, &scan->batch, target);
        if (cursor->in.overrun)
            lk_log_damage(scan->log, "a block of events is damaged, so the trace lacks some calls");
        if (cursor->in.overrun || cursor->in.at == cursor->in.end) {
            *cursor = (struct event_cursor){0};
            scan->position++;
        }
    }
    return has_memory ? LEKHA_OK : lk_no_memory(&scan->log->error);
}
