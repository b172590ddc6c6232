/* The rows of each module as Darshan's records. */
#include "format/hash.h"
#include "formats/darshan/write/state.h"
#include "model/rows.h"
#include "query/aggregate/rebin.h"
#include "query/records/stripes.h"

#include <math.h>
#include <sys/param.h>

/* Darshan's tools read a record into a buffer of 81,920 bytes. */
enum { MAX_RECORD_BYTES = 81920, MAX_BINS = 5117, USUAL_BINS = 200, WORD = sizeof(int64_t) };

/* A pass over the rows of a table, which notes the columns that the module has no place for. */
struct table_pass {
    struct lk_darshan_writer *writer;
    struct lk_rows rows;
    int kept_columns;
};

static struct table_pass open_rows(struct lk_darshan_writer *writer, const struct lekha_table *table, int kept_columns)
{
    writer->is_written[lk_table_index(table)] = true;
    return (struct table_pass){writer, {.scan = lekha_scan_open(writer->log, table)}, kept_columns};
}

static bool has_lost_values(const struct lekha_batch *batch, int kept_columns)
{
    for (int c = kept_columns; c < batch->table->column_count; c++)
        for (size_t row = 0; row < batch->rows; row++)
            if (!batch->columns[c].absent[row] && batch->columns[c].cells[row].u)
                return true;
    return false;
}

/* Fills a row struct. At the end, or after a failure, it closes the pass and returns false. */
static bool next_row(struct table_pass *pass, void *row)
{
    if (pass->writer->status != LEKHA_OK || !lk_rows_next(&pass->rows, row)) {
        lk_darshan_check(pass->writer, lekha_scan_close(pass->rows.scan));
        return false;
    }
    const struct lekha_batch *batch = pass->rows.batch;
    if (pass->rows.next == 1 && has_lost_values(batch, pass->kept_columns))
        lk_darshan_note_loss(pass->writer, "lekha's additional %s counters, such as %s", batch->table->module,
                             batch->table->columns[pass->kept_columns].name);
    return true;
}

uint8_t *lk_darshan_put_record(struct lk_darshan_writer *writer, const struct lk_darshan_field *fields,
                               unsigned version, void *row)
{
    union lk_cell *cells = row;
    cells[LK_COL_RANK].i = MIN(MAX(cells[LK_COL_RANK].i, -1), INT32_MAX - 1);
    writer->nprocs = MAX(writer->nprocs, cells[LK_COL_RANK].i + 1);
    lk_darshan_check_memory(writer, lk_index_add(&writer->ids, cells[LK_DARSHAN_COL_ID].u) >= 0);
    lk_streams_flush_if_long(writer, &writer->modules);
    uint8_t *bytes = lk_streams_add(writer, &writer->modules, NULL, lk_fields_size(fields, version));
    if (bytes)
        lk_fields_encode(fields, version, row, bytes);
    return bytes;
}

/* The number of leading columns that the record holds; lekha's own columns come after Darshan's. */
static int count_kept_columns(const struct lk_darshan_module *module)
{
    int count = 0;
    for (const struct lk_darshan_field *field = module->record; field->kind != LK_FIELD_END; field++)
        if (lk_version_in(module->written, field->since, field->until))
            count = MAX(count, field->column + (field->kind == LK_FIELD_WORDS ? field->size / WORD : 1));
    return count;
}

/* AutoPerf does not know -1 as "not recorded". */
static void zero_absent_fields(const struct lekha_table *table, union lk_cell *row)
{
    for (int c = LK_DARSHAN_COL_ID + 1; c < table->column_count; c++)
        if (lk_row_lacks(&table->columns[c], row[c]))
            row[c].u = 0;
}

