/* The report of an archive and the comparison of two periods as JSON. Members that a job's report has mean the same. */
#include "export/report/archive_json.h"

#include <sys/param.h>

enum { FORMAT_VERSION = 1, MAX_NOTICES_IN_PAGE = 30 };

static void put_text(struct lk_json *json, const char *key, const char *text)
{
    (json->in_page ? lk_json_short_string : lk_json_string)(json, key, text);
}

void lk_json_user(struct lk_json *json, int64_t uid)
{
    lk_json_i64(json, "uid", uid);
    lk_json_string(json, "user", uid < 0 ? NULL : lk_as_user(uid).text);
}

void lk_json_job_group(struct lk_json *json, const char *key, const struct lk_job_group *group, unsigned keys)
{
    lk_json_object(json, key);
    if (keys & LK_BY_PERIOD) {
        lk_json_string(json, "period", lk_as_period(group->period, keys).text);
        lk_json_i64(json, "period_start", group->period);
    }
    if (keys & LK_BY_USER)
        lk_json_user(json, group->uid);
    if (keys & LK_BY_PROGRAM)
        put_text(json, "program", group->program);
    if (keys & LK_BY_FILESYSTEM)
        put_text(json, "filesystem", group->mount);
    if (keys & LK_BY_COMPONENT)
        put_text(json, "name", group->component);
    lk_json_amount(json, "jobs", group->jobs);
    lk_json_amount(json, "ranks", group->ranks);
    lk_json_amount(json, "run_seconds", group->run_time);
    lk_json_amount(json, "io_seconds", group->io_time);
    lk_json_amount(json, "mpi_seconds", group->mpi_time);
    lk_json_bytes(json, group->bytes);
    lk_json_amount(json, "node_hours", group->node_hours);
    lk_json_amount(json, "io_node_hours", group->io_node_hours);
    lk_json_end_object(json);
}

/* The grouping by component alone is the member `components`, and the others are called such as by_user_week. */
static void put_grouping(struct lk_json *json, const struct lk_grouping_of_jobs *grouping)
{
    char name[80] = "by", *end = name + strlen(name);
    for (int i = 0; lk_group_key_names[i]; i++)
        if (grouping->keys >> i & 1)
            end = stpcpy(stpcpy(end, "_"), lk_group_key_names[i]);
    lk_json_array(json, grouping->keys == LK_BY_COMPONENT ? "components" : name);
    LK_EACH(const struct lk_job_group, group, grouping->groups.items)
        lk_json_job_group(json, NULL, group, grouping->keys);
    lk_json_end_array(json);
}

void lk_json_finding_cost(struct lk_json *json, const struct lk_finding_cost *cost)
{
    lk_json_object(json, NULL);
    put_text(json, "kind", cost->kind);
    put_text(json, "program", cost->program);
    lk_json_amount(json, "jobs", cost->jobs);
    lk_json_amount(json, "node_hours", cost->node_hours);
    put_text(json, "title", cost->title);
    put_text(json, "log", cost->log);
    put_text(json, "component", cost->component);
    lk_json_amount(json, "seconds", cost->seconds);
    lk_json_amount(json, "share", cost->share);
    put_text(json, "culprit", cost->culprit);
    put_text(json, "site", cost->site);
    put_text(json, "text", cost->text);
    put_text(json, "remedy", cost->remedy);
    lk_json_end_object(json);
}

static void put_findings(struct lk_json *json, const struct lk_archive_report *report)
{
    lk_json_array(json, "findings");
    for (size_t i = 0; i < MIN(report->findings.keys.count, report->top); i++)
        lk_json_finding_cost(json, &LK_MAP_ITEMS(report->findings, struct lk_finding_cost)[i]);
    lk_json_end_array(json);
}

static void put_metrics(struct lk_json *json, const double values[LK_METRICS])
{
    for (enum lk_metric metric = 0; metric < LK_METRICS; metric++)
        lk_json_amount(json, lk_metric_names[metric], values[metric]);
}

void lk_json_like_runs(struct lk_json *json, const struct lk_like_runs *like)
{
    lk_json_object(json, NULL);
    put_text(json, "program", like->program);
    lk_json_user(json, like->uid);
    lk_json_i64(json, "ranks", like->ranks);
    lk_json_amount(json, "since", like->changed_at);
    lk_json_amount(json, "node_hours", like->node_hours);
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        lk_json_object(json, version ? "after" : "before");
        lk_json_amount(json, "runs", like->runs[version]);
        put_metrics(json, like->medians[version]);
        lk_json_end_object(json);
    }
    lk_json_end_object(json);
}

static void put_like_runs(struct lk_json *json, const char *key, const struct lk_buffer *list)
{
    lk_json_array(json, key);
    LK_EACH(const struct lk_like_runs, like, *list)
        lk_json_like_runs(json, like);
    lk_json_end_array(json);
}

