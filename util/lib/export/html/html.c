/* Puts the page together: its fixed parts, and between them the data. */
#include "export/html.h"

#include "export/html/data.h"
#include "format/hash.h"

#include <lekha/version.h>
#include <stdlib.h>

#define EMBED(name, file)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(lk_html_head, "head.html");
EMBED(lk_html_style, "style.css");
EMBED(lk_html_script, "page.js");

/* The ids of the summary's files, by falling bytes. An id need not be the hash of its name. */
static uint64_t *list_files(struct lk_summary *summary, size_t *count)
{
    lk_summary_sort(summary, LK_BY_BYTES);
    const struct lk_catalog *catalog = &summary->log->catalog;
    const struct lk_item *files = LK_ITEMS(summary->items[LK_FILES], struct lk_item);
    size_t listed = LK_ITEM_COUNT(summary->items[LK_FILES], struct lk_item);
    struct lk_index names = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < listed; i++)
        if (files[i].bytes[LEKHA_READ] > 0 || files[i].bytes[LEKHA_WRITE] > 0)
            fits = lk_index_add(&names, lk_name_id(files[i].name ?: "")) >= 0;
    uint64_t *ids = fits ? calloc(names.count + 1, sizeof *ids) : NULL;
    for (size_t i = 0; ids && names.count && i < LK_CATALOG_COUNT(catalog, names); i++) {
        const struct lk_names_row *name = &LK_CATALOG_ROWS(catalog, names)[i];
        ssize_t place = lk_index_find(&names, lk_name_id(name->name ?: ""));
        if (place >= 0)
            ids[place] = name->id;
    }
    *count = names.count;
    lk_index_free(&names);
    return ids;
}

static enum lekha_status write_page(struct lk_summary *summary, const struct lk_buffer *findings,
                                    const struct lk_charts *charts, struct lk_output *output)
{
    struct lk_json json = {.text.output = output, .in_page = true};
    lk_text_string(&json.text, lk_html_head);
    lk_text_string(&json.text, "<style>\n");
    lk_text_string(&json.text, lk_html_style);
    lk_text_string(&json.text, "</style>\n</head>\n<body>\n<noscript>This page needs JavaScript to draw the report. "
                               "Without --html, lekha-report gives it as text.</noscript>\n"
                               "<script id=\"data\" type=\"application/json\">");
    lk_json_object(&json, NULL);
    lk_json_string(&json, "version", LEKHA_VERSION);
    lk_html_text(&json, "input", summary->log->path);
    bool fits = lk_html_summary(&json, summary, findings);
    fits &= lk_html_jobs(&json, summary, charts);
    lk_html_charts(&json, charts);
    lk_json_end_object(&json);
    lk_text_string(&json.text, "</script>\n<script>\n\"use strict\";\n");
    lk_text_string(&json.text, lk_html_script);
    lk_text_string(&json.text, "</script>\n</body>\n</html>\n");
    return lk_text_flush(&json.text) ?: fits ? LEKHA_OK : lk_no_memory(&summary->log->error);
}

enum lekha_status lk_write_html(struct lk_summary *summary, const struct lk_buffer *findings, struct lk_output *output)
{
    size_t file_count;
    uint64_t *files = list_files(summary, &file_count);
    if (!files)
        return lk_no_memory(&summary->log->error);
    struct lk_charts charts;
    enum lekha_status status = lk_charts_read(summary->log, files, file_count, &charts);
    free(files);
    if (status == LEKHA_OK && !lk_summary_list_caveats(summary))
        status = lk_no_memory(&summary->log->error);
    status = status ?: write_page(summary, findings, &charts, output);
    lk_charts_free(&charts);
    return status;
}
