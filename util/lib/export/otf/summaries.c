/* Sums a thread's moments, and writes them as OTF's summary records. */
#include "export/otf/parts.h"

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

static bool place_function(struct lk_otf_summary *summary, const struct lk_timeline *timeline, uint32_t index)
{
    struct time_totals *function = lk_map_entry(&summary->functions, index, NULL, sizeof *function);
    struct time_totals *group =
        lk_map_entry(&summary->function_groups, LK_FUNCTION_AT(timeline, index)->group, NULL, sizeof *group);
    if (!function || !group)
        return false;
    function->group = (size_t)(group - LK_MAP_ITEMS(summary->function_groups, struct time_totals));
    LK_ITEMS(summary->places, uint32_t)[index] = (uint32_t)summary->functions.keys.count;
    return true;
}

static inline void enter(struct time_totals *totals, uint64_t time)
{
    totals->calls++;
    if (!totals->depth++)
        totals->since = time;
}

static inline void leave(struct time_totals *totals, uint64_t time)
{
    if (!--totals->depth)
        totals->inclusive += time - totals->since;
}

static inline bool add_call(struct lk_otf_summary *summary, const struct lk_timeline *timeline,
                            const struct lk_moment *moment)
{
    uint32_t index = moment->event->call.function;
    if (!summary->places.size &&
        !lk_buffer_add(&summary->places, NULL, LK_TIMELINE_COUNT(timeline, function, functions) * sizeof index))
        return false;
    if (!LK_ITEMS(summary->places, uint32_t)[index] && !place_function(summary, timeline, index))
        return false;
    struct time_totals *functions = LK_MAP_ITEMS(summary->functions, struct time_totals),
                       *groups = LK_MAP_ITEMS(summary->function_groups, struct time_totals);
    uint32_t place = LK_ITEMS(summary->places, uint32_t)[index] - 1;
    size_t depth = LK_ITEM_COUNT(summary->stack, uint32_t);
    if (depth)
        functions[LK_ITEMS(summary->stack, uint32_t)[depth - 1]].exclusive += moment->time - summary->since;
    summary->since = moment->time;
    if (moment->kind == LK_AT_LEAVE) {
        leave(&functions[place], moment->time);
        leave(&groups[functions[place].group], moment->time);
        summary->stack.size -= sizeof place;
        return true;
    }
    enter(&functions[place], moment->time);
    enter(&groups[functions[place].group], moment->time);
    if (summary->stack.size + sizeof place > summary->stack.capacity && !lk_buffer_room(&summary->stack, sizeof place))
        return false;
    LK_ITEMS(summary->stack, uint32_t)[depth] = place;
    summary->stack.size += sizeof place;
    return true;
}

static bool add_message(struct lk_otf_summary *summary, const struct lk_event *event, bool is_received)
{
    uint64_t key = lk_key_pair((uint64_t)event->message.peer << 32 | event->message.communicator, event->message.tag);
    struct message_totals *totals = lk_map_entry(&summary->messages, key, NULL, sizeof *totals);
    if (!totals)
        return false;
    totals->peer = event->message.peer;
    totals->communicator = event->message.communicator;
    totals->tag = event->message.tag;
    totals->count[is_received]++;
    totals->bytes[is_received] += event->message.bytes;
    return true;
}

static bool add_io(struct lk_otf_summary *summary, const struct lk_timeline *timeline, const struct lk_event *event)
{
    enum lekha_operation operation = LK_FUNCTION_AT(timeline, event->io.function)->operation;
    struct file_totals *totals =
        lk_map_entry(&summary->files, LK_HANDLE_AT(timeline, event->io.handle)->file, NULL, sizeof *totals);
    if (!totals)
        return false;
    totals->count[operation]++;
    totals->bytes[operation] += event->io.bytes;
    return true;
}

bool lk_otf_summary_add(struct lk_otf_summary *summary, const struct lk_timeline *timeline,
                        const struct lk_moment *moment)
{
    if (moment->kind == LK_AT_ENTER || moment->kind == LK_AT_LEAVE)
        return add_call(summary, timeline, moment);
    if (moment->kind == LK_AT_SEND || moment->kind == LK_AT_RECEIVE)
        return add_message(summary, moment->event, moment->kind == LK_AT_RECEIVE);
    return moment->kind != LK_AT_IO_END || add_io(summary, timeline, moment->event);
}

