/* What the rules for findings share. */
#ifndef LK_REPORT_FINDINGS_RULES_H
#define LK_REPORT_FINDINGS_RULES_H

#include "base/quantity.h"
#include "report/findings.h"
#include "report/summary/evidence.h"

/* One job under examination. */
struct lk_case {
    struct lk_summary *summary;
    const struct lk_job_summary *job;
    size_t number;
    const struct lk_file *const *files;
    const struct lk_tally *const *sites;
    size_t file_count, site_count;
};

/* What a rule holds against one file, or summed against all. The rule says what the amounts are. */
struct lk_charge {
    const struct lk_use *use; /* In a sum: that of the worst file. */
    double part;              /* Of that use's time, which is at stake. */
    double count, whole, bytes;
};

struct lk_file_rule {
    const char *kind, *title;
    int side;
    double least_count; /* Over all files. */

    /* Leaves `use` NULL if the file is blameless. */
    struct lk_charge (*judge)(const struct lk_case *job, const struct lk_file *file, int side);

    /* Sets the text, the remedy and the numbers. */
    void (*describe)(const struct lk_case *job, const struct lk_charge *sum, int side, struct lk_finding *finding);
};

/* Ends with an entry that has no kind. */
extern const struct lk_file_rule lk_file_rules[];

/* These fill a zeroed finding, or leave its `seconds` 0. */
void lk_judge_balance(const struct lk_case *job, struct lk_finding *finding);
void lk_judge_mpi(const struct lk_case *job, struct lk_finding *finding);

void lk_blame(struct lk_finding *finding, struct lk_culprit culprit);
void lk_add_number(struct lk_finding *finding, const char *name, double value);

/* The striping of the file's last used byte; NULL if it is not known. */
const struct lk_stripe_component *lk_striping_of(const struct lk_case *job, const struct lk_use *use);

#endif
