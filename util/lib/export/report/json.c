/* The report as JSON. What was not recorded is -1, as in every export. */
#include "export/report/json.h"

#include "export/report/findings_section.h"
#include "export/report/mpi_sections.h"
#include "export/report/sites_section.h"
#include "export/report/variables_section.h"

#include <math.h>

enum { FORMAT_VERSION = 1, KEPT_TEXT_BYTES = 500 };

/* clang-format off */
static lk_json_section *const sections[] = {
    lk_json_total,
    lk_json_findings,
    lk_json_caveats,
    lk_json_excluded,
    lk_json_interfaces,
    lk_json_items,
    lk_json_file_details,
    lk_json_variables,
    lk_json_sites,
    lk_json_communication,
    lk_json_in_flight,
    lk_json_components,
    lk_json_flows,
    lk_json_jobs,
};
/* clang-format on */

/* Moves back to the first byte of a character of UTF-8. */
static size_t character_at(const char *text, size_t at)
{
    for (int i = 0; i < 3 && (text[at] & 0xc0) == 0x80; i++)
        at--;
    return at;
}

void lk_json_short_string(struct lk_json *json, const char *key, const char *text)
{
    char clipped[2 * KEPT_TEXT_BYTES + 16];
    size_t length = text ? strlen(text) : 0;
    if (length >= sizeof clipped) {
        snprintf(clipped, sizeof clipped, "%.*s … %s", (int)character_at(text, KEPT_TEXT_BYTES), text,
                 text + character_at(text, length - KEPT_TEXT_BYTES));
        text = clipped;
    }
    lk_json_string(json, key, text);
}

void lk_json_text(const struct lk_report_json *report, const char *key, const char *text)
{
    (report->is_abridged ? lk_json_short_string : lk_json_string)(report->json, key, text);
}

void lk_json_component_name(const struct lk_report_json *report, const char *key, size_t component)
{
    lk_json_text(report, key, report->summary->components[component].name);
}

void lk_json_begin_list(struct lk_report_json *report, const char *key, uint64_t abridged_bytes)
{
    lk_json_array(report->json, key);
    report->list_end = report->is_abridged ? lk_json_size(report->json) + abridged_bytes : UINT64_MAX;
}

void lk_json_bytes(struct lk_json *json, const double bytes[LK_DIRECTIONS])
{
    lk_json_amount(json, "bytes_read", round(bytes[LEKHA_READ]));
    lk_json_amount(json, "bytes_written", round(bytes[LEKHA_WRITE]));
}

void lk_json_findings(struct lk_report_json *report)
{
    size_t count = LK_ITEM_COUNT(*report->findings, struct lk_finding);
    if (report->is_abridged)
        lk_json_i64(report->json, "finding_count", (int64_t)count);
    lk_json_begin_list(report, "findings", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; lk_json_list_goes_on(report, i, count); i++)
        lk_json_finding(report, &LK_ITEMS(*report->findings, struct lk_finding)[i]);
}

void lk_json_caveats(struct lk_report_json *report)
{
    lk_json_begin_list(report, "caveats", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; lk_json_list_goes_on(report, i, LK_ITEM_COUNT(report->summary->caveats, struct lk_caveat));
         i++) {
        const struct lk_caveat *caveat = &LK_ITEMS(report->summary->caveats, struct lk_caveat)[i];
        lk_json_object(report->json, NULL);
        lk_json_text(report, "kind", caveat->kind);
        lk_json_text(report, "text", caveat->text);
        lk_json_i64(report->json, "count", (int64_t)caveat->count);
        lk_json_end_object(report->json);
    }
}

void lk_json_excluded(struct lk_report_json *report)
{
    lk_json_object(report->json, "excluded");
    lk_json_amount(report->json, "calls", report->summary->excluded.calls);
    lk_json_bytes(report->json, report->summary->excluded.bytes);
    lk_json_end_object(report->json);
}

void lk_json_report(struct lk_report_json *report)
{
    lk_json_i64(report->json, "lekha_report", FORMAT_VERSION);
    for (size_t i = 0; i < LK_COUNT_OF(sections); i++)
        sections[i](report);
}

enum lekha_status lk_write_report_json(const struct lk_report *report, struct lk_output *output)
{
    struct lk_json json = {.text.output = output, .open_depth = 2};
    lk_json_object(&json, NULL);
    lk_json_report(&(struct lk_report_json){&json, &report->summary, &report->findings, .top = report->top,
                                            .order = report->order, .shows_stacks = report->shows_stacks});
    lk_json_end_line(&json);
    return lk_text_flush(&json.text);
}
