/* The work that threads and processes share in indexing: reading some files, and computing their jobs' rows. */
#ifndef LK_DATABASE_INDEX_TASK_H
#define LK_DATABASE_INDEX_TASK_H

#include "database/database.h"
#include "database/index/messages.h"

/* Does the task that `task` holds from its position on, and appends the result. A bad log is no failure. */
enum lekha_status lk_task_run(FILE *task, FILE *result, const struct lk_indexing *indexing, struct lk_error *error);

/* An empty scratch file for either; NULL on failure. */
FILE *lk_task_stream(struct lk_error *error);

#endif
