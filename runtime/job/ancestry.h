/* What a process learns of its run from LEKHA_RUN, or works out if it is a root, and hands down to its children. */
#ifndef LK_JOB_ANCESTRY_H
#define LK_JOB_ANCESTRY_H

#include <stdint.h>

/* LEKHA_RUN carries this as an array of numbers, so every field is a uint64_t. format/delivery.h defines roots. */
struct lk_ancestry {
    uint64_t spool_key;  /* Names the spool. It is the run's id, plus 1 for each spool of another run with that id. */
    uint64_t root_spool; /* As in struct lk_spool_delivery; 0 until a root has joined a spool. */
    uint64_t root_rank;  /* The root's rank plus 1 if the run's id may repeat, and else 0. */
    uint64_t root_start_ns, earlier_file; /* When the root began, and what was at the log's path then. */
    uint64_t is_log_named;                /* 1 if a setting gave the log's whole name. */
    uint64_t includes_launcher;           /* 1 if the root is no MPI rank, so that any mpirun runs below it. */
    uint64_t job_id;                      /* The root's job id plus 1, or 0 if it has none. */
    uint64_t launch;            /* A unique number for the nearest recorded mpirun above this process; 0 if none. */
    uint64_t launcher_identity; /* The `variables_hash` of the nearest recorded launcher above this process. */

    /* lk_run_join fills these. */
    uint64_t spool_family;                                /* Shared by the spools that one packer collects. */
    uint64_t origin_ticks, origin_monotonic_ns, uses_tsc; /* That spool's clock, for a process that cannot open it. */
};

#endif
