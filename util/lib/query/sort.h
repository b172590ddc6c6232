/* Sorts the rows of batches by chosen columns, stably and in bounded memory, through base/sort.h. */
#ifndef LK_QUERY_SORT_H
#define LK_QUERY_SORT_H

#include "base/error.h"
#include "model/batch.h"

enum { LK_SORT_MAX_KEYS = 8, LK_SORT_MEMORY = 24 << 20 };

/* The column holds numbers, not text. An absent field sorts as its -1. */
struct lk_sort_key {
    int column;
    bool descending;
};

struct lk_sort {
    const struct lekha_table *table; /* Need not be one of the model's. */
    struct lk_sort_key keys[LK_SORT_MAX_KEYS];
    int key_count; /* The first key matters most. */
    size_t memory; /* Roughly, in bytes; 0 for LK_SORT_MEMORY. */
};

struct lk_sorter;

/* NULL if memory ran out, which the functions below accept. Failures go to `error`. */
struct lk_sorter *lk_sorter_open(const struct lk_sort *sort, struct lk_error *error);

/* Adds rows, all before the first lk_sorter_next. After a failure, does nothing and returns it again. */
enum lekha_status lk_sorter_add(struct lk_sorter *sorter, const struct lekha_batch *batch);

/* How many rows it takes without a scratch file. */
size_t lk_sorter_capacity(const struct lk_sorter *sorter);

/* The next rows in order, valid until the next call; NULL at the end or on failure. */
const struct lekha_batch *lk_sorter_next(struct lk_sorter *sorter);

/* The first failure so far. Closing returns it too. */
enum lekha_status lk_sorter_status(const struct lk_sorter *sorter);
enum lekha_status lk_sorter_close(struct lk_sorter *sorter);

#endif
