/* Adding rows to the tables of events. */
#ifndef LK_CORE_CALLS_EVENTS_H
#define LK_CORE_CALLS_EVENTS_H

#include "core/calls/busy_time.h"
#include "core/calls/recorder.h"

/* Gives the stream a new block; false if there is no room. */
bool lk_events_renew(struct lk_event_stream *stream, enum lk_table_id table, int fields);

LK_INLINE bool lk_events_have_room(struct lk_event_stream *stream, enum lk_table_id table, int fields)
{
    return LK_LIKELY(stream->block && stream->block->used < stream->limit) || lk_events_renew(stream, table, fields);
}

/*
 * Adds an event, or counts it as dropped. `fields` are the thread and the columns after `end`: -1 for an absent one,
 * and the serial of a name in place of its id.
 */
LK_INLINE void lk_event_add(struct lk_recorder *recorder, struct lk_change *change, enum lk_event_kind kind,
                            enum lk_table_id table, const struct lk_span *span, const uint64_t *fields, int count)
{
    struct lk_event_stream *stream = &recorder->events[kind];
    if (!lk_events_have_room(stream, table, count)) {
        lk_add(change, &recorder->saved->totals.dropped_events, 1);
        return;
    }
    struct lk_spool_events *block = stream->block;
    uint64_t used = block->used;
    uint8_t *end = lk_event_encode(block->bytes + used, &stream->previous, span->start, span->end, fields, count);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    lk_replace(change, &block->used, used, (uint64_t)(end - block->bytes));
}

#endif
