/* Makes the rows of the tables of files anew from the trace. It goes by the roles of their columns. */
#include "model/combine.h"
#include "query/records/files.h"
#include "query/window/cut.h"

#include <stdlib.h>

/* What one process did to one file in the window. */
struct traced_use {
    const struct lekha_table *table;
    union lk_cell owner[LK_COL_RANK + 1];
    uint64_t id, file_key;
    double measures[LK_MEASURE_COUNT], sizes[LK_DIRECTIONS][LK_SIZE_BINS];
    double last_start, last_offsets[LK_DIRECTIONS];
};

/* The measures that the trace gives. */
static const enum lk_role traced_roles[] = {LK_ROLE_READS,
                                            LK_ROLE_WRITES,
                                            LK_ROLE_BYTES_READ,
                                            LK_ROLE_BYTES_WRITTEN,
                                            LK_ROLE_READ_TIME,
                                            LK_ROLE_WRITE_TIME,
                                            LK_ROLE_SEQUENTIAL_READS,
                                            LK_ROLE_SEQUENTIAL_WRITES,
                                            LK_ROLE_MAX_OFFSET_READ,
                                            LK_ROLE_MAX_OFFSET_WRITTEN,
                                            LK_ROLE_READ_START,
                                            LK_ROLE_WRITE_START,
                                            LK_ROLE_READ_END,
                                            LK_ROLE_WRITE_END,
                                            LK_ROLE_METADATA_TIME,
                                            LK_ROLE_OPENS,
                                            LK_ROLE_OPEN_TIME,
                                            LK_ROLE_CLOSE_TIME,
                                            LK_ROLE_SYNCS,
                                            LK_ROLE_SYNC_TIME};

uint64_t lk_cut_file_key(const struct lk_cut *cut, const struct lekha_table *table, uint64_t id)
{
    return lk_key_pair(lk_key_pair(cut->records.job_index, table->id), id);
}

/* The first table of reads and writes of the layer's interface; NULL if this release knows none. */
static const struct lekha_table *table_of_layer(int64_t layer)
{
    int interface = lk_interface_of_trace_layer(layer);
    for (const struct lk_file_table *files = lk_file_tables; files < lk_file_tables + LK_FILE_TABLE_COUNT; files++)
        if ((int)files->interface == interface && lk_role_columns(files->table).of[LK_ROLE_READS] >= 0)
            return files->table;
    return NULL;
}

/* A call that reaches out of the window counts, with the share of its bytes that its time has. Returns those. */
static double add_transfer(struct traced_use *use, const struct lk_records *records, int direction, struct lk_clip clip,
                           bool is_further_block)
{
    double *measures = use->measures + direction, length = lk_or_zero((double)LK_CELL(records, trace, length).i);
    double offset = (double)LK_CELL(records, trace, offset).i, bytes = round(clip.share * length);
    measures[LK_ROLE_BYTES_READ] += bytes;
    measures[LK_ROLE_MAX_OFFSET_READ] = fmax(measures[LK_ROLE_MAX_OFFSET_READ], offset < 0 ? 0 : offset + length - 1);
    if (is_further_block)
        return bytes;
    if (!measures[LK_ROLE_READS]++ || clip.start < measures[LK_ROLE_READ_START])
        measures[LK_ROLE_READ_START] = clip.start;
    measures[LK_ROLE_READ_END] = fmax(measures[LK_ROLE_READ_END], clip.end);
    measures[LK_ROLE_READ_TIME] += clip.end - clip.start;
    measures[LK_ROLE_SEQUENTIAL_READS] += offset < 0 || offset >= use->last_offsets[direction];
    use->last_offsets[direction] = offset + length;
    use->sizes[direction][lk_size_bin(length)]++;
    return bytes;
}

static void add_event(struct lk_cut *cut, struct traced_use *use, struct lk_clip clip)
{
    const struct lk_records *records = &cut->records;
    int64_t operation = LK_CELL(records, trace, operation).i, layer = LK_CELL(records, trace, layer).i;
    double seconds = clip.end - clip.start, start = LK_CELL(records, trace, start).f, bytes = 0;
    bool is_further_block = LK_CELL(records, trace, noncontiguous).i == LEKHA_ONE_OF_BLOCKS && start == use->last_start;
    enum lk_cut_class class = LK_CUT_METADATA;
    use->last_start = start;
    if (operation == LEKHA_READ || operation == LEKHA_WRITE) {
        bytes = add_transfer(use, records, (int)operation, clip, is_further_block);
        class = operation == LEKHA_READ ? LK_CUT_READ : LK_CUT_WRITE;
    } else if (operation == LEKHA_SYNC) {
        use->measures[LK_ROLE_SYNCS]++;
        use->measures[LK_ROLE_SYNC_TIME] += seconds;
        use->measures[LK_ROLE_WRITE_TIME] += seconds;
        class = layer == LEKHA_LAYER_STDIO ? LK_CUT_WRITE : LK_CUT_SYNC;
    } else {
        use->measures[LK_ROLE_OPENS] += operation == LEKHA_OPEN;
        use->measures[operation == LEKHA_OPEN ? LK_ROLE_OPEN_TIME : LK_ROLE_CLOSE_TIME] += seconds;
        use->measures[LK_ROLE_METADATA_TIME] += seconds;
    }
    if (!is_further_block)
        lk_cut_add_time(cut, class, clip);
    if (layer == LEKHA_LAYER_POSIX || layer == LEKHA_LAYER_STDIO)
        lk_cut_add_to_region(cut, (int)operation, (int64_t)fmin(bytes, 0x1p52), seconds);
}

