/*
 * Chooses the times of snapshots. A snapshot repeats each message that is in flight, so whether one appears twice would
 * depend on chance. Each snapshot therefore moves a little, to a moment without any, if there is one.
 */
#include "trace/store.h"

/* The moments to choose from divide the time between two snapshots evenly. */
enum { MOMENTS = 64, FARTHEST_MOVE = MOMENTS / 8 };

static uint64_t step_of(const struct lk_timeline *timeline)
{
    return timeline->length / (timeline->options.snapshots + 1);
}

static uint64_t moment_count(const struct lk_timeline *timeline)
{
    return (uint64_t)(timeline->options.snapshots + 1) * MOMENTS;
}

static uint64_t time_of(const struct lk_timeline *timeline, uint64_t moment)
{
    return moment / MOMENTS * step_of(timeline) + moment % MOMENTS * (step_of(timeline) / MOMENTS);
}

/* The first moment after a stored time. */
static uint64_t moment_after(const struct lk_timeline *timeline, uint64_t stored)
{
    uint64_t time = stored - MIN(timeline->store->shift, stored), step = step_of(timeline);
    return MIN(time / step * MOMENTS + MIN(time % step / (step / MOMENTS) + 1, MOMENTS), moment_count(timeline));
}

void lk_begin_snapshots(struct lk_timeline *timeline)
{
    struct lk_timeline_store *store = timeline->store;
    if (!timeline->options.snapshots || step_of(timeline) < MOMENTS)
        return;
    store->messages_in_flight = calloc(moment_count(timeline) + 1, sizeof *store->messages_in_flight);
    lk_timeline_require(timeline, store->messages_in_flight);
}

void lk_note_message_in_flight(struct lk_timeline *timeline, uint64_t from, uint64_t until)
{
    int64_t *changes = timeline->store->messages_in_flight;
    if (changes && from < until) {
        changes[moment_after(timeline, from)]++;
        changes[moment_after(timeline, until)]--;
    }
}

void lk_finish_snapshots(struct lk_timeline *timeline)
{
    int64_t *counts = timeline->store->messages_in_flight;
    for (uint64_t moment = 1; counts && moment < moment_count(timeline); moment++)
        counts[moment] += counts[moment - 1];
}

uint64_t lk_snapshot_time(const struct lk_timeline *timeline, unsigned number)
{
    if (number >= timeline->options.snapshots || !step_of(timeline))
        return LK_NEVER;
    const int64_t *counts = timeline->store->messages_in_flight;
    uint64_t planned = (uint64_t)(number + 1) * MOMENTS;
    for (unsigned move = 0; counts && move <= FARTHEST_MOVE; move++)
        if (!counts[planned - move] || !counts[planned + move])
            return time_of(timeline, counts[planned - move] ? planned + move : planned - move);
    return time_of(timeline, planned);
}
