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
    size_t top;              /* The most items of each kind. */
    const size_t *job_order; /* The numbers of all jobs; NULL for the summary's order. */

    /*
     * Bounds the size. Long texts lose their middle, a flow names three files, and each of seven lists ends after
     * LK_ABRIDGED_LIST_BYTES, and that of the jobs after twice as many. Members tell how long the lists were.
     */
    bool is_abridged;
    uint64_t list_end;
};

/* These add members to the open object: all of the report, or only its caveats. */
void lk_json_report(struct lk_report_json *report);
void lk_json_caveats(struct lk_report_json *report);

/* html/charts.c: the shape is in page/data.d.ts. Heatmaps and offsets are left out once they would pass 5 MB. */
void lk_json_charts(struct lk_json *json, const struct lk_charts *charts);

void lk_json_rank_load(struct lk_json *json, const char *key, const struct lk_job_summary *job,
                       const struct lk_rank_load *rank);

/* Like lk_json_string, but a text of over 1,000 bytes loses its middle. */
void lk_json_short_string(struct lk_json *json, const char *key, const char *text);

static inline uint64_t lk_json_size(const struct lk_json *json)
{
    return json->text.output->size + json->text.used;
}

#endif
