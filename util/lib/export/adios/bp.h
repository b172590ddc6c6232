/* An ADIOS file of steps, scalars, arrays and attributes. After a failure, calls do nothing and `status` keeps it. */
#ifndef LK_EXPORT_ADIOS_BP_H
#define LK_EXPORT_ADIOS_BP_H

#include "base/file_set.h"

#include <stdlib.h>
#include <string.h>

enum lk_bp_type { LK_BP_U32, LK_BP_U64, LK_BP_F64 };

/* Starts as {.path, .error}. Without a path, nothing is written. */
struct lk_bp {
    const char *path;
    bool grows_in_place; /* The file appears with its first step, and not only when it is whole. */
    bool is_private;
    struct lk_error *error;
    enum lekha_status status;
    int64_t steps;
    struct lk_file_set output;
    char place[PATH_MAX + 64]; /* The path that the library writes to; empty until it is opened. */
};

/* Whether the library's time grows with the square of the number of steps. */
extern const bool lk_bp_is_slow_with_many_steps;

/* An array of one step, which is written in blocks if it is too large for memory. */
struct lk_bp_array {
    const char *name;
    enum lk_bp_type type;
    size_t columns;         /* 0 for a vector. */
    uint64_t rows, written; /* Set `rows`, the number in this step, before adding the first. */
    char *block;            /* The caller frees it. */
    size_t size, capacity;
};

/* Opens the file unless it is open. The expected number of steps and their size let ADIOS 1 write many at once. */
void lk_bp_open(struct lk_bp *bp, uint64_t steps, uint64_t max_step_bytes);

void lk_bp_begin_step(struct lk_bp *bp);
void lk_bp_end_step(struct lk_bp *bp);

/* These go within a step. An attribute that is empty is left out. */
void lk_bp_scalar(struct lk_bp *bp, const char *name, uint64_t value);
void lk_bp_attribute(struct lk_bp *bp, const char *value, const char *name_format, ...)
    __attribute__((format(printf, 3, 4)));

/* Allocates the array's block, or writes it if it is full. Returns false if memory ran out. */
bool lk_bp_reserve_row(struct lk_bp *bp, struct lk_bp_array *array);

static inline size_t lk_bp_row_size(const struct lk_bp_array *array)
{
    return (array->type == LK_BP_U32 ? 4 : 8) * (array->columns ?: 1);
}

/* The place of the next row, whose size the caller knows; NULL if memory ran out. */
static inline void *lk_bp_new_row(struct lk_bp *bp, struct lk_bp_array *array, size_t size)
{
    if (array->size == array->capacity && !lk_bp_reserve_row(bp, array))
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

/* Keeps the first failure; the message is in `error` already. */
static inline bool lk_bp_note(struct lk_bp *bp, enum lekha_status status)
{
    return (bp->status = bp->status ?: status) == LEKHA_OK;
}

/* Notes that memory ran out, unless `has_memory`. Returns whether all is still well. */
static inline bool lk_bp_require(struct lk_bp *bp, bool has_memory)
{
    return lk_bp_note(bp, has_memory ? LEKHA_OK : lk_no_memory(bp->error)) && has_memory;
}

/* Puts the file in place unless there was a failure, and returns the first failure. */
enum lekha_status lk_bp_close(struct lk_bp *bp);

#endif
