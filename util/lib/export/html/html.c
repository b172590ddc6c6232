/* Puts the page together: its fixed parts, and between them the data. */
#include "export/html/page.h"

#include <lekha/version.h>
#include <stdlib.h>
#include <sys/param.h>

enum { LEADERS = 150 };

#define EMBED(name, file)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(lk_html_head, "head.html");
EMBED(lk_html_style, "page.css");
EMBED(lk_html_script, "page.js");

/*
 * Leaves in the summary, which is sorted by bytes, only the leaders by each order, so that sorting a table puts the
 * right rows on top. They are interleaved, so that a list that is cut short still has the first of each order.
 */
static bool keep_leaders(struct lk_summary *summary)
{
    struct lk_item(*leaders)[LEADERS][LK_ITEM_ORDERS] = calloc(LK_ITEM_KINDS, sizeof *leaders);
    bool has_memory = leaders;
    for (int turn = 0; has_memory && turn < LK_ITEM_ORDERS; turn++) {
        if (turn)
            lk_summary_sort(summary, (LK_BY_BYTES + turn) % LK_ITEM_ORDERS);
        for (int kind = 0; kind < LK_ITEM_KINDS; kind++)
            for (size_t i = 0; i < MIN(LEADERS, LK_ITEM_COUNT(summary->items[kind], struct lk_item)); i++)
                leaders[kind][i][turn] = LK_ITEMS(summary->items[kind], struct lk_item)[i];
    }
    for (int kind = 0; has_memory && kind < LK_ITEM_KINDS; kind++) {
        struct lk_map kept = {0};
        for (size_t i = 0; i < LEADERS * LK_ITEM_ORDERS; i++) {
            const struct lk_item *item = &leaders[kind][i / LK_ITEM_ORDERS][i % LK_ITEM_ORDERS];
            if (item->name)
                lk_map_entry(&kept, lk_key_pair(lk_key_pair(item->id, item->site), item->component), item,
                             sizeof *item);
        }
        has_memory = !kept.items.failed;
        lk_index_free(&kept.keys);
        lk_buffer_free(&summary->items[kind]);
        summary->items[kind] = kept.items;
    }
    free(leaders);
    return has_memory;
}

/* The data is the report's JSON, abridged, and then the charts. */
static bool put_data(struct lk_json *json, struct lk_summary *summary, const struct lk_buffer *findings,
                     const struct lk_charts *charts)
{
    lk_json_object(json, NULL);
    lk_json_string(json, "version", LEKHA_VERSION);
    lk_json_short_string(json, "input", summary->log->path);
    lk_json_array(json, "itemCounts");
    for (int kind = 0; kind < LK_ITEM_KINDS; kind++)
        lk_json_i64(json, NULL, (int64_t)LK_ITEM_COUNT(summary->items[kind], struct lk_item));
    lk_json_end_array(json);
    size_t *order = keep_leaders(summary) ? lk_page_job_order(summary) : NULL;
    if (!order)
        return false;
    lk_json_report(&(struct lk_report_json){json, summary, findings, SIZE_MAX, order, .is_abridged = true});
    lk_json_placements(json, charts, order);
    free(order);
    lk_json_charts(json, charts);
    lk_json_end_object(json);
    return true;
}

struct lk_json lk_page_begin(struct lk_output *output)
{
    struct lk_json json = {.text.output = output, .in_page = true};
    lk_text_string(&json.text, lk_html_head);
    lk_text_string(&json.text, "<style>\n");
    lk_text_string(&json.text, lk_html_style);
    lk_text_string(&json.text, "</style>\n</head>\n<body>\n<noscript>This page needs JavaScript to draw the report. "
                               "Without --html, lekha-report gives it as text.</noscript>\n"
                               "<script id=\"data\" type=\"application/json\">");
    return json;
}

enum lekha_status lk_page_end(struct lk_json *json)
{
    lk_text_string(&json->text, "</script>\n<script>\n\"use strict\";\n");
    lk_text_string(&json->text, lk_html_script);
    lk_text_string(&json->text, "</script>\n</body>\n</html>\n");
    return lk_text_flush(&json->text);
}

static enum lekha_status write_page(struct lk_summary *summary, const struct lk_buffer *findings,
                                    const struct lk_charts *charts, struct lk_output *output)
{
    struct lk_json json = lk_page_begin(output);
    if (!lk_summary_list_caveats(summary) || !put_data(&json, summary, findings, charts))
        return lk_no_memory(&summary->log->error);
    return lk_page_end(&json);
}

enum lekha_status lk_write_html(struct lk_summary *summary, const struct lk_buffer *findings, struct lk_output *output)
{
    struct lk_charts charts;
    lk_summary_sort(summary, LK_BY_BYTES);
    enum lekha_status status = lk_charts_read(summary, &charts) ?: write_page(summary, findings, &charts, output);
    lk_charts_free(&charts);
    return status;
}