static void put_unlike_runs(struct lk_json *json, const struct lk_buffer *list)
{
    static const char *const reasons[] = {"other_bytes", "one_side", "unfinished"};
    lk_json_array(json, "not_compared");
    LK_EACH(const struct lk_unlike_runs, unlike, *list) {
        lk_json_object(json, NULL);
        put_text(json, "program", unlike->program);
        lk_json_user(json, unlike->uid);
        lk_json_i64(json, "ranks", unlike->ranks);
        lk_json_string(json, "reason", reasons[unlike->reason]);
        for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
            lk_json_object(json, version ? "after" : "before");
            lk_json_amount(json, "runs", unlike->runs[version]);
            lk_json_amount(json, "seconds", unlike->seconds[version]);
            lk_json_amount(json, "bytes", unlike->bytes[version]);
            lk_json_end_object(json);
        }
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

struct job_list_writer {
    struct lk_json *json;
    bool has_path;
};

static void put_job(void *context, const struct lk_listed_job *job)
{
    const struct job_list_writer *writer = context;
    struct lk_json *json = writer->json;
    const struct lk_job_totals_row *row = &job->totals;
    lk_json_object(json, NULL);
    lk_json_string(json, "log", row->log);
    lk_json_string(json, "component", row->component);
    lk_json_string(json, "program", row->program);
    lk_json_string(json, "command", row->command);
    lk_json_string(json, "source", row->source);
    lk_json_user(json, row->uid);
    lk_json_i64(json, "job_id", row->job_id);
    lk_json_amount(json, "start", floor(row->start));
    lk_json_i64(json, "ranks", row->ranks);
    lk_json_amount(json, "run_seconds", row->run_seconds);
    lk_json_amount(json, "io_seconds", row->io_seconds);
    lk_json_amount(json, "mpi_seconds", row->mpi_seconds);
    lk_json_i64(json, "bytes_read", row->bytes_read);
    lk_json_i64(json, "bytes_written", row->bytes_written);
    if (writer->has_path) {
        lk_json_object(json, "touched");
        lk_json_bool(json, "is_certain", !job->is_uncertain);
        lk_json_bytes(json, job->touched_bytes);
        lk_json_end_object(json);
    }
    lk_json_end_object(json);
}

static void put_caveat(struct lk_json *json, const char *kind, size_t count, const char *text)
{
    if (!count)
        return;
    lk_json_object(json, NULL);
    put_text(json, "kind", kind);
    lk_json_string(json, "text", text);
    lk_json_i64(json, "count", (int64_t)count);
    lk_json_end_object(json);
}

void lk_json_archive_caveats(struct lk_json *json, const struct lk_archive_report *report)
{
    lk_json_array(json, "caveats");
    put_caveat(json, "pending", report->pending, "lekha-index has not finished, so some jobs may lack logs");
    put_caveat(json, "damaged", report->bad_logs, "some logs are damaged or cannot be read");
    LK_EACH(const struct lk_caveat, kind, report->notices.items)
        if ((strcmp(kind->kind, "damaged") != 0 || !report->bad_logs) &&
            (!json->in_page || kind - LK_MAP_ITEMS(report->notices, struct lk_caveat) < MAX_NOTICES_IN_PAGE))
            put_caveat(json, kind->kind, kind->count, "some jobs have a notice of this kind");
    lk_json_end_array(json);
}

enum lekha_status lk_write_archive_json(const struct lk_archive_report *report, const struct lk_archive_layout *layout,
                                        struct lk_output *output)
{
    struct lk_json json = {.text.output = output, .open_depth = 2};
    enum lekha_status status = LEKHA_OK;
    lk_json_object(&json, NULL);
    lk_json_i64(&json, "lekha_report", FORMAT_VERSION);
    lk_json_bool(&json, "is_archive", true);
    lk_json_string(&json, "selection", layout->selection);
    lk_json_job_group(&json, "total", &report->total, 0);
    for (int i = 0; i < LK_MAX_GROUPINGS; i++)
        if (report->groupings[i].keys)
            put_grouping(&json, &report->groupings[i]);
    if (report->wants_findings)
        put_findings(&json, report);
    if (report->wants_slower)
        put_like_runs(&json, "slower", &report->slower);
    lk_json_archive_caveats(&json, report);
    if (report->wants_counts)
        lk_json_job_counts(&json, &report->counts);
    if (layout->lists_jobs) {
        lk_json_array(&json, "jobs");
        status = lk_archive_list_jobs(report->index, report->filter, put_job,
                                      &(struct job_list_writer){&json, report->filter->touched});
        lk_json_end_array(&json);
    }
    lk_json_end_line(&json);
    return status ?: lk_text_flush(&json.text);
}

enum lekha_status lk_write_periods_json(const struct lk_period_comparison *comparison,
                                        const char *const names[LK_VERSIONS], const struct lk_archive_layout *layout,
                                        struct lk_output *output)
{
    struct lk_json json = {.text.output = output, .open_depth = 2};
    lk_json_object(&json, NULL);
    lk_json_i64(&json, "lekha_diff", FORMAT_VERSION);
    lk_json_bool(&json, "is_archive", true);
    lk_json_string(&json, "selection", layout->selection);
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        lk_json_object(&json, version ? "after" : "before");
        lk_json_string(&json, "name", names[version]);
        lk_json_amount(&json, "jobs", comparison->jobs[version]);
        lk_json_amount(&json, "compared", comparison->compared[version]);
        put_metrics(&json, comparison->total.values[version]);
        lk_json_end_object(&json);
    }
    put_like_runs(&json, "like_runs", &comparison->pairs);
    put_unlike_runs(&json, &comparison->unlike);
    lk_json_end_line(&json);
    return lk_text_flush(&json.text);
}