static void read_trace(struct lk_cut *cut, struct lk_map *uses)
{
    struct lk_records *records = &cut->records;
    const struct lekha_table *tables[LK_INTERFACE_COUNT];
    for (int layer = 0; layer < LK_INTERFACE_COUNT; layer++)
        tables[layer] = table_of_layer(layer);
    for (lk_records_start(records, LK_TABLE(trace)); lk_records_next(records);) {
        uint64_t layer = LK_CELL(records, trace, layer).u, id = LK_CELL(records, trace, id).u;
        const struct lekha_table *table = layer < LK_INTERFACE_COUNT ? tables[layer] : NULL;
        if (!table || !lk_cut_job(cut)->has_window)
            continue;
        uint64_t file_key = lk_cut_file_key(cut, table, id);
        lk_records_check(records, lk_index_add(&cut->traced_files, file_key) >= 0);
        struct lk_clip clip;
        if (!lk_cut_event(cut, &clip) || !cut->view.source->has_rows[lk_table_index(table)])
            continue;
        struct traced_use *use = LK_MAP_ENTRY(*uses, struct traced_use, lk_key_pair(lk_cut_owner(cut), file_key));
        if (!lk_records_check(records, use))
            continue;
        if (!use->table) {
            *use = (struct traced_use){table, .id = id, .file_key = file_key, .last_start = -1};
            for (int column = LK_COL_JOB; column <= LK_COL_RANK; column++)
                use->owner[column] = lk_records_cell(records, column);
        }
        add_event(cut, use, clip);
    }
}

static double value_of(const struct lekha_table *table, const union lk_cell *row, int column)
{
    return lk_or_zero(table->columns[column].type == LEKHA_F64 ? row[column].f : (double)row[column].i);
}

static void store(const struct lekha_table *table, union lk_cell *row, int column, double value)
{
    if (table->columns[column].type == LEKHA_F64)
        row[column].f = value;
    else
        row[column].i = llround(fmin(value, 0x1p62));
}

/*
 * The trace does not tell apart the columns that share a role, such as collective and independent writes. They get the
 * shares that they have in the whole run.
 */
static void store_role(const struct lk_file_table *files, union lk_cell *row, const union lk_cell *whole,
                       enum lk_role role, double value)
{
    const struct lekha_table *table = files->table;
    double total = 0, passed = 0, given = 0;
    for (const struct lk_column_role *entry = files->roles(); whole && entry->column >= 0; entry++)
        total += entry->role == role ? value_of(table, whole, entry->column) : 0;
    for (const struct lk_column_role *entry = files->roles(); entry->column >= 0; entry++) {
        if (entry->role != role)
            continue;
        if (table->columns[entry->column].type == LEKHA_F64) {
            store(table, row, entry->column, value);
            return;
        }
        passed += whole ? value_of(table, whole, entry->column) : 0;
        double due = total > 0 ? round(value * passed / total) : value;
        store(table, row, entry->column, due - given);
        given = due;
    }
}

/* `whole` has the file's totals for the whole run, and may be NULL. What describes the file is taken from it. */
static void make_row(const struct lk_file_table *files, const struct traced_use *use, const union lk_cell *whole,
                     union lk_cell *row)
{
    const struct lekha_table *table = files->table;
    struct lk_role_columns columns = lk_role_columns(table);
    lk_row_clear(table, row);
    for (int c = 0; c < table->column_count; c++) {
        if (c <= LK_COL_RANK)
            row[c] = use->owner[c];
        else if (whole && table->columns[c].rule == LK_SAME && table->columns[c].type != LEKHA_TEXT)
            row[c] = whole[c];
    }
    row[columns.of[LK_ROLE_ID]].u = use->id;
    for (size_t i = 0; i < LK_COUNT_OF(traced_roles); i++)
        store_role(files, row, whole, traced_roles[i], use->measures[traced_roles[i]]);
    for (int direction = 0; direction < LK_DIRECTIONS; direction++)
        for (int bin = 0, first = columns.of[LK_ROLE_READ_SIZES + direction]; first >= 0 && bin < LK_SIZE_BINS; bin++)
            store(table, row, first + bin, use->sizes[direction][bin]);
}

static void make_rows(struct lk_cut *cut, const struct lk_file_table *files, const struct lk_map *uses)
{
    struct lk_records *records = &cut->records;
    const struct lekha_table *table = files->table;
    size_t size = (size_t)table->column_count * sizeof(union lk_cell);
    struct lk_map wholes = {0}, *rows = &cut->rows[lk_table_index(table)];
    union lk_cell *row = malloc(size);
    if (!lk_records_check(records, row))
        return;
    lk_row_clear(table, row);
    LK_EACH(const struct traced_use, use, uses->items)
        lk_records_check(records, use->table != table || lk_map_entry(&wholes, use->file_key, row, size));
    int id = lk_role_columns(table).of[LK_ROLE_ID];
    if (wholes.keys.count)
        lk_records_start(records, table);
    while (wholes.keys.count && lk_records_next(records)) {
        void *whole = lk_map_find(&wholes, lk_cut_file_key(cut, table, lk_records_cell(records, id).u), size);
        if (whole) {
            lk_batch_get_row(records->batch, records->row, row);
            lk_combine_but_top(table, whole, row);
        }
    }
    LK_EACH(const struct traced_use, use, uses->items) {
        if (use->table == table) {
            make_row(files, use, lk_map_find(&wholes, use->file_key, size), row);
            lk_records_check(records, lk_map_entry(rows, rows->keys.count, row, size));
        }
    }
    lk_map_free(&wholes);
    free(row);
}

void lk_cut_files(struct lk_cut *cut)
{
    struct lk_map uses = {0};
    read_trace(cut, &uses);
    for (const struct lk_file_table *files = lk_file_tables; files < lk_file_tables + LK_FILE_TABLE_COUNT; files++)
        make_rows(cut, files, &uses);
    lk_map_free(&uses);
}
