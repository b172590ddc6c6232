/*
 * What is worth changing in a job, root causes first. docs/findings.md gives the rules, and
 * docs/reference/measurement.md the model that ranks them.
 * Text is unescaped, as in a summary.
 */
#ifndef LK_REPORT_FINDINGS_H
#define LK_REPORT_FINDINGS_H

#include "report/summary.h"

enum { LK_MAX_EVIDENCE = 3, LK_MAX_NUMBERS = 6 };

#define LK_USUAL_LEAST_STAKE 0.05

enum lk_evidence_type {
    LK_EVIDENCE_FILE,
    LK_EVIDENCE_FILE_GROUP,
    LK_EVIDENCE_FOLDER,
    LK_EVIDENCE_MPI_CALL,
    LK_EVIDENCE_DATASET,
    LK_EVIDENCE_CALL_SITE,
    LK_EVIDENCE_TYPES
};

/* Something in the log that a finding rests on, and its time. */
struct lk_evidence {
    enum lk_evidence_type type;
    uint64_t id, site;        /* The ids of `name` and `place` in the log; 0 if there is none. */
    const char *name, *place; /* `place` is where a call was made, or the file of a dataset; or NULL. */
    double seconds;
    size_t files;     /* Of a group of files, those at fault. */
    bool is_estimate; /* The time comes from samples. */
};

struct lk_evidence_list {
    struct lk_evidence worst[LK_MAX_EVIDENCE]; /* By falling time. */
    size_t count;                              /* All of them, of which only the first are kept. */
};

struct lk_finding {
    const char *kind;  /* One word for scripts, such as small_writes. */
    const char *title; /* A few words. */
    const char *text;  /* A sentence with the numbers. */
    const char *remedy;
    size_t job;       /* Its place in the summary: of a component's jobs, the one with the most at stake. */
    size_t jobs;      /* The jobs of that component that have this finding. */
    double seconds;   /* At stake in that job: elapsed time, on the rank that it costs most. Findings may overlap. */
    double share;     /* Of the job's run time, up to 1; or LK_UNKNOWN. */
    double saving;    /* The seconds that its remedy is expected to save, after those of the findings before it. */
    ssize_t cause;    /* The place in the list of the finding whose remedy also removes most of this one; or -1. */
    bool is_resolved; /* It has a cause, whose remedy leaves too little of it to be worth a remedy of its own. */
    bool is_estimate; /* The time at stake comes from a model, since it is spent outside the recorded calls. */
    struct lk_number {
        const char *name; /* NULL ends the list. */
        double value;
    } numbers[LK_MAX_NUMBERS + 1];
    struct lk_evidence_list culprits;        /* Files, folders or MPI calls, with their part of the time at stake. */
    struct lk_evidence_list groups;          /* The culprits that are named alike, with their part together. */
    struct lk_evidence_list datasets, sites; /* Those behind the culprits, with their own time. */
};

/*
 * Makes a struct lk_finding of each that has `least_stake` of its job's run time at stake. Root causes come by falling
 * `saving`, each followed by its consequences. The caller frees the buffer; the texts are the summary's.
 */
enum lekha_status lk_findings_find(struct lk_summary *summary, double least_stake, struct lk_buffer *findings);

/* The same for each job on its own, by rising `job`. */
enum lekha_status lk_findings_of_each_job(struct lk_summary *summary, double least_stake, struct lk_buffer *findings);

#endif
