/* Heatmaps, put on their job's bins, and events. */
#include "format/hash.h"
#include "format/spread.h"
#include "format/varint.h"
#include "formats/spool/spool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const char *const heatmap_names[] = {"heatmap:POSIX", "heatmap:STDIO", "heatmap:MPIIO"};

static const struct lk_spool_heatmap *heatmap_of(const struct lk_spool *spool, const struct lk_found *recorder,
                                                 size_t layer)
{
    uint64_t address = ((const struct lk_spool_recorder *)recorder->object)->heatmaps[layer];
    return lk_owner_of(spool, recorder)
               ? lk_spool_object_at(spool, recorder->image, address, sizeof(struct lk_spool_heatmap)).object
               : NULL;
}

static bool take_name(struct lekha_log *log, const struct lk_found *found)
{
    struct lk_spool *spool = log->state;
    const struct lk_spool_name *name = found->object;
    if (__atomic_load_n(&name->object.kind, __ATOMIC_ACQUIRE) != LK_OBJECT_NAME || !lk_owner_of(spool, found))
        return true;
    /* Names are numbered under a lock, so they lie in the order of their serials. */
    struct lk_buffer *ids = &lk_image_at(spool, found->image)->name_ids;
    if (!lk_spool_text(found, name->text) || name->serial != LK_ITEM_COUNT(*ids, uint64_t) + 1) {
        lk_log_damage(log, "the names of some files are damaged");
        return true;
    }
    return lk_buffer_add(ids, &name->id, sizeof name->id) && lk_catalog_add_name(&log->catalog, name->id, name->text);
}

bool lk_spool_index_timeline(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    bool has_memory = true;
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_EVENTS]) {
        const struct lk_spool_events *events = found->object;
        const struct lekha_table *table = lk_table_by_id(events->table);
        struct lk_block block = {*found, __atomic_load_n(&events->used, __ATOMIC_ACQUIRE)};
        if (!table)
            lk_log_remark(log, "table %u is newer than this release, and is passed over", events->table);
        else if (table->kind != LK_EVENTS || events->fields > LK_EVENT_FIELDS ||
                 block.used > found->size - sizeof *events)
            lk_log_damage(log, "a block of events is damaged");
        else if (block.used && lk_owner_of(spool, found))
            has_memory &= (log->has_rows[lk_table_index(table)] = lk_buffer_add(&spool->blocks, &block, sizeof block));
        lk_spool_touch(spool, 16 * LK_SPOOL_GRANULE);
    }
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_RECORDER]) {
        for (size_t layer = 0; layer < LK_COUNT_OF(heatmap_names); layer++) {
            if (heatmap_of(spool, found, layer)) {
                log->has_rows[LK_TABLE_INDEX_heatmap] = true;
                has_memory &=
                    lk_catalog_add_name(&log->catalog, lk_name_id(heatmap_names[layer]), heatmap_names[layer]);
            }
        }
    }
    /* Last, so that a running process has named all that its rows and events speak of. */
    for (uint32_t i = 0; has_memory && i < LK_ITEM_COUNT(spool->images, struct lk_image); i++)
        has_memory = lk_spool_walk(log, i, take_name);
    return has_memory;
}

/* `recorders` are those of one process. */
static bool add_heatmap(struct lk_spool *spool, const struct lk_found *recorders, size_t count, size_t layer,
                        struct lekha_batch *batch)
{
    const struct lk_spooled_process *process = lk_owner_of(spool, recorders);
    if (!process)
        return true;
    const struct lk_spooled_job *job = lk_job_of(spool, process);
    double width = LK_HEAT_FIRST_WIDTH_NS, length = (double)(job->end_ns - job->offset_ns);
    while (length > width * LK_HEAT_BINS)
        width *= 2;
    size_t bins = (size_t)MAX(ceil(length / width), 1);
    uint64_t bytes[LK_HEAT_BINS][2] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct lk_spool_heatmap *map = heatmap_of(spool, &recorders[i], layer);
        double own_width = map ? ldexp(LK_HEAT_FIRST_WIDTH_NS, (int)MIN(map->doublings, 64)) : 0;
        for (int bin = 0; map && bin < LK_HEAT_BINS; bin++) {
            double from = bin * own_width - (double)job->offset_ns;
            for (int operation = LEKHA_READ; operation <= LEKHA_WRITE; operation++)
                if (map->bytes[bin][operation])
                    lk_spread(bytes, bins, operation, from / width, (from + own_width) / width,
                              map->bytes[bin][operation]);
        }
        lk_spool_touch(spool, sizeof *map);
    }
    for (size_t bin = 0; bin < bins; bin++) {
        struct lk_heatmap_row row = {
            process->row.job,
            process->row.process,
            process->row.rank,
            lk_name_id(heatmap_names[layer]),
            width / 1e9,
            (int64_t)bins,
            (int64_t)bin,
            (int64_t)bytes[bin][LEKHA_READ],
            (int64_t)bytes[bin][LEKHA_WRITE],
        };
        if ((row.bytes_read || row.bytes_written) && !lk_batch_add_row(batch, &row))
            return false;
    }
    return true;
}

enum lekha_status lk_spool_next_heatmaps(struct lekha_scan *scan)
{
    struct lk_spool *spool = scan->log->state;
    const struct lk_found *recorders = LK_ITEMS(spool->found[LK_OBJECT_RECORDER], struct lk_found);
    size_t count = LK_ITEM_COUNT(spool->found[LK_OBJECT_RECORDER], struct lk_found);
    while (scan->position < count && scan->batch.rows < lk_batch_target(scan->batch.table) / 2) {
        size_t first = scan->position;
        while (scan->position < count &&
               lk_owner_of(spool, &recorders[scan->position]) == lk_owner_of(spool, &recorders[first]))
            scan->position++;
        for (size_t layer = 0; layer < LK_COUNT_OF(heatmap_names); layer++)
            if (!add_heatmap(spool, &recorders[first], scan->position - first, layer, &scan->batch))
                return lk_no_memory(&scan->log->error);
    }
    return LEKHA_OK;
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
    size_t names = LK_ITEM_COUNT(image->name_ids, uint64_t), rows = batch->rows;
    for (size_t row = first; schema->unit == LK_UNIT_NAME && row < rows; row++)
        column.cells[row].u =
            column.cells[row].u - 1 < names ? LK_ITEMS(image->name_ids, uint64_t)[column.cells[row].u - 1] : UINT64_MAX;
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
            lk_log_damage(scan->log, "a block of events is damaged");
        if (cursor->in.overrun || cursor->in.at == cursor->in.end) {
            *cursor = (struct event_cursor){0};
            scan->position++;
        }
    }
    return has_memory ? LEKHA_OK : lk_no_memory(&scan->log->error);
}
