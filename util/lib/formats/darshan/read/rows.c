/* Turns the records of surveyed modules into rows. */
#include "formats/darshan/read/reader.h"

#include <stdlib.h>
#include <sys/param.h>

/* Batches that stay in the processor's cache. */
enum { BATCH_CELLS = 1 << 14, COMPONENT_SIZE = 72, WORD = sizeof(uint64_t) };

/* scan->position is the slot. */
struct state {
    size_t extent;
    bool is_open;
    struct lk_region_cursor cursor;
    const struct lk_part *part;
    char text[LK_DARSHAN_TEXT_CAPACITY];

    struct lk_dxt_records_row head; /* Its counts are of the segments still to come. */
    size_t segment_size;
    struct lk_heatmap_row first_map;
    bool has_first_map, has_sync_times;
    struct lk_buffer sync_columns; /* int */

    const struct lekha_table *table;
    union lk_cell *blank; /* A row of that table with every field absent. */
    union lk_cell row[];
};

void lk_part_mark_tables(const struct lk_part *part, bool tables[LK_TABLE_COUNT])
{
    const struct lk_darshan_module *module = part->module;
    if (!module)
        return;
    for (const struct lk_span *span = module->record; span->kind != LK_SPAN_END; span++)
        if (span->table < LK_TABLE_COUNT && lk_tables[span->table].kind >= LK_RECORDS &&
            lk_version_has(part->dialect.version, span->since, span->until))
            tables[span->table] = true;
    if (module->lead_table)
        tables[lk_table_index(module->lead_table)] = true;
    tables[LK_TABLE_INDEX_trace] |= lk_part_is_trace(part);
    tables[LK_TABLE_INDEX_mdhim_servers] |= module->table == LK_TABLE(mdhim);
}

static bool feeds(const struct lk_part *part, const struct lekha_table *table)
{
    bool tables[LK_TABLE_COUNT] = {0};
    lk_part_mark_tables(part, tables);
    return tables[lk_table_index(table)];
}

static int64_t word_at(const struct state *state, const uint8_t *bytes, int64_t index)
{
    return (int64_t)lk_darshan_word(bytes, (size_t)index, state->part->dialect.swapped);
}

/* Returns whether the record counts anything in that table. */
static bool decode(struct state *state, const struct lk_raw_record *record, const struct lekha_table *table, void *row)
{
    const struct lk_darshan_module *module = state->part->module;
    union lk_cell *cells = row;
    if (table == state->table)
        memcpy(row, state->blank, (size_t)table->column_count * sizeof *cells);
    else
        lk_row_clear(table, row);
    cells[LK_COL_JOB].i = 0;
    cells[LK_COL_PROCESS].i = record->rank;
    return lk_spans_decode(record->is_lead ? module->lead : module->record, state->part->dialect, record->bytes, table,
                           row, state->text);
}

static bool add_stripes(struct lekha_batch *batch, const struct state *state, struct lk_lustre_row *row,
                        const uint8_t *osts)
{
    row->stripe = row->ost_id = -1;
    if (row->stripe_count <= 0)
        return lk_batch_add_row(batch, row);
    for (row->stripe = 0; row->stripe < row->stripe_count; row->stripe++) {
        row->ost_id = word_at(state, osts, row->stripe);
        if (!lk_batch_add_row(batch, row))
            return false;
    }
    return true;
}

/* Components from the first without a stripe size were never filled in. False if the stored OSTs are too few. */
static bool count_components(const struct state *state, const uint8_t *components, struct lk_lustre_row *row)
{
    int64_t stored_components = row->num_components, stored_stripes = row->num_stripes;
    for (row->num_components = row->num_stripes = 0; row->num_components < stored_components; row->num_components++) {
        const uint8_t *component = components + row->num_components * COMPONENT_SIZE;
        if (word_at(state, component, 0) == -1)
            break;
        int64_t stripes = MAX(word_at(state, component, 1), 0);
        if (stripes > stored_stripes - row->num_stripes)
            return false;
        row->num_stripes += stripes;
    }
    return true;
}

