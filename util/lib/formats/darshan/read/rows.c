/* Turns the records of verified modules into rows. */
#include "formats/darshan/read/reader.h"

#include <stdlib.h>
#include <sys/param.h>

/* Batches of this size stay in the processor's cache. */
enum { BATCH_CELLS = 1 << 14, COMPONENT_SIZE = 72, RANK_WORD = 1, WORD = sizeof(uint64_t) };

/* From this many records or stripes on, it is quicker to fill one column after another than one row after another. */
enum { MIN_RECORDS_BY_COLUMN = 2, MIN_STRIPES_BY_COLUMN = 8 };

/* scan->position is the slot of the module being read. */
struct module_scan {
    const struct lk_stored_module *module;
    size_t next_range;
    struct lk_darshan_cursor cursor; /* Zeroed between two ranges. */
    char text[LK_DARSHAN_TEXT_CAPACITY];

    struct lk_dxt_records_row head; /* The current trace record. Its counts are of the segments still to come. */
    size_t segment_size;
    struct lk_heatmap_row first_map;
    bool has_first_map, has_sync_times;
    bool has_streams; /* The module's POSIX records also count the calls of stdio. */
    bool is_plain;    /* Each record is one row, in which each field is the word that `words` names, or a constant. */
    int *words;       /* As lk_fields_locate fills them. They lie behind `row`. */
    struct lk_buffer sync_columns; /* int: the columns of APMPI that count only if `has_sync_times`. */

    union lk_cell row[]; /* Of the scanned table. */
};

void lk_module_mark_tables(const struct lk_stored_module *module, bool is_fed[LK_TABLE_COUNT])
{
    const struct lk_darshan_module *layout = module->layout;
    for (const struct lk_darshan_field *field = layout->record; field->kind != LK_FIELD_END; field++)
        if ((unsigned)field->table < LK_TABLE_COUNT && lk_tables[field->table].kind >= LK_RECORDS &&
            lk_version_in(module->format.version, field->since, field->until))
            is_fed[field->table] = true;
    if (layout->header_table)
        is_fed[lk_table_index(layout->header_table)] = true;
    is_fed[lk_table_index(LK_TABLE(trace))] |= lk_module_is_trace(module);
    is_fed[lk_table_index(LK_TABLE(mdhim_servers))] |= layout->table == LK_TABLE(mdhim);
}

static bool feeds(const struct lk_stored_module *module, const struct lekha_table *table)
{
    bool is_fed[LK_TABLE_COUNT] = {0};
    lk_module_mark_tables(module, is_fed);
    return is_fed[lk_table_index(table)];
}

static int64_t word_at(const struct module_scan *state, const uint8_t *bytes, int64_t index)
{
    return (int64_t)lk_darshan_word(bytes, (size_t)index, state->module->format.swapped);
}

/* Fills a row struct of `table` from the record. Returns whether any of its counters is other than 0. */
static bool decode(struct module_scan *state, const struct lk_darshan_record *record, const struct lekha_table *table,
                   void *row)
{
    const struct lk_darshan_module *layout = state->module->layout;
    union lk_cell *cells = row;
    lk_row_clear(table, row);
    cells[LK_COL_JOB].i = 0;
    cells[LK_COL_PROCESS].i = record->rank;
    return lk_fields_decode(record->is_header ? layout->header : layout->record, state->module->format, record->bytes,
                            table, row, state->text);
}

/* Copies one word of each of `count` items to a column, after the batch's rows. The items are `size` bytes apart. */
static void copy_words(struct lekha_batch *batch, int column, const struct module_scan *state, const uint8_t *first,
                       size_t size, size_t count)
{
    if (!lk_batch_needs(batch, column))
        return;
    const struct lk_column_schema *schema = &batch->table->columns[column];
    union lk_cell *cells = batch->columns[column].cells + batch->rows;
    bool *absent = batch->columns[column].absent + batch->rows, swapped = state->module->format.swapped;
    uint64_t lacking = schema->type == LEKHA_F64 ? (union lk_cell){.f = -1}.u : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = lk_darshan_word(first + i * size, 0, swapped);
        cells[i].u = value;
        absent[i] = value == lacking;
    }
    if (schema->unit == LK_UNIT_SIGNED)
        memset(absent, false, count);
}

