#include "query/records/files.h"

#include "format/hash.h"
#include "query/catalog.h"

#include <math.h>
#include <string.h>

enum { SMALL_SIZE_BINS = 4 }; /* Those bins reach 100 KiB. */

const double lk_size_bin_limits[LK_SIZE_BINS - 1] = {100,    0x1p10,      10 * 0x1p10,  100 * 0x1p10, 0x1p20,
                                                     0x1p22, 10 * 0x1p20, 100 * 0x1p20, 0x1p30};

#define MEASURE_COLUMN(role, units, combined, text) {#role, text, 0, LEKHA_F64, LK_UNIT_##units, .rule = LK_##combined},

static const struct lk_column_schema columns[] = {LEKHA_MEASURE_ROLES(MEASURE_COLUMN)};
const struct lekha_table lk_measures_table = {"measures", .columns = columns, LK_MEASURE_COUNT};

_Static_assert(LK_ROLE_COUNT <= 64, "a bit for each role");

/* One column on its way into a measure, into a total of calls by size, or into both. */
struct measure_source {
    int column, role; /* `role` is -1 if there is no measure. */
    double *size;     /* Or NULL. */
    double value_of_zero;
};

/* Timestamps and marks enter no total, so one that is not above 0 just means "none" and is not called impossible. */
static bool is_amount(int role)
{
    return role < 0 || (columns[role].unit != LK_UNIT_TIMESTAMP && columns[role].unit != LK_UNIT_NUMBER);
}

static void add_source(struct lk_file_scan *scan, struct measure_source source)
{
    source.value_of_zero = is_amount(source.role) ? 0 : LK_UNKNOWN;
    lk_scan_choose(scan->records->scan, source.column);
    lk_records_check(scan->records, lk_buffer_add(&scan->sources, &source, sizeof source));
}

static void choose_false_opens(struct lk_file_scan *scan)
{
    const struct lekha_table *table = scan->table->table;
    bool is_posix = table == LK_TABLE(posix) || table == LK_TABLE(posix_streams);
    scan->duplicates = is_posix                   ? lekha_column_find(table, "dups")
                       : table == LK_TABLE(stdio) ? LK_COL(stdio, fdopens)
                                                  : -1;
    scan->filenos = is_posix ? lekha_column_find(table, "filenos") : -1;
    if (scan->duplicates >= 0)
        lk_scan_choose(scan->records->scan, scan->duplicates);
    if (scan->filenos >= 0)
        lk_scan_choose(scan->records->scan, scan->filenos);
}

void lk_file_scan_start(struct lk_file_scan *scan)
{
    lk_records_start(scan->records, scan->table->table);
    if (!scan->records->scan)
        return;
    scan->columns = lk_role_columns(scan->table->table);
    choose_false_opens(scan);
    for (const struct lk_column_role *entry = scan->table->roles(); entry->column >= 0; entry++) {
        int direction = (int)entry->role - LK_ROLE_READ_SIZES;
        if (scan->unwanted >> entry->role & 1)
            continue;
        lk_scan_choose(scan->records->scan, entry->column);
        if ((int)entry->role < LK_MEASURE_COUNT)
            add_source(scan, (struct measure_source){entry->column, entry->role, .size = NULL});
        for (int bin = 0; (direction == LEKHA_READ || direction == LEKHA_WRITE) && bin < LK_SIZE_BINS; bin++) {
            int role = bin < SMALL_SIZE_BINS ? LK_ROLE_SMALL_READS + direction : -1;
            add_source(scan, (struct measure_source){entry->column + bin, role, .size = &scan->sizes[direction][bin]});
        }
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

static double read_source(struct lk_records *records, const struct measure_source *source)
{
    if (is_amount(source->role))
        return lk_amount(records, source->column);
    union lk_cell cell = lk_records_cell(records, source->column);
    double value = columns[source->role].unit == LK_UNIT_TIMESTAMP ? cell.f : (double)cell.i;
    return value > 0 && isfinite(value) ? value : LK_UNKNOWN;
}

/*
 * As in Darshan, the counters of opens include dup and fdopen, and in its own logs fileno. Those only give another
 * handle on a file that is open, so they count as other metadata calls.
 */
static void move_false_opens(struct lk_file_scan *scan)
{
    double *measures = scan->record.measures, filenos = lk_amount(scan->records, scan->filenos);
    double calls = lk_or_zero(lk_amount(scan->records, scan->duplicates)) +
                   (filenos > 0 && lk_job_is_from(scan->records->job, "darshan") ? filenos : 0);
    calls = fmin(calls, measures[LK_ROLE_OPENS]);
    if (calls > 0) {
        measures[LK_ROLE_OPENS] -= calls;
        lk_add_known(&measures[LK_ROLE_METADATA_CALLS], calls);
    }
}

bool lk_file_scan_next(struct lk_file_scan *scan)
{
    if (!lk_records_next(scan->records)) {
        lk_buffer_free(&scan->sources);
        return false;
    }
    scan->record.file = file_of_row(scan);
    for (int role = 0; role < LK_MEASURE_COUNT; role++)
        scan->record.measures[role] = LK_UNKNOWN;
    const struct lk_column *stored = scan->records->batch->columns;
    size_t row = scan->records->row;
    LK_EACH(const struct measure_source, source, scan->sources) {
        /* Most counters are 0. */
        double value = stored[source->column].cells[row].u ? read_source(scan->records, source) : source->value_of_zero;
        if (source->role >= 0)
            lk_add_known(&scan->record.measures[source->role], value);
        if (source->size)
            *source->size += lk_or_zero(value);
    }
    if (scan->duplicates >= 0)
        move_false_opens(scan);
    return true;
}
