#include "query/records/files.h"

#include "format/hash.h"

#include <math.h>
#include <string.h>

enum { KEY_COLUMNS = 3, SMALL_SIZE_BINS = 4 }; /* Those bins reach 100 KiB. */

/* clang-format off */
#define KEY_COLUMN(name) {#name, .type = LEKHA_U64, .unit = LK_UNIT_NUMBER, .rule = LK_KEY},
#define MEASURE_COLUMN(role, units, combined, text) {#role, text, 0, LEKHA_F64, LK_UNIT_##units, .rule = LK_##combined},

static const struct lk_column_schema columns[] = {
    KEY_COLUMN(job_index) KEY_COLUMN(file) KEY_COLUMN(interface) LEKHA_MEASURE_ROLES(MEASURE_COLUMN)
};
/* clang-format on */

const struct lekha_table lk_file_record_table = {"file_records", .columns = columns, LK_COUNT_OF(columns)};

void lk_file_scan_start(struct lk_file_scan *scan, struct lk_records *records, const struct lk_file_table *table)
{
    *scan = (struct lk_file_scan){records, table, .record.interface = table->interface};
    lk_records_start(records, table->table);
    if (!records->scan)
        return;
    scan->columns = lk_role_columns(table->table);
    for (const struct lk_column_role *entry = table->roles(); entry->column >= 0; entry++) {
        bool is_sizes = entry->role == LK_ROLE_READ_SIZES || entry->role == LK_ROLE_WRITE_SIZES;
        for (int i = 0; i < (is_sizes ? LK_SIZE_BINS : 1); i++)
            lk_scan_choose(records->scan, entry->column + i);
    }
}

/* Old logs give the file of a dataset only in its name, as file:dataset. */
static uint64_t file_of_row(const struct lk_file_scan *scan)
{
    const struct lekha_log *log = scan->records->log;
    uint64_t id = lk_records_cell(scan->records, scan->columns.of[LK_ROLE_ID]).u;
    if (scan->columns.of[LK_ROLE_PARENT_FILE] < 0)
        return id;
    uint64_t parent = lk_records_cell(scan->records, scan->columns.of[LK_ROLE_PARENT_FILE]).u;
    if (parent && parent != UINT64_MAX)
        return parent;
    const char *name = lekha_name(log, id), *colon = name ? strrchr(name, ':') : NULL;
    parent = colon ? lk_hash(name, (size_t)(colon - name), 0) : id;
    return lekha_name(log, parent) ? parent : id;
}

/* Timestamps and marks enter no total, so one that is not above 0 just means "none" and is not called impossible. */
static double read_measure(struct lk_records *records, const struct lk_column_role *entry)
{
    enum lk_unit unit = columns[KEY_COLUMNS + entry->role].unit;
    if (unit != LK_UNIT_TIMESTAMP && unit != LK_UNIT_NUMBER)
        return lk_amount(records, entry->column);
    union lk_cell cell = lk_records_cell(records, entry->column);
    double value = unit == LK_UNIT_TIMESTAMP ? cell.f : (double)cell.i;
    return value > 0 && isfinite(value) ? value : LK_UNKNOWN;
}

bool lk_file_scan_next(struct lk_file_scan *scan)
{
    if (!lk_records_next(scan->records))
        return false;
    double *measures = scan->record.measures;
    scan->record.job_index = scan->records->job_index;
    scan->record.file = file_of_row(scan);
    for (int role = 0; role < LK_MEASURE_COUNT; role++)
        measures[role] = LK_UNKNOWN;
    for (const struct lk_column_role *entry = scan->table->roles(); entry->column >= 0; entry++)
        if ((int)entry->role < LK_MEASURE_COUNT)
            lk_add_known(&measures[entry->role], read_measure(scan->records, entry));
    for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
        int first = scan->columns.of[LK_ROLE_READ_SIZES + direction];
        for (int bin = 0; first >= 0 && bin < LK_SIZE_BINS; bin++) {
            double calls = lk_amount(scan->records, first + bin);
            scan->sizes[direction][bin] = lk_or_zero(calls);
            if (bin < SMALL_SIZE_BINS)
                lk_add_known(&measures[LK_ROLE_SMALL_READS + direction], calls);
        }
    }
    return true;
}
