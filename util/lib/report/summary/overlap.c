/* How far intervals overlap. */
#include "base/order.h"
#include "report/summary/elapsed.h"

static int by_start(const void *left, const void *right)
{
    return LK_COMPARE(((const struct lk_work_interval *)left)->start, ((const struct lk_work_interval *)right)->start);
}

/* The heap has the earliest end on top. */
static void push(struct lk_work_interval *heap, size_t *count, struct lk_work_interval work)
{
    size_t at = (*count)++;
    for (; at && heap[(at - 1) / 2].end > work.end; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = work;
}

static void pop(struct lk_work_interval *heap, size_t *count)
{
    struct lk_work_interval last = heap[--*count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < *count; at = child) {
        child += child + 1 < *count && heap[child + 1].end < heap[child].end;
        if (heap[child].end >= last.end)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
}

/*
 * This is earliest-deadline-first scheduling on one worker, which is optimal. The heap of unfinished work reuses the
 * memory of the items that have been read.
 */
double lk_longest_busy_time(struct lk_summary *summary, struct lk_buffer *work)
{
    lk_records_check(&summary->records, !work->failed);
    LK_SORT(*work, struct lk_work_interval, by_start);
    struct lk_work_interval *items = LK_ITEMS(*work, struct lk_work_interval);
    size_t count = LK_ITEM_COUNT(*work, struct lk_work_interval), open = 0;
    double busy = 0;
    for (size_t next = 0; next < count;) {
        double now = items[next].start;
        push(items, &open, items[next++]);
        double next_start = next < count ? items[next].start : INFINITY;
        while (open && now < next_start) {
            double possible = fmax(0, fmin(items->seconds, items->end - now)), done = fmin(possible, next_start - now);
            busy += done;
            items->seconds -= done;
            now = done < possible ? next_start : now + done;
            if (done >= possible)
                pop(items, &open);
        }
    }
    lk_buffer_free(work);
    return busy;
}

double lk_group_lifetime(struct lk_summary *summary, const struct lk_job_summary *job, struct lk_process_group group)
{
    double lifetime = group.count ? group.members->end - group.members->start : 0;
    if (group.count > 1) {
        struct lk_buffer lives = {0};
        for (const struct lk_process_time *member = group.members; member < group.members + group.count; member++)
            lk_buffer_add(&lives, &(struct lk_work_interval){member->start, member->end, member->end - member->start},
                          sizeof(struct lk_work_interval));
        lifetime = lk_longest_busy_time(summary, &lives);
    }
    if (lifetime <= 0 && !(job->is_cut && group.count))
        return job->run_time;
    return job->run_time < 0 ? lifetime : fmin(lifetime, job->run_time);
}
