/* What changed from one summary to another. docs/report.md says what is paired with what. */
#ifndef LK_REPORT_COMPARISON_H
#define LK_REPORT_COMPARISON_H

#include "report/findings.h"

enum lk_version { LK_BEFORE, LK_AFTER, LK_VERSIONS };

enum lk_metric {
    LK_METRIC_TIME, /* A component's run time, or an item's seconds. */
    LK_METRIC_IO_TIME,
    LK_METRIC_MPI_TIME,
    LK_METRIC_READ,
    LK_METRIC_WRITTEN,
    LK_METRIC_CALLS,
    LK_METRIC_METADATA_CALLS,
    LK_METRICS,
};

/* As in JSON and in --threshold. */
extern const char *const lk_metric_names[LK_METRICS];

static inline bool lk_metric_is_time(enum lk_metric metric)
{
    return metric <= LK_METRIC_MPI_TIME;
}

/* The total, a component or an item, on both sides. */
struct lk_difference {
    enum lk_item_kind kind;                 /* Of an item. */
    const char *component;                  /* NULL in the total. */
    const char *names[LK_VERSIONS];         /* NULL on a side that lacks it. */
    const char *places[LK_VERSIONS];        /* Of a call site: its costliest line on each side, or NULL. */
    double values[LK_VERSIONS][LK_METRICS]; /* 0 on a side that lacks it; LK_UNKNOWN if not recorded. */
    size_t files[LK_VERSIONS];              /* Of a group of files, whose pattern is its name; else 0. */
    double seconds_in_group[LK_VERSIONS];   /* Of a file: its part of the time of its group in the report. */
    double weight;                          /* The largest change of a metric, as a part of that metric's total. */

    /* Of a call site whose values come from samples: the changes that sampling alone could explain. */
    bool is_estimate;
    double uncertainty[LK_METRICS];
};

struct lk_finding_change {
    const char *component;
    const struct lk_finding *findings[LK_VERSIONS]; /* NULL on a side that lacks it. */
};

/* Starts zeroed. The caller fills `summaries` and `findings`, and lk_comparison_free frees those too. */
struct lk_comparison {
    struct lk_summary summaries[LK_VERSIONS];
    struct lk_buffer findings[LK_VERSIONS];

    struct lk_difference total;
    struct lk_buffer components;      /* struct lk_difference: all of them. */
    struct lk_buffer items;           /* struct lk_difference: those that changed, by falling weight. */
    struct lk_buffer finding_changes; /* struct lk_finding_change. */
    bool is_one_sided[LK_ITEM_KINDS]; /* Only one log has any such items, so they are not compared. */
};

/* False if memory ran out. */
bool lk_compare(struct lk_comparison *comparison);
void lk_comparison_free(struct lk_comparison *comparison);

/* By how much a metric grew; 0 unless both sides record it, and for less than clocks or samples resolve. */
double lk_growth(const struct lk_difference *change, enum lk_metric metric);

#endif
