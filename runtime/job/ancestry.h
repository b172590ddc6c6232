/* What a process learns of its run from LEKHA_RUN, or works out if it is a root, and hands down to its children. */
#ifndef LK_JOB_ANCESTRY_H
#define LK_JOB_ANCESTRY_H

#include <stdint.h>

struct lk_ancestry {
    uint64_t spool_key;  /* Names the spool. It is the run's id, plus 1 for each spool of another run with that id. */
    uint64_t root_spool; /* As in struct lk_spool_delivery; 0 until a root has joined a spool. */
    uint64_t root_rank;  /* The root's rank plus 1 if the run's id may repeat, and else 0. */
    uint64_t launch;     /* A unique number for the nearest recorded mpirun above this process; 0 if there is none. */
    uint64_t launcher_identity; /* A hash of the rank variables of that mpirun. */
};

#endif
