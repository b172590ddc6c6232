/* Single files, variables, call sites and jobs taken apart by interface, by size of call and by rank. */
#ifndef LK_REPORT_BREAKDOWNS_H
#define LK_REPORT_BREAKDOWNS_H

#include "query/aggregate/grid.h"
#include "report/summary.h"

enum { LK_BREAKDOWN_BARS = 64 };
enum { LK_ROW_OF_BYTES, LK_ROW_OF_TIME };

/* What one subject did through one interface, summed over the jobs of its component unless it is a job. */
struct lk_breakdown {
    double measures[LK_MEASURE_COUNT]; /* By role. A call site has none. */
    double sizes[LK_DIRECTIONS][LK_SIZE_BINS];
    bool has_summed_rows; /* Some rows hold only a sum over all ranks, and `ranks` lacks those. */
    int64_t slowest_rank; /* By such a row; else LK_UNKNOWN. */
    double slowest_seconds;

    /* Ranks across. One row has the bytes read and written, and the other the seconds. It may have no cells. */
    struct lk_grid ranks;
};

/* A zeroed one is empty. The caller adds to `subjects` the keys of all that it wants to know about. */
struct lk_breakdowns {
    struct lk_index subjects;
    struct lk_map parts; /* struct lk_breakdown, by subject and interface. */
};

/* The keys of subjects. A file goes by the id under which the summary lists it. */
uint64_t lk_file_subject(size_t component, uint64_t id);
uint64_t lk_variable_subject(const struct lk_variable *variable);
uint64_t lk_site_subject(const struct lk_summary *summary, const struct lk_site *site);
uint64_t lk_job_subject(size_t job);

/* Reads the tables of files and of call sites once more. Free the breakdowns even if this fails. */
enum lekha_status lk_breakdowns_read(const struct lk_summary *summary, struct lk_breakdowns *breakdowns);

/* NULL if the subject did not use the interface. A call site has its one part under interface 0. */
const struct lk_breakdown *lk_breakdown_of(const struct lk_breakdowns *breakdowns, uint64_t subject,
                                           enum lk_interface_id interface);

void lk_breakdowns_free(struct lk_breakdowns *breakdowns);

#endif
