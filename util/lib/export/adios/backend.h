/*
 * What bp.c needs of an ADIOS library. The build links one implementation: backend2.c for ADIOS2, or else backend1.c
 * for ADIOS 1. A process writes one file. These functions report failures with lk_bp_fail, after which only
 * lk_backend_close is called.
 */
#ifndef LK_EXPORT_ADIOS_BACKEND_H
#define LK_EXPORT_ADIOS_BACKEND_H

#include "export/adios/bp.h"

#define LK_BP_GROUP "TAU_metrics"

/* A scalar, or adjacent rows of an array. Index 0 of each pair is for the rows, and 1 for the columns. */
struct lk_bp_block {
    const char *name;
    enum lk_bp_type type;
    size_t dimensions, shape[2], start[2], count[2];
    const void *values; /* Never NULL. They may change once the call has returned. */
    size_t size;        /* Their bytes. */
};

/* Creates the file at bp->place. The sizes are as for lk_bp_open. */
void lk_backend_open(struct lk_bp *bp, uint64_t steps, uint64_t max_step_bytes);
void lk_backend_begin_step(struct lk_bp *bp);
void lk_backend_put(struct lk_bp *bp, const struct lk_bp_block *block);
void lk_backend_attribute(struct lk_bp *bp, const char *name, const char *text);

/* If the file grows in place, readers can see the step once this has returned. */
void lk_backend_end_step(struct lk_bp *bp);
void lk_backend_close(struct lk_bp *bp);

/* Keeps "cannot write: " and the first line of `reason`, unless there was a failure before. */
void lk_bp_fail(struct lk_bp *bp, const char *reason);

/* Fails if errno tells of a write that failed, or else with `reason` unless that is NULL. Then clears errno. */
void lk_bp_check(struct lk_bp *bp, const char *reason);

#endif
