/* Which jobs the page lists, and where they lie on its axes. */
#include "base/order.h"
#include "export/html/page.h"

#include <sys/param.h>

enum { MAX_LISTED_JOBS = 1000 }; /* More jobs than that never fit the abridged list. */

static int by_falling_run_time(const void *left, const void *right, void *jobs)
{
    size_t i = *(const size_t *)left, j = *(const size_t *)right;
    double a = ((struct lk_job_summary *)jobs)[i].run_time, b = ((struct lk_job_summary *)jobs)[j].run_time;
    return LK_COMPARE(b, a) ?: LK_COMPARE(i, j);
}

size_t *lk_page_job_order(const struct lk_summary *summary)
{
    size_t *order = calloc(summary->job_count + 1, sizeof *order);
    if (!order)
        return NULL;
    for (size_t i = 0; i < summary->job_count; i++)
        order[i] = i;
    qsort_r(order, summary->job_count, sizeof *order, by_falling_run_time, summary->jobs);
    return order;
}

void lk_json_placements(struct lk_json *json, const struct lk_charts *charts, const size_t *order)
{
    lk_json_array(json, "placements");
    for (size_t i = 0; i < MIN(charts->summary->job_count, MAX_LISTED_JOBS); i++) {
        lk_json_object(json, NULL);
        lk_json_i64(json, "number", (int64_t)order[i]);
        lk_json_real(json, "delay", charts->jobs[order[i]].delay);
        lk_json_i64(json, "firstRank", charts->jobs[order[i]].first_rank);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}