/* The module must have exactly one header record. If a selection dropped it, one of zeros is written. */
static void put_header_record(struct lk_darshan_writer *writer, const struct lk_darshan_module *module)
{
    const struct lekha_table *table = module->header_table;
    union lk_cell header[table->column_count], row[table->column_count];
    memset(header, 0, sizeof header);
    header[LK_DARSHAN_COL_ID].u =
        lk_name_id(table == LK_TABLE(apmpi_job) ? "darshan-apmpi-header" : "darshan-apxc-header");
    size_t count = 0;
    for (struct table_pass rows = open_rows(writer, table, table->column_count); next_row(&rows, row);) {
        if (count++)
            lk_darshan_note_loss(writer, "the rows of %s after the first", table->name);
        else
            memcpy(header, row, sizeof header);
    }
    zero_absent_fields(table, header);
    uint8_t *bytes = lk_darshan_put_record(writer, module->header, module->written, header);
    if (bytes)
        memcpy(bytes + LK_HEADER_MAGIC_WORD * WORD, &module->header_magic, sizeof module->header_magic);
}

static void put_fixed_records(struct lk_darshan_writer *writer, const struct lk_darshan_module *module)
{
    const struct lekha_table *table = module->table;
    int file = MAX(lekha_column_find(table, "file_rec_id"), lekha_column_find(table, "renamed_from"));
    union lk_cell row[table->column_count];
    if (module->header)
        put_header_record(writer, module);
    for (struct table_pass rows = open_rows(writer, table, count_kept_columns(module)); next_row(&rows, row);) {
        if (module->header)
            zero_absent_fields(table, row);
        if (file >= 0 && row[file].i == -1)
            row[file].u = 0;
        if (file >= 0 && lekha_name(writer->log, row[file].u))
            lk_darshan_check_memory(writer, lk_index_add(&writer->ids, row[file].u) >= 0);
        lk_darshan_put_record(writer, module->record, module->written, row);
    }
}

struct lustre_record {
    struct lk_lustre_row head;
    struct lk_buffer components, osts;
    bool is_open;
};

static void end_layout(struct lk_darshan_writer *writer, const struct lk_darshan_module *module,
                       struct lustre_record *layout)
{
    size_t size = lk_fields_size(module->record, module->written) + layout->components.size + layout->osts.size;
    if (size > MAX_RECORD_BYTES) {
        lk_darshan_note_loss(writer, "Lustre layouts above %d bytes", MAX_RECORD_BYTES);
    } else if (layout->is_open && lk_darshan_check_memory(writer, !layout->components.failed && !layout->osts.failed)) {
        layout->head.num_stripes = (int64_t)LK_ITEM_COUNT(layout->osts, int64_t);
        lk_darshan_put_record(writer, module->record, module->written, &layout->head);
        lk_streams_add(writer, &writer->modules, layout->components.bytes, layout->components.size);
        lk_streams_add(writer, &writer->modules, layout->osts.bytes, layout->osts.size);
    }
    layout->components.size = layout->osts.size = 0;
}

