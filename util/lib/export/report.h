/* A summary and its findings for the terminal or as JSON; docs/report.md shows both. */
#ifndef LK_EXPORT_REPORT_H
#define LK_EXPORT_REPORT_H

#include "base/output.h"
#include "report/findings.h"

struct lk_report {
    struct lk_summary summary;
    struct lk_buffer findings; /* struct lk_finding. */
    size_t top;                /* The most items of each kind to show. */
    enum lk_item_order order;  /* The one in which the summary's items are. */
    bool lists_jobs;           /* All of them, and not only `top`. */
};

enum lekha_status lk_write_report_text(const struct lk_report *report, struct lk_output *output);
enum lekha_status lk_write_report_json(const struct lk_report *report, struct lk_output *output);

/* Three lines, marked so as to stand out after a program's own output. */
enum lekha_status lk_write_report_brief(const struct lk_report *report, struct lk_output *output);

/* What darshan-analyzer tells of a set of jobs. */
enum { LK_FIFTHS = 5 };

struct lk_job_counts {
    size_t with_shared_files, with_own_files, with_interface[LK_INTERFACE_COUNT];
    size_t by_io_share[LK_FIFTHS], without_io_share; /* A fifth includes its upper bound. */
};

struct lk_job_counts lk_count_jobs(const struct lk_summary *summary);

#endif
