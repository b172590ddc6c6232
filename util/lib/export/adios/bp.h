/* All that touches the ADIOS library. After a failure, calls do nothing, and `status` keeps it. */
#ifndef LK_EXPORT_ADIOS_BP_H
#define LK_EXPORT_ADIOS_BP_H

#include "base/output.h"

#include <stdlib.h>
#include <string.h>

enum lk_bp_type { LK_BP_U32, LK_BP_U64, LK_BP_F64 };

/* Starts as {.path, .error}. Without a path, nothing is written. */
struct lk_bp {
    const char *path;
    bool grows_in_place;
    struct lk_error *error;
    enum lekha_status status;
    int64_t steps;
    uint64_t gathered_steps; /* About how many are written at once; 0 if each is written as it ends. */
    uint64_t step_bytes;     /* About what the current one has taken. */
    int64_t group, file;     /* The library's handles. */
    struct lk_output output;
    char *place; /* Where the file is now. */
};

/* An array of one step, which is written in blocks if it is too large for memory. */
struct lk_bp_array {
    const char *name;
    enum lk_bp_type type;
    size_t columns;         /* 0 for a vector. */
    uint64_t rows, written; /* The first must be set before any row is added. */
    char *block;
    size_t size, capacity;
};

/* Call it first. Many steps are much faster if they are known to be small. */
void lk_bp_open(struct lk_bp *bp, uint64_t steps, uint64_t most_bytes_of_a_step);

void lk_bp_begin_step(struct lk_bp *bp);
void lk_bp_end_step(struct lk_bp *bp);

/* These go within a step. An attribute that is empty is left out. */
void lk_bp_scalar(struct lk_bp *bp, const char *name, uint64_t value);
void lk_bp_attribute(struct lk_bp *bp, const char *value, const char *name_format, ...)
    __attribute__((format(printf, 3, 4)));

/* Makes room for a row in the array's block; false if memory ran out. */
bool lk_bp_make_room(struct lk_bp *bp, struct lk_bp_array *array);

static inline size_t lk_bp_row_size(const struct lk_bp_array *array)
{
    return (array->type == LK_BP_U32 ? 4 : 8) * (array->columns ?: 1);
}

/* The place of the next row, whose size the caller knows; NULL if memory ran out. */
static inline void *lk_bp_new_row(struct lk_bp *bp, struct lk_bp_array *array, size_t size)
{
    if (array->size == array->capacity && !lk_bp_make_room(bp, array))
        return NULL;
    array->size += size;
    return array->block + array->size - size;
}

static inline void lk_bp_add_row(struct lk_bp *bp, struct lk_bp_array *array, const void *row)
{
    void *place = lk_bp_new_row(bp, array, lk_bp_row_size(array));
    if (place)
        memcpy(place, row, lk_bp_row_size(array));
}

/* Writes what is left of the array, even if it is empty. It can then serve the next step, in the same memory. */
void lk_bp_end_array(struct lk_bp *bp, struct lk_bp_array *array);

static inline void lk_bp_free_array(struct lk_bp_array *array)
{
    free(array->block);
}

/* Keeps the first failure; the message is in `error` already. */
static inline bool lk_bp_note(struct lk_bp *bp, enum lekha_status status)
{
    return (bp->status = bp->status ?: status) == LEKHA_OK;
}

/* Returns the first failure. */
enum lekha_status lk_bp_close(struct lk_bp *bp);

#endif