static void put_layouts(struct lk_darshan_writer *writer, const struct lk_darshan_module *module)
{
    struct lustre_record layout = {0};
    struct lk_lustre_row row;
    for (struct table_pass rows = open_rows(writer, module->table, LK_COL(lustre, osts)); next_row(&rows, &row);) {
        if (!layout.is_open || lk_lustre_begins_record(&row)) {
            end_layout(writer, module, &layout);
            layout.head = row;
            layout.head.num_components = 0;
            layout.is_open = true;
        }
        if (lk_lustre_begins_component(&row)) {
            uint8_t *bytes =
                lk_buffer_add(&layout.components, NULL, lk_fields_size(lk_darshan_component, module->written));
            if (bytes)
                lk_fields_encode(lk_darshan_component, module->written, &row, bytes);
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
    for (struct table_pass rows = open_rows(writer, LK_TABLE(mdhim_servers), LK_COLUMNS(mdhim_servers));
         next_row(&rows, &server);)
        lk_darshan_check_memory(writer, lk_buffer_add(&all, &server, sizeof server));
    const struct lk_mdhim_servers_row *servers = LK_ITEMS(all, struct lk_mdhim_servers_row);
    size_t next = 0, count = LK_ITEM_COUNT(all, struct lk_mdhim_servers_row);

    struct lk_mdhim_row row;
    for (struct table_pass rows = open_rows(writer, module->table, LK_COLUMNS(mdhim)); next_row(&rows, &row);) {
        /* A selection by time drops records but not their servers. */
        while (row.servers > 0 && next < count && (servers[next].id != row.id || servers[next].rank != row.rank))
            next++;
        int64_t max_servers = (int64_t)(MAX_RECORD_BYTES - lk_fields_size(module->record, module->written)) / WORD;
        if (row.servers > max_servers)
            lk_darshan_note_loss(writer, "MDHIM servers above %d", (int)(row.servers = max_servers));
        lk_darshan_put_record(writer, module->record, module->written, &row);
        for (int64_t i = 0; i < MAX(row.servers, 1); i++) {
            bool is_listed = i < row.servers && next < count && servers[next].server == i;
            lk_streams_add(writer, &writer->modules, is_listed ? &servers[next++].operations : NULL, WORD);
        }
    }
    lk_buffer_free(&all);
}

/* Darshan's tools know the heatmaps of five interfaces. Those of others, such as lekha's of HDF5, are left out. */
static bool is_foreign_heatmap(const struct lk_darshan_writer *writer, uint64_t id)
{
    static const char *const known[] = {"heatmap:POSIX", "heatmap:MPIIO", "heatmap:STDIO", "heatmap:DFS",
                                        "heatmap:DAOS"};
    const char *name = lekha_name(writer->log, id) ?: "";
    for (size_t i = 0; i < LK_COUNT_OF(known); i++)
        if (strcmp(name, known[i]) == 0)
            return false;
    return strncmp(name, "heatmap:", strlen("heatmap:")) == 0;
}

/* Darshan's tools need one width and one number of bins in all maps. */
static struct lk_heatmap_row choose_bins(struct lk_darshan_writer *writer)
{
    struct lk_heatmap_row row, grid = {0};
    bool is_first = true, is_uniform = true;
    double span = 0;
    for (struct table_pass rows = open_rows(writer, LK_TABLE(heatmap), LK_COLUMNS(heatmap)); next_row(&rows, &row);) {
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
    uint64_t sum = lk_darshan_word(bins, (size_t)bin, false) + (uint64_t)(bytes == -1 ? 0 : bytes);
    memcpy(bins + bin * WORD, &sum, sizeof sum);
}

static void put_heatmaps(struct lk_darshan_writer *writer, const struct lk_darshan_module *module)
{
    struct lk_heatmap_row grid = choose_bins(writer), row, part, last = {.bin = INT64_MAX};
    uint8_t *bins = NULL;
    for (struct table_pass rows = open_rows(writer, module->table, LK_COLUMNS(heatmap)); next_row(&rows, &row);
         last = row) {
        if (row.id != last.id || row.rank != last.rank || row.bin <= last.bin) {
            grid.id = row.id;
            grid.rank = row.rank;
            bins = NULL;
            if (is_foreign_heatmap(writer, row.id))
                continue;
            lk_darshan_put_record(writer, module->record, module->written, &grid);
            if (grid.bins)
                bins = lk_streams_add(writer, &writer->modules, NULL, (size_t)grid.bins * 2 * WORD);
        }
        if (row.bin_width != grid.bin_width)
            lk_darshan_note_loss(writer, "heatmap bins narrower than %g s", grid.bin_width);
        for (struct lk_bin_split split = lk_bin_split(&row, (struct lk_bins){grid.bin_width, grid.bins, 0});
             bins && lk_bin_split_next(&split, &part);) {
            add_to_bin(bins, part.bin, part.bytes_written);
            add_to_bin(bins, grid.bins + part.bin, part.bytes_read);
        }
    }
}

void lk_darshan_put_module(struct lk_darshan_writer *writer, enum lk_darshan_slot slot)
{
    const struct lk_darshan_module *module = &lk_darshan_modules[slot];
    if (!lekha_has_rows(writer->log, module->table) &&
        !(module->header && lekha_has_rows(writer->log, module->header_table)))
        return;
    uint64_t start = lk_spill_size(&writer->modules.stored);
    (slot == LK_SLOT_LUSTRE    ? put_layouts
     : slot == LK_SLOT_MDHIM   ? put_servers
     : slot == LK_SLOT_HEATMAP ? put_heatmaps
                               : put_fixed_records)(writer, module);
    writer->module_sizes[slot] = lk_streams_flush(writer, &writer->modules) - start;
}
