/* What the rules for findings share. */
#ifndef LK_REPORT_FINDINGS_RULES_H
#define LK_REPORT_FINDINGS_RULES_H

#include "base/quantity.h"
#include "report/findings.h"
#include "report/summary/aggregates.h"

/* The job that the rules are applied to. */
struct lk_rule_context {
    struct lk_summary *summary;
    const struct lk_job_summary *job;
    const struct lk_job_file *const *files;
    const struct lk_item *const *sites;
    size_t file_count, site_count;
    int direction; /* That of the current rule. */
};

/* What a rule found in one file, or the sum of that over all files. Each rule says what its amounts are. */
struct lk_match {
    const struct lk_file_use *use; /* NULL if it found nothing. In a sum, that of the worst file. */
    double part;                   /* Of that use's time, which is at stake. */
    double count, whole, bytes;
};

struct lk_file_rule {
    const char *kind, *title;
    int direction;
    double least_count; /* Over all files. */
    struct lk_match (*check)(const struct lk_rule_context *context, const struct lk_job_file *file);

    /* Sets the text, the remedy and the numbers. */
    void (*describe)(const struct lk_rule_context *context, const struct lk_match *sum, struct lk_finding *finding);
};

/* Ends with an entry that has no kind. */
extern const struct lk_file_rule lk_file_rules[];

/* These fill a zeroed finding, or leave its `seconds` 0. */
void lk_check_balance(const struct lk_rule_context *context, struct lk_finding *finding);
void lk_check_mpi(const struct lk_rule_context *context, struct lk_finding *finding);

void lk_add_culprit(struct lk_finding *finding, struct lk_evidence culprit);
void lk_add_number(struct lk_finding *finding, const char *name, double value);

/* The striping of the file's last used byte; NULL if it is not known. */
const struct lk_stripe_component *lk_striping_of(const struct lk_rule_context *context, const struct lk_file_use *use);

#endif
