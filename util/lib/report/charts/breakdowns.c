#include "report/breakdowns.h"

#include "format/hash.h"

#include <string.h>

enum subject_kind { FILE_SUBJECT, VARIABLE_SUBJECT, SITE_SUBJECT, JOB_SUBJECT };

struct breakdown_reader {
    const struct lk_summary *summary;
    struct lk_breakdowns *breakdowns;
    struct lk_records records;
    struct lk_map variables; /* The subject of each wanted variable in a file, by job and id. */
};

static uint64_t subject_key(enum subject_kind kind, size_t component, uint64_t id)
{
    return lk_key_pair(lk_key_pair(lk_key_pair(kind, component), id), 0);
}

uint64_t lk_file_subject(size_t component, uint64_t id)
{
    return subject_key(FILE_SUBJECT, component, id);
}

uint64_t lk_variable_subject(const struct lk_variable *variable)
{
    return subject_key(VARIABLE_SUBJECT, variable->component,
                       lk_key_pair(lk_name_id(variable->name), variable->interface));
}

static uint64_t site_key(size_t component, uint64_t operation, const char *function, const char *place)
{
    uint64_t action = lk_key_pair(lk_name_id(function ?: ""), operation);
    return subject_key(SITE_SUBJECT, component, lk_key_pair(action, lk_name_id(place ?: "")));
}

uint64_t lk_site_subject(const struct lk_summary *summary, const struct lk_site *site)
{
    return site_key(summary->jobs[site->job].component, site->operation, site->function,
                    site->is_known ? site->place : NULL);
}

uint64_t lk_job_subject(size_t job)
{
    return subject_key(JOB_SUBJECT, 0, job);
}

const struct lk_breakdown *lk_breakdown_of(const struct lk_breakdowns *breakdowns, uint64_t subject,
                                           enum lk_interface_id interface)
{
    return LK_MAP_FIND(breakdowns->parts, struct lk_breakdown, lk_key_pair(subject, interface));
}

/* NULL if the subject is not wanted, or if memory ran out. */
static struct lk_breakdown *part_for(struct breakdown_reader *reader, uint64_t subject, enum lk_interface_id interface)
{
    struct lk_map *parts = &reader->breakdowns->parts;
    if (lk_index_find(&reader->breakdowns->subjects, subject) < 0)
        return NULL;
    size_t known = parts->keys.count;
    struct lk_breakdown *part = LK_MAP_ENTRY(*parts, struct lk_breakdown, lk_key_pair(subject, interface));
    if (lk_records_check(&reader->records, part) && parts->keys.count > known) {
        lk_measures_clear(part->measures);
        part->slowest_rank = LK_UNKNOWN;
    }
    return part;
}

static void add_to_rank(struct lk_records *records, struct lk_breakdown *part, const double *bytes, double seconds)
{
    struct lk_grid *grid = &part->ranks;
    struct lk_stretch rank = {(double)records->rank, (double)records->rank};
    struct lk_stretch of_bytes = {LK_ROW_OF_BYTES, LK_ROW_OF_BYTES}, of_time = {LK_ROW_OF_TIME, LK_ROW_OF_TIME};
    if (records->rank < 0 || records->rank > INT32_MAX)
        part->has_summed_rows = true;
    else
        lk_records_check(records, (grid->cells || lk_grid_open(grid, LK_BREAKDOWN_BARS, 2)) &&
                                      lk_grid_add(grid, rank, of_bytes, LEKHA_READ, lk_or_zero(bytes[LEKHA_READ])) &&
                                      lk_grid_add(grid, rank, of_bytes, LEKHA_WRITE, lk_or_zero(bytes[LEKHA_WRITE])) &&
                                      lk_grid_add(grid, rank, of_time, 0, lk_or_zero(seconds)));
}

