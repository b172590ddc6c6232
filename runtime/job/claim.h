/*
 * Keeps runs with the same id out of each other's spools, and fills the part of a spool's header that delivery reads.
 * format/delivery.h defines roots. A root claims its rank in the spool that it joins, and joins none where the rank is
 * taken or the run is dead.
 */
#ifndef LK_JOB_CLAIM_H
#define LK_JOB_CLAIM_H

#include "job/log_path.h"
#include "job/plan.h"

/* Returns false if the spool at run->spool_path is another run's. It takes no lock, so it cannot disturb that run. */
bool lk_run_may_join(const struct lk_run *run);

/* Fills run->header->delivery in a new spool, and warns if the log's path is taken by a file that is not a log. */
void lk_run_describe_delivery(struct lk_run *run, const struct lk_settings *settings);

/* Call it once the spool is joined. Returns false if another root has taken the rank since lk_run_may_join. */
bool lk_run_claim_rank(struct lk_run *run);

#endif
