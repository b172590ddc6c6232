/* Compares runs only with their like, and by medians, so that neither more runs nor larger ones look slower. */
#include "base/order.h"
#include "database/archive/job_rows.h"
#include "model/combine.h"

#include <sys/param.h>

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
    uint32_t previous; /* The number of its owner's run before it in the same range; or LK_NO_INDEX. */
    uint32_t version;
    double start;
    float values[LK_METRICS];
    float node_hours;
};

/* A user, a program and a number of ranks. */
struct run_owner {
    int64_t uid, ranks;
    const char *program;
    bool is_unfinished;     /* Runs that cannot be compared with any have an owner of their own. */
    uint32_t latest, count; /* Of its runs in one range that are still to be compared. */
};

/* The runs of one range of jobs. */
struct range_of_runs {
    enum lk_version version;
    double jobs;
    struct lk_map owners;
    struct lk_buffer runs;
    struct lk_arena texts;
};

struct run_list {
    struct range_of_runs ranges[LK_VERSIONS * LK_JOB_RANGES];
    struct lk_arena *texts; /* For those of the results. */

    /* Where next_class has got to. */
    size_t range, next_owner;
    const struct run_owner *owner;
    struct lk_buffer runs; /* All of that owner. */
    size_t next_run;

    struct lk_buffer scratch;
};

static bool take_run(void *state, sqlite3_value **row)
{
    enum { UID = LK_METRICS, PROGRAM, RANKS, START, NODE_HOURS, FINISHED };
    struct range_of_runs *range = state;
    struct run_owner fresh = {lk_sql_integer(row[UID]), lk_sql_integer(row[RANKS]), lk_sql_text(row[PROGRAM]),
                              .latest = LK_NO_INDEX};
    range->jobs++;
    fresh.is_unfinished = lk_sql_integer(row[FINISHED]) == 0 || sqlite3_value_double(row[LK_METRIC_TIME]) <= 0;
    uint64_t key = lk_key_text(lk_key_pair((uint64_t)fresh.uid, 2 * (uint64_t)fresh.ranks + fresh.is_unfinished),
                               fresh.program ?: "");
    struct run_owner *owner = lk_map_entry(&range->owners, key, &fresh, sizeof fresh);
    if (!owner || (!owner->count++ && !lk_keep_text(&range->texts, &owner->program)))
        return false;
    struct stored_run run = {owner->latest, range->version, lk_sql_number(row[START]),
                             .node_hours = (float)lk_sql_number(row[NODE_HOURS])};
    for (int metric = 0; metric < LK_METRICS; metric++)
        run.values[metric] = (float)lk_sql_number(row[metric]);
    owner->latest = (uint32_t)LK_ITEM_COUNT(range->runs, struct stored_run);
    return lk_buffer_add(&range->runs, &run, sizeof run);
}

/* Adds the number of jobs to `*jobs`. */
static enum lekha_status collect_runs(struct run_list *list, struct lekha_log *index,
                                      const struct lk_job_filter *filter, enum lk_version version, double *jobs)
{
    struct range_of_runs *ranges = &list->ranges[(size_t)version * LK_JOB_RANGES];
    for (int i = 0; i < LK_JOB_RANGES; i++)
        ranges[i].version = version;
    struct lk_job_scan scan = {LK_ROW_PER_JOB,
                               "run_seconds, io_seconds, mpi_seconds, bytes_read, bytes_written, reads + writes,"
                               " metadata_calls, uid, program, ranks, start, node_hours, finished",
                               take_run, ranges, sizeof *ranges};
    enum lekha_status status = lk_scan_jobs(index, filter, &scan);
    for (int i = 0; i < LK_JOB_RANGES; i++)
        *jobs += ranges[i].jobs;
    return status;
}

static bool can_compare(const struct run_owner *owner)
{
    return owner->program && !owner->is_unfinished;
}

static double volume(const struct stored_run *run)
{
    double bytes = lk_or_zero(run->values[LK_METRIC_READ]) + lk_or_zero(run->values[LK_METRIC_WRITTEN]);
    return MAX(bytes, NEGLIGIBLE_BYTES);
}

