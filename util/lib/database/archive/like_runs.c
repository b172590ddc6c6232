/* Compares runs only with their like, and by medians, so that neither more runs nor larger ones look like a slowdown.
 */
#include "base/order.h"
#include "database/archive/job_rows.h"
#include "model/combine.h"

#include <string.h>

/* A slowdown needs this many runs before it and after it, and this ratio and difference of their medians. */
enum { LEAST_RUNS = 3 };
#define LEAST_RATIO 1.2
#define LEAST_SECONDS 0.05

/* Less than this, such as what a program reads as it starts, does not tell runs apart. */
#define NEGLIGIBLE_BYTES 65536.0

/* The runs of one class differ by less than this factor in their bytes. */
#define BYTES_FACTOR 1.5

/* Floats halve the memory of a million runs, and are exact enough for a median. */
struct stored_run {
    uint32_t owner; /* Its place among the owners. */
    uint32_t version;
    double start;
    float values[LK_METRICS];
    float node_hours;
};

struct run_list {
    struct lk_map owners; /* struct lk_like_runs, with only the user, the program and the ranks. */
    struct lk_buffer runs;
    struct lk_buffer scratch;
    struct lk_arena *texts;
};

/* Counts all jobs in `*jobs`, and keeps those that finished. */
static enum lekha_status collect_runs(struct run_list *list, struct lekha_log *index,
                                      const struct lk_job_filter *filter, enum lk_version version, double *jobs)
{
    enum { UID = LK_METRICS, PROGRAM, RANKS, START, NODE_HOURS, FINISHED };
    struct lk_job_rows rows = {index, .filter = filter};
    lk_job_rows_start(&rows,
                      "SELECT run_seconds, io_seconds, mpi_seconds, bytes_read, bytes_written, reads + writes,"
                      " metadata_calls, uid, program, ranks, start, node_hours, finished FROM job_totals AS t",
                      false, "");
    for (; lk_job_rows_next(&rows); ++*jobs) {
        struct lk_like_runs fresh = {lk_row_integer(&rows, UID), lk_row_integer(&rows, RANKS),
                                     .program = lk_row_text(&rows, PROGRAM)};
        if (!fresh.program || lk_row_integer(&rows, FINISHED) == 0 || lk_row_number(&rows, LK_METRIC_TIME) <= 0)
            continue;
        size_t known = list->owners.keys.count;
        uint64_t key = lk_key_text(lk_key_pair((uint64_t)fresh.uid, (uint64_t)fresh.ranks), fresh.program);
        struct lk_like_runs *owner = lk_map_entry(&list->owners, key, &fresh, sizeof fresh);
        struct stored_run *run = owner ? lk_buffer_add(&list->runs, NULL, sizeof *run) : NULL;
        if (!lk_job_rows_check(&rows, run))
            break;
        if (list->owners.keys.count > known)
            owner->program = lk_job_rows_keep(&rows, list->texts, fresh.program);
        *run = (struct stored_run){(uint32_t)(owner - LK_MAP_ITEMS(list->owners, struct lk_like_runs)), version,
                                   lk_row_number(&rows, START), .node_hours = (float)lk_row_number(&rows, NODE_HOURS)};
        for (int metric = 0; metric < LK_METRICS; metric++)
            run->values[metric] = (float)lk_row_number(&rows, metric);
    }
    return lk_job_rows_end(&rows);
}

static double volume(const struct stored_run *run)
{
    return fmax(lk_or_zero(run->values[LK_METRIC_READ]) + lk_or_zero(run->values[LK_METRIC_WRITTEN]), NEGLIGIBLE_BYTES);
}

static int by_owner_and_volume(const void *left, const void *right)
{
    const struct stored_run *a = left, *b = right;
    return LK_COMPARE(a->owner, b->owner) ?: LK_COMPARE(volume(a), volume(b));
}

static int by_version_and_start(const void *left, const void *right)
{
    const struct stored_run *a = left, *b = right;
    return LK_COMPARE(a->version, b->version) ?: LK_COMPARE(a->start, b->start);
}

