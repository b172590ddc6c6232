/* Who fed whom, in the JSON report. */
#include "export/report/json.h"

#include <sys/param.h>

enum { ABRIDGED_FLOW_FILES = 3 };

static void put_flow(const struct lk_report_json *report, const struct lk_flow *flow)
{
    struct lk_json *json = report->json;
    size_t files = LK_ITEM_COUNT(flow->files, const char *);
    lk_json_object(json, NULL);
    lk_json_component_name(report, "from", flow->producer);
    lk_json_component_name(report, "to", flow->consumer);
    lk_json_amount(json, "bytes", flow->read.bytes + flow->messages.bytes);
    lk_json_amount(json, "messages", flow->messages.calls);
    lk_json_amount(json, "message_bytes", flow->messages.bytes);
    lk_json_amount(json, "bytes_mapped", flow->mapped_bytes);
    if (report->is_abridged) {
        lk_json_i64(json, "file_count", (int64_t)files);
        files = MIN(files, ABRIDGED_FLOW_FILES);
    }
    lk_json_array(json, "files");
    for (size_t i = 0; i < files; i++)
        lk_json_text(report, NULL, LK_ITEMS(flow->files, const char *)[i]);
    lk_json_end_array(json);
    lk_json_end_object(json);
}

void lk_json_flows(struct lk_report_json *report)
{
    size_t count = LK_ITEM_COUNT(report->summary->flows, struct lk_flow);
    if (report->is_abridged)
        lk_json_i64(report->json, "flow_count", (int64_t)count);
    lk_json_begin_list(report, "flows", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; lk_json_list_goes_on(report, i, count); i++)
        put_flow(report, &LK_ITEMS(report->summary->flows, struct lk_flow)[i]);
}