static int by_volume(const void *left, const void *right)
{
    double a = volume(left), b = volume(right);
    return LK_COMPARE(a, b);
}

static int by_version_and_start(const void *left, const void *right)
{
    const struct stored_run *a = left, *b = right;
    return LK_COMPARE(a->version, b->version) ?: LK_COMPARE(a->start, b->start);
}

/* Fills list->runs with an owner's runs from all ranges, in the order of their jobs. */
static void gather_runs(struct run_list *list, uint64_t key)
{
    list->runs.size = list->next_run = 0;
    for (size_t i = list->range; i < LK_COUNT_OF(list->ranges); i++) {
        const struct range_of_runs *range = &list->ranges[i];
        struct run_owner *owner = LK_MAP_FIND(range->owners, struct run_owner, key);
        struct stored_run *runs = owner ? lk_buffer_add(&list->runs, NULL, owner->count * sizeof *runs) : NULL;
        for (uint32_t number = runs ? owner->latest : LK_NO_INDEX; number != LK_NO_INDEX;
             number = runs[owner->count].previous)
            runs[--owner->count] = LK_ITEMS(range->runs, struct stored_run)[number];
    }
}

/* Leaves the next owner's runs in list->runs, with those of each class together. Returns false at the end. */
static bool next_owner(struct run_list *list)
{
    do {
        while (list->next_owner == list->ranges[list->range].owners.keys.count) {
            list->next_owner = 0;
            if (++list->range == LK_COUNT_OF(list->ranges))
                return false;
        }
        const struct lk_map *owners = &list->ranges[list->range].owners;
        list->owner = &LK_MAP_ITEMS(*owners, struct run_owner)[list->next_owner++];
    } while (!list->owner->count);
    gather_runs(list, list->ranges[list->range].owners.keys.keys[list->next_owner - 1]);
    return !list->runs.failed;
}

/* Moves the runs of the class with the fewest bytes to the front, and returns how many they are. */
static size_t split_off_class(struct run_list *list, struct stored_run *runs, size_t count)
{
    /* The runs of most owners are of one class, and need no sorting. */
    if (!list->next_run) {
        double least = INFINITY, most = 0;
        for (size_t i = 0; i < count; i++) {
            least = MIN(least, volume(&runs[i]));
            most = MAX(most, volume(&runs[i]));
        }
        if (most < BYTES_FACTOR * least)
            return count;
        qsort(runs, count, sizeof *runs, by_volume);
    }
    size_t size = 1;
    while (size < count && volume(&runs[size]) < BYTES_FACTOR * volume(runs))
        size++;
    return size;
}

