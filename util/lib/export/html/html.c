/* Puts the page together: its fixed parts, and between them the data. */
#include "export/html/contents.h"
#include "export/report/text.h"

#include <lekha/version.h>
#include <stdlib.h>

#define EMBED(name, file)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(lk_html_head, "head.html");
EMBED(lk_html_style, "page.css");
EMBED(lk_html_script, "page.js");

/* The report's JSON, abridged. It has no files or call sites, of which the page has fuller lists. */
static void put_report(struct lk_json *json, const struct lk_page_contents *contents, const struct lk_charts *charts)
{
    struct lk_summary abridged = *contents->summary;
    lk_json_array(json, "itemCounts");
    for (int kind = 0; kind < LK_ITEM_KINDS; kind++) {
        lk_json_i64(json, NULL, (int64_t)LK_ITEM_COUNT(abridged.items[kind], struct lk_item));
        abridged.items[kind] = kind == LK_FILES ? (struct lk_buffer){0} : contents->leaders[kind];
    }
    lk_json_end_array(json);
    abridged.sites = NULL;
    lk_json_report(&(struct lk_report_json){json, &abridged, contents->findings, SIZE_MAX, contents->job_order,
                                            contents->component_order, .is_abridged = true});
    lk_json_jobs_of_page(json, contents, charts);
}

/* Each part takes no more than its share of the room that those before it have left. */
static bool put_data(struct lk_json *json, const struct lk_page_contents *contents, const struct lk_charts *charts,
                     const struct lk_page_request *request)
{
    lk_json_object(json, NULL);
    lk_json_string(json, "version", LEKHA_VERSION);
    lk_json_short_string(json, "input", contents->summary->log->path);
    lk_json_string(json, "absence", lk_reason_for_absence(contents->summary));
    lk_json_request(json, request);
    put_report(json, contents, charts);
    if (!lk_json_call_stacks(json, contents))
        return false;
    lk_json_call_groups(json, contents->summary);
    lk_json_variable_layers(json, contents);
    if (!lk_json_file_tree(json, contents))
        return false;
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

/* The script is one block, in which a name that two of its files declare is an error. */
enum lekha_status lk_page_end(struct lk_json *json)
{
    lk_text_string(&json->text, "</script>\n<script>\n\"use strict\";\n{\n");
    lk_text_string(&json->text, lk_html_script);
    lk_text_string(&json->text, "}\n</script>\n</body>\n</html>\n");
    return lk_text_flush(&json->text);
}

static enum lekha_status write_page(const struct lk_page_contents *contents, const struct lk_charts *charts,
                                    const struct lk_page_request *request, struct lk_output *output)
{
    struct lk_json json = lk_page_begin(output);
    if (!lk_summary_list_caveats(contents->summary) || !put_data(&json, contents, charts, request))
        return lk_no_memory(&contents->summary->log->error);
    return lk_page_end(&json);
}

enum lekha_status lk_write_html(struct lk_summary *summary, const struct lk_buffer *findings,
                                const struct lk_page_request *request, struct lk_output *output)
{
    struct lk_charts charts;
    struct lk_page_contents contents = {.summary = summary, findings};
    lk_summary_sort(summary, LK_BY_BYTES);
    enum lekha_status status = lk_charts_read(summary, &charts) ?: lk_page_contents_read(&contents);
    status = status ?: write_page(&contents, &charts, request, output);
    lk_page_contents_free(&contents);
    lk_charts_free(&charts);
    return status;
}
