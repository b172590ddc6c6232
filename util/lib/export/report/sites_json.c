#include "export/report/sites_section.h"

#include <sys/param.h>

static void put_frame(const struct lk_report_json *report, const char *key, const struct lk_frame *frame)
{
    static const char *const origins[] = {"runtime", "package", "user"};
    struct lk_json *json = report->json;
    if (!frame) {
        lk_json_string(json, key, NULL);
        return;
    }
    lk_json_object(json, key);
    lk_json_text(report, "function", frame->function);
    lk_json_text(report, "file", frame->file);
    lk_json_i64(json, "line", frame->line);
    lk_json_text(report, "object", frame->object);
    lk_json_i64(json, "offset", frame->offset);
    lk_json_string(json, "origin", origins[frame->origin]);
    lk_json_end_object(json);
}

static void put_site(const struct lk_report_json *report, const struct lk_site *site)
{
    static const char *const operations[LEKHA_SITE_OPERATIONS] = {"read",     "write",         "sync",
                                                                  "metadata", "failed_lookup", "mpi"};
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    lk_json_component_name(report, "component", report->summary->jobs[site->job].component);
    lk_json_string(json, "operation", operations[site->operation]);
    lk_json_text(report, "function", site->function);
    lk_json_text(report, "target", site->target);
    lk_json_amount(json, "files", site->file_count);
    lk_json_text(report, "place", site->place);
    lk_json_amount(json, "seconds", site->seconds);
    lk_json_amount(json, "total_seconds", site->total_seconds);
    lk_json_amount(json, "calls", site->calls);
    lk_json_amount(json, "bytes", site->bytes);
    lk_json_bool(json, "estimated", site->is_estimate);
    put_frame(report, "frame", site->frame);
    put_frame(report, "caller", site->caller);
    if (report->shows_stacks) {
        lk_json_array(json, "stack");
        for (const struct lk_frame *frame = site->stack; frame; frame = frame->caller)
            put_frame(report, NULL, frame);
        lk_json_end_array(json);
    }
    lk_json_end_object(json);
}

void lk_json_sites(struct lk_report_json *report)
{
    struct lk_site_query query = {.detail = report->shows_stacks ? LK_SITES_BY_STACK : LK_SITES_BY_TARGET,
                                  .order = report->order};
    struct lk_buffer sites = {0};
    struct lk_text *text = &report->json->text;
    if (!lk_sites_find(report->summary, &query, &sites))
        text->status = text->status ?: lk_no_memory(text->output->error);
    size_t all = LK_ITEM_COUNT(sites, struct lk_site);
    lk_json_i64(report->json, "call_site_count", (int64_t)all);
    lk_json_begin_list(report, "call_sites", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; lk_json_list_goes_on(report, i, MIN(all, report->top)); i++)
        put_site(report, &LK_ITEMS(sites, struct lk_site)[i]);
    lk_buffer_free(&sites);
}
