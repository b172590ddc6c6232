/* The three forms of lekha-top's view. docs/running.md shows them. */
#ifndef LK_EXPORT_LIVE_H
#define LK_EXPORT_LIVE_H

#include "base/output.h"
#include "report/live.h"

struct lk_live_limits {
    size_t threads; /* The most lines for processes and threads in each run of the text; the other forms list all. */
    size_t files;
};

typedef enum lekha_status lk_live_writer(const struct lk_live_view *view, struct lk_live_limits limits,
                                         struct lk_output *output);

lk_live_writer lk_write_live_text;
lk_live_writer lk_write_live_json; /* One line. */
lk_live_writer lk_write_live_prometheus;

/* The rank that a launcher or MPI gave the process; LK_UNKNOWN if it has none. */
static inline int64_t lk_live_rank(const struct lk_live_process *process)
{
    return process->job->has_ranks && !lk_is_helper(process->job, process->row->rank) ? process->row->rank : LK_UNKNOWN;
}

#endif
