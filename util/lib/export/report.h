/* Reports and comparisons, for the terminal, as JSON or as a page. docs/report.md and html.md show them. */
#ifndef LK_EXPORT_REPORT_H
#define LK_EXPORT_REPORT_H

#include "base/output.h"
#include "base/quantity.h"
#include "report/comparison.h"
#include "report/findings.h"
#include "report/job_counts.h"

struct lk_report {
    struct lk_summary summary;
    struct lk_buffer findings; /* struct lk_finding. */
    size_t top;                /* The most items of each kind to show. */
    enum lk_item_order order;  /* The one in which the summary's items are. */
    bool fits_screen;          /* The user did not choose `top`, so the text may show fewer. */
    bool is_crowded;           /* Set by the text's writer once it has run out of room. */
    bool lists_jobs;           /* All of them, and not only `top`. */
    bool shows_stacks;         /* Whole call stacks, in place of their sites. */
};

enum lekha_status lk_write_report_text(const struct lk_report *report, struct lk_output *output);
enum lekha_status lk_write_report_json(const struct lk_report *report, struct lk_output *output);

/* For flame graphs. It counts microseconds, bytes or calls, by the report's order. Fails if there are no stacks. */
enum lekha_status lk_write_folded_stacks(const struct lk_report *report, struct lk_output *output);

/* Three lines, marked so as to stand out after a program's own output. */
enum lekha_status lk_write_report_brief(const struct lk_report *report, struct lk_output *output);

/* What the user asked for, from which a page writes the commands for closer ones. */
struct lk_page_request {
    char *const *inputs;
    size_t input_count;
    const struct lk_selection *selection;
};

/*
 * One page that needs no other file and no network. This reads the log's events, lists the summary's caveats afresh,
 * and sorts its items by time.
 */
enum lekha_status lk_write_html(struct lk_summary *summary, const struct lk_buffer *findings,
                                const struct lk_page_request *request, struct lk_output *output);

/* These show at most `top` items. */
enum lekha_status lk_write_comparison_text(const struct lk_comparison *comparison, size_t top,
                                           struct lk_output *output);
enum lekha_status lk_write_comparison_json(const struct lk_comparison *comparison, size_t top,
                                           struct lk_output *output);

/* A value in the metric's unit. */
struct lk_quantity lk_as_metric(enum lk_metric metric, double value);

struct lk_job_counts lk_count_jobs(const struct lk_summary *summary);

struct lk_json;
struct lk_terminal;
void lk_show_job_counts(struct lk_terminal *terminal, const struct lk_job_counts *counts);
void lk_json_job_counts(struct lk_json *json, const struct lk_job_counts *counts);

#endif
