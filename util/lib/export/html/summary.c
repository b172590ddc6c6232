/* Caveats, findings, interfaces and the tables of files, call sites and regions. */
#include "export/html/data.h"
#include "export/report/json.h"

#include <sys/param.h>

enum { ROWS_BY_EACH_ORDER = 150 };

static const struct lk_json_style shortened = {lk_html_text, lk_html_amount};

static void put_caveats(struct lk_json *json, const struct lk_summary *summary)
{
    uint64_t limit = lk_html_size(json) + LK_HTML_LIST_BYTES;
    lk_json_array(json, "caveats");
    for (size_t i = 0; i < LK_ITEM_COUNT(summary->caveats, struct lk_caveat) && lk_html_size(json) < limit; i++)
        lk_json_caveat(json, &shortened, &LK_ITEMS(summary->caveats, struct lk_caveat)[i]);
    lk_json_end_array(json);
}

static void put_finding(struct lk_json *json, const struct lk_summary *summary, const struct lk_finding *finding)
{
    lk_json_object(json, NULL);
    lk_html_text(json, "title", finding->title);
    lk_html_text(json, "text", finding->text);
    lk_html_text(json, "remedy", finding->remedy);
    lk_html_text(json, "component", summary->components[summary->jobs[finding->job].component].name);
    lk_json_i64(json, "jobs", (int64_t)finding->jobs);
    lk_html_amount(json, "seconds", finding->seconds);
    lk_html_amount(json, "share", finding->share);
    lk_json_i64(json, "culpritCount", (int64_t)finding->culprit_count);
    lk_json_culprits(json, &shortened, finding);
    lk_json_end_object(json);
}

static void put_findings(struct lk_json *json, const struct lk_summary *summary, const struct lk_buffer *findings)
{
    size_t count = LK_ITEM_COUNT(*findings, struct lk_finding);
    uint64_t limit = lk_html_size(json) + LK_HTML_LIST_BYTES;
    lk_json_i64(json, "findingCount", (int64_t)count);
    lk_json_array(json, "findings");
    for (size_t i = 0; i < count && lk_html_size(json) < limit; i++)
        put_finding(json, summary, &LK_ITEMS(*findings, struct lk_finding)[i]);
    lk_json_end_array(json);
}

static void put_interfaces(struct lk_json *json, const struct lk_summary *summary)
{
    lk_json_array(json, "interfaces");
    for (size_t i = 0; i < LK_INTERFACES; i++) {
        const struct lk_interface_use *use = &summary->interfaces[i];
        if (!use->is_used)
            continue;
        lk_json_object(json, NULL);
        lk_json_string(json, "name", lk_interface_names[i]);
        lk_html_amount(json, "files", use->files);
        lk_html_amount(json, "metadataCalls", use->metadata_calls);
        lk_html_amount(json, "seconds", use->seconds);
        lk_html_amounts(json, "calls", use->calls, LK_SIDES);
        lk_html_amounts(json, "bytes", use->bytes, LK_SIDES);
        lk_json_array(json, "sizes");
        for (size_t side = 0; side < LK_SIDES; side++)
            lk_html_amounts(json, NULL, use->sizes[side], LK_SIZE_BINS);
        lk_json_end_array(json);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

static void put_item(struct lk_json *json, const struct lk_summary *summary, const struct lk_item *item)
{
    lk_json_object(json, NULL);
    lk_html_text(json, "name", item->name);
    lk_html_text(json, "place", item->place);
    lk_html_text(json, "component", summary->component_count > 1 ? summary->components[item->component].name : NULL);
    lk_html_amount(json, "seconds", item->seconds);
    lk_html_amount(json, "totalSeconds", item->total_seconds);
    lk_html_amount(json, "calls", item->calls);
    lk_html_amount(json, "ranks", item->ranks);
    lk_html_amounts(json, "bytes", item->bytes, LK_SIDES);
    lk_json_end_object(json);
}

/* Puts the first items, in their present order, that `shown` does not hold yet. */
static bool put_first_items(struct lk_json *json, const struct lk_summary *summary, enum lk_item_kind kind,
                            struct lk_index *shown)
{
    size_t count = LK_ITEM_COUNT(summary->items[kind], struct lk_item);
    uint64_t limit = lk_html_size(json) + LK_HTML_LIST_BYTES / 3;
    for (size_t i = 0; i < MIN(count, ROWS_BY_EACH_ORDER) && lk_html_size(json) < limit; i++) {
        const struct lk_item *item = &LK_ITEMS(summary->items[kind], struct lk_item)[i];
        size_t known = shown->count;
        uint64_t key = lk_key_pair(lk_key_pair((uintptr_t)item->name, (uintptr_t)item->place), item->component);
        ssize_t number = lk_index_add(shown, lk_key_pair(key, kind));
        if (number < 0)
            return false;
        if ((size_t)number == known)
            put_item(json, summary, item);
    }
    return true;
}

/* A table holds the leaders by each order, so that sorting it by time, bytes or calls puts the right rows on top. */
static bool put_items(struct lk_json *json, struct lk_summary *summary)
{
    struct lk_index shown = {0};
    bool fits = true;
    lk_json_array(json, "itemCounts");
    for (size_t kind = 0; kind < LK_ITEM_KINDS; kind++)
        lk_json_i64(json, NULL, (int64_t)LK_ITEM_COUNT(summary->items[kind], struct lk_item));
    lk_json_end_array(json);
    lk_json_array(json, "items");
    for (enum lk_item_order order = LK_BY_TIME; order <= LK_BY_CALLS; order++) {
        lk_summary_sort(summary, order);
        lk_json_array(json, NULL);
        for (enum lk_item_kind kind = 0; kind < LK_ITEM_KINDS; kind++) {
            lk_json_array(json, NULL);
            fits = fits && put_first_items(json, summary, kind, &shown);
            lk_json_end_array(json);
        }
        lk_json_end_array(json);
    }
    lk_json_end_array(json);
    lk_index_free(&shown);
    return fits;
}

bool lk_html_summary(struct lk_json *json, struct lk_summary *summary, const struct lk_buffer *findings)
{
    put_caveats(json, summary);
    put_findings(json, summary, findings);
    put_interfaces(json, summary);
    return put_items(json, summary);
}
