/* The rows of each module as Darshan's records. */
#include "format/hash.h"
#include "formats/darshan/write/writer.h"
#include "query/layouts.h"

#include <math.h>
#include <sys/param.h>

/* Darshan's tools read a record into a buffer of 81,920 bytes. */
enum { MAX_RECORD_BYTES = 81920, MAX_BINS = 5117, USUAL_BINS = 200, WORD = sizeof(int64_t), LEAD_MAGIC_AT = 16 };

/* A pass over the rows of a table, which notes the columns that the module has no place for. */
struct rows {
    struct lk_darshan_writer *writer;
    struct lekha_scan *scan;
    size_t next;
    int kept_columns;
};

static struct rows open_rows(struct lk_darshan_writer *writer, const struct lekha_table *table, int kept_columns)
{
    writer->is_written[lk_table_index(table)] = true;
    return (struct rows){writer, lekha_scan_open(writer->log, table), 0, kept_columns};
}

static bool has_lost_values(const struct lekha_batch *batch, int kept_columns)
{
    for (int c = kept_columns; c < batch->table->column_count; c++)
        for (size_t row = 0; row < batch->rows; row++)
            if (!batch->columns[c].absent[row] && batch->columns[c].cells[row].u)
                return true;
    return false;
}

/* At the end, it closes the pass and returns false. */
static bool next_row(struct rows *rows, void *row)
{
    const struct lekha_batch *batch = rows->scan ? &rows->scan->batch : NULL;
    if (batch && rows->next == batch->rows) {
        rows->next = 0;
        batch = lekha_scan_next(rows->scan);
        if (batch && has_lost_values(batch, rows->kept_columns))
            lk_writer_loses(rows->writer, "the columns of %s from %s on", batch->table->name,
                            batch->table->columns[rows->kept_columns].name);
    }
    if (!batch || rows->writer->status != LEKHA_OK) {
        lk_writer_note(rows->writer, lekha_scan_close(rows->scan));
        return false;
    }
    lk_batch_get_row(batch, rows->next++, row);
    return true;
}

uint8_t *lk_darshan_put_record(struct lk_darshan_writer *writer, const struct lk_span *spans, unsigned version,
                               void *row)
{
    union lk_cell *cells = row;
    cells[LK_COL_RANK].i = MIN(MAX(cells[LK_COL_RANK].i, -1), INT32_MAX - 1);
    writer->nprocs = MAX(writer->nprocs, cells[LK_COL_RANK].i + 1);
    lk_writer_fits(writer, lk_index_add(&writer->ids, cells[LK_DARSHAN_COL_ID].u) >= 0);
    lk_streams_pause(writer, &writer->modules);
    uint8_t *bytes = lk_streams_add(writer, &writer->modules, NULL, lk_spans_size(spans, version));
    if (bytes)
        lk_spans_encode(spans, version, row, bytes);
    return bytes;
}

/* Our own columns follow Darshan's. */
static int count_kept_columns(const struct lk_darshan_module *module)
{
    int count = 0;
    for (const struct lk_span *span = module->record; span->kind != LK_SPAN_END; span++)
        if (lk_version_has(module->written, span->since, span->until))
            count = MAX(count, span->column + (span->kind == LK_SPAN_WORDS ? span->size / WORD : 1));
    return count;
}

/* AutoPerf does not know -1 as "not recorded". */
static void zero_absent_fields(const struct lekha_table *table, union lk_cell *row)
{
    for (int c = LK_DARSHAN_COL_ID + 1; c < table->column_count; c++)
        if (lk_row_lacks(&table->columns[c], row[c]))
            row[c].u = 0;
}

/* The module has exactly one leading record, so one of zeros stands in for any that a selection dropped. */
static void put_lead(struct lk_darshan_writer *writer, const struct lk_darshan_module *module)
{
    const struct lekha_table *table = module->lead_table;
    union lk_cell lead[table->column_count], row[table->column_count];
    memset(lead, 0, sizeof lead);
    lead[LK_DARSHAN_COL_ID].u =
        lk_name_id(table == LK_TABLE(apmpi_job) ? "darshan-apmpi-header" : "darshan-apxc-header");
    size_t count = 0;
    for (struct rows rows = open_rows(writer, table, table->column_count); next_row(&rows, row);) {
        if (count++)
            lk_writer_loses(writer, "the rows of %s after the first", table->name);
        else
            memcpy(lead, row, sizeof lead);
    }
    zero_absent_fields(table, lead);
    uint8_t *bytes = lk_darshan_put_record(writer, module->lead, module->written, lead);
    if (bytes)
        memcpy(bytes + LEAD_MAGIC_AT, &module->lead_magic, sizeof module->lead_magic);
}

