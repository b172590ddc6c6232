/* The JSON that the page's script draws. page/data.d.ts gives its shape, which is private to the page. */
#ifndef LK_EXPORT_HTML_DATA_H
#define LK_EXPORT_HTML_DATA_H

#include "export/json/writer.h"
#include "report/charts.h"
#include "report/findings.h"

/*
 * What keeps the page under 5 MB: each of eight lists ends at LK_HTML_LIST_BYTES, the maps and series have a bounded
 * number of cells, and plots of offsets, which come last, end at LK_HTML_BYTES.
 */
enum { LK_HTML_LIST_BYTES = 150000, LK_HTML_BYTES = 4700000 };

static inline uint64_t lk_html_size(const struct lk_json *json)
{
    return json->text.output->size + json->text.used;
}

/* Six digits; null for what is not finite. */
void lk_html_real(struct lk_json *json, const char *key, double value);

/* The same, and null for LK_UNKNOWN. Whole numbers stay exact. */
void lk_html_amount(struct lk_json *json, const char *key, double value);
void lk_html_amounts(struct lk_json *json, const char *key, const double *values, size_t count);

/* Very long text loses its middle. */
void lk_html_text(struct lk_json *json, const char *key, const char *text);

/* These add members to the open object. Those that return bool give false if memory ran out. */
bool lk_html_summary(struct lk_json *json, struct lk_summary *summary, const struct lk_buffer *findings);
bool lk_html_jobs(struct lk_json *json, const struct lk_summary *summary, const struct lk_charts *charts);
void lk_html_charts(struct lk_json *json, const struct lk_charts *charts);

#endif
