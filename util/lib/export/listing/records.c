/* The lines of any table, from its schema. */
#include "export/listing/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct counter {
    struct lk_label label;
    int column;
    enum lekha_type type;
    bool is_name, is_number, is_optional;
};

/* The column that serves as the record id: `id`, or else the first that is a name or numbers the rows. */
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

static void begin_daos_record(struct lk_lines *lines, const struct lekha_batch *batch, size_t row, uint64_t id)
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
    const char *name = table == LK_TABLE(daos) ? object : lekha_name(lines->page->log, id) ?: "(null)";
    lk_lines_begin_as(lines, table->module, batch->columns[LK_COL_RANK].cells[row].i, id, name, mount, "N/A");
}

static void begin_record(struct lk_lines *lines, const char *module, const struct lekha_batch *batch, size_t row,
                         uint64_t id)
{
    const struct lekha_table *table = batch->table;
    const char *name = lekha_name(lines->page->log, id);
    int64_t rank = batch->columns[LK_COL_RANK].cells[row].i;
    if (table == LK_TABLE(dfs) || table == LK_TABLE(daos))
        begin_daos_record(lines, batch, row, id);
    else if (table == LK_TABLE(apmpi) || table == LK_TABLE(apmpi_job) || table == LK_TABLE(apxc))
        lk_lines_begin_as(lines, module, rank, id, "", "", "");
    else if (table == LK_TABLE(bgq) && !name)
        lk_lines_begin_as(lines, module, rank, id, "darshan-bgq-record", "UNKNOWN", "UNKNOWN");
    else if (table == LK_TABLE(processes))
        lk_lines_begin_as(lines, module, rank, id, LK_CELLS(batch, processes, executable)[row].text, "UNKNOWN",
                          "UNKNOWN");
    else
        lk_lines_begin(lines, module, rank, id);
}

static size_t list_counters(const struct lk_lines *lines, const struct lk_section *section, struct counter *counters)
{
    const struct lekha_table *table = section->table;
    int first, end, id = id_column(table);
    lk_section_counters(lines, section, &first, &end);
    size_t count = 0;
    for (int c = first; c < end; c++) {
        const struct lk_column_schema *column = &table->columns[c];
        if (c == id || (table == LK_TABLE(apmpi_job) && c == LK_COL(apmpi_job, sync_flag)))
            continue;
        bool is_name = column->unit == LK_UNIT_NAME && !*table->module && table != LK_TABLE(posix_streams);
        counters[count++] = (struct counter){
            .label = lk_counter_label(section, c),
            .column = c,
            .type = column->type,
            .is_name = is_name,
            .is_number = !is_name && column->type != LEKHA_TEXT,
            .is_optional = strcmp(table->module, "APMPI") == 0 && strstr(column->name, "_sync_time"),
        };
    }
    if (table == LK_TABLE(apmpi)) {
        struct counter host = counters[count - 1];
        memmove(counters + 1, counters, (count - 1) * sizeof *counters);
        counters[0] = host;
    }
    return count;
}

static void print_counter(struct lk_lines *lines, const struct counter *counter, const struct lk_column *column,
                          size_t row)
{
    union lk_cell cell = column->cells[row];
    if (column->absent[row])
        lk_lines_number(lines, &counter->label, counter->type == LEKHA_F64 ? LEKHA_F64 : LEKHA_I64,
                        counter->type == LEKHA_F64 ? cell : (union lk_cell){.i = -1});
    else if (counter->type == LEKHA_TEXT)
        lk_lines_text(lines, &counter->label, cell.text);
    else if (counter->is_name && lekha_name(lines->page->log, cell.u))
        lk_lines_text(lines, &counter->label, lekha_name(lines->page->log, cell.u));
    else
        lk_lines_number(lines, &counter->label, counter->type, cell);
}

static void print_counters(struct lk_lines *lines, const struct counter *counter, size_t count,
                           const struct lk_column *columns, size_t row)
{
    struct lk_line_writer writer = lk_line_writer_begin(lines);
    for (const struct counter *end = counter + count; counter < end; counter++) {
        const struct lk_column *column = &columns[counter->column];
        union lk_cell cell = column->cells[row];
        /* Only a negative cell can be absent, or read otherwise as unsigned. */
        if (counter->is_number && (cell.i >= 0 || (counter->type != LEKHA_U64 && !counter->is_optional))) {
            lk_line_put_value(lines, &writer, lk_line_put_label(&writer, &counter->label),
                              counter->type == LEKHA_F64 ? LEKHA_F64 : LEKHA_I64, cell);
        } else if (!counter->is_optional || !column->absent[row]) {
            lk_line_writer_end(lines, &writer);
            print_counter(lines, counter, column, row);
            writer = lk_line_writer_begin(lines);
        }
    }
    lk_line_writer_end(lines, &writer);
}

void lk_print_records_with(struct lk_lines *lines, const struct lk_section *section,
                           void (*after)(struct lk_lines *, const struct lekha_batch *, size_t row, void *),
                           void *context)
{
    struct counter *counters = calloc((size_t)section->table->column_count, sizeof *counters);
    if (!counters) {
        lk_lines_note(lines, lk_no_memory(&lines->page->log->error));
        return;
    }
    size_t count = !lines->options->base ? 0 : list_counters(lines, section, counters);
    struct lk_label module = lk_section_name(section);
    int id = id_column(section->table);
    struct lekha_scan *scan = lekha_scan_open(lines->page->log, section->table);
    for (const struct lekha_batch *batch; lk_lines_go_on(lines) && (batch = lekha_scan_next(scan));) {
        for (size_t row = 0; row < batch->rows; row++) {
            if (count) {
                begin_record(lines, module.text, batch, row, id < 0 ? 0 : batch->columns[id].cells[row].u);
                print_counters(lines, counters, count, batch->columns, row);
            }
            if (after)
                after(lines, batch, row, context);
        }
    }
    lk_lines_note(lines, lekha_scan_close(scan));
    free(counters);
}

void lk_print_records(struct lk_lines *lines, const struct lk_section *section)
{
    lk_print_records_with(lines, section, NULL, NULL);
}