static bool add_layout(struct lekha_scan *scan, struct state *state, const struct lk_raw_record *record)
{
    struct lk_lustre_row row;
    const uint8_t *tail = record->bytes + record->size;
    decode(state, record, LK_TABLE(lustre), &row);
    if (state->part->dialect.version == 1) {
        row.num_components = row.component = 1;
        row.num_stripes = row.stripe_count;
        row.ext_start = 0;
        return add_stripes(&scan->batch, state, &row, tail);
    }
    const uint8_t *osts = tail + row.num_components * COMPONENT_SIZE;
    if (!count_components(state, tail, &row)) {
        lk_log_damage(scan->log, "the LUSTRE module is damaged: records with more stripes than OSTs are left out");
        return true;
    }
    for (int64_t i = 0; i < row.num_components; i++) {
        row.component = i + 1;
        lk_spans_decode(lk_darshan_component, state->part->dialect, tail + i * COMPONENT_SIZE, LK_TABLE(lustre), &row,
                        state->text);
        if (!add_stripes(&scan->batch, state, &row, osts))
            return false;
        osts += MAX(row.stripe_count, 0) * WORD;
    }
    return row.num_components || lk_batch_add_row(&scan->batch, &row);
}

/* Gives `count` rows of a column, from row `first`, the field of a row struct. It is no text. */
static void fill_column(struct lekha_batch *batch, int column, size_t first, size_t count, const void *row)
{
    union lk_cell value = ((const union lk_cell *)row)[column];
    lk_batch_fill(batch, column, first, count, value);
    if (lk_row_lacks(&batch->table->columns[column], value))
        memset(batch->columns[column].absent + first, true, count);
}

/* Bin 0 always has a row, so that an empty map keeps its place. */
static bool add_bins(struct lekha_batch *batch, const struct state *state, const struct lk_heatmap_row *map,
                     const uint8_t *bins, int64_t stored)
{
    size_t count = (size_t)MAX(MIN(stored, map->bins), 1), first = batch->rows, end = first;
    if (!lk_batch_reserve(batch, first + count))
        return false;
    union lk_cell *numbers = LK_CELLS(batch, heatmap, bin);
    struct lk_column written = batch->columns[LK_COL(heatmap, bytes_written)],
                     read = batch->columns[LK_COL(heatmap, bytes_read)];
    bool swapped = state->part->dialect.swapped;
    for (size_t bin = 0; bin < count; bin++) {
        uint64_t out = stored ? lk_darshan_word(bins, bin, swapped) : 0;
        uint64_t in = stored ? lk_darshan_word(bins, (size_t)stored + bin, swapped) : 0;
        numbers[end].u = bin;
        written.cells[end].u = out, written.absent[end] = out == UINT64_MAX;
        read.cells[end].u = in, read.absent[end] = in == UINT64_MAX;
        end += (out | in) || !bin;
    }
    memset(LK_ABSENT(batch, heatmap, bin) + first, false, end - first);
    for (int c = 0; c < batch->table->column_count; c++)
        if (c < LK_COL(heatmap, bin) || c > LK_COL(heatmap, bytes_written))
            fill_column(batch, c, first, end - first, map);
    batch->rows = end;
    return true;
}

static bool add_map(struct lekha_batch *batch, struct state *state, const struct lk_raw_record *record)
{
    struct lk_heatmap_row row;
    decode(state, record, LK_TABLE(heatmap), &row);
    if (!state->has_first_map)
        state->first_map = row;
    state->has_first_map = true;

    /* Releases 3.4.0 to 3.4.3 could leave ranks one bin apart. */
    int64_t stored = row.bins;
    if (row.bin_width == state->first_map.bin_width && llabs(stored - state->first_map.bins) == 1)
        row.bins = state->first_map.bins;
    return add_bins(batch, state, &row, record->bytes + record->size, stored);
}

