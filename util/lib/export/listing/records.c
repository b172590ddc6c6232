/* The lines of any table, from its schema. */
#include "export/listing/lines.h"

#include <inttypes.h>
#include <stdio.h>

struct counter_column {
    struct lk_line_label label;
    int column;
    enum lekha_type type;
    bool is_name, is_number, is_optional;
};

/* The column that is printed as the record id: `process` in its own table, else `id`, else the first name. */
static int id_column(const struct lekha_table *table)
{
    int id = table == LK_TABLE(processes) ? LK_COL_PROCESS : lekha_column_find(table, "id");
    for (int c = 0; id < 0 && c < table->column_count; c++)
        if (table->columns[c].unit == LK_UNIT_NAME)
            id = c;
    return id;
}

static bool is_zero_uuid(const char *uuid)
{
    return !uuid[strspn(uuid, "0-")];
}

static void begin_daos_record(struct lk_listing *listing, const struct lekha_batch *batch, size_t row, uint64_t id)
{
    const struct lekha_table *table = batch->table;
    const char *pool = batch->columns[lekha_column_find(table, "pool_uuid")].cells[row].text;
    const char *container = batch->columns[lekha_column_find(table, "cont_uuid")].cells[row].text;
    char object[48], mount[80] = "UNKNOWN";
    if (table == LK_TABLE(daos))
        snprintf(object, sizeof object, "%" PRIu64 ".%" PRIu64, LK_CELLS(batch, daos, oid_hi)[row].u,
                 LK_CELLS(batch, daos, oid_lo)[row].u);
    if (table == LK_TABLE(daos) || !(is_zero_uuid(pool) || is_zero_uuid(container)))
        snprintf(mount, sizeof mount, "%s:%s", pool, container);
    const char *name = table == LK_TABLE(daos) ? object : lekha_name(listing->log, id) ?: "(null)";
    lk_begin_record_as(listing, table->module, batch->columns[LK_COL_RANK].cells[row].i, id, name, mount, "N/A");
}

static void begin_record(struct lk_listing *listing, const char *module, const struct lekha_batch *batch, size_t row,
                         uint64_t id)
{
    const struct lekha_table *table = batch->table;
    const char *name = lekha_name(listing->log, id);
    int64_t rank = batch->columns[LK_COL_RANK].cells[row].i;
    if (table == LK_TABLE(dfs) || table == LK_TABLE(daos))
        begin_daos_record(listing, batch, row, id);
    else if (table == LK_TABLE(apmpi) || table == LK_TABLE(apmpi_job) || table == LK_TABLE(apxc))
        lk_begin_record_as(listing, module, rank, id, "", "", "");
    else if (table == LK_TABLE(bgq) && !name)
        lk_begin_record_as(listing, module, rank, id, "darshan-bgq-record", "UNKNOWN", "UNKNOWN");
    else if (table == LK_TABLE(processes))
        lk_begin_record_as(listing, module, rank, id, LK_CELLS(batch, processes, executable)[row].text, "UNKNOWN",
                           "UNKNOWN");
    else
        lk_begin_record(listing, module, rank, id);
}

static size_t list_counters(const struct lk_listing *listing, const struct lk_section *section,
                            struct counter_column *counters)
{
    const struct lekha_table *table = section->table;
    int first, end, id = id_column(table);
    lk_section_counters(listing, section, &first, &end);
    size_t count = 0;
    for (int c = first; c < end; c++) {
        const struct lk_column_schema *column = &table->columns[c];
        if (c == id || (table == LK_TABLE(apmpi_job) && c == LK_COL(apmpi_job, sync_flag)))
            continue;
        bool is_name = column->unit == LK_UNIT_NAME && !*table->module && table != LK_TABLE(posix_streams);
        counters[count++] = (struct counter_column){
            .label = lk_counter_label(section, c),
            .column = c,
            .type = column->type,
            .is_name = is_name,
            .is_number = !is_name && column->type != LEKHA_TEXT,
            .is_optional = strcmp(table->module, "APMPI") == 0 && strstr(column->name, "_sync_time"),
        };
    }
    if (table == LK_TABLE(apmpi)) {
        struct counter_column host = counters[count - 1];
        memmove(counters + 1, counters, (count - 1) * sizeof *counters);
        counters[0] = host;
    }
    return count;
}

static void print_counter(struct lk_listing *listing, const struct counter_column *counter,
                          const struct lk_column *column, size_t row)
{
    union lk_cell cell = column->cells[row];
    if (column->absent[row])
        lk_print_number_line(listing, &counter->label, counter->type == LEKHA_F64 ? LEKHA_F64 : LEKHA_I64,
                             counter->type == LEKHA_F64 ? cell : (union lk_cell){.i = -1});
    else if (counter->type == LEKHA_TEXT)
        lk_print_text_line(listing, &counter->label, cell.text);
    else if (counter->is_name && lekha_name(listing->log, cell.u))
        lk_print_text_line(listing, &counter->label, lekha_name(listing->log, cell.u));
    else
        lk_print_number_line(listing, &counter->label, counter->type, cell);
}

static void print_counters(struct lk_listing *listing, const struct counter_column *counter, size_t count,
                           const struct lk_column *columns, size_t row)
{
    struct lk_line_writer writer = lk_line_writer_begin(listing);
    for (const struct counter_column *end = counter + count; counter < end; counter++) {
        const struct lk_column *column = &columns[counter->column];
        union lk_cell cell = column->cells[row];
        /* The fast path. Only a negative cell can be absent, or print differently because it is unsigned. */
        if (counter->is_number && (cell.i >= 0 || (counter->type != LEKHA_U64 && !counter->is_optional))) {
            lk_line_put_value(listing, &writer, lk_line_put_label(&writer, &counter->label),
                              counter->type == LEKHA_F64 ? LEKHA_F64 : LEKHA_I64, cell);
        } else if (!counter->is_optional || !column->absent[row]) {
            lk_line_writer_end(listing, &writer);
            print_counter(listing, counter, column, row);
            writer = lk_line_writer_begin(listing);
        }
    }
    lk_line_writer_end(listing, &writer);
}

void lk_print_records_with(struct lk_listing *listing, const struct lk_section *section,
                           void (*after)(struct lk_listing *, const struct lekha_batch *, size_t row, void *),
                           void *context)
{
    struct counter_column counters[section->table->column_count];
    size_t count = !listing->options->base ? 0 : list_counters(listing, section, counters);
    struct lk_line_label module = lk_section_name(section);
    int id = id_column(section->table);
    struct lekha_scan *scan = lekha_scan_open(listing->log, section->table);
    for (const struct lekha_batch *batch; lk_listing_is_ok(listing) && (batch = lekha_scan_next(scan));) {
        for (size_t row = 0; row < batch->rows; row++) {
            if (count) {
                begin_record(listing, module.text, batch, row, id < 0 ? 0 : batch->columns[id].cells[row].u);
                print_counters(listing, counters, count, batch->columns, row);
            }
            if (after)
                after(listing, batch, row, context);
        }
    }
    lk_listing_check(listing, lekha_scan_close(scan));
}

void lk_print_records(struct lk_listing *listing, const struct lk_section *section)
{
    lk_print_records_with(listing, section, NULL, NULL);
}