/* Appends that many copies of the batch's last row, with the next stripes and their OSTs. */
static bool add_further_stripes(struct lekha_batch *batch, const struct module_scan *state, const uint8_t *osts,
                                size_t count)
{
    size_t first = batch->rows;
    if (!lk_batch_reserve(batch, first + count))
        return false;
    for (int c = 0; c < batch->table->column_count; c++) {
        if (!lk_batch_needs(batch, c))
            continue;
        lk_batch_fill(batch, c, first, count, batch->columns[c].cells[first - 1]);
        memset(batch->columns[c].absent + first, batch->columns[c].absent[first - 1], count);
    }
    for (size_t i = 0; i < count; i++)
        LK_CELLS(batch, lustre, stripe)[first + i].u = i + 1;
    copy_words(batch, LK_COL(lustre, ost_id), state, osts, WORD, count);
    batch->rows += count;
    return true;
}

static bool add_stripes(struct lekha_batch *batch, const struct module_scan *state, struct lk_lustre_row *row,
                        const uint8_t *osts)
{
    row->stripe = row->ost_id = -1;
    if (row->stripe_count <= 0)
        return lk_batch_add_row(batch, row);
    for (row->stripe = 0; row->stripe < row->stripe_count; row->stripe++) {
        row->ost_id = word_at(state, osts, row->stripe);
        if (!lk_batch_add_row(batch, row))
            return false;
        if (row->stripe_count > MIN_STRIPES_BY_COLUMN)
            return add_further_stripes(batch, state, osts + WORD, (size_t)row->stripe_count - 1);
    }
    return true;
}

/*
 * Corrects the row's counts: the first component with stripe size -1, and all after it, were never filled in.
 * Returns false if the components have more stripes than the record has OSTs.
 */
static bool count_components(const struct module_scan *state, const uint8_t *components, struct lk_lustre_row *row)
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

static bool add_layout(struct lekha_scan *scan, struct module_scan *state, const struct lk_darshan_record *record)
{
    struct lk_lustre_row row;
    const uint8_t *tail = record->bytes + record->size;
    decode(state, record, LK_TABLE(lustre), &row);
    if (state->module->format.version == 1) {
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
        lk_fields_decode(lk_darshan_component, state->module->format, tail + i * COMPONENT_SIZE, LK_TABLE(lustre), &row,
                         state->text);
        if (!add_stripes(&scan->batch, state, &row, osts))
            return false;
        osts += MAX(row.stripe_count, 0) * WORD;
    }
    return row.num_components || lk_batch_add_row(&scan->batch, &row);
}

/* Sets `count` cells of a numeric column, from row `first`, to that column's field of a row struct. */
static void fill_column(struct lekha_batch *batch, int column, size_t first, size_t count, const void *row)
{
    if (!lk_batch_needs(batch, column))
        return;
    union lk_cell value = ((const union lk_cell *)row)[column];
    lk_batch_fill(batch, column, first, count, value);
    if (lk_row_lacks(&batch->table->columns[column], value))
        memset(batch->columns[column].absent + first, true, count);
}