static bool add_servers(struct lekha_batch *batch, struct state *state, const struct lk_raw_record *record)
{
    struct lk_mdhim_row owner;
    struct lk_mdhim_servers_row row;
    decode(state, record, LK_TABLE(mdhim), &owner);
    decode(state, record, LK_TABLE(mdhim_servers), &row);
    for (row.server = 0; row.server < owner.servers; row.server++) {
        row.operations = word_at(state, record->bytes + record->size, row.server);
        if (!lk_batch_add_row(batch, &row))
            return false;
    }
    return true;
}

/* Returns false if the record belongs in the other of `posix` and `posix_streams`. */
static bool decode_posix(struct state *state, const struct lk_raw_record *record, const struct lekha_table *table)
{
    struct lk_posix_streams_row row;
    decode(state, record, LK_TABLE(posix_streams), &row);
    lk_spans_decode(state->part->module->record, state->part->dialect, record->bytes, LK_TABLE(posix), &row,
                    state->text);
    row.mmaps = MAX(row.mmaps, -1); /* Some releases added up the ranks' "not measured". */
    memcpy(state->row, &row, (size_t)table->column_count * sizeof *state->row);
    return (row.fopens > 0) == (table == LK_TABLE(posix_streams));
}

static void find_mount(const struct lekha_log *log, struct lk_cp_row *row)
{
    const struct lk_darshan *darshan = log->state;
    for (size_t i = 0; i < LK_ITEM_COUNT(darshan->devices, struct lk_device); i++) {
        const struct lk_device *device = &LK_ITEMS(darshan->devices, struct lk_device)[i];
        if (device->number == row->device) {
            row->mount_point = LK_CATALOG_ROWS(&log->catalog, mounts)[device->mount].path;
            row->fs_type = LK_CATALOG_ROWS(&log->catalog, mounts)[device->mount].type;
        }
    }
}

static void drop_sync_times(struct state *state, const struct lekha_table *table)
{
    struct lk_buffer *columns = &state->sync_columns;
    bool is_job = table == LK_TABLE(apmpi_job);
    int first =
        is_job ? LK_COL(apmpi_job, mpi_total_comm_sync_time_variance) : LK_COL(apmpi, mpi_barrier_total_sync_time);
    for (int c = columns->size ? table->column_count : first; c < table->column_count; c++)
        if (strstr(table->columns[c].name, "_sync_time"))
            lk_buffer_add(columns, &c, sizeof c);
    LK_EACH(const int, column, *columns)
        state->row[*column].f = -1;
}

static enum lekha_layer layer_of(const struct lk_part *part)
{
    return part->module == &lk_darshan_modules[LK_SLOT_DXT_MPIIO] ? LEKHA_LAYER_MPIIO : LEKHA_LAYER_POSIX;
}

/* Fills state->row. Returns false if the record has no row in the table. */
static bool decode_row(struct lekha_scan *scan, struct state *state, const struct lk_raw_record *record)
{
    const struct lekha_table *table = scan->batch.table;
    const struct lk_darshan_module *module = state->part->module;
    if (table == LK_TABLE(posix) || table == LK_TABLE(posix_streams))
        return decode_posix(state, record, table);
    if (record->is_lead && module->lead_table == LK_TABLE(apmpi_job)) {
        struct lk_apmpi_job_row lead;
        decode(state, record, LK_TABLE(apmpi_job), &lead);
        state->has_sync_times = lead.sync_flag;
    }
    if (record->is_lead != (table == module->lead_table))
        return false;
    bool counts = decode(state, record, table, state->row);
    if (table == LK_TABLE(cp))
        find_mount(scan->log, (struct lk_cp_row *)state->row);
    else if (table == LK_TABLE(dxt_records))
        state->row[LK_COL(dxt_records, layer)].i = layer_of(state->part);
    else if (module->table == LK_TABLE(apmpi) && !state->has_sync_times)
        drop_sync_times(state, table);
    return counts || module != &lk_darshan_cp || table == LK_TABLE(cp);
}

