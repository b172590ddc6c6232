/* A few workers that take one thread of a timeline after another, so that few are in hand however many there are. */
#ifndef LK_TRACE_CREW_H
#define LK_TRACE_CREW_H

#include "trace/timeline.h"

enum { LK_MAX_WORKERS = 4 };

/* `worker` is below LK_MAX_WORKERS, and does one task at a time. `error` is that worker's own. */
typedef enum lekha_status lk_task(void *context, int worker, uint32_t thread, struct lk_error *error);

/* Does the task for each thread, until one fails. Its message goes to `error`. */
enum lekha_status lk_crew_run(const struct lk_timeline *timeline, lk_task *task, void *context, struct lk_error *error);

#endif
