/* --regions: a program's own regions and counters, summed over the ranks and threads of each job, as comments. */
#include "base/order.h"
#include "export/listing/lines.h"
#include "query/aggregate/group_by.h"

#include <inttypes.h>

/* Each of the three results starts like this. */
struct annotation_key {
    int64_t job;
    uint64_t id;
};

struct region_total {
    struct annotation_key key;
    int64_t threads, calls;
    double inclusive, slowest, exclusive, io, mpi;
    int64_t bytes_read, bytes_written;
};

struct counter_total {
    struct annotation_key key;
    int64_t threads, samples;
    double minimum, maximum, sum, last_time, last;
};

struct unit {
    struct annotation_key key;
    uint64_t name;
};

#define KEY_FIELDS(table) LK_FIELD(table, job, KEY), LK_FIELD(table, id, KEY)

static const struct lk_group_query region_query =
    LK_QUERY(regions, KEY_FIELDS(regions), {LK_ROW_COUNT, LK_SUM}, LK_FIELD(regions, calls, SUM),
             LK_FIELD(regions, inclusive_time, SUM), LK_FIELD(regions, inclusive_time, MAX),
             LK_FIELD(regions, exclusive_time, SUM), LK_FIELD(regions, io_time, SUM), LK_FIELD(regions, mpi_time, SUM),
             LK_FIELD(regions, bytes_read, SUM), LK_FIELD(regions, bytes_written, SUM));
static const struct lk_group_query counter_query =
    LK_QUERY(counters, KEY_FIELDS(counters), {LK_ROW_COUNT, LK_SUM}, LK_FIELD(counters, samples, SUM),
             LK_FIELD(counters, minimum, MIN), LK_FIELD(counters, maximum, MAX), LK_FIELD(counters, sum, SUM),
             LK_FIELD(counters, last_time, MAX), LK_FIELD(counters, last, WITH));
static const struct lk_group_query unit_query =
    LK_QUERY(counter_definitions, KEY_FIELDS(counter_definitions), LK_FIELD(counter_definitions, unit, SAME));

static int by_job_and_name(const void *left, const void *right, void *log)
{
    const struct annotation_key *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: strcmp(lekha_name(log, a->id) ?: "", lekha_name(log, b->id) ?: "");
}

static int by_job_and_time(const void *left, const void *right, void *log)
{
    const struct region_total *a = left, *b = right;
    return LK_COMPARE(a->key.job, b->key.job) ?: LK_COMPARE(b->inclusive, a->inclusive) ?: by_job_and_name(a, b, log);
}

static void print_heading(struct lk_listing *listing, int64_t number, const char *what, const char *columns)
{
    const struct lk_jobs_row *job = lk_catalog_job(&listing->jobs->catalog, number);
    lk_text_char(&listing->text, '\n');
    lk_listing_comment(listing, "%s of %s, over all ranks and threads:", what,
                       job && job->component ? job->component : "the job");
    lk_listing_comment(listing, "%s", columns);
}

static void print_regions(struct lk_listing *listing, struct lk_groups *regions)
{
    lk_groups_sort(regions, by_job_and_time, listing->jobs);
    LK_EACH(const struct region_total, row, regions->rows.items) {
        if (row == LK_MAP_ITEMS(regions->rows, struct region_total) || row->key.job != row[-1].key.job)
            print_heading(listing, row->key.job, "Regions",
                          "threads      calls  inclusive s    slowest s  exclusive s        I/O s        MPI s"
                          "     bytes read  bytes written  region");
        lk_listing_comment(
            listing, "%7" PRId64 " %10" PRId64 " %12.6f %12.6f %12.6f %12.6f %12.6f %14" PRId64 " %14" PRId64 "  %s",
            row->threads, row->calls, row->inclusive, row->slowest, row->exclusive, row->io, row->mpi, row->bytes_read,
            row->bytes_written, lekha_name(listing->jobs, row->key.id) ?: "(null)");
    }
}

static void print_counters(struct lk_listing *listing, struct lk_groups *counters, const struct lk_groups *units)
{
    lk_groups_sort(counters, by_job_and_name, listing->jobs);
    LK_EACH(const struct counter_total, row, counters->rows.items) {
        if (row == LK_MAP_ITEMS(counters->rows, struct counter_total) || row->key.job != row[-1].key.job)
            print_heading(
                listing, row->key.job, "Counters",
                "threads     values      minimum         mean      maximum         last          sum  counter");
        const struct unit *defined = lk_groups_find(units, lk_row_key(counters->table, row));
        const char *unit = defined ? lekha_name(listing->jobs, defined->name) : NULL;
        lk_listing_comment(listing, "%7" PRId64 " %10" PRId64 " %12.6g %12.6g %12.6g %12.6g %12.6g  %s%s%s%s",
                           row->threads, row->samples, row->minimum, row->sum / (double)row->samples, row->maximum,
                           row->last, row->sum, lekha_name(listing->jobs, row->key.id) ?: "(null)", unit ? " [" : "",
                           unit ?: "", unit ? "]" : "");
    }
}

void lk_print_annotations(struct lk_listing *listing)
{
    struct lk_groups regions = {0}, counters = {0}, units = {0};
    if (lk_group_by(listing->jobs, &region_query, &regions) || lk_group_by(listing->jobs, &counter_query, &counters) ||
        lk_group_by(listing->jobs, &unit_query, &units))
        lk_listing_check(listing, lk_pass_on(&listing->log->error, &listing->jobs->error));
    if (listing->options->regions && !regions.rows.keys.count && !counters.rows.keys.count)
        lk_listing_comment(listing, "The log has no regions or counters.");
    print_regions(listing, &regions);
    print_counters(listing, &counters, &units);
    lk_groups_free(&regions);
    lk_groups_free(&counters);
    lk_groups_free(&units);
}