static bool add_rows(struct lekha_scan *scan, struct state *state, const struct lk_raw_record *record)
{
    const struct lekha_table *table = scan->batch.table;
    if (table == LK_TABLE(lustre))
        return add_layout(scan, state, record);
    if (table == LK_TABLE(heatmap))
        return add_map(&scan->batch, state, record);
    if (table == LK_TABLE(mdhim_servers))
        return add_servers(&scan->batch, state, record);
    return !decode_row(scan, state, record) ||
           (!state->sync_columns.failed && lk_batch_add_row(&scan->batch, state->row));
}

/* Copies word `word` of each segment to a column. */
static void copy_field(struct lekha_batch *batch, int column, const struct state *state, const uint8_t *segments,
                       size_t count, size_t word)
{
    union lk_cell *cells = batch->columns[column].cells + batch->rows;
    bool *absent = batch->columns[column].absent + batch->rows, swapped = state->part->dialect.swapped;
    uint64_t lacking = batch->table->columns[column].type == LEKHA_F64 ? (union lk_cell){.f = -1}.u : UINT64_MAX;
    size_t size = state->segment_size;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = lk_darshan_word(segments + i * size, word, swapped);
        cells[i].u = value;
        absent[i] = value == lacking;
    }
}

/* Adds some of the current record's writes, or else of its reads. It adds `most` at the most. */
static bool add_segments(struct lekha_batch *batch, struct state *state, size_t most)
{
    struct lk_dxt_records_row *head = &state->head;
    int64_t *left = head->write_count ? &head->write_count : &head->read_count;
    size_t count = (size_t)MIN(*left, (int64_t)most), first = batch->rows;
    const uint8_t *segments = lk_cursor_take(&state->cursor, count * state->segment_size);
    if (segments && !lk_batch_reserve(batch, first + count))
        state->cursor.status = lk_no_memory(&state->cursor.log->error);
    if (!segments || state->cursor.status != LEKHA_OK)
        return false;
    /* DXT_MPIIO has offsets from version 2 on. */
    static const int fields[] = {LK_COL(trace, offset), LK_COL(trace, length), LK_COL_START, LK_COL_END, LK_COL_THREAD};
    bool has_offsets = layer_of(state->part) == LEKHA_LAYER_POSIX || state->part->dialect.version > 1;
    uint64_t copied = 0;
    for (size_t word = has_offsets ? 0 : 1; word < MIN(state->segment_size / WORD, LK_COUNT_OF(fields)); word++) {
        copy_field(batch, fields[word], state, segments, count, word);
        copied |= UINT64_C(1) << fields[word];
    }
    struct lk_trace_row same;
    lk_row_clear(LK_TABLE(trace), &same);
    same.job = 0;
    same.process = same.rank = head->rank;
    same.id = head->id;
    same.layer = layer_of(state->part);
    same.operation = head->write_count ? LEKHA_WRITE : LEKHA_READ;
    for (int c = 0; c < batch->table->column_count; c++)
        if (!(copied >> c & 1))
            fill_column(batch, c, first, count, &same);
    batch->rows += count;
    *left -= (int64_t)count;
    return true;
}

/* Returns false at the end of the extent, or if memory ran out. */
static bool advance(struct lekha_scan *scan, struct state *state, size_t target)
{
    struct lk_region_cursor *cursor = &state->cursor;
    if (state->head.write_count || state->head.read_count)
        return add_segments(&scan->batch, state, target - scan->batch.rows);

    struct lk_raw_record record;
    if (!lk_record_peek(cursor, state->part, &record))
        return false;
    bool is_valid = lk_darshan_has_rank(scan->log->state, record.rank);
    if (scan->batch.table == LK_TABLE(trace)) {
        if (is_valid && record.tail_size) {
            decode(state, &record, LK_TABLE(dxt_records), &state->head);
            state->segment_size =
                (size_t)(record.tail_size / (uint64_t)(state->head.write_count + state->head.read_count));
        }
        return lk_cursor_skip(cursor, record.size + (is_valid ? 0 : record.tail_size));
    }
    record.bytes = lk_cursor_take(cursor, record.size + (lk_part_is_trace(state->part) ? 0 : (size_t)record.tail_size));
    if (record.bytes && is_valid && !add_rows(scan, state, &record))
        cursor->status = lk_no_memory(&scan->log->error);
    return record.bytes && cursor->status == LEKHA_OK;
}

