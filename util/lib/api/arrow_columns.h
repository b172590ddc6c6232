/* Builds one column of an Arrow batch from the batches of a scan. */
#ifndef LK_API_ARROW_COLUMNS_H
#define LK_API_ARROW_COLUMNS_H

#include "model/log.h"

#include <lekha/arrow.h>

/* A column of the table, or the names behind its ids. */
struct lk_arrow_field {
    int column;
    bool is_name;
};

struct lk_arrow_column;

/* NULL if memory ran out. */
struct lk_arrow_column *lk_arrow_column_new(const struct lekha_table *table, struct lk_arrow_field field);

/* These two give false if memory ran out. */
bool lk_arrow_column_append(struct lk_arrow_column *column, const struct lekha_log *log,
                            const struct lekha_batch *batch);

/* Makes an array that owns the column from now on, whatever the result. */
bool lk_arrow_column_finish(struct lk_arrow_column *column, struct ArrowArray *array);

void lk_arrow_column_free(struct lk_arrow_column *column);

#endif