/* Bin 0 always has a row, so that a heatmap of zeros is not lost. */
static bool add_bins(struct lekha_batch *batch, const struct module_scan *state, const struct lk_heatmap_row *map,
                     const uint8_t *bins, int64_t stored)
{
    size_t count = (size_t)MAX(MIN(stored, map->bins), 1), first = batch->rows, end = first;
    if (!lk_batch_reserve(batch, first + count))
        return false;
    union lk_cell *numbers = LK_CELLS(batch, heatmap, bin);
    struct lk_column written = batch->columns[LK_COL(heatmap, bytes_written)],
                     read = batch->columns[LK_COL(heatmap, bytes_read)];
    bool swapped = state->module->format.swapped;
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

static bool add_heatmap(struct lekha_batch *batch, struct module_scan *state, const struct lk_darshan_record *record)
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

static bool add_servers(struct lekha_batch *batch, struct module_scan *state, const struct lk_darshan_record *record)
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

/* A POSIX record with fopens belongs in `posix_streams`, any other in `posix`. Returns whether that is `table`. */
static bool decode_posix(struct module_scan *state, const struct lk_darshan_record *record,
                         const struct lekha_table *table)
{
    struct lk_posix_streams_row row;
    row.fopens = -1;
    decode(state, record, state->has_streams ? LK_TABLE(posix_streams) : LK_TABLE(posix), &row);
    if (state->has_streams)
        lk_fields_decode(state->module->layout->record, state->module->format, record->bytes, LK_TABLE(posix), &row,
                         state->text);
    row.mmaps = MAX(row.mmaps, -1); /* Some releases added up the ranks' "not measured". */
    memcpy(state->row, &row, (size_t)table->column_count * sizeof *state->row);
    return (row.fopens > 0) == (table == LK_TABLE(posix_streams));
}

static void find_mount(const struct lekha_log *log, struct lk_cp_row *row)
{
    LK_EACH(const struct lk_darshan_device, device, ((struct lk_darshan *)log->state)->devices) {
        if (device->number == row->device) {
            row->mount_point = LK_CATALOG_ROWS(&log->catalog, mounts)[device->mount].path;
            row->fs_type = LK_CATALOG_ROWS(&log->catalog, mounts)[device->mount].type;
        }
    }
}

static void drop_sync_times(struct module_scan *state, const struct lekha_table *table)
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

static enum lekha_layer layer_of(const struct lk_stored_module *module)
{
    return module->layout == &lk_darshan_modules[LK_SLOT_DXT_MPIIO] ? LEKHA_LAYER_MPIIO : LEKHA_LAYER_POSIX;
}

/* Fills state->row. Returns false if the record has no row in the table. */
static bool decode_row(struct lekha_scan *scan, struct module_scan *state, const struct lk_darshan_record *record)
{
    const struct lekha_table *table = scan->batch.table;
    const struct lk_darshan_module *layout = state->module->layout;
    if (table == LK_TABLE(posix) || table == LK_TABLE(posix_streams))
        return decode_posix(state, record, table);
    if (record->is_header && layout->header_table == LK_TABLE(apmpi_job)) {
        struct lk_apmpi_job_row header;
        decode(state, record, LK_TABLE(apmpi_job), &header);
        state->has_sync_times = header.sync_flag;
    }
    if (record->is_header != (table == layout->header_table))
        return false;
    bool counts = decode(state, record, table, state->row);
    if (table == LK_TABLE(cp))
        find_mount(scan->log, (struct lk_cp_row *)state->row);
    else if (table == LK_TABLE(dxt_records))
        state->row[LK_COL(dxt_records, layer)].i = layer_of(state->module);
    else if (layout->table == LK_TABLE(apmpi) && !state->has_sync_times)
        drop_sync_times(state, table);
    return counts || layout != &lk_darshan_cp || table == LK_TABLE(cp);
}

static bool add_rows(struct lekha_scan *scan, struct module_scan *state, const struct lk_darshan_record *record)
{
    const struct lekha_table *table = scan->batch.table;
    if (table == LK_TABLE(lustre))
        return add_layout(scan, state, record);
    if (table == LK_TABLE(heatmap))
        return add_heatmap(&scan->batch, state, record);
    if (table == LK_TABLE(mdhim_servers))
        return add_servers(&scan->batch, state, record);
    return !decode_row(scan, state, record) ||
           (!state->sync_columns.failed && lk_batch_add_row(&scan->batch, state->row));
}

/* How many of the next plain records, up to `limit`, are in memory and need no correction. */
static size_t count_plain_records(const struct module_scan *state, const struct lekha_table *table, size_t size,
                                  size_t limit)
{
    int64_t ranks = ((const struct lk_darshan *)state->cursor.log->state)->nprocs;
    int mmaps = table == LK_TABLE(posix) ? state->words[LK_COL(posix, mmaps)] : -1;
    size_t count = 0;
    for (limit = MIN(limit, state->cursor.available / size); count < limit; count++) {
        const uint8_t *record = state->cursor.next + count * size;
        int64_t rank = word_at(state, record, RANK_WORD);
        if (rank < -1 || rank >= ranks || (mmaps >= 0 && word_at(state, record, mmaps) < -1))
            break;
    }
    return count;
}

/* Adds `count` records from `first` on, which is at the cursor. */
static bool add_plain_records(struct lekha_batch *batch, struct module_scan *state,
                              const struct lk_darshan_record *first, size_t count)
{
    if (!lk_batch_reserve(batch, batch->rows + count)) {
        state->cursor.status = lk_no_memory(&state->cursor.log->error);
        return false;
    }
    decode(state, first, batch->table, state->row);
    for (int c = 0; c < batch->table->column_count; c++) {
        if (!lk_batch_needs(batch, c))
            continue;
        if (state->words[c] < 0)
            fill_column(batch, c, batch->rows, count, state->row);
        else
            copy_words(batch, c, state, first->bytes + (size_t)state->words[c] * WORD, first->size, count);
    }
    batch->rows += count;
    return lk_darshan_take(&state->cursor, count * first->size);
}

/* Adds up to `limit` of the current record's writes or, once those are done, of its reads. */
static bool add_segments(struct lekha_batch *batch, struct module_scan *state, size_t limit)
{
    struct lk_dxt_records_row *head = &state->head;
    int64_t *left = head->write_count ? &head->write_count : &head->read_count;
    size_t count = (size_t)MIN(*left, (int64_t)limit), first = batch->rows;
    const uint8_t *segments = lk_darshan_take(&state->cursor, count * state->segment_size);
    if (segments && !lk_batch_reserve(batch, first + count))
        state->cursor.status = lk_no_memory(&state->cursor.log->error);
    if (!segments || state->cursor.status != LEKHA_OK)
        return false;
    /* DXT_MPIIO has offsets from version 2 on. */
    static const int fields[] = {LK_COL(trace, offset), LK_COL(trace, length), LK_COL_START, LK_COL_END, LK_COL_THREAD};
    bool has_offsets = layer_of(state->module) == LEKHA_LAYER_POSIX || state->module->format.version > 1;
    uint64_t copied = 0;
    for (size_t word = has_offsets ? 0 : 1; word < MIN(state->segment_size / WORD, LK_COUNT_OF(fields)); word++) {
        copy_words(batch, fields[word], state, segments + word * WORD, state->segment_size, count);
        copied |= UINT64_C(1) << fields[word];
    }
    struct lk_trace_row same;
    lk_row_clear(LK_TABLE(trace), &same);
    same.job = 0;
    same.process = same.rank = head->rank;
    same.id = head->id;
    same.layer = layer_of(state->module);
    same.operation = head->write_count ? LEKHA_WRITE : LEKHA_READ;
    for (int c = 0; c < batch->table->column_count; c++)
        if (!(copied >> c & 1))
            fill_column(batch, c, first, count, &same);
    batch->rows += count;
    *left -= (int64_t)count;
    return true;
}

/* Adds the rows of the next record, or the next segments. Returns false at the end of the range, or on failure. */
static bool advance(struct lekha_scan *scan, struct module_scan *state, size_t target)
{
    struct lk_darshan_cursor *cursor = &state->cursor;
    if (state->head.write_count || state->head.read_count)
        return add_segments(&scan->batch, state, target - scan->batch.rows);

    struct lk_darshan_record record;
    if (!lk_record_peek(cursor, state->module, &record))
        return false;
    size_t plain =
        state->is_plain ? count_plain_records(state, scan->batch.table, record.size, target - scan->batch.rows) : 0;
    if (plain >= MIN_RECORDS_BY_COLUMN)
        return add_plain_records(&scan->batch, state, &record, plain);
    bool is_valid = record.has_valid_rank;
    if (scan->batch.table == LK_TABLE(trace)) {
        if (is_valid && record.arrays_size) {
            decode(state, &record, LK_TABLE(dxt_records), &state->head);
            state->segment_size =
                (size_t)(record.arrays_size / (uint64_t)(state->head.write_count + state->head.read_count));
        }
        return lk_darshan_skip(cursor, record.size + (is_valid ? 0 : record.arrays_size));
    }
    record.bytes =
        lk_darshan_take(cursor, record.size + (lk_module_is_trace(state->module) ? 0 : (size_t)record.arrays_size));
    if (record.bytes && is_valid && !add_rows(scan, state, &record))
        cursor->status = lk_no_memory(&scan->log->error);
    return record.bytes && cursor->status == LEKHA_OK;
}

/* An upper bound of the rows to come. A batch sized for more would cost a page fault for each of its columns. */
static size_t likely_rows(const struct module_scan *state, const struct lekha_table *table, size_t target)
{
    const struct lk_stored_module *module = state->module;
    size_t min_size = table == LK_TABLE(trace) ? 4 * WORD
                      : table == LK_TABLE(heatmap) || table == LK_TABLE(lustre)
                          ? 2 * WORD
                          : lk_fields_size(module->layout->record, module->format.version);
    return (size_t)MIN(target, (state->cursor.available + state->cursor.left) / min_size + 1);
}

static void begin_module(struct module_scan *state, const struct lk_stored_module *module,
                         const struct lekha_table *table)
{
    const struct lk_darshan_module *layout = module->layout;
    state->module = module;
    state->has_streams = feeds(module, LK_TABLE(posix_streams));
    state->words = (int *)(state->row + table->column_count);
    state->is_plain = table == layout->table && layout != &lk_darshan_cp && !layout->header &&
                      !layout->arrays[0].item_size && !state->has_streams &&
                      lk_fields_locate(layout->record, module->format.version, table, state->words);
    state->words[LK_COL_PROCESS] = RANK_WORD;
}

/* Opens the next intact range of the modules that feed the table. The cursor stays zeroed if none is left. */
static enum lekha_status begin_range(struct lekha_scan *scan, struct module_scan *state, size_t target)
{
    struct lk_darshan *darshan = scan->log->state;
    for (; scan->position < LK_SLOT_COUNT; scan->position++, state->next_range = 0) {
        struct lk_stored_module *module = &darshan->modules[scan->position];
        if (!module->layout || !feeds(module, scan->batch.table))
            continue;
        enum lekha_status status = lk_module_verify(scan->log, module);
        if (status != LEKHA_OK)
            return status;
        bool is_in_memory = scan->batch.table == LK_TABLE(dxt_records);
        const struct lk_stream_range *range = lk_region_range(&module->region, state->next_range++);
        if (!range || (is_in_memory && state->next_range > 1))
            continue;
        if (is_in_memory)
            state->cursor = (struct lk_darshan_cursor){scan->log, module->trace_records.bytes,
                                                       .available = module->trace_records.size};
        else
            lk_module_open(&state->cursor, scan->log, module, range);
        begin_module(state, module, scan->batch.table);
        size_t rows = likely_rows(state, scan->batch.table, target);
        return lk_batch_reserve(&scan->batch, rows) ? LEKHA_OK : lk_no_memory(&scan->log->error);
    }
    return LEKHA_OK;
}

static enum lekha_status end_range(struct lekha_scan *scan, struct module_scan *state)
{
    if (state->cursor.status == LEKHA_OK && (state->cursor.left || state->cursor.available))
        lk_log_damage(scan->log, "the %s changed while it was read", state->module->region.name);
    state->head.write_count = state->head.read_count = 0;
    return lk_darshan_cursor_close(&state->cursor);
}

enum lekha_status lk_darshan_next(struct lekha_scan *scan)
{
    size_t target = BATCH_CELLS / (size_t)scan->batch.table->column_count;
    size_t size =
        sizeof(struct module_scan) + (size_t)scan->batch.table->column_count * (sizeof(union lk_cell) + sizeof(int));
    struct module_scan *state = scan->state = scan->state ?: calloc(1, size);
    if (!state)
        return lk_no_memory(&scan->log->error);
    enum lekha_status status = LEKHA_OK;
    while (status == LEKHA_OK && scan->batch.rows < target && scan->position < LK_SLOT_COUNT) {
        if (!state->cursor.log)
            status = begin_range(scan, state, target);
        else if (!advance(scan, state, target))
            status = end_range(scan, state);
    }
    return status;
}

void lk_darshan_end_scan(struct lekha_scan *scan)
{
    struct module_scan *state = scan->state;
    lk_darshan_cursor_close(&state->cursor);
    lk_buffer_free(&state->sync_columns);
    free(state);
}