/* A batch's columns lie apart, so room that a small module leaves empty would cost a page fault for each. */
static size_t likely_rows(const struct state *state, const struct lekha_table *table, size_t target)
{
    const struct lk_part *part = state->part;
    size_t least_size = table == LK_TABLE(trace) ? 4 * WORD
                        : table == LK_TABLE(heatmap) || table == LK_TABLE(lustre)
                            ? 2 * WORD
                            : lk_spans_size(part->module->record, part->dialect.version);
    return (size_t)MIN(target, (state->cursor.available + state->cursor.left) / least_size + 1);
}

/* Leaves state->is_open clear if no extent is left. */
static enum lekha_status open_extent(struct lekha_scan *scan, struct state *state, size_t target)
{
    struct lk_darshan *darshan = scan->log->state;
    for (; scan->position < LK_SLOT_COUNT; scan->position++, state->extent = 0) {
        struct lk_part *part = &darshan->parts[scan->position];
        if (!part->module || !feeds(part, scan->batch.table))
            continue;
        enum lekha_status status = lk_part_survey(scan->log, part);
        bool wants_heads = scan->batch.table == LK_TABLE(dxt_records);
        if (status != LEKHA_OK)
            return status;
        if (state->extent == lk_extent_count(wants_heads ? &part->heads : &part->region))
            continue;
        if (wants_heads)
            lk_cursor_open(&state->cursor, scan->log, &part->heads, state->extent++);
        else
            lk_part_open(&state->cursor, scan->log, part, state->extent++);
        state->part = part;
        state->is_open = true;
        size_t rows = likely_rows(state, scan->batch.table, target);
        return lk_batch_reserve(&scan->batch, rows) ? LEKHA_OK : lk_no_memory(&scan->log->error);
    }
    return LEKHA_OK;
}

static enum lekha_status close_extent(struct lekha_scan *scan, struct state *state)
{
    if (state->cursor.status == LEKHA_OK && (state->cursor.left || state->cursor.available))
        lk_log_damage(scan->log, "the %s changed while it was read", state->part->region.name);
    state->is_open = false;
    state->head.write_count = state->head.read_count = 0;
    return lk_cursor_close(&state->cursor);
}

/* decode_posix reads the records of `posix` as those of `posix_streams`, which has more columns. */
static struct state *new_state(const struct lekha_table *scanned)
{
    const struct lekha_table *table = scanned == LK_TABLE(posix) ? LK_TABLE(posix_streams) : scanned;
    struct state *state = calloc(1, sizeof *state + 2 * (size_t)table->column_count * sizeof *state->row);
    if (state) {
        state->table = table;
        state->blank = state->row + table->column_count;
        lk_row_clear(table, state->blank);
    }
    return state;
}

enum lekha_status lk_darshan_next(struct lekha_scan *scan)
{
    size_t target = BATCH_CELLS / (size_t)scan->batch.table->column_count;
    struct state *state = scan->state = scan->state ?: new_state(scan->batch.table);
    if (!state)
        return lk_no_memory(&scan->log->error);
    enum lekha_status status = LEKHA_OK;
    while (status == LEKHA_OK && scan->batch.rows < target && scan->position < LK_SLOT_COUNT) {
        if (!state->is_open)
            status = open_extent(scan, state, target);
        else if (!advance(scan, state, target))
            status = close_extent(scan, state);
    }
    return status;
}

void lk_darshan_end_scan(struct lekha_scan *scan)
{
    struct state *state = scan->state;
    lk_cursor_close(&state->cursor);
    lk_buffer_free(&state->sync_columns);
    free(state);
}

void lk_darshan_close(struct lekha_log *log)
{
    struct lk_darshan *darshan = log->state;
    for (size_t slot = 0; slot < LK_SLOT_COUNT; slot++) {
        lk_region_free(&darshan->parts[slot].region);
        lk_region_free(&darshan->parts[slot].heads);
    }
    lk_buffer_free(&darshan->devices);
    free(darshan);
}
