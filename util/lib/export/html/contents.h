/* What the page of a run is written from, and the writers of its parts. Each adds members to the open object. */
#ifndef LK_EXPORT_HTML_CONTENTS_H
#define LK_EXPORT_HTML_CONTENTS_H

#include "export/html/page.h"
#include "report/breakdowns.h"

/* How many of each may get details, if the page has room. */
enum { LK_DETAILED_FILES = 3000, LK_DETAILED_VARIABLES = 500, LK_DETAILED_SITES = 1000, LK_DETAILED_JOBS = 300 };

/* A zeroed one, with its first two members set, is empty. */
struct lk_page_contents {
    struct lk_summary *summary;
    const struct lk_buffer *findings;
    struct lk_buffer leaders[LK_ITEM_KINDS]; /* struct lk_item, those that the page should keep first. */
    struct lk_buffer sites;                  /* struct lk_site, by place and by falling time. */
    size_t *job_order, *component_order;     /* The numbers of all, those that the page should keep first. */
    struct lk_breakdowns breakdowns;
};

/* contents.c. Leaves the summary sorted by time. Free the contents even if this fails. */
enum lekha_status lk_page_contents_read(struct lk_page_contents *contents);
void lk_page_contents_free(struct lk_page_contents *contents);

/* The size of the page at which a part must end that may take this share of the room that is left. */
static inline uint64_t lk_page_limit(const struct lk_json *json, double share)
{
    uint64_t size = lk_json_size(json);
    return size + (size < LK_PAGE_DATA_END ? (uint64_t)(share * (double)(LK_PAGE_DATA_END - size)) : 0);
}

/* numbers.c. A number has six digits unless it is whole, which is enough to draw and to show. */
void lk_json_rounded(struct lk_json *json, const char *key, double value);
void lk_json_numbers(struct lk_json *json, const char *key, const double *values, size_t count);

/*
 * Opens an object with the axes of some grids that have the same cells, and their first `planes` amounts, counted on
 * through the grids. The caller ends the object. Returns false, and writes nothing, if the page has no room for it.
 */
bool lk_json_grids(struct lk_json *json, const char *key, const struct lk_grid *grids, int planes, double x_unit);

/* jobs.c. The first sets the two orders, and returns false if memory ran out. */
bool lk_page_order_jobs(struct lk_page_contents *contents);
void lk_json_jobs_of_page(struct lk_json *json, const struct lk_page_contents *contents,
                          const struct lk_charts *charts);

/* request.c */
void lk_json_request(struct lk_json *json, const struct lk_page_request *request);

/* details.c. The first writes a list with an entry for each interface that the subject used. */
void lk_json_layers(struct lk_json *json, const char *key, const struct lk_breakdowns *breakdowns, uint64_t subject);
void lk_json_rank_bars(struct lk_json *json, const struct lk_breakdown *part);
void lk_json_variable_layers(struct lk_json *json, const struct lk_page_contents *contents);
void lk_json_call_groups(struct lk_json *json, const struct lk_summary *summary);

/* file_tree.c and call_stacks.c. They return false if memory ran out. */
bool lk_json_file_tree(struct lk_json *json, const struct lk_page_contents *contents);
bool lk_json_call_stacks(struct lk_json *json, const struct lk_page_contents *contents);

/* charts.c. A chart that would pass LK_PAGE_DATA_END is left out. */
void lk_json_charts(struct lk_json *json, const struct lk_charts *charts);

#endif