static void add_record(struct breakdown_reader *reader, uint64_t subject, const struct lk_file_scan *scan)
{
    struct lk_records *records = &reader->records;
    struct lk_breakdown *part = part_for(reader, subject, scan->table->interface);
    const double *measures = scan->record.measures;
    if (!part)
        return;
    lk_measures_add(part->measures, measures);
    for (int direction = 0; direction < LK_DIRECTIONS; direction++)
        for (int bin = 0; bin < LK_SIZE_BINS; bin++)
            part->sizes[direction][bin] += scan->sizes[direction][bin];
    add_to_rank(records, part, &measures[LK_ROLE_BYTES_READ], lk_time_in_calls(measures));
    double slowest = records->rank < 0 ? lk_amount(records, scan->columns.of[LK_ROLE_SLOWEST_TIME]) : 0;
    if (slowest > part->slowest_seconds) {
        part->slowest_seconds = slowest;
        part->slowest_rank = lk_records_cell(records, scan->columns.of[LK_ROLE_SLOWEST_RANK]).i;
    }
}

static void read_files(struct breakdown_reader *reader, const struct lk_file_table *table)
{
    const struct lk_summary *summary = reader->summary;
    struct lk_records *records = &reader->records;
    double sizes[LK_DIRECTIONS][LK_SIZE_BINS] = {{0}};
    struct lk_file_scan scan = {records, table, .sizes = sizes};
    for (lk_file_scan_start(&scan); lk_file_scan_next(&scan); memset(sizes, 0, sizeof sizes)) {
        size_t job = records->job_index;
        uint64_t id = lk_records_cell(records, scan.columns.of[LK_ROLE_ID]).u;
        const uint64_t *variable = LK_MAP_FIND(reader->variables, uint64_t, lk_key_pair(job, id));
        add_record(reader, lk_file_subject(summary->jobs[job].component, lk_listed_id(summary, job, scan.record.file)),
                   &scan);
        add_record(reader, lk_job_subject(job), &scan);
        if (variable)
            add_record(reader, *variable, &scan);
    }
}

static void read_sites(struct breakdown_reader *reader)
{
    struct lk_records *records = &reader->records;
    for (lk_records_start(records, LK_TABLE(site_calls)); lk_records_next(records);) {
        uint64_t operation = LK_CELL(records, site_calls, operation).u;
        uint64_t subject = site_key(reader->summary->jobs[records->job_index].component, operation,
                                    lekha_name(records->log, LK_CELL(records, site_calls, function).u),
                                    lekha_name(records->log, LK_CELL(records, site_calls, site).u));
        struct lk_breakdown *part = part_for(reader, subject, 0);
        double bytes[LK_DIRECTIONS] = {0};
        bytes[operation == LEKHA_SITE_READ ? LEKHA_READ : LEKHA_WRITE] = LK_AMOUNT(records, site_calls, bytes);
        if (part)
            add_to_rank(records, part, bytes, LK_AMOUNT(records, site_calls, time));
    }
}

enum lekha_status lk_breakdowns_read(const struct lk_summary *summary, struct lk_breakdowns *breakdowns)
{
    struct breakdown_reader reader = {summary, breakdowns, .records.log = summary->log};
    LK_EACH(const struct lk_variable, variable, summary->variables.in_files) {
        uint64_t subject = lk_variable_subject(variable), key = lk_key_pair(variable->job, variable->id);
        if (lk_index_find(&breakdowns->subjects, subject) >= 0)
            lk_records_check(&reader.records, lk_map_entry(&reader.variables, key, &subject, sizeof subject));
    }
    for (size_t i = 0; i < LK_FILE_TABLE_COUNT; i++)
        read_files(&reader, &lk_file_tables[i]);
    read_sites(&reader);
    lk_map_free(&reader.variables);
    return reader.records.status;
}

void lk_breakdowns_free(struct lk_breakdowns *breakdowns)
{
    LK_EACH(struct lk_breakdown, part, breakdowns->parts.items)
        lk_grid_free(&part->ranks);
    lk_map_free(&breakdowns->parts);
    lk_index_free(&breakdowns->subjects);
}