/* Takes runs in the first order, and leaves those of the class that begins at `first` in the second. Returns how many.
 */
static size_t next_class(struct stored_run *first, const struct stored_run *end)
{
    size_t count = 1;
    while (first + count < end && first[count].owner == first->owner &&
           volume(&first[count]) < BYTES_FACTOR * volume(first))
        count++;
    qsort(first, count, sizeof *first, by_version_and_start);
    return count;
}

static int by_value(const void *left, const void *right)
{
    return LK_COMPARE(*(const float *)left, *(const float *)right);
}

/* The value below which that part of the known ones lies; LK_UNKNOWN if there is none. */
static double quantile(struct run_list *list, const struct stored_run *runs, size_t count, enum lk_metric metric,
                       double part)
{
    float *values = lk_buffer_room(&list->scratch, count * sizeof *values);
    size_t known = 0;
    for (size_t i = 0; values && i < count; i++)
        if (runs[i].values[metric] >= 0)
            values[known++] = runs[i].values[metric];
    if (!known)
        return LK_UNKNOWN;
    qsort(values, known, sizeof *values, by_value);
    double place = part * (double)(known - 1), below = values[(size_t)place];
    return below + (values[(size_t)ceil(place)] - below) * (place - floor(place));
}

/* The first `earlier` runs are compared with the rest. Both sides have some. */
static struct lk_like_runs compare_sides(struct run_list *list, const struct stored_run *runs, size_t earlier,
                                         size_t count)
{
    struct lk_like_runs like = LK_MAP_ITEMS(list->owners, struct lk_like_runs)[runs->owner];
    like.runs[LK_BEFORE] = (double)earlier;
    like.runs[LK_AFTER] = (double)(count - earlier);
    like.changed_at = runs[earlier].start;
    for (enum lk_metric metric = 0; metric < LK_METRICS; metric++) {
        like.medians[LK_BEFORE][metric] = quantile(list, runs, earlier, metric, 0.5);
        like.medians[LK_AFTER][metric] = quantile(list, runs + earlier, count - earlier, metric, 0.5);
    }
    double growth = like.medians[LK_AFTER][LK_METRIC_TIME] - like.medians[LK_BEFORE][LK_METRIC_TIME];
    for (const struct stored_run *run = runs + earlier; run < runs + count; run++)
        like.node_hours += growth * lk_or_zero(run->node_hours) / run->values[LK_METRIC_TIME];
    return like;
}

/* The place at which the logarithm of the run time rises most clearly; 0 if it rises nowhere by enough to matter. */
static size_t find_rise(const struct stored_run *runs, size_t count)
{
    double whole = 0, earlier = 0, best_score = 0, best_rise = 0;
    size_t best = 0;
    for (size_t i = 0; i < count; i++)
        whole += log(runs[i].values[LK_METRIC_TIME]);
    for (size_t i = 1; i + LEAST_RUNS <= count; i++) {
        earlier += log(runs[i - 1].values[LK_METRIC_TIME]);
        double rise = (whole - earlier) / (double)(count - i) - earlier / (double)i;
        double score = rise * sqrt((double)i * (double)(count - i));
        if (i >= LEAST_RUNS && score > best_score) {
            best = i;
            best_score = score;
            best_rise = rise;
        }
    }
    return best_rise >= log(LEAST_RATIO) / 2 ? best : 0;
}

/* Most later runs must be slower than nearly all earlier ones, which scatter alone seldom brings about. */
static bool is_clearly_slower(struct run_list *list, const struct stored_run *runs, size_t earlier, size_t count)
{
    double before = quantile(list, runs, earlier, LK_METRIC_TIME, 0.5);
    double after = quantile(list, runs + earlier, count - earlier, LK_METRIC_TIME, 0.5);
    double scatter =
        quantile(list, runs, earlier, LK_METRIC_TIME, 0.9) - quantile(list, runs, earlier, LK_METRIC_TIME, 0.1);
    return after >= LEAST_RATIO * before && after - before >= fmax(LEAST_SECONDS, scatter) &&
           quantile(list, runs + earlier, count - earlier, LK_METRIC_TIME, 0.25) >
               quantile(list, runs, earlier, LK_METRIC_TIME, 0.9);
}

