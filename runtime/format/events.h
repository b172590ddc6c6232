/*
 * The form of events in a block. An event's fields are its thread and then the columns after `end`. It is stored as
 * varints: a mask of the fields that changed, its start minus the previous end (zigzag), its duration, and the change
 * of each of those fields (zigzag). All begin at 0 in each block.
 */
#ifndef LK_FORMAT_EVENTS_H
#define LK_FORMAT_EVENTS_H

#include "format/change.h"
#include "format/varint.h"

#define LK_MAX_EVENT_SIZE(fields) (((size_t)(fields) + 3) * LK_VARINT_MAX)

/* The event before, against which the next is coded. */
struct lk_previous_event {
    uint64_t end, fields[LK_EVENT_FIELDS];
};

/* Needs LK_MAX_EVENT_SIZE(count) bytes. Returns the end of what it wrote. */
LK_INLINE uint8_t *lk_event_encode(uint8_t *out, struct lk_previous_event *previous, uint64_t start, uint64_t end,
                                   const uint64_t *fields, int count)
{
    uint64_t mask = 0;
    LK_UNROLL
    for (int i = 0; i < count; i++)
        mask |= (uint64_t)(fields[i] != previous->fields[i]) << i;
    out = lk_varint_put(out, mask);
    out = lk_varint_put(out, lk_zigzag(start - previous->end));
    out = lk_varint_put(out, end - start);
    previous->end = end;
    LK_UNROLL
    for (int i = 0; i < count; i++) {
        if (mask >> i & 1) {
            out = lk_varint_put(out, lk_zigzag(fields[i] - previous->fields[i]));
            previous->fields[i] = fields[i];
        }
    }
    return out;
}

#endif
