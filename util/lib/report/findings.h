/* What is worth changing, by the time at stake. docs/report.md gives the rules. Text is unescaped, as in a summary. */
#ifndef LK_REPORT_FINDINGS_H
#define LK_REPORT_FINDINGS_H

#include "report/summary.h"

enum { LK_MAX_CULPRITS = 3, LK_MAX_NUMBERS = 6 };

#define LK_USUAL_LEAST_STAKE 0.05

/* A file or call site, and its part of the time at stake. */
struct lk_culprit {
    const char *name, *place; /* As in struct lk_item. */
    double seconds;
};

struct lk_finding {
    const char *kind;  /* One word for scripts, such as small_writes. */
    const char *title; /* A few words. */
    const char *text;  /* A sentence with the numbers. */
    const char *remedy;
    size_t job;     /* Its place in the summary: of a component's jobs, the one with the most at stake. */
    size_t jobs;    /* The jobs of that component that have this finding. */
    double seconds; /* At stake in that job, on the rank that it costs most. Findings may overlap. */
    double share;   /* Of the job's run time, up to 1; or LK_UNKNOWN. */
    struct lk_number {
        const char *name; /* NULL ends the list. */
        double value;
    } numbers[LK_MAX_NUMBERS + 1];
    struct lk_culprit culprits[LK_MAX_CULPRITS]; /* The worst first. */
    size_t culprit_count;                        /* All of them, of which only the first are listed. */
};

/*
 * Makes a struct lk_finding of each that has `least_stake` of its job's run time at stake, the greatest first. The
 * caller frees the buffer; the texts are the summary's.
 */
enum lekha_status lk_findings_find(struct lk_summary *summary, double least_stake, struct lk_buffer *findings);

#endif
