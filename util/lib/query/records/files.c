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

/* One column on its way into a measure, into a total of calls by size, or into both. */
struct source {
    int column, role; /* `role` is -1 if there is no measure. */
    double *size;     /* Or NULL. */
};

_Static_assert(LK_ROLE_COUNT <= 64, "a bit for each role");

/* The number of columns, from the entry's own, that the scan reads for it. */
static int columns_of(const struct lk_file_scan *scan, const struct lk_column_role *entry)
{
    bool is_sizes = entry->role == LK_ROLE_READ_SIZES || entry->role == LK_ROLE_WRITE_SIZES;
    return scan->unwanted >> entry->role & 1 ? 0 : is_sizes ? LK_SIZE_BINS : 1;
}

void lk_file_scan_start(struct lk_file_scan *scan)
{
    lk_records_start(scan->records, scan->table->table);
    if (!scan->records->scan)
        return;
    scan->record.interface = scan->table->interface;
    scan->columns = lk_role_columns(scan->table->table);
    for (const struct lk_column_role *entry = scan->table->roles(); entry->column >= 0; entry++)
        for (int i = 0; i < columns_of(scan, entry); i++)
            lk_scan_choose(scan->records->scan, entry->column + i);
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
static double read_source(struct lk_records *records, const struct source *source)
{
    enum lk_unit unit = source->role < 0 ? LK_UNIT_COUNT : columns[KEY_COLUMNS + source->role].unit;
    if (unit != LK_UNIT_TIMESTAMP && unit != LK_UNIT_NUMBER)
        return lk_amount(records, source->column);
    union lk_cell cell = lk_records_cell(records, source->column);
    double value = unit == LK_UNIT_TIMESTAMP ? cell.f : (double)cell.i;
    return value > 0 && isfinite(value) ? value : LK_UNKNOWN;
}

static void plan_source(struct lk_file_scan *scan, struct source source)
{
    const struct lekha_batch *batch = scan->records->batch;
    const union lk_cell *cells = batch->columns[source.column].cells;
    if (cells[0].u || memcmp(cells, cells + 1, (batch->rows - 1) * sizeof *cells) != 0)
        lk_records_check(scan->records, lk_buffer_add(&scan->varying, &source, sizeof source));
    else if (source.role >= 0)
        scan->constant[source.role] = read_source(scan->records, &source);
}

static void plan_batch(struct lk_file_scan *scan)
{
    scan->planned_batch = scan->records->batches;
    scan->varying.size = 0;
    for (int role = 0; role < LK_MEASURE_COUNT; role++)
        scan->constant[role] = LK_UNKNOWN;
    for (const struct lk_column_role *entry = scan->table->roles(); entry->column >= 0; entry++) {
        int count = columns_of(scan, entry), direction = (int)entry->role - LK_ROLE_READ_SIZES;
        if (count && (int)entry->role < LK_MEASURE_COUNT)
            plan_source(scan, (struct source){entry->column, entry->role, NULL});
        for (int bin = 0; count == LK_SIZE_BINS && bin < count; bin++)
            plan_source(scan, (struct source){entry->column + bin,
                                              bin < SMALL_SIZE_BINS ? LK_ROLE_SMALL_READS + direction : -1,
                                              &scan->sizes[direction][bin]});
    }
}

bool lk_file_scan_next(struct lk_file_scan *scan)
{
    if (!lk_records_next(scan->records)) {
        lk_buffer_free(&scan->varying);
        return false;
    }
    if (scan->planned_batch != scan->records->batches)
        plan_batch(scan);
    scan->record.job_index = scan->records->job_index;
    scan->record.file = file_of_row(scan);
    memcpy(scan->record.measures, scan->constant, sizeof scan->constant);
    LK_EACH(const struct source, source, scan->varying) {
        double value = read_source(scan->records, source);
        if (source->role >= 0)
            lk_add_known(&scan->record.measures[source->role], value);
        if (source->size)
            *source->size += lk_or_zero(value);
    }
    return true;
}
