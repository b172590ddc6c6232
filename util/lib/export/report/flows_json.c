/* Who fed whom, in the JSON report. An abridged report has the largest flows, and of each the largest files. */
#include "base/order.h"
#include "export/report/json.h"

#include <sys/param.h>

/* The flows of an abridged report share this many files, but each may name the least, and none more than the most. */
enum { SHARED_FILES = 1500, LEAST_FILES = 3, MOST_FILES = 200, MOST_BYTES_OF_FILES = 40000 };

static double volume_of(const struct lk_flow *flow)
{
    return flow->read.bytes + flow->messages.bytes + flow->mapped_bytes;
}

static int largest_flow_first(const void *left, const void *right)
{
    const struct lk_flow *a = left, *b = right;
    return LK_COMPARE(volume_of(b), volume_of(a)) ?: LK_COMPARE(a->producer, b->producer) ?: LK_COMPARE(a->consumer, b->consumer);
}

static int largest_file_first(const void *left, const void *right)
{
    const struct lk_flow_file *a = left, *b = right;
    return LK_COMPARE(b->bytes + b->mapped_bytes, a->bytes + a->mapped_bytes) ?: strcmp(a->name, b->name);
}

/* The copy is empty if memory ran out, which the output then reports. */
static struct lk_buffer sorted_copy(struct lk_json *json, const struct lk_buffer *list, size_t size,
                                    int (*compare)(const void *, const void *))
{
    struct lk_buffer copy = {0};
    if (list->size && !lk_buffer_add(&copy, list->bytes, list->size))
        json->text.status = lk_no_memory(json->text.output->error);
    lk_buffer_sort(&copy, size, compare);
    return copy;
}

static void put_largest_files(const struct lk_report_json *report, const struct lk_flow *flow)
{
    struct lk_json *json = report->json;
    struct lk_buffer files = sorted_copy(json, &flow->files, sizeof(struct lk_flow_file), largest_file_first);
    size_t count = LK_ITEM_COUNT(files, struct lk_flow_file);
    size_t share = MAX(SHARED_FILES / LK_ITEM_COUNT(report->summary->flows, struct lk_flow), LEAST_FILES);
    uint64_t end = lk_json_size(json) + MOST_BYTES_OF_FILES;
    lk_json_i64(json, "file_count", (int64_t)count);
    lk_json_array(json, "files");
    for (size_t i = 0; i < MIN(count, MIN(share, MOST_FILES)) && lk_json_size(json) < end; i++) {
        const struct lk_flow_file *file = &LK_ITEMS(files, struct lk_flow_file)[i];
        lk_json_object(json, NULL);
        lk_json_text(report, "name", file->name);
        lk_json_amount(json, "bytes", file->bytes);
        lk_json_amount(json, "bytes_mapped", file->mapped_bytes);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
    lk_buffer_free(&files);
}

static void put_flow(const struct lk_report_json *report, const struct lk_flow *flow)
{
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    lk_json_component_name(report, "from", flow->producer);
    lk_json_component_name(report, "to", flow->consumer);
    lk_json_amount(json, "bytes", flow->read.bytes + flow->messages.bytes);
    lk_json_amount(json, "messages", flow->messages.calls);
    lk_json_amount(json, "message_bytes", flow->messages.bytes);
    lk_json_amount(json, "bytes_mapped", flow->mapped_bytes);
    if (report->is_abridged) {
        put_largest_files(report, flow);
    } else {
        lk_json_array(json, "files");
        LK_EACH(const struct lk_flow_file, file, flow->files)
            lk_json_text(report, NULL, file->name);
        lk_json_end_array(json);
    }
    lk_json_end_object(json);
}

void lk_json_flows(struct lk_report_json *report)
{
    const struct lk_buffer *flows = &report->summary->flows;
    struct lk_buffer sorted = {0};
    if (report->is_abridged) {
        sorted = sorted_copy(report->json, flows, sizeof(struct lk_flow), largest_flow_first);
        lk_json_i64(report->json, "flow_count", (int64_t)LK_ITEM_COUNT(*flows, struct lk_flow));
        flows = &sorted;
    }
    lk_json_begin_list(report, "flows", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; lk_json_list_goes_on(report, i, LK_ITEM_COUNT(*flows, struct lk_flow)); i++)
        put_flow(report, &LK_ITEMS(*flows, struct lk_flow)[i]);
    lk_buffer_free(&sorted);
}
