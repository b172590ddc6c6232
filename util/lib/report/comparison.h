/* What changed from one summary to another. docs/diff.md says what is paired with what. */
#ifndef LK_REPORT_COMPARISON_H
#define LK_REPORT_COMPARISON_H

#include "report/findings.h"

enum lk_version { LK_BEFORE, LK_AFTER, LK_VERSIONS };

enum lk_measure {
    LK_MEASURE_TIME, /* A component's run time, or an item's seconds. */
    LK_MEASURE_IO_TIME,
    LK_MEASURE_MPI_TIME,
    LK_MEASURE_READ,
    LK_MEASURE_WRITTEN,
    LK_MEASURE_CALLS,
    LK_MEASURE_METADATA_CALLS,
    LK_MEASURES,
};

/* As in JSON and in --threshold. */
extern const char *const lk_measure_names[LK_MEASURES];

static inline bool lk_measures_time(enum lk_measure measure)
{
    return measure <= LK_MEASURE_MPI_TIME;
}

/* The total, a component or an item, on both sides. */
struct lk_change {
    enum lk_item_kind kind;         /* Of an item. */
    const char *component;          /* NULL in the total. */
    const char *names[LK_VERSIONS]; /* NULL on a side that lacks it. */
    const char *place;
    double values[LK_VERSIONS][LK_MEASURES]; /* 0 on a side that lacks it; LK_UNKNOWN if not recorded. */
    double weight;                           /* The largest change of a measure, as a part of that measure's total. */
};

struct lk_finding_change {
    const char *component;
    const struct lk_finding *findings[LK_VERSIONS]; /* NULL on a side that lacks it. */
};

/* Starts zeroed. The caller fills `summaries` and `findings`, and lk_comparison_free frees those too. */
struct lk_comparison {
    struct lk_summary summaries[LK_VERSIONS];
    struct lk_buffer findings[LK_VERSIONS];

    struct lk_change total;
    struct lk_buffer components;      /* struct lk_change: all of them. */
    struct lk_buffer items;           /* struct lk_change: those that changed, by falling weight. */
    struct lk_buffer finding_changes; /* struct lk_finding_change. */
    bool is_one_sided[LK_ITEM_KINDS]; /* Only one log has any such items, so they are not compared. */
};

/* False if memory ran out. */
bool lk_compare(struct lk_comparison *comparison);
void lk_comparison_free(struct lk_comparison *comparison);

/* By how much a measure grew; 0 unless both sides record it, and for less than the clocks resolve. */
double lk_growth(const struct lk_change *change, enum lk_measure measure);

#endif
