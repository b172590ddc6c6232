/* --regions: a program's own regions and counters, summed over the ranks and threads of each job, as comments. */
#include "base/order.h"
#include "export/listing/lines.h"
#include "query/aggregate/group_by.h"

#include <inttypes.h>

/* Each of the three results starts like this. */
struct key {
    int64_t job;
    uint64_t id;
};

struct region {
    struct key key;
    int64_t threads, calls;
    double inclusive, slowest, exclusive, io, mpi;
    int64_t bytes_read, bytes_written;
};

struct counter {
    struct key key;
    int64_t threads, samples;
    double minimum, maximum, sum, last_time, last;
};

struct unit {
    struct key key;
    uint64_t name;
};

#define KEY_FIELDS(table) LK_FIELD(table, job, KEY), LK_FIELD(table, id, KEY)

static const struct lk_query region_query =
    LK_QUERY(regions, KEY_FIELDS(regions), {LK_ROW_COUNT, LK_SUM}, LK_FIELD(regions, calls, SUM),
             LK_FIELD(regions, inclusive_time, SUM), LK_FIELD(regions, inclusive_time, MAX),
             LK_FIELD(regions, exclusive_time, SUM), LK_FIELD(regions, io_time, SUM), LK_FIELD(regions, mpi_time, SUM),
             LK_FIELD(regions, bytes_read, SUM), LK_FIELD(regions, bytes_written, SUM));
static const struct lk_query counter_query =
    LK_QUERY(counters, KEY_FIELDS(counters), {LK_ROW_COUNT, LK_SUM}, LK_FIELD(counters, samples, SUM),
             LK_FIELD(counters, minimum, MIN), LK_FIELD(counters, maximum, MAX), LK_FIELD(counters, sum, SUM),
             LK_FIELD(counters, last_time, MAX), LK_FIELD(counters, last, WITH));
static const struct lk_query unit_query =
    LK_QUERY(counter_definitions, KEY_FIELDS(counter_definitions), LK_FIELD(counter_definitions, unit, SAME));

static int by_job_and_name(const void *left, const void *right, void *log)
{
    const struct key *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: strcmp(lekha_name(log, a->id) ?: "", lekha_name(log, b->id) ?: "");
}

static int by_job_and_time(const void *left, const void *right, void *log)
{
    const struct region *a = left, *b = right;
    return LK_COMPARE(a->key.job, b->key.job) ?: LK_COMPARE(b->inclusive, a->inclusive) ?: by_job_and_name(a, b, log);
}

static void print_heading(struct lk_page *page, int64_t number, const char *what, const char *columns)
{
    const struct lk_jobs_row *job = lk_catalog_job(&page->jobs->catalog, number);
    lk_text_char(&page->text, '\n');
    lk_page_comment(page, "%s of %s, over all ranks and threads:", what,
                    job && job->component ? job->component : "the job");
    lk_page_comment(page, "%s", columns);
}

static void print_regions(struct lk_page *page, struct lk_groups *regions)
{
    lk_groups_sort(regions, by_job_and_time, page->jobs);
    LK_EACH(const struct region, row, regions->rows.items) {
        if (row == LK_MAP_ITEMS(regions->rows, struct region) || row->key.job != row[-1].key.job)
            print_heading(page, row->key.job, "Regions",
                          "threads      calls  inclusive s    slowest s  exclusive s        I/O s        MPI s"
                          "     bytes read  bytes written  region");
        lk_page_comment(page,
                        "%7" PRId64 " %10" PRId64 " %12.6f %12.6f %12.6f %12.6f %12.6f %14" PRId64 " %14" PRId64 "  %s",
                        row->threads, row->calls, row->inclusive, row->slowest, row->exclusive, row->io, row->mpi,
                        row->bytes_read, row->bytes_written, lekha_name(page->jobs, row->key.id) ?: "(null)");
    }
}

static void print_counters(struct lk_page *page, struct lk_groups *counters, const struct lk_groups *units)
{
    lk_groups_sort(counters, by_job_and_name, page->jobs);
    LK_EACH(const struct counter, row, counters->rows.items) {
        if (row == LK_MAP_ITEMS(counters->rows, struct counter) || row->key.job != row[-1].key.job)
            print_heading(
                page, row->key.job, "Counters",
                "threads     values      minimum         mean      maximum         last          sum  counter");
        const struct unit *defined = lk_groups_find(units, lk_row_key(counters->table, row));
        const char *unit = defined ? lekha_name(page->jobs, defined->name) : NULL;
        lk_page_comment(page, "%7" PRId64 " %10" PRId64 " %12.6g %12.6g %12.6g %12.6g %12.6g  %s%s%s%s", row->threads,
                        row->samples, row->minimum, row->sum / (double)row->samples, row->maximum, row->last, row->sum,
                        lekha_name(page->jobs, row->key.id) ?: "(null)", unit ? " [" : "", unit ?: "", unit ? "]" : "");
    }
}

void lk_print_annotations(struct lk_lines *lines)
{
    struct lk_page *page = lines->page;
    struct lk_groups regions = {0}, counters = {0}, units = {0};
    if (lk_group_by(page->jobs, &region_query, &regions) || lk_group_by(page->jobs, &counter_query, &counters) ||
        lk_group_by(page->jobs, &unit_query, &units))
        lk_lines_note(lines, lk_pass_on(&page->log->error, &page->jobs->error));
    if (lines->options->regions && !regions.rows.keys.count && !counters.rows.keys.count)
        lk_page_comment(page, "The log has no regions or counters.");
    print_regions(page, &regions);
    print_counters(page, &counters, &units);
    lk_groups_free(&regions);
    lk_groups_free(&counters);
    lk_groups_free(&units);
}
