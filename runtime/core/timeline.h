/* What a recorder keeps over time: the clock's anchors, the heatmaps and the events of a trace. */
#ifndef LK_CORE_TIMELINE_H
#define LK_CORE_TIMELINE_H

#include "core/files.h"
#include "format/varint.h"
#include "modules/annotate/hooks.h"

/* Stores a fresh anchor, and finds the current bin of the heatmaps. */
void lk_timeline_advance(struct lk_recorder *recorder);

/* Call it after every operation, so that a killed process leaves an anchor near its last one. */
LK_INLINE void lk_timeline_keep(struct lk_recorder *recorder, uint64_t now)
{
    if (LK_UNLIKELY(now >= recorder->horizon))
        lk_timeline_advance(recorder);
}

/* The cell that takes all bytes of a call within the current bin. NULL if they must go to lk_heat_spread instead. */
LK_INLINE uint64_t *lk_heat_cell(struct lk_recorder *recorder, enum lekha_layer layer, enum lekha_operation operation,
                                 const struct lk_span *span)
{
    struct lk_spool_heatmap *map = (struct lk_spool_heatmap *)recorder->saved->heatmaps[layer];
    bool is_within = map && span->start >= recorder->bin_start && span->end < recorder->horizon;
    return LK_LIKELY(is_within) ? &map->bytes[recorder->bin][operation] : NULL;
}

void lk_heat_spread(struct lk_recorder *recorder, enum lekha_layer layer, enum lekha_operation operation,
                    const struct lk_span *span, uint64_t bytes);

bool lk_events_renew(struct lk_event_stream *stream, enum lk_table_id table, int fields);

/*
 * Adds a row to a table of events, or counts it as dropped and returns false. `fields` are the thread and the columns
 * after `end`: -1 for an absent one, and the serial of a name in place of its id.
 */
LK_INLINE bool lk_event_add(struct lk_recorder *recorder, struct lk_change *change, enum lk_event_kind kind,
                            enum lk_table_id table, const struct lk_span *span, const uint64_t *fields, int count)
{
    struct lk_event_stream *stream = &recorder->events[kind];
    if (LK_UNLIKELY(!stream->block || stream->block->used >= stream->limit) && !lk_events_renew(stream, table, count)) {
        lk_add(change, &recorder->saved->dropped_events, 1);
        return false;
    }
    struct lk_spool_events *block = stream->block;
    uint64_t mask = 0, used = block->used;
#pragma GCC unroll 16
    for (int i = 0; i < count; i++)
        mask |= (uint64_t)(fields[i] != stream->last[i]) << i;
    uint8_t *out = lk_varint_put(block->bytes + used, mask);
    out = lk_varint_put(out, lk_zigzag(span->start - stream->last_end));
    out = lk_varint_put(out, span->end - span->start);
    stream->last_end = span->end;
#pragma GCC unroll 16
    for (int i = 0; i < count; i++) {
        if (mask >> i & 1) {
            out = lk_varint_put(out, lk_zigzag(fields[i] - stream->last[i]));
            stream->last[i] = fields[i];
        }
    }
    __atomic_thread_fence(__ATOMIC_RELEASE);
    lk_replace(change, &block->used, used, (uint64_t)(out - block->bytes));
    return true;
}

/* One operation on a file, in the terms of the `trace` table. */
struct lk_access {
    enum lekha_layer layer;
    enum lekha_operation operation;
    int64_t offset; /* -1 if there is none. */
    uint64_t length;
    int64_t noncontiguous; /* An enum lekha_contiguity, or -1 if unknown. */
};

/* Adds the operation to the heatmap and the trace as the file's modules ask, and commits the change. */
LK_INLINE void lk_timeline_commit(struct lk_recorder *recorder, struct lk_change *change, const struct lk_file *file,
                                  const struct lk_spool_row *row, const struct lk_span *span, struct lk_access access)
{
    bool heats = access.length && (file->modules & LK_MODULE_HEATMAP);
    uint64_t *heat = heats ? lk_heat_cell(recorder, access.layer, access.operation, span) : NULL;
    if (heat)
        lk_add(change, heat, access.length);
    if (LK_UNLIKELY(lk_thread.region) && access.layer <= LEKHA_LAYER_STDIO) {
        lk_region_count_time(change, span);
        lk_region_count_bytes(change, access.operation, access.length);
    }
    if (file->modules & (uint32_t)LK_MODULE_DXT_POSIX << access.layer) {
        const uint64_t fields[] = {
            (uint64_t)lk_thread.id,  row->name_serial, access.layer,       access.operation,
            (uint64_t)access.offset, access.length,    lk_region_serial(), (uint64_t)access.noncontiguous};
        if (!lk_event_add(recorder, change, LK_EVENTS_TRACE, LK_TABLE_ID_trace, span, fields, LK_COUNT_OF(fields)))
            recorder->saved->cut_traces |= 1U << access.layer;
    }
    lk_change_commit(change);
    if (LK_UNLIKELY(heats && !heat))
        lk_heat_spread(recorder, access.layer, access.operation, span, access.length);
    else if (!heat)
        lk_timeline_keep(recorder, span->end);
}

/* Counts a call on a file that the module does not record. `operation` matters only if bytes were moved. */
LK_INLINE void lk_count_unrecorded(struct lk_recorder *recorder, const struct lk_file *file,
                                   enum lekha_operation operation, uint64_t bytes)
{
    struct lk_spool_recorder *saved = recorder->saved;
    saved->excluded_calls += file != &lk_nameless_file;
    if (bytes)
        (file == &lk_nameless_file ? saved->other_bytes : saved->excluded_bytes)[operation] += bytes;
}

#endif
