/* OTF's summary records. They total the exported events and not the log's tables, so that the two always agree. */
#include "export/otf/writer.h"

struct time_totals {
    uint64_t calls, exclusive, inclusive;
    uint64_t depth, since; /* Of the outermost call, which alone counts as inclusive time. */
    size_t group;          /* Of a function: where its group's totals are. */
};

struct message_totals {
    uint32_t peer, communicator, tag;
    uint64_t count[2], bytes[2]; /* Sent and received. */
};

struct file_totals {
    uint64_t count[LEKHA_SYNC + 1], bytes[LEKHA_SYNC + 1];
};

/* A call on the stack. `function` is the number of its totals. */
struct call {
    size_t function;
    uint64_t start, time_in_callees;
};

#define TIMES(map) LK_MAP_ITEMS(summary->map, struct time_totals)

static inline void enter(struct time_totals *totals, uint64_t time)
{
    totals->calls++;
    if (!totals->depth++)
        totals->since = time;
}

static inline void leave(struct time_totals *totals, uint64_t time, uint64_t exclusive)
{
    totals->exclusive += exclusive;
    if (!--totals->depth)
        totals->inclusive += time - totals->since;
}

static bool add_entry(struct lk_otf_summary *summary, const struct lk_timeline *timeline, uint32_t index, uint64_t time)
{
    struct time_totals *function = LK_MAP_ENTRY(summary->functions, struct time_totals, index);
    struct call *call = lk_buffer_room(&summary->stack, sizeof *call);
    if (!function || !call)
        return false;
    if (!function->calls) {
        struct time_totals *group =
            LK_MAP_ENTRY(summary->function_groups, struct time_totals, LK_FUNCTION_AT(timeline, index)->group);
        if (!group)
            return false;
        function->group = (size_t)(group - TIMES(function_groups));
    }
    *call = (struct call){(size_t)(function - TIMES(functions)), time, 0};
    summary->stack.size += sizeof *call;
    enter(function, time);
    enter(&TIMES(function_groups)[function->group], time);
    return true;
}

static bool add_exit(struct lk_otf_summary *summary, uint64_t time)
{
    summary->stack.size -= sizeof(struct call);
    struct call *call = &LK_ITEMS(summary->stack, struct call)[LK_ITEM_COUNT(summary->stack, struct call)];
    struct time_totals *function = &TIMES(functions)[call->function];
    leave(function, time, time - call->start - call->time_in_callees);
    leave(&TIMES(function_groups)[function->group], time, time - call->start - call->time_in_callees);
    if (summary->stack.size)
        call[-1].time_in_callees += time - call->start;
    return true;
}

static bool add_message(struct lk_otf_summary *summary, const struct lk_trace_record *record, bool is_received)
{
    uint64_t key =
        lk_key_pair((uint64_t)record->message.peer << 32 | record->message.communicator, record->message.tag);
    struct message_totals fresh = {record->message.peer, record->message.communicator, .tag = record->message.tag};
    struct message_totals *totals = lk_map_entry(&summary->messages, key, &fresh, sizeof fresh);
    if (!totals)
        return false;
    totals->count[is_received]++;
    totals->bytes[is_received] += record->message.bytes;
    return true;
}

static bool add_io(struct lk_map *map, uint32_t key, enum lekha_operation operation, uint64_t bytes)
{
    struct file_totals *totals = LK_MAP_ENTRY(*map, struct file_totals, key);
    if (!totals)
        return false;
    totals->count[operation]++;
    totals->bytes[operation] += bytes;
    return true;
}

bool lk_otf_summary_add(struct lk_otf_summary *summary, const struct lk_timeline *timeline,
                        const struct lk_trace_event *event)
{
    const struct lk_trace_record *record = event->record;
    if (event->kind == LK_TRACE_ENTER)
        return add_entry(summary, timeline, record->call.function, event->time);
    if (event->kind == LK_TRACE_LEAVE)
        return add_exit(summary, event->time);
    if (event->kind == LK_TRACE_SEND || event->kind == LK_TRACE_RECEIVE)
        return add_message(summary, record, event->kind == LK_TRACE_RECEIVE);
    if (event->kind != LK_TRACE_IO_END)
        return true;
    enum lekha_operation operation = LK_FUNCTION_AT(timeline, record->io.function)->operation;
    uint32_t file = LK_HANDLE_AT(timeline, record->io.handle)->file;
    return add_io(&summary->files, file, operation, record->io.bytes) &&
           add_io(&summary->file_groups, LK_FILE_AT(timeline, file)->group, operation, record->io.bytes);
}

static bool write_times(const struct lk_map *map, OTF_WStream *stream, uint64_t time, uint32_t process,
                        __typeof__(OTF_WStream_writeFunctionSummary) *write)
{
    bool ok = true;
    for (size_t i = 0; i < map->keys.count; i++) {
        const struct time_totals *totals = &LK_MAP_ITEMS(*map, struct time_totals)[i];
        ok &= write(stream, time, lk_otf_id((uint32_t)map->keys.keys[i]), process, totals->calls, totals->exclusive,
                    totals->inclusive);
    }
    return ok;
}

static bool write_files(const struct lk_map *map, OTF_WStream *stream, uint64_t time, uint32_t process,
                        __typeof__(OTF_WStream_writeFileOperationSummary) *write)
{
    bool ok = true;
    for (size_t i = 0; i < map->keys.count; i++) {
        const struct file_totals *totals = &LK_MAP_ITEMS(*map, struct file_totals)[i];
        ok &= write(stream, time, lk_otf_id((uint32_t)map->keys.keys[i]), process, totals->count[LEKHA_OPEN],
                    totals->count[LEKHA_CLOSE], totals->count[LEKHA_READ], totals->count[LEKHA_WRITE], 0,
                    totals->bytes[LEKHA_READ], totals->bytes[LEKHA_WRITE]);
    }
    return ok;
}

bool lk_otf_summary_write(struct lk_otf_summary *summary, const struct lk_timeline *timeline, uint32_t thread,
                          OTF_WStream *stream)
{
    uint64_t time = timeline->length;
    uint32_t process = lk_otf_id(thread);
    bool ok = OTF_WStream_writeSummaryComment(stream, time, process, "totals of the whole trace") &&
              write_times(&summary->functions, stream, time, process, OTF_WStream_writeFunctionSummary) &&
              write_times(&summary->function_groups, stream, time, process, OTF_WStream_writeFunctionGroupSummary) &&
              write_files(&summary->files, stream, time, process, OTF_WStream_writeFileOperationSummary) &&
              write_files(&summary->file_groups, stream, time, process, OTF_WStream_writeFileGroupOperationSummary);
    LK_EACH(const struct message_totals, totals, summary->messages.items)
        ok &= OTF_WStream_writeMessageSummary(stream, time, process, lk_otf_id(totals->peer),
                                              lk_otf_group(timeline, totals->communicator), totals->tag,
                                              totals->count[0], totals->count[1], totals->bytes[0], totals->bytes[1]);
    return ok;
}

void lk_otf_summary_free(struct lk_otf_summary *summary)
{
    lk_map_free(&summary->functions);
    lk_map_free(&summary->function_groups);
    lk_map_free(&summary->messages);
    lk_map_free(&summary->files);
    lk_map_free(&summary->file_groups);
    lk_buffer_free(&summary->stack);
}