static int largest_change_first(const void *left, const void *right)
{
    const struct lk_like_runs *a = left, *b = right;
    return LK_COMPARE(fabs(b->node_hours), fabs(a->node_hours)) ?: strcmp(a->program, b->program) ?: LK_COMPARE(a->uid, b->uid)
               ?: LK_COMPARE(a->ranks, b->ranks);
}

static enum lekha_status finish(struct run_list *list, struct lk_buffer *results, struct lekha_log *index,
                                enum lekha_status status)
{
    if (status == LEKHA_OK && (results->failed || list->scratch.failed))
        status = lk_no_memory(&index->error);
    LK_SORT(*results, struct lk_like_runs, largest_change_first);
    lk_map_free(&list->owners);
    lk_buffer_free(&list->runs);
    lk_buffer_free(&list->scratch);
    return status;
}

enum lekha_status lk_find_slower_runs(struct lk_archive_report *report)
{
    struct run_list list = {.texts = &report->texts};
    enum lekha_status status = collect_runs(&list, report->index, report->filter, LK_BEFORE, &(double){0});
    LK_SORT(list.runs, struct stored_run, by_owner_and_volume);
    struct stored_run *runs = LK_ITEMS(list.runs, struct stored_run);
    for (size_t first = 0, count, all = LK_ITEM_COUNT(list.runs, struct stored_run); !status && first < all;
         first += count) {
        count = next_class(runs + first, runs + all);
        size_t earlier = runs[first].start >= 0 ? find_rise(runs + first, count) : 0;
        if (earlier && is_clearly_slower(&list, runs + first, earlier, count)) {
            struct lk_like_runs like = compare_sides(&list, runs + first, earlier, count);
            lk_buffer_add(&report->slower, &like, sizeof like);
        }
    }
    return finish(&list, &report->slower, report->index, status);
}

static void add_pair(struct lk_period_comparison *comparison, const struct lk_like_runs *like)
{
    lk_buffer_add(&comparison->pairs, like, sizeof *like);
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        comparison->compared[version] += like->runs[version];
        for (enum lk_metric metric = 0; metric < LK_METRICS; metric++)
            if (like->medians[LK_BEFORE][metric] >= 0 && like->medians[LK_AFTER][metric] >= 0)
                lk_add_known(&comparison->total.values[version][metric],
                             like->runs[LK_AFTER] * like->medians[version][metric]);
    }
}

enum lekha_status lk_compare_periods(struct lk_period_comparison *comparison)
{
    struct run_list list = {.texts = &comparison->texts};
    enum lekha_status status = LEKHA_OK;
    for (enum lk_version version = 0; version < LK_VERSIONS && status == LEKHA_OK; version++) {
        struct lekha_log *index = comparison->indexes[version];
        for (enum lk_metric metric = 0; metric < LK_METRICS; metric++)
            comparison->total.values[version][metric] = LK_UNKNOWN;
        status = collect_runs(&list, index, &comparison->filters[version], version, &comparison->jobs[version]);
        if (status != LEKHA_OK && index != comparison->indexes[LK_AFTER])
            lk_pass_on(&comparison->indexes[LK_AFTER]->error, &index->error);
    }
    LK_SORT(list.runs, struct stored_run, by_owner_and_volume);
    struct stored_run *runs = LK_ITEMS(list.runs, struct stored_run);
    for (size_t first = 0, count, all = LK_ITEM_COUNT(list.runs, struct stored_run); !status && first < all;
         first += count) {
        size_t earlier = 0;
        count = next_class(runs + first, runs + all);
        while (earlier < count && runs[first + earlier].version == LK_BEFORE)
            earlier++;
        if (earlier && earlier < count) {
            struct lk_like_runs like = compare_sides(&list, runs + first, earlier, count);
            add_pair(comparison, &like);
        }
    }
    return finish(&list, &comparison->pairs, comparison->indexes[LK_AFTER], status);
}
