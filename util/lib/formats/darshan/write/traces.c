/* The trace as DXT_POSIX and DXT_MPIIO. */
#include "formats/darshan/write/state.h"
#include "query/views/trace_groups.h"

#include <sys/param.h>

enum { SEGMENTS_AT_ONCE = 4096, SEGMENT_SIZE = 4 * sizeof(union lk_cell) };

/* Returns whether any segment has a thread id, which the written versions cannot hold. */
static bool put_segments(struct lk_darshan_writer *writer, const struct lk_trace_span *span, size_t count)
{
    bool has_threads = false;
    for (size_t done = 0; done < count;) {
        size_t end = MIN(count, done + SEGMENTS_AT_ONCE);
        lk_streams_flush_if_long(writer, &writer->modules);
        uint8_t *bytes = lk_streams_add(writer, &writer->modules, NULL, (end - done) * SEGMENT_SIZE);
        if (!bytes)
            break;
        for (; done < end; done++, bytes += SEGMENT_SIZE) {
            union lk_cell segment[] = {span->offset[done], span->length[done], span->start[done], span->end[done]};
            memcpy(bytes, segment, SEGMENT_SIZE);
            has_threads |= span->thread[done].i != -1;
        }
    }
    return has_threads;
}

static void put_group(struct lk_darshan_writer *writer, struct lk_trace_groups *groups,
                      const struct lk_trace_group *group, const struct lk_darshan_module *module)
{
    struct lk_dxt_records_row head = {
        .rank = group->rank,
        .id = group->id,
        .shared_record = group->shared_record,
        .hostname = group->host ?: "UNKNOWN",
        .write_count = group->writes,
        .read_count = group->reads,
    };
    lk_darshan_put_record(writer, module->record, module->written, &head);
    struct lk_trace_span span;
    bool has_threads = false;
    for (size_t left = (size_t)(group->writes + group->reads); left && lk_trace_groups_take(groups, &span);) {
        size_t count = MIN(left, span.count);
        has_threads |= put_segments(writer, &span, count);
        left -= count;
    }
    if (has_threads)
        lk_darshan_note_loss(writer, "the thread ids of traced events");
}

static void end_module(struct lk_darshan_writer *writer, enum lk_darshan_slot slot, uint64_t *start)
{
    uint64_t end = lk_streams_flush(writer, &writer->modules);
    writer->module_sizes[slot] += end - *start;
    *start = end;
}

void lk_darshan_put_traces(struct lk_darshan_writer *writer)
{
    writer->is_written[LK_TABLE_INDEX_trace] = writer->is_written[LK_TABLE_INDEX_dxt_records] = true;
    struct lk_trace_groups *groups = lk_trace_groups_open(writer->log, LK_GROUP_OTHERS);
    enum lk_darshan_slot slot = LK_SLOT_DXT_POSIX;
    uint64_t start = lk_spill_size(&writer->modules.stored);
    for (const struct lk_trace_group *group; writer->status == LEKHA_OK && (group = lk_trace_groups_next(groups));) {
        if (group->layer == LEKHA_LAYER_STDIO)
            lk_darshan_note_loss(writer, "traced STDIO calls");
        if (group->layer != LEKHA_LAYER_POSIX && group->layer != LEKHA_LAYER_MPIIO)
            continue;
        if (group->layer == LEKHA_LAYER_MPIIO && slot == LK_SLOT_DXT_POSIX)
            end_module(writer, slot++, &start);
        if (group->others)
            lk_darshan_note_loss(writer, "traced opens, closes and syncs");
        if (group->writes || group->reads || !group->others)
            put_group(writer, groups, group, &lk_darshan_modules[slot]);
    }
    lk_darshan_check(writer, lk_trace_groups_close(groups));
    end_module(writer, slot, &start);
}
