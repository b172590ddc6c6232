/* The interfaces and the top files, MPI call sites and regions in the JSON report. */
#include "export/report/json.h"

#include <sys/param.h>

void lk_json_interfaces(struct lk_report_json *report)
{
    const struct lk_summary *summary = report->summary;
    struct lk_json *json = report->json;
    lk_json_object(json, "interfaces");
    for (int i = 0; i < LK_INTERFACE_COUNT; i++) {
        const struct lk_interface_summary *interface = &summary->interfaces[i];
        const double *measures = interface->total.measures;
        if (!interface->is_used)
            continue;
        lk_json_object(json, lk_interfaces[i].name);
        lk_json_amount(json, "files", interface->files);
        lk_json_amount(json, "reads", measures[LK_ROLE_READS]);
        lk_json_amount(json, "writes", measures[LK_ROLE_WRITES]);
        lk_json_amount(json, "metadata_calls", lk_metadata_calls(measures));
        lk_json_bytes(json, &measures[LK_ROLE_BYTES_READ]);
        lk_json_amount(json, "seconds", interface->seconds);
        if (i == LK_INTERFACE_POSIX) {
            lk_json_amount(json, "sequential", lk_known_total(&measures[LK_ROLE_SEQUENTIAL_READS]));
            lk_json_amount(json, "unaligned_in_file", measures[LK_ROLE_UNALIGNED_IN_FILE]);
            lk_json_amount(json, "unaligned_in_memory", measures[LK_ROLE_UNALIGNED_IN_MEMORY]);
        } else if (i == LK_INTERFACE_MPIIO) {
            lk_json_amount(json, "collective", measures[LK_ROLE_COLLECTIVE]);
            lk_json_amount(json, "nonblocking", measures[LK_ROLE_NONBLOCKING]);
        }
        lk_json_end_object(json);
    }
    lk_json_end_object(json);
}

static void put_item(const struct lk_report_json *report, const struct lk_item *item, enum lk_item_kind kind)
{
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    lk_json_text(report, "name", item->name);
    lk_json_component_name(report, "component", item->component);
    lk_json_amount(json, "seconds", item->seconds);
    lk_json_amount(json, "total_seconds", item->total_seconds);
    lk_json_amount(json, "calls", item->calls);
    lk_json_amount(json, "ranks", item->ranks);
    if (kind == LK_SITES) {
        lk_json_text(report, "place", item->place);
        lk_json_amount(json, "bytes_received", item->bytes[LEKHA_READ]);
        lk_json_amount(json, "bytes_sent", item->bytes[LEKHA_WRITE]);
    } else {
        lk_json_bytes(json, item->bytes);
    }
    if (kind == LK_FILES) {
        lk_json_amount(json, "metadata_calls", item->metadata_calls);
        lk_json_amount(json, "readers", item->active_ranks[LEKHA_READ]);
        lk_json_amount(json, "writers", item->active_ranks[LEKHA_WRITE]);
    }
    lk_json_end_object(json);
}

void lk_json_items(struct lk_report_json *report)
{
    static const char *const item_keys[LK_ITEM_KINDS] = {"files", "sites", "regions"};
    const struct lk_summary *summary = report->summary;
    for (enum lk_item_kind kind = 0; kind < LK_ITEM_KINDS; kind++) {
        size_t count = MIN(report->top, LK_ITEM_COUNT(summary->items[kind], struct lk_item));
        lk_json_begin_list(report, item_keys[kind], LK_ABRIDGED_LIST_BYTES);
        for (size_t i = 0; lk_json_list_goes_on(report, i, count); i++)
            put_item(report, &LK_ITEMS(summary->items[kind], struct lk_item)[i], kind);
    }
}
