#include "export/report/json.h"

#include <sys/param.h>

enum { FORMAT_VERSION = 1 };

static const char *const sides[LK_VERSIONS] = {"a", "b"};

static void put_sides(struct lk_json *json, const struct lk_difference *change, bool is_item)
{
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        if (!change->names[version]) {
            lk_json_string(json, sides[version], NULL);
            continue;
        }
        lk_json_object(json, sides[version]);
        if (change->component)
            lk_json_string(json, "name", change->names[version]);
        if (change->files[version])
            lk_json_i64(json, "files", (int64_t)change->files[version]);
        if (change->places[version])
            lk_json_string(json, "place", change->places[version]);
        for (enum lk_metric metric = 0; metric < LK_METRICS; metric++)
            if (!is_item || (metric != LK_METRIC_IO_TIME && metric != LK_METRIC_MPI_TIME))
                lk_json_amount(json, lk_metric_names[metric], change->values[version][metric]);
        lk_json_end_object(json);
    }
}

static void put_items(struct lk_json *json, const struct lk_comparison *comparison, size_t top)
{
    static const char *const kinds[LK_ITEM_KINDS] = {"file", "site", "region"};
    size_t all = LK_ITEM_COUNT(comparison->items, struct lk_difference);
    lk_json_i64(json, "change_count", (int64_t)all);
    lk_json_array(json, "changes");
    for (size_t i = 0; i < MIN(all, top); i++) {
        const struct lk_difference *change = &LK_ITEMS(comparison->items, struct lk_difference)[i];
        lk_json_object(json, NULL);
        lk_json_string(json, "kind", kinds[change->kind]);
        lk_json_string(json, "component", change->component);
        lk_json_string(json, "place", change->places[LK_AFTER] ?: change->places[LK_BEFORE]);
        lk_json_bool(json, "estimated", change->is_estimate);
        lk_json_amount(json, "weight", change->weight);
        put_sides(json, change, true);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

static void put_findings(struct lk_json *json, const struct lk_comparison *comparison)
{
    lk_json_array(json, "findings");
    LK_EACH(const struct lk_finding_change, change, comparison->finding_changes) {
        lk_json_object(json, NULL);
        lk_json_string(json, "kind", (change->findings[LK_AFTER] ?: change->findings[LK_BEFORE])->kind);
        lk_json_string(json, "component", change->component);
        for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
            if (change->findings[version])
                lk_json_amount(json, sides[version], change->findings[version]->seconds);
            else
                lk_json_string(json, sides[version], NULL);
        }
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

enum lekha_status lk_write_comparison_json(const struct lk_comparison *comparison, size_t top, struct lk_output *output)
{
    struct lk_json json = {.text.output = output, .open_depth = 2};
    lk_json_object(&json, NULL);
    lk_json_i64(&json, "lekha_diff", FORMAT_VERSION);
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        lk_json_object(&json, sides[version]);
        lk_json_string(&json, "log", comparison->summaries[version].log->path);
        lk_json_string(&json, "selection", comparison->summaries[version].selection);
        lk_json_elapsed(&json, &comparison->summaries[version].total.elapsed);
        lk_json_bool(&json, "time_is_estimated", comparison->summaries[version].total.is_time_estimated);
        lk_json_caveats(&(struct lk_report_json){&json, .summary = &comparison->summaries[version]});
        lk_json_end_object(&json);
    }
    lk_json_object(&json, "total");
    put_sides(&json, &comparison->total, false);
    lk_json_end_object(&json);
    lk_json_array(&json, "components");
    LK_EACH(const struct lk_difference, change, comparison->components) {
        lk_json_object(&json, NULL);
        put_sides(&json, change, false);
        lk_json_end_object(&json);
    }
    lk_json_end_array(&json);
    put_items(&json, comparison, top);
    put_findings(&json, comparison);
    lk_json_end_line(&json);
    return lk_text_flush(&json.text);
}