static void put_plain(struct lk_darshan_writer *writer, const struct lk_darshan_module *module)
{
    const struct lekha_table *table = module->table;
    int file = MAX(lekha_column_find(table, "file_rec_id"), lekha_column_find(table, "renamed_from"));
    union lk_cell row[table->column_count];
    if (module->lead)
        put_lead(writer, module);
    for (struct rows rows = open_rows(writer, table, count_kept_columns(module)); next_row(&rows, row);) {
        if (module->lead)
            zero_absent_fields(table, row);
        if (file >= 0 && row[file].i == -1)
            row[file].u = 0;
        if (file >= 0 && lekha_name(writer->log, row[file].u))
            lk_writer_fits(writer, lk_index_add(&writer->ids, row[file].u) >= 0);
        lk_darshan_put_record(writer, module->record, module->written, row);
    }
}

struct layout {
    struct lk_lustre_row head;
    struct lk_buffer components, osts;
    bool is_open;
};

static void end_layout(struct lk_darshan_writer *writer, const struct lk_darshan_module *module, struct layout *layout)
{
    size_t size = lk_spans_size(module->record, module->written) + layout->components.size + layout->osts.size;
    if (size > MAX_RECORD_BYTES) {
        lk_writer_loses(writer, "Lustre layouts above %d bytes", MAX_RECORD_BYTES);
    } else if (layout->is_open && lk_writer_fits(writer, !layout->components.failed && !layout->osts.failed)) {
        layout->head.num_stripes = (int64_t)LK_ITEM_COUNT(layout->osts, int64_t);
        lk_darshan_put_record(writer, module->record, module->written, &layout->head);
        lk_streams_add(writer, &writer->modules, layout->components.bytes, layout->components.size);
        lk_streams_add(writer, &writer->modules, layout->osts.bytes, layout->osts.size);
    }
    layout->components.size = layout->osts.size = 0;
}

static void put_layouts(struct lk_darshan_writer *writer, const struct lk_darshan_module *module)
{
    struct layout layout = {0};
    struct lk_lustre_row row;
    for (struct rows rows = open_rows(writer, module->table, LK_COL(lustre, osts)); next_row(&rows, &row);) {
        if (!layout.is_open || lk_lustre_begins_record(&row)) {
            end_layout(writer, module, &layout);
            layout.head = row;
            layout.head.num_components = 0;
            layout.is_open = true;
        }
        if (lk_lustre_begins_component(&row)) {
            uint8_t *bytes =
                lk_buffer_add(&layout.components, NULL, lk_spans_size(lk_darshan_component, module->written));
            if (bytes)
                lk_spans_encode(lk_darshan_component, module->written, &row, bytes);
            layout.head.num_components++;
        }
        if (row.stripe >= 0)
            lk_buffer_add(&layout.osts, &row.ost_id, sizeof row.ost_id);
    }
    end_layout(writer, module, &layout);
    lk_buffer_free(&layout.components);
    lk_buffer_free(&layout.osts);
}

static void put_servers(struct lk_darshan_writer *writer, const struct lk_darshan_module *module)
{
    struct lk_buffer all = {0};
    struct lk_mdhim_servers_row server;
    for (struct rows rows = open_rows(writer, LK_TABLE(mdhim_servers), LK_COLUMNS(mdhim_servers));
         next_row(&rows, &server);)
        lk_writer_fits(writer, lk_buffer_add(&all, &server, sizeof server));
    const struct lk_mdhim_servers_row *servers = LK_ITEMS(all, struct lk_mdhim_servers_row);
    size_t next = 0, count = LK_ITEM_COUNT(all, struct lk_mdhim_servers_row);

    struct lk_mdhim_row row;
    for (struct rows rows = open_rows(writer, module->table, LK_COLUMNS(mdhim)); next_row(&rows, &row);) {
        /* A selection by time drops records but not their servers. */
        while (row.servers > 0 && next < count && (servers[next].id != row.id || servers[next].rank != row.rank))
            next++;
        int64_t most = (int64_t)(MAX_RECORD_BYTES - lk_spans_size(module->record, module->written)) / WORD;
        if (row.servers > most)
            lk_writer_loses(writer, "MDHIM servers above %d", (int)(row.servers = most));
        lk_darshan_put_record(writer, module->record, module->written, &row);
        for (int64_t i = 0; i < MAX(row.servers, 1); i++) {
            bool is_listed = i < row.servers && next < count && servers[next].server == i;
            lk_streams_add(writer, &writer->modules, is_listed ? &servers[next++].operations : NULL, WORD);
        }
    }
    lk_buffer_free(&all);
}

