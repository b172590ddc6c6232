/* The data of an archive's page. page/archive.d.ts has the shape. Each list is bounded, and sums up what it leaves out.
 */
#include "database/archive/load.h"
#include "export/html/command_text.h"
#include "export/html/page.h"
#include "export/report/archive_json.h"

#include <lekha/version.h>
#include <sys/param.h>

/* The load takes at most 2.9 MB. The jobs come last, and end early enough for one more of the largest size. */
enum { GROUPS_BYTES = 200000, FINDINGS_BYTES = 300000, SLOWER_BYTES = 150000 };
enum { JOBS_BYTES = 1500000, LARGEST_JOB_BYTES = 250000 };
enum { FILESYSTEMS_OF_JOB = 4, FILES_OF_JOB = 4, FINDINGS_OF_JOB = 3 };

static void put_others(struct lk_json *json, const struct lk_job_group *groups, const size_t *order, size_t count)
{
    struct lk_job_group others = lk_no_jobs;
    for (size_t i = 0; i < count; i++) {
        const struct lk_job_group *group = &groups[order[i]];
        others.jobs += group->jobs;
        lk_add_known(&others.node_hours, group->node_hours);
        lk_add_known(&others.io_node_hours, group->io_node_hours);
        for (int direction = 0; direction < LK_DIRECTIONS; direction++)
            lk_add_known(&others.bytes[direction], group->bytes[direction]);
    }
    lk_json_i64(json, "otherCount", (int64_t)count);
    lk_json_job_group(json, "others", &others, 0);
}

/* Six digits are enough to draw and to show. A bin in which the series has nothing is left out. */
static void put_series(struct lk_json *json, const struct lk_archive_load *load, int grouping, size_t series)
{
    lk_json_array(json, NULL);
    LK_EACH(const struct lk_load_bin, bin, load->bins.items) {
        const double *amounts = bin->amounts[grouping][series];
        bool has_any = false;
        for (int measure = 0; measure < LK_LOAD_MEASURES; measure++)
            has_any |= amounts[measure] > 0;
        if (!has_any)
            continue;
        lk_json_array(json, NULL);
        lk_json_i64(json, NULL, bin - LK_MAP_ITEMS(load->bins, struct lk_load_bin));
        for (int measure = 0; measure < LK_LOAD_MEASURES; measure++) {
            lk_json_member(json, NULL);
            lk_text_format(&json->text, measure == LK_LOAD_JOBS ? "%.0f" : "%.6g", fmin(amounts[measure], 1e99));
        }
        lk_json_end_array(json);
    }
    lk_json_end_array(json);
}

static void put_grouping(struct lk_json *json, const struct lk_archive_report *report, int number)
{
    const struct lk_grouping_of_jobs *grouping = &report->groupings[number];
    const struct lk_job_group *groups = LK_MAP_ITEMS(grouping->groups, struct lk_job_group);
    const size_t *order = report->load->orders[number];
    size_t count = grouping->groups.keys.count, listed = 0;
    uint64_t end = lk_json_size(json) + GROUPS_BYTES;
    lk_json_object(json, NULL);
    lk_json_array(json, "groups");
    for (; listed < count && (listed < LK_LOAD_SERIES || lk_json_size(json) < end); listed++)
        lk_json_job_group(json, NULL, &groups[order[listed]], grouping->keys);
    lk_json_end_array(json);
    put_others(json, groups, order + listed, count - listed);
    lk_json_array(json, "series");
    for (size_t series = 0; series < MIN(count, LK_LOAD_SERIES + 1); series++)
        put_series(json, report->load, number, series);
    lk_json_end_array(json);
    lk_json_i64(json, "namedSeries", (int64_t)MIN(count, LK_LOAD_SERIES));
    lk_json_end_object(json);
}

static void put_load(struct lk_json *json, const struct lk_archive_report *report)
{
    const struct lk_archive_load *load = report->load;
    lk_json_amount(json, "firstStart", load->starts.from);
    lk_json_amount(json, "lastStart", load->starts.until);
    lk_json_amount(json, "undatedJobs", load->undated_jobs);
    lk_json_amount(json, "step", load->step);
    lk_json_array(json, "binStarts");
    LK_EACH(const struct lk_load_bin, bin, load->bins.items)
        lk_json_amount(json, NULL, LK_LOAD_ORIGIN + (double)bin->number * load->step);
    lk_json_end_array(json);
    lk_json_array(json, "groupings");
    for (int i = 0; i < LK_LOAD_GROUPINGS; i++)
        put_grouping(json, report, i);
    lk_json_end_array(json);
}

static void put_findings(struct lk_json *json, const struct lk_archive_report *report)
{
    const struct lk_finding_cost *costs = LK_MAP_ITEMS(report->findings, struct lk_finding_cost);
    size_t count = report->findings.keys.count;
    uint64_t end = lk_json_size(json) + FINDINGS_BYTES;
    lk_json_i64(json, "finding_count", (int64_t)count);
    lk_json_array(json, "findings");
    for (size_t i = 0; i < MIN(count, report->top) && lk_json_size(json) < end; i++)
        lk_json_finding_cost(json, &costs[i]);
    lk_json_end_array(json);
}

static void put_slower(struct lk_json *json, const struct lk_archive_report *report)
{
    size_t count = LK_ITEM_COUNT(report->slower, struct lk_like_runs);
    uint64_t end = lk_json_size(json) + SLOWER_BYTES;
    lk_json_i64(json, "slower_count", (int64_t)count);
    lk_json_array(json, "slower");
    for (size_t i = 0; i < count && lk_json_size(json) < end; i++)
        lk_json_like_runs(json, &LK_ITEMS(report->slower, struct lk_like_runs)[i]);
    lk_json_end_array(json);
}