static bool sum_groups(struct lk_otf_summary *summary, const struct lk_timeline *timeline)
{
    for (size_t i = 0; i < summary->functions.keys.count; i++) {
        const struct time_totals *function = &LK_MAP_ITEMS(summary->functions, struct time_totals)[i];
        LK_MAP_ITEMS(summary->function_groups, struct time_totals)[function->group].exclusive += function->exclusive;
        LK_ITEMS(summary->places, uint32_t)[summary->functions.keys.keys[i]] = 0;
    }
    for (size_t i = 0; i < summary->files.keys.count; i++) {
        const struct file_totals *file = &LK_MAP_ITEMS(summary->files, struct file_totals)[i];
        struct file_totals *group = lk_map_entry(
            &summary->file_groups, LK_FILE_AT(timeline, summary->files.keys.keys[i])->group, NULL, sizeof *group);
        if (!group)
            return false;
        for (int operation = 0; operation <= LEKHA_SYNC; operation++) {
            group->count[operation] += file->count[operation];
            group->bytes[operation] += file->bytes[operation];
        }
    }
    return true;
}

static bool write_times(const struct lk_map *tally, OTF_WStream *stream, uint64_t time, uint32_t process,
                        __typeof__(OTF_WStream_writeFunctionSummary) *write)
{
    bool ok = true;
    for (size_t i = 0; i < tally->keys.count; i++) {
        const struct time_totals *totals = &LK_MAP_ITEMS(*tally, struct time_totals)[i];
        ok &= write(stream, time, lk_otf_id((uint32_t)tally->keys.keys[i]), process, totals->calls, totals->exclusive,
                    totals->inclusive);
    }
    return ok;
}

static bool write_files(const struct lk_map *tally, OTF_WStream *stream, uint64_t time, uint32_t process,
                        __typeof__(OTF_WStream_writeFileOperationSummary) *write)
{
    bool ok = true;
    for (size_t i = 0; i < tally->keys.count; i++) {
        const struct file_totals *totals = &LK_MAP_ITEMS(*tally, struct file_totals)[i];
        ok &= write(stream, time, lk_otf_id((uint32_t)tally->keys.keys[i]), process, totals->count[LEKHA_OPEN],
                    totals->count[LEKHA_CLOSE], totals->count[LEKHA_READ], totals->count[LEKHA_WRITE], 0,
                    totals->bytes[LEKHA_READ], totals->bytes[LEKHA_WRITE]);
    }
    return ok;
}

static void clear(struct lk_otf_summary *summary)
{
    lk_map_free(&summary->functions);
    lk_map_free(&summary->function_groups);
    lk_map_free(&summary->messages);
    lk_map_free(&summary->files);
    lk_map_free(&summary->file_groups);
}

bool lk_otf_summary_write(struct lk_otf_summary *summary, const struct lk_timeline *timeline, uint32_t thread,
                          OTF_WStream *stream)
{
    uint64_t time = timeline->length;
    uint32_t process = lk_otf_id(thread);
    bool ok = sum_groups(summary, timeline) &&
              OTF_WStream_writeSummaryComment(stream, time, process, "totals of the whole trace") &&
              write_times(&summary->functions, stream, time, process, OTF_WStream_writeFunctionSummary) &&
              write_times(&summary->function_groups, stream, time, process, OTF_WStream_writeFunctionGroupSummary) &&
              write_files(&summary->files, stream, time, process, OTF_WStream_writeFileOperationSummary) &&
              write_files(&summary->file_groups, stream, time, process, OTF_WStream_writeFileGroupOperationSummary);
    for (size_t i = 0; i < summary->messages.keys.count; i++) {
        const struct message_totals *totals = &LK_MAP_ITEMS(summary->messages, struct message_totals)[i];
        ok &= OTF_WStream_writeMessageSummary(stream, time, process, lk_otf_id(totals->peer),
                                              lk_otf_group(timeline, totals->communicator), totals->tag,
                                              totals->count[0], totals->count[1], totals->bytes[0], totals->bytes[1]);
    }
    clear(summary);
    return ok;
}

void lk_otf_summary_free(struct lk_otf_summary *summary)
{
    clear(summary);
    lk_buffer_free(&summary->stack);
    lk_buffer_free(&summary->places);
}