/* Gives the next set of comparable runs, by version and start, and returns how many they are; 0 at the end. */
static size_t next_class(struct run_list *list, struct stored_run **runs)
{
    if (list->next_run == LK_ITEM_COUNT(list->runs, struct stored_run) && !next_owner(list))
        return 0;
    *runs = LK_ITEMS(list->runs, struct stored_run) + list->next_run;
    size_t count = split_off_class(list, *runs, LK_ITEM_COUNT(list->runs, struct stored_run) - list->next_run);
    list->next_run += count;
    for (size_t i = 1; i < count; i++) {
        if (by_version_and_start(*runs + i - 1, *runs + i) > 0) {
            qsort(*runs, count, sizeof **runs, by_version_and_start);
            break;
        }
    }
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
    struct lk_like_runs like = {list->owner->uid, list->owner->ranks, .program = list->owner->program};
    list->scratch.failed |= !lk_keep_text(list->texts, &like.program);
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
        whole += log((double)runs[i].values[LK_METRIC_TIME]);
    for (size_t i = 1; i + LEAST_RUNS <= count; i++) {
        earlier += log((double)runs[i - 1].values[LK_METRIC_TIME]);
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
    if (status == LEKHA_OK && (results->failed || list->scratch.failed || list->runs.failed))
        status = lk_no_memory(&index->error);
    if (status == LEKHA_OK)
        LK_SORT(*results, struct lk_like_runs, largest_change_first);
    for (struct range_of_runs *range = list->ranges; range < list->ranges + LK_COUNT_OF(list->ranges); range++) {
        lk_map_free(&range->owners);
        lk_buffer_free(&range->runs);
        lk_arena_free(&range->texts);
    }
    lk_buffer_free(&list->runs);
    lk_buffer_free(&list->scratch);
    return status;
}

enum lekha_status lk_find_slower_runs(struct lk_archive_report *report)
{
    struct run_list list = {.texts = &report->texts};
    enum lekha_status status = collect_runs(&list, report->index, report->filter, LK_BEFORE, &(double){0});
    struct stored_run *runs;
    for (size_t count; status == LEKHA_OK && (count = next_class(&list, &runs));) {
        /* Runs whose start is unknown come first, and have no place in a history. */
        for (; count && runs->start < 0; count--)
            runs++;
        size_t earlier = can_compare(list.owner) ? find_rise(runs, count) : 0;
        if (earlier && is_clearly_slower(&list, runs, earlier, count)) {
            struct lk_like_runs like = compare_sides(&list, runs, earlier, count);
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

/* `runs` are those of the current owner that are in no pair. The buffer is left empty. */
static void add_unlike(struct lk_period_comparison *comparison, struct run_list *list, struct lk_buffer *runs)
{
    const struct run_owner *owner = list->owner;
    struct lk_unlike_runs unlike = {owner->uid, owner->ranks, .program = owner->program};
    bool has_side[LK_VERSIONS] = {false};
    LK_EACH(const struct stored_run, run, list->runs)
        has_side[run->version] = true;
    unlike.reason = owner->is_unfinished                                          ? LK_UNFINISHED
                    : owner->program && has_side[LK_BEFORE] && has_side[LK_AFTER] ? LK_OTHER_BYTES
                                                                                  : LK_ONE_SIDE;
    /* From here on, a run's bytes read stand for all that it moved. */
    LK_EACH(struct stored_run, run, *runs) {
        unlike.runs[run->version]++;
        run->values[LK_METRIC_READ] = (float)lk_known_sum(run->values[LK_METRIC_READ], run->values[LK_METRIC_WRITTEN]);
    }
    LK_SORT(*runs, struct stored_run, by_version_and_start);
    const struct stored_run *side = LK_ITEMS(*runs, struct stored_run);
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        size_t count = (size_t)unlike.runs[version];
        unlike.seconds[version] = count ? quantile(list, side, count, LK_METRIC_TIME, 0.5) : LK_UNKNOWN;
        unlike.bytes[version] = count ? quantile(list, side, count, LK_METRIC_READ, 0.5) : LK_UNKNOWN;
        side += count;
    }
    list->scratch.failed |=
        !lk_keep_text(list->texts, &unlike.program) || !lk_buffer_add(&comparison->unlike, &unlike, sizeof unlike);
    runs->size = 0;
}

static int by_reason_and_runs(const void *left, const void *right)
{
    const struct lk_unlike_runs *a = left, *b = right;
    return LK_COMPARE(a->reason, b->reason)
               ?: LK_COMPARE(b->runs[LK_BEFORE] + b->runs[LK_AFTER], a->runs[LK_BEFORE] + a->runs[LK_AFTER])
               ?: strcmp(a->program ?: "", b->program ?: "") ?: LK_COMPARE(a->uid, b->uid) ?: LK_COMPARE(a->ranks, b->ranks);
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
    struct stored_run *runs;
    struct lk_buffer unpaired = {0};
    for (size_t count; status == LEKHA_OK && (count = next_class(&list, &runs));) {
        size_t earlier = 0;
        while (earlier < count && runs[earlier].version == LK_BEFORE)
            earlier++;
        if (can_compare(list.owner) && earlier && earlier < count) {
            struct lk_like_runs like = compare_sides(&list, runs, earlier, count);
            add_pair(comparison, &like);
        } else {
            list.scratch.failed |= !lk_buffer_add(&unpaired, runs, count * sizeof *runs);
        }
        if (unpaired.size && list.next_run == LK_ITEM_COUNT(list.runs, struct stored_run))
            add_unlike(comparison, &list, &unpaired);
    }
    lk_buffer_free(&unpaired);
    LK_SORT(comparison->unlike, struct lk_unlike_runs, by_reason_and_runs);
    return finish(&list, &comparison->pairs, comparison->indexes[LK_AFTER], status);
}