struct job_writer {
    struct lk_json *json;
    bool keeps_whole_command;
};

static void put_identity(void *context, const union lk_derived_row *row)
{
    const struct job_writer *writer = context;
    struct lk_json *json = writer->json;
    const struct lk_job_totals_row *job = &row->totals;
    lk_json_short_string(json, "log", job->log);
    lk_json_short_string(json, "program", job->program);
    lk_json_command(json, job->command, writer->keeps_whole_command);
    lk_json_user(json, job->uid);
    lk_json_i64(json, "job_id", job->job_id);
    lk_json_i64(json, "nodes", job->nodes);
    lk_json_i64(json, "files", job->files);
    lk_json_i64(json, "finished", job->finished);
    lk_json_short_string(json, "interfaces", job->interfaces);
}

static void put_place(struct lk_json *json, const char *name, int64_t files, double seconds, int64_t read,
                      int64_t written)
{
    lk_json_object(json, NULL);
    lk_json_short_string(json, "name", name);
    lk_json_i64(json, "files", files);
    lk_json_amount(json, "io_seconds", isfinite(seconds) ? seconds : LK_UNKNOWN);
    lk_json_bytes(json, (const double[]){(double)read, (double)written});
    lk_json_end_object(json);
}

static void put_filesystem(void *json, const union lk_derived_row *row)
{
    const struct lk_job_filesystems_row *use = &row->filesystem;
    put_place(json, use->mount, use->files, use->io_seconds, use->bytes_read, use->bytes_written);
}

static void put_file(void *json, const union lk_derived_row *row)
{
    const struct lk_job_files_row *file = &row->file;
    put_place(json, file->path, file->files, file->io_seconds, file->bytes_read, file->bytes_written);
}

static void put_finding(void *json, const union lk_derived_row *row)
{
    const struct lk_job_findings_row *finding = &row->finding;
    lk_json_object(json, NULL);
    lk_json_short_string(json, "kind", finding->kind);
    lk_json_short_string(json, "title", finding->title);
    lk_json_short_string(json, "culprit", finding->culprit);
    lk_json_amount(json, "seconds", finding->seconds);
    lk_json_amount(json, "share", finding->share);
    lk_json_end_object(json);
}

/* The figures are those that the filter keeps, as in the total. */
static enum lekha_status put_job(struct job_writer *writer, struct lekha_log *index, const struct lk_job_group *job)
{
    const struct {
        const char *key;
        const struct lekha_table *table;
        int limit;
        void (*put)(void *json, const union lk_derived_row *row);
    } lists[] = {{"filesystems", LK_TABLE(job_filesystems), FILESYSTEMS_OF_JOB, put_filesystem},
                 {"costliestFiles", LK_TABLE(job_files), FILES_OF_JOB, put_file},
                 {"findings", LK_TABLE(job_findings), FINDINGS_OF_JOB, put_finding}};
    struct lk_json *json = writer->json;
    lk_json_object(json, NULL);
    lk_json_amount(json, "start", job->starts.from);
    lk_json_job_group(json, "sums", job, 0);
    enum lekha_status status =
        lk_archive_visit_job(index, job->last_job, LK_TABLE(job_totals), 1, put_identity, writer);
    for (size_t i = 0; i < LK_COUNT_OF(lists); i++) {
        lk_json_array(json, lists[i].key);
        status =
            status ?: lk_archive_visit_job(index, job->last_job, lists[i].table, lists[i].limit, lists[i].put, json);
        lk_json_end_array(json);
    }
    lk_json_end_object(json);
    return status;
}

static enum lekha_status put_jobs(struct lk_json *json, const struct lk_archive_report *report)
{
    const struct lk_job_group *jobs = LK_ITEMS(report->load->leaders, struct lk_job_group);
    size_t count = LK_ITEM_COUNT(report->load->leaders, struct lk_job_group);
    uint64_t start = lk_json_size(json), end = MIN(start + JOBS_BYTES, LK_PAGE_DATA_END - LARGEST_JOB_BYTES);
    enum lekha_status status = LEKHA_OK;
    lk_json_array(json, "jobs");
    for (size_t i = 0; status == LEKHA_OK && i < count && lk_json_size(json) < end; i++) {
        bool has_room = i < LK_LEADERS_WITH_WHOLE_COMMANDS || lk_json_size(json) < start + (end - start) / 2;
        status = put_job(&(struct job_writer){json, has_room}, report->index, &jobs[i]);
    }
    lk_json_end_array(json);
    return status;
}

enum lekha_status lk_write_archive_html(const struct lk_archive_report *report, const struct lk_page_command *command,
                                        struct lk_output *output)
{
    struct lk_json json = lk_page_begin(output);
    lk_json_object(&json, NULL);
    lk_json_bool(&json, "is_archive", true);
    lk_json_string(&json, "version", LEKHA_VERSION);
    lk_json_short_string(&json, "input", report->index->path);
    lk_json_words(&json, "inputs", (const char *const *)command->inputs, command->input_count);
    lk_json_words(&json, "options", LK_ITEMS(*command->options, const char *),
                  LK_ITEM_COUNT(*command->options, const char *));
    lk_json_i64(&json, "firstGrouping", command->keys & LK_BY_USER ? 0 : command->keys & LK_BY_FILESYSTEM ? 2 : 1);
    lk_json_job_group(&json, "total", &report->total, 0);
    lk_json_archive_caveats(&json, report);
    put_load(&json, report);
    put_findings(&json, report);
    put_slower(&json, report);
    enum lekha_status status = put_jobs(&json, report);
    lk_json_end_object(&json);
    return status ?: lk_page_end(&json);
}
