#include "query/records/files.h"

#include "format/hash.h"
#include "query/catalog.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { SMALL_SIZE_BINS = 4 }; /* Those bins reach 100 KiB. */

const double lk_size_bin_limits[LK_SIZE_BINS - 1] = {100,    0x1p10,      10 * 0x1p10,  100 * 0x1p10, 0x1p20,
                                                     0x1p22, 10 * 0x1p20, 100 * 0x1p20, 0x1p30};

_Static_assert(LK_ROLE_COUNT <= 64, "a bit for each role");

void lk_measures_clear(double measures[LK_MEASURE_COUNT])
{
#define UNKNOWN_MEASURE(role, unit, rule, text) LK_UNKNOWN,
    static const double unknown[] = {LEKHA_MEASURE_ROLES(UNKNOWN_MEASURE)};
    memcpy(measures, unknown, sizeof unknown);
}

static double least_above_zero(double a, double b)
{
    return b > 0 && (a <= 0 || b < a) ? b : a;
}

void lk_measures_add(double total[restrict LK_MEASURE_COUNT], const double part[restrict LK_MEASURE_COUNT])
{
#define RULE_SUM lk_known_sum
#define RULE_MAX MAX
#define RULE_MIN_NONZERO least_above_zero
#define ADD_MEASURE(role, unit, rule, text) \
    total[LK_ROLE_##role] = RULE_##rule(total[LK_ROLE_##role], part[LK_ROLE_##role]);
    LEKHA_MEASURE_ROLES(ADD_MEASURE)
}

/* One column on its way into a measure, into a total of calls by size, or into both. */
struct measure_source {
    int column;
    bool is_real;
    bool is_amount;         /* Timestamps and marks are not: one that is not above 0 means "none". */
    double *measure, *size; /* Either may be NULL. */
};

/* `role` is -1 if the column adds to no measure. */
static void add_source(struct lk_file_scan *scan, int column, int role, double *size)
{
#define IS_AMOUNT(role, unit, rule, text) LK_UNIT_##unit != LK_UNIT_TIMESTAMP &&LK_UNIT_##unit != LK_UNIT_NUMBER,
    static const bool is_amount[] = {LEKHA_MEASURE_ROLES(IS_AMOUNT)};
    struct measure_source source = {column, scan->table->table->columns[column].type == LEKHA_F64,
                                    role < 0 || is_amount[role], role < 0 ? NULL : &scan->record.measures[role], size};
    lk_scan_choose(scan->records->scan, column);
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
        if ((int)entry->role < LK_MEASURE_COUNT)
            add_source(scan, entry->column, entry->role, NULL);
        else
            lk_scan_choose(scan->records->scan, entry->column);
        for (int bin = 0; (direction == LEKHA_READ || direction == LEKHA_WRITE) && bin < LK_SIZE_BINS; bin++) {
            int role = bin < SMALL_SIZE_BINS ? LK_ROLE_SMALL_READS + direction : -1;
            add_source(scan, entry->column + bin, role, &scan->sizes[direction][bin]);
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

static void read_sources(struct lk_file_scan *scan)
{
    const struct lk_column *stored = scan->records->batch->columns;
    size_t row = scan->records->row;
    double surely_possible = lk_longest_duration(scan->records);
    lk_measures_clear(scan->record.measures);
    LK_EACH(const struct measure_source, source, scan->sources) {
        union lk_cell cell = stored[source->column].cells[row];
        /* Most counters are 0 or absent. */
        if (!cell.u) {
            if (source->is_amount && source->measure)
                *source->measure = lk_or_zero(*source->measure);
            continue;
        }
        double value = source->is_real ? cell.f : (double)cell.i;
        if (value == LK_UNKNOWN)
            continue;
        if (!(value > 0 && value <= surely_possible))
            value = source->is_amount              ? lk_amount(scan->records, source->column)
                    : value > 0 && isfinite(value) ? value
                                                   : LK_UNKNOWN;
        if (source->measure)
            lk_add_known(source->measure, value);
        if (source->size)
            *source->size += lk_or_zero(value);
    }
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
    read_sources(scan);
    if (scan->duplicates >= 0)
        move_false_opens(scan);
    return true;
}
