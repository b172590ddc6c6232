/*
 * The rendezvous of an MPI launch. A collective would hang if some rank ran without lekha, so none is used before all
 * ranks are known to have it. Ranks count themselves in their node's spool, and nodes in a folder beside the log.
 */
#ifndef LK_JOB_RENDEZVOUS_H
#define LK_JOB_RENDEZVOUS_H

#include "job/run.h"

/* Every rank of a launch gets the same outcome. */
enum lk_rendezvous_outcome {
    LK_RENDEZVOUS_PENDING,
    LK_RENDEZVOUS_ONE_NODE,   /* All ranks have arrived, and share this spool. */
    LK_RENDEZVOUS_COMPLETE,   /* All ranks have arrived, in several spools. */
    LK_RENDEZVOUS_INCOMPLETE, /* Some rank did not arrive in time. */
};

struct lk_rendezvous {
    struct lk_spool_launch *launch; /* NULL if this rank has no place in a spool, and counts as a node by itself. */
    uint64_t key;
    uint32_t node_modules; /* The modules that some rank of this node records. */
    bool is_leader;        /* This rank acts for its node. */
    enum lk_rendezvous_outcome outcome;
};

/* Call it before MPI_Init, which normally lets no rank leave until all have entered. */
void lk_rendezvous_arrive(struct lk_rendezvous *rendezvous, struct lk_run *run, uint32_t modules);

/* Call it after MPI_Init. It fills in the outcome, after a few seconds' wait if ranks are missing. */
void lk_rendezvous_wait(struct lk_rendezvous *rendezvous, struct lk_run *run, int rank, int ranks);

/* Removes the folder of a complete rendezvous. One rank calls it, once all ranks know the outcome. */
void lk_rendezvous_clean_up(const struct lk_rendezvous *rendezvous, const struct lk_run *run);

/* A hidden name beside the log that belongs to this launch. `path` has LK_RENDEZVOUS_PATH_SIZE bytes. */
enum { LK_RENDEZVOUS_PATH_SIZE = LK_SPOOL_PATH_MAX + 80 };
char *lk_rendezvous_path(const struct lk_rendezvous *rendezvous, const struct lk_run *run, const char *suffix,
                         char *path);

#endif