/* Darshan's tools need one width and one number of bins in all maps. */
static struct lk_heatmap_row choose_bins(struct lk_darshan_writer *writer)
{
    struct lk_heatmap_row row, grid = {0};
    bool is_first = true, is_uniform = true;
    double span = 0;
    for (struct rows rows = open_rows(writer, LK_TABLE(heatmap), LK_COLUMNS(heatmap)); next_row(&rows, &row);) {
        is_uniform &= is_first || (row.bin_width == grid.bin_width && row.bins == grid.bins);
        is_first = false;
        grid.bins = row.bins;
        if (isfinite(row.bin_width * (double)row.bins)) {
            grid.bin_width = fmax(grid.bin_width, row.bin_width);
            span = fmax(span, row.bin_width * (double)row.bins);
        }
    }
    if (is_uniform && grid.bins >= 0 && grid.bins <= MAX_BINS)
        return grid;
    grid.bin_width = grid.bin_width > 0 ? grid.bin_width : 1;
    while (span / grid.bin_width > USUAL_BINS + 0.5)
        grid.bin_width *= 2;
    grid.bins = (int64_t)fmax(1, ceil(span / grid.bin_width - 1e-6));
    return grid;
}

static void add_to_bin(uint8_t *bins, int64_t bin, int64_t bytes)
{
    uint64_t sum = lk_darshan_word(bins, (size_t)bin, false) + (uint64_t)bytes;
    memcpy(bins + bin * WORD, &sum, sizeof sum);
}

static void put_maps(struct lk_darshan_writer *writer, const struct lk_darshan_module *module)
{
    struct lk_heatmap_row grid = choose_bins(writer), row, last = {.bin = INT64_MAX};
    uint8_t *bins = NULL;
    for (struct rows rows = open_rows(writer, module->table, LK_COLUMNS(heatmap)); next_row(&rows, &row); last = row) {
        if (row.id != last.id || row.rank != last.rank || row.bin <= last.bin) {
            grid.id = row.id;
            grid.rank = row.rank;
            lk_darshan_put_record(writer, module->record, module->written, &grid);
            bins = grid.bins ? lk_streams_add(writer, &writer->modules, NULL, (size_t)grid.bins * 2 * WORD) : NULL;
        }
        double middle = (double)row.bin + 0.5;
        if (row.bin_width != grid.bin_width) {
            middle *= row.bin_width / grid.bin_width;
            lk_writer_loses(writer, "heatmap bins narrower than %g s", grid.bin_width);
        }
        if (bins) {
            int64_t bin = (int64_t)fmin(fmax(middle, 0), (double)grid.bins - 1);
            add_to_bin(bins, bin, row.bytes_written == -1 ? 0 : row.bytes_written);
            add_to_bin(bins, grid.bins + bin, row.bytes_read == -1 ? 0 : row.bytes_read);
        }
    }
}

void lk_darshan_put_module(struct lk_darshan_writer *writer, enum lk_slot slot)
{
    const struct lk_darshan_module *module = &lk_darshan_modules[slot];
    if (!lekha_has_rows(writer->log, module->table) &&
        !(module->lead && lekha_has_rows(writer->log, module->lead_table)))
        return;
    uint64_t start = writer->modules.size;
    (slot == LK_SLOT_LUSTRE    ? put_layouts
     : slot == LK_SLOT_MDHIM   ? put_servers
     : slot == LK_SLOT_HEATMAP ? put_maps
                               : put_plain)(writer, module);
    writer->module_sizes[slot] = lk_streams_flush(writer, &writer->modules) - start;
}
