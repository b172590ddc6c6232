/* The one writer of a report's JSON, for lekha-report --json and for the page. */
#ifndef LK_EXPORT_REPORT_JSON_H
#define LK_EXPORT_REPORT_JSON_H

#include "export/json/writer.h"
#include "export/report.h"
#include "report/charts.h"

enum { LK_ABRIDGED_LIST_BYTES = 250000 };

struct lk_report_json {
    struct lk_json *json;
    const struct lk_summary *summary;
    const struct lk_buffer *findings;
    size_t top;                    /* The most items of each kind. */
    const size_t *job_order;       /* The numbers of all jobs; NULL for the summary's order. */
    const size_t *component_order; /* Likewise. */

    /*
     * Bounds the size. Long texts lose their middle, a flow names three files, and each list ends after
     * LK_ABRIDGED_LIST_BYTES, and that of the jobs after twice as many. Members tell how long the lists were.
     */
    bool is_abridged;
    uint64_t list_end;

    enum lk_item_order order; /* These two are as in struct lk_report. */
    bool shows_stacks;
};

/* Adds all sections to the open object. */
void lk_json_report(struct lk_report_json *report);

/* A section adds members to the open object. It has a line here, and one in the list of json.c. */
typedef void lk_json_section(struct lk_report_json *report);

lk_json_section lk_json_total;
lk_json_section lk_json_findings;
lk_json_section lk_json_caveats;
lk_json_section lk_json_excluded;
lk_json_section lk_json_interfaces;
lk_json_section lk_json_items;
lk_json_section lk_json_file_details;
lk_json_section lk_json_components;
lk_json_section lk_json_flows;
lk_json_section lk_json_jobs;

/* Users' text, which is shortened in an abridged report. NULL gives null. */
void lk_json_text(const struct lk_report_json *report, const char *key, const char *text);
void lk_json_component_name(const struct lk_report_json *report, const char *key, size_t component);

/* Writes bytes_read and bytes_written. */
void lk_json_bytes(struct lk_json *json, const double bytes[LK_DIRECTIONS]);

static inline uint64_t lk_json_size(const struct lk_json *json)
{
    return json->text.output->size + json->text.used;
}

/* Opens a list that an abridged report ends after `abridged_bytes`. */
void lk_json_begin_list(struct lk_report_json *report, const char *key, uint64_t abridged_bytes);

/* Whether the list gets entry `index` of `count`. If not, this ends the list. */
static inline bool lk_json_list_goes_on(const struct lk_report_json *report, size_t index, size_t count)
{
    if (index < count && lk_json_size(report->json) < report->list_end)
        return true;
    lk_json_end_array(report->json);
    return false;
}

/* Writes the member `elapsed`. */
void lk_json_elapsed(struct lk_json *json, const struct lk_elapsed *elapsed);

void lk_json_rank_load(struct lk_json *json, const char *key, const struct lk_job_summary *job,
                       const struct lk_rank_load *rank);

/* Like lk_json_string, but a text of over 1,000 bytes loses its middle. */
void lk_json_short_string(struct lk_json *json, const char *key, const char *text);

#endif
