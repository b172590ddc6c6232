/*
 * The roll call of an MPI launch. A collective would hang if some rank ran without us, so none is used before all ranks
 * are known to be here. They count themselves in their node's spool, and the nodes in a folder beside the log.
 */
#ifndef LK_JOB_RENDEZVOUS_H
#define LK_JOB_RENDEZVOUS_H

#include "job/run.h"

enum lk_verdict {
    LK_VERDICT_PENDING,
    LK_VERDICT_ONE_NODE, /* All ranks share this spool. */
    LK_VERDICT_TOGETHER, /* All ranks are here, and every one of them learns that. */
    LK_VERDICT_APART,
};

struct lk_roll {
    struct lk_spool_launch *launch; /* NULL if this rank answers for itself alone. */
    uint64_t key;
    uint32_t node_modules; /* Those that some rank of this node records. */
    bool is_leader;        /* It speaks for its node. */
    enum lk_verdict verdict;
};

/* Before MPI_Init, which no rank leaves until all have entered. */
void lk_roll_arrive(struct lk_roll *roll, struct lk_run *run, uint32_t modules);

/* After MPI_Init: fills in the verdict. Waits a few seconds at most, and only if ranks are missing. */
void lk_roll_call(struct lk_roll *roll, struct lk_run *run, int rank, int ranks);

/* One rank calls this once all have heard that they are together. */
void lk_roll_tidy(const struct lk_roll *roll, const struct lk_run *run);

/* A hidden name of this launch's beside the log. `path` has LK_ROLL_PATH_SIZE bytes. */
enum { LK_ROLL_PATH_SIZE = LK_SPOOL_PATH_MAX + 80 };
char *lk_roll_path(const struct lk_roll *roll, const struct lk_run *run, const char *ending, char *path);

#endif
