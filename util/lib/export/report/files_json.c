/* Groups of files, folders, lookups, locks and mappings in the JSON report. */
#include "export/report/files.h"
#include "export/report/json.h"

#include <sys/param.h>

/* A loop over the entries of a list of the report, each of which is an open object within it. */
#define EACH_ENTRY(type, entry, report, key, buffer)                                                               \
    lk_json_begin_list(report, key, LK_ABRIDGED_LIST_BYTES / 4);                                                   \
    for (const type *entry = LK_ITEMS(buffer, type), *first = entry;                                               \
         lk_json_list_goes_on(report, (size_t)(entry - first), MIN((report)->top, LK_ITEM_COUNT(buffer, type))) && \
         (lk_json_object((report)->json, NULL), true);                                                             \
         lk_json_end_object((report)->json), entry++)

static void put_totals(struct lk_json *json, const struct lk_file_totals *totals)
{
    lk_json_amount(json, "files", totals->files);
    lk_json_amount(json, "total_seconds", totals->seconds);
    lk_json_amount(json, "calls", totals->calls);
    lk_json_amount(json, "metadata_calls", totals->metadata_calls);
    lk_json_bytes(json, totals->bytes);
}

static void put_groups(struct lk_report_json *report)
{
    struct lk_buffer top = {0};
    if (!lk_top_groups(report->summary, report->order, 2, report->top, &top))
        report->json->text.status = lk_no_memory(report->json->text.output->error);
    EACH_ENTRY(struct lk_file_group, group, report, "file_groups", top) {
        lk_json_text(report, "name", group->name);
        lk_json_component_name(report, "component", group->component);
        lk_json_amount(report->json, "seconds", group->seconds);
        lk_json_amount(report->json, "ranks", group->ranks);
        put_totals(report->json, &group->totals);
    }
    lk_buffer_free(&top);
}

static void put_folders(struct lk_report_json *report)
{
    EACH_ENTRY(struct lk_busy_folder, folder, report, "folders", report->summary->file_details.busy_folders) {
        lk_json_text(report, "name", folder->name);
        put_totals(report->json, &folder->totals);
    }
}

static void put_cost(struct lk_json *json, struct lk_call_cost cost)
{
    lk_json_amount(json, "calls", cost.calls);
    lk_json_amount(json, "total_seconds", cost.seconds);
}

static void put_kinds(struct lk_json *json, const char *key, const struct lk_call_cost *kinds)
{
    lk_json_object(json, key);
    for (enum lk_lookup_kind kind = 0; kind < LK_LOOKUP_KINDS; kind++) {
        if (!kinds[kind].calls)
            continue;
        lk_json_object(json, LK_TABLE(lookups)->columns[LK_COL(lookups, failed_opens) + 2 * kind].name);
        put_cost(json, kinds[kind]);
        lk_json_end_object(json);
    }
    lk_json_end_object(json);
}

static void put_lookups(struct lk_report_json *report)
{
    const struct lk_summary *summary = report->summary;
    struct lk_json *json = report->json;
    put_kinds(json, "lookup_totals", summary->file_details.lookup_kinds);
    EACH_ENTRY(struct lk_folder_lookups, folder, report, "lookups", summary->file_details.lookups) {
        const struct lk_job_summary *job = &summary->jobs[folder->job];
        lk_json_text(report, "folder", folder->name);
        lk_json_component_name(report, "component", job->component);
        lk_json_i64(json, "job", (int64_t)folder->job);
        lk_json_amount(json, "seconds", lk_io_at_stake(job, folder->all.seconds, folder->slowest_all));
        put_cost(json, folder->all);
        lk_json_amount(json, "failed_calls", folder->failed.calls);
        put_kinds(json, "kinds", folder->kinds);
        lk_json_array(json, "not_found");
        for (int i = 0; i < LK_SOUGHT_NAMES && folder->sought[i]; i++)
            lk_json_text(report, NULL, folder->sought[i]);
        lk_json_end_array(json);
    }
}

static void put_locks(struct lk_report_json *report)
{
    EACH_ENTRY(struct lk_file_locks, file, report, "locks", report->summary->file_details.locks) {
        lk_json_text(report, "name", file->name);
        lk_json_component_name(report, "component", file->component);
        put_cost(report->json, file->cost);
    }
}

static void put_mappings(struct lk_report_json *report)
{
    struct lk_json *json = report->json;
    EACH_ENTRY(struct lk_file_mappings, file, report, "mapped_files", report->summary->file_details.mappings) {
        lk_json_text(report, "name", file->name);
        lk_json_component_name(report, "component", file->component);
        lk_json_amount(json, "bytes_mapped", file->bytes);
        lk_json_amount(json, "bytes_writable", file->bytes_writable);
        lk_json_object(json, "estimates");
        lk_json_amount(json, "bytes_touched", file->bytes_touched);
        lk_json_amount(json, "major_faults", file->major_faults);
        lk_json_amount(json, "minor_faults", file->minor_faults);
        lk_json_end_object(json);
    }
}

void lk_json_file_details(struct lk_report_json *report)
{
    put_groups(report);
    put_folders(report);
    put_lookups(report);
    put_locks(report);
    put_mappings(report);
}
