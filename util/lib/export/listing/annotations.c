/* --regions: a program's own regions and counters, summed over the ranks and threads of each job, as comments. */
#include "base/order.h"
#include "export/listing/lines.h"
#include "model/rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct total {
    int64_t job, threads;
    uint64_t id, unit;
    double weight; /* The heaviest is printed first. */
    union {
        struct {
            struct lk_regions_row sum;
            double slowest;
        };
        struct lk_counters_row counter;
    };
};

static struct total *total_of(struct lk_lines *lines, struct lk_map *totals, int64_t job, uint64_t id)
{
    struct total fresh = {.job = job, .id = id, .unit = UINT64_MAX};
    struct total *total = lk_map_entry(totals, lk_key_pair((uint64_t)job, id), &fresh, sizeof fresh);
    if (!total)
        lk_lines_note(lines, lk_no_memory(&lines->page->log->error));
    return total;
}

static void add_count(int64_t *sum, int64_t count)
{
    *sum = (int64_t)((uint64_t)*sum + (count > 0 ? (uint64_t)count : 0));
}

static void add_region(struct total *total, const void *fields)
{
    const struct lk_regions_row *row = fields;
    total->threads++;
    add_count(&total->sum.calls, row->calls);
    add_count(&total->sum.bytes_read, row->bytes_read);
    add_count(&total->sum.bytes_written, row->bytes_written);
    total->weight = total->sum.inclusive_time += fmax(row->inclusive_time, 0);
    total->sum.exclusive_time += fmax(row->exclusive_time, 0);
    total->sum.io_time += fmax(row->io_time, 0);
    total->sum.mpi_time += fmax(row->mpi_time, 0);
    total->slowest = fmax(total->slowest, row->inclusive_time);
}

static void add_counter(struct total *total, const void *fields)
{
    const struct lk_counters_row *row = fields;
    struct lk_counters_row *all = &total->counter;
    bool is_first = !total->threads++;
    all->minimum = is_first ? row->minimum : fmin(all->minimum, row->minimum);
    all->maximum = is_first ? row->maximum : fmax(all->maximum, row->maximum);
    all->sum += row->sum;
    add_count(&all->samples, row->samples);
    if (is_first || row->last_time > all->last_time) {
        all->last_time = row->last_time;
        all->last = row->last;
    }
}

static void add_unit(struct total *total, const void *fields)
{
    total->unit = ((const struct lk_counter_definitions_row *)fields)->unit;
}

static void gather(struct lk_lines *lines, struct lk_map *totals, const struct lekha_table *table,
                   void (*add)(struct total *, const void *))
{
    struct lekha_log *log = lines->page->jobs;
    struct lk_rows rows = {.scan = lekha_scan_open(log, table)};
    union lk_cell row[table->column_count];
    int id = lekha_column_find(table, "id");
    for (struct total *total;
         lk_rows_next(&rows, row) && (total = total_of(lines, totals, row[LK_COL_JOB].i, row[id].u));)
        add(total, row);
    if (lekha_scan_close(rows.scan) != LEKHA_OK)
        lk_lines_note(lines, lk_pass_on(&lines->page->log->error, &log->error));
}

static void print_region(struct lk_page *page, const struct total *total)
{
    const struct lk_regions_row *sum = &total->sum;
    lk_page_comment(page,
                    "%7" PRId64 " %10" PRId64 " %12.6f %12.6f %12.6f %12.6f %12.6f %14" PRId64 " %14" PRId64 "  %s",
                    total->threads, sum->calls, sum->inclusive_time, total->slowest, sum->exclusive_time, sum->io_time,
                    sum->mpi_time, sum->bytes_read, sum->bytes_written, lekha_name(page->jobs, total->id) ?: "(null)");
}

static void print_counter(struct lk_page *page, const struct total *total)
{
    const struct lk_counters_row *all = &total->counter;
    const char *unit = lekha_name(page->jobs, total->unit);
    lk_page_comment(page, "%7" PRId64 " %10" PRId64 " %12.6g %12.6g %12.6g %12.6g %12.6g  %s%s%s%s", total->threads,
                    all->samples, all->minimum, all->sum / (double)all->samples, all->maximum, all->last, all->sum,
                    lekha_name(page->jobs, total->id) ?: "(null)", unit ? " [" : "", unit ?: "", unit ? "]" : "");
}

static int by_job_and_weight(const void *left, const void *right, void *log)
{
    const struct total *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(b->weight, a->weight) ?: strcmp(lekha_name(log, a->id) ?: "", lekha_name(log, b->id) ?: "");
}

static void print_totals(struct lk_page *page, struct lk_map *totals, const char *what, const char *heading,
                         void (*print)(struct lk_page *, const struct total *))
{
    struct total *items = LK_ITEMS(totals->items, struct total);
    size_t count = LK_ITEM_COUNT(totals->items, struct total);
    if (count)
        qsort_r(items, count, sizeof *items, by_job_and_weight, page->jobs);
    for (const struct total *total = items, *previous = NULL; count-- && lk_page_is_open(page); total++) {
        if (!total->threads)
            continue;
        if (!previous || previous->job != total->job) {
            const struct lk_jobs_row *job = lk_catalog_job(&page->jobs->catalog, total->job);
            lk_text_char(&page->text, '\n');
            lk_page_comment(page, "%s of %s, over all ranks and threads:", what,
                            job && job->component ? job->component : "the job");
            lk_page_comment(page, "%s", heading);
        }
        print(page, previous = total);
    }
    lk_map_free(totals);
}

void lk_print_annotations(struct lk_lines *lines)
{
    struct lk_map regions = {0}, counters = {0};
    gather(lines, &regions, LK_TABLE(regions), add_region);
    gather(lines, &counters, LK_TABLE(counters), add_counter);
    gather(lines, &counters, LK_TABLE(counter_definitions), add_unit);
    if (lines->options->regions && !regions.items.size && !counters.items.size)
        lk_page_comment(lines->page, "The log has no regions or counters.");
    print_totals(lines->page, &regions, "Regions",
                 "threads      calls  inclusive s    slowest s  exclusive s        I/O s        MPI s     bytes read"
                 "  bytes written  region",
                 print_region);
    print_totals(lines->page, &counters, "Counters",
                 "threads     values      minimum         mean      maximum         last          sum  counter",
                 print_counter);
}
