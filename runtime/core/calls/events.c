/* Blocks for the events of a trace. A full one is unmapped, so memory does not grow with their number. */
#include "core/calls/events.h"

#include "core/spool/spool.h"

#include <sys/param.h>

enum { FIRST_BLOCK = 2 << 10, SECOND_BLOCK = 64 << 10, LARGEST_BLOCK = 1 << 20, DROPS_BEFORE_RETRY = 1 << 16 };

bool lk_events_renew(struct lk_event_stream *stream, enum lk_table_id table, int fields)
{
    if (stream->retry_in && --stream->retry_in)
        return false;
    struct lk_spool_events *full = stream->block, *block = NULL;
    if (full) {
        size_t size = stream->is_alone
                          ? MIN(2 * roundup((size_t)LK_LOAD_RELAXED(full->object.size), SECOND_BLOCK), LARGEST_BLOCK)
                          : SECOND_BLOCK;
        block = lk_spool_alloc_alone(size) ?: size > SECOND_BLOCK ? lk_spool_alloc_alone(SECOND_BLOCK) : NULL;
    } else if (lk_spool_pressure() == LK_ROOM_FOR_FILES) {
        block = lk_spool_alloc(FIRST_BLOCK);
    }
    /* Asked only now: a block from before the fork is a private copy, and one from after it must not be published. */
    if (!block || LK_LOAD_RELAXED(stream->is_detached)) {
        stream->retry_in = DROPS_BEFORE_RETRY;
        return false;
    }
    if (stream->is_alone)
        lk_spool_release(full);
    block->table = table;
    block->fields = (uint32_t)fields;
    lk_object_publish(&block->object, LK_OBJECT_EVENTS);
    size_t largest_event = LK_MAX_EVENT_SIZE(fields);
    stream->block = block;
    stream->limit = LK_LOAD_RELAXED(block->object.size) - sizeof *block - largest_event;
    stream->previous = (struct lk_previous_event){0};
    stream->is_alone = full;
    return true;
}
