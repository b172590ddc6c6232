#include "export/otf2/parts.h"

static const struct lk_timeline_process *own_process(const struct lk_otf2 *writer)
{
    return LK_PROCESS_AT(writer->timeline, LK_THREAD_AT(writer->timeline, writer->thread)->process);
}

static void write_life(struct lk_otf2 *writer, const struct lk_moment *moment)
{
    const struct lk_timeline_process *process = own_process(writer);
    bool has_exited = process->row && process->row->ending == LEKHA_ENDING_EXIT && process->row->ending_code >= 0;
    if (writer->thread != process->first_thread)
        (moment->kind == LK_AT_BEGIN ? OTF2_EvtWriter_ThreadBegin : OTF2_EvtWriter_ThreadEnd)(
            writer->events, NULL, moment->time, writer->teams[LK_THREAD_AT(writer->timeline, writer->thread)->process],
            OTF2_UNDEFINED_UINT64);
    else if (moment->kind == LK_AT_BEGIN)
        OTF2_EvtWriter_ProgramBegin(writer->events, NULL, moment->time, lk_otf2_string(writer, process->program), 0,
                                    NULL);
    else
        OTF2_EvtWriter_ProgramEnd(writer->events, NULL, moment->time,
                                  has_exited ? process->row->ending_code : OTF2_UNDEFINED_INT64);
}

/* A region has its source in its definition; an MPI call has that of its site. */
static inline bool has_site(const struct lk_otf2 *writer, const struct lk_event *call)
{
    return call->call.source != LK_NO_INDEX &&
           LK_FUNCTION_AT(writer->timeline, call->call.function)->kind == LK_FUNCTION_MPI;
}

static void begin_io(const struct lk_otf2 *writer, const struct lk_moment *moment, enum lekha_operation operation)
{
    const struct lk_event *event = moment->event;
    const struct lk_timeline_handle *handle = LK_HANDLE_AT(writer->timeline, event->io.handle);
    if (operation == LEKHA_OPEN) {
        OTF2_EvtWriter_IoCreateHandle(writer->events, NULL, moment->time, event->io.handle, lk_otf2_access(handle),
                                      OTF2_IO_CREATION_FLAG_NONE, OTF2_IO_STATUS_FLAG_NONE);
    } else if (operation == LEKHA_CLOSE) {
        if (event->io.until != LK_NEVER)
            OTF2_EvtWriter_IoDestroyHandle(writer->events, NULL, moment->time, event->io.handle);
    } else {
        if (event->io.offset >= 0)
            OTF2_AttributeList_AddUint64(writer->attributes, LK_OTF2_OFFSET, (uint64_t)event->io.offset);
        OTF2_EvtWriter_IoOperationBegin(writer->events, writer->attributes, moment->time, event->io.handle,
                                        operation == LEKHA_READ    ? OTF2_IO_OPERATION_MODE_READ
                                        : operation == LEKHA_WRITE ? OTF2_IO_OPERATION_MODE_WRITE
                                                                   : OTF2_IO_OPERATION_MODE_FLUSH,
                                        moment->is_detached ? OTF2_IO_OPERATION_FLAG_NON_BLOCKING
                                                            : OTF2_IO_OPERATION_FLAG_NONE,
                                        event->io.bytes, event->serial);
        if (moment->is_detached)
            OTF2_EvtWriter_IoOperationIssued(writer->events, NULL, moment->time, event->io.handle, event->serial);
    }
}

static void write_io(const struct lk_otf2 *writer, const struct lk_moment *moment)
{
    const struct lk_event *event = moment->event;
    enum lekha_operation operation = LK_FUNCTION_AT(writer->timeline, event->io.function)->operation;
    if (moment->kind == LK_AT_IO_BEGIN)
        begin_io(writer, moment, operation);
    else if (operation != LEKHA_OPEN && operation != LEKHA_CLOSE)
        OTF2_EvtWriter_IoOperationComplete(writer->events, NULL, moment->time, event->io.handle, event->io.bytes,
                                           event->serial);
}

static uint32_t peer_of(const struct lk_otf2 *writer, const struct lk_event *event)
{
    return lk_timeline_rank_in(writer->timeline, event->message.communicator,
                               LK_THREAD_AT(writer->timeline, event->message.peer)->process);
}

static void write_message(const struct lk_otf2 *writer, const struct lk_moment *moment)
{
    const struct lk_event *event = moment->event;
    if (moment->kind == LK_AT_SEND || moment->kind == LK_AT_RECEIVE) {
        (moment->kind == LK_AT_SEND ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
            writer->events, NULL, moment->time, peer_of(writer, event), event->message.communicator, event->message.tag,
            event->message.bytes);
        return;
    }
    OTF2_RmaWinRef window = writer->windows[event->message.communicator];
    (moment->kind == LK_AT_PUT ? OTF2_EvtWriter_RmaPut : OTF2_EvtWriter_RmaGet)(
        writer->events, NULL, moment->time, window, peer_of(writer, event), event->message.bytes, event->serial);
    OTF2_EvtWriter_RmaOpCompleteBlocking(writer->events, NULL, moment->time, window, event->serial);
}

static void end_collective(const struct lk_otf2 *writer, const struct lk_moment *moment)
{
    const struct lk_event *event = moment->event;
    uint32_t index = event->collective.communicator, root = (uint32_t)event->collective.root;
    const struct lk_timeline_communicator *communicator = LK_COMMUNICATOR_AT(writer->timeline, index);
    if (root == LK_NO_INDEX)
        root = OTF2_COLLECTIVE_ROOT_NONE;
    else if (communicator->first_side < communicator->size &&
             root == LK_THREAD_AT(writer->timeline, writer->thread)->process)
        root = OTF2_COLLECTIVE_ROOT_SELF;
    else
        root = lk_timeline_rank_in(writer->timeline, index, root);
    OTF2_EvtWriter_MpiCollectiveEnd(writer->events, NULL, moment->time, writer->collectives[event->collective.function],
                                    index, root, event->collective.sent, event->collective.received);
}

static void write_snapshot(const struct lk_otf2 *writer, uint64_t time, const struct lk_snapshot *snapshot)
{
    uint64_t written = 0;
    OTF2_EvtWriter_GetNumberOfEvents(writer->events, &written);
    OTF2_SnapWriter_SnapshotStart(writer->snapshots, NULL, time, snapshot->entered.count + snapshot->sent.count);
    for (size_t i = 0; i < snapshot->entered.count; i++) {
        const struct lk_event *call = &snapshot->entered.events[i];
        OTF2_SnapWriter_Enter(writer->snapshots, NULL, time, call->start, call->call.function);
    }
    for (size_t i = 0; i < snapshot->sent.count; i++) {
        const struct lk_event *send = &snapshot->sent.events[i];
        OTF2_SnapWriter_MpiSend(writer->snapshots, NULL, time, send->start, peer_of(writer, send),
                                send->message.communicator, send->message.tag, send->message.bytes);
    }
    OTF2_SnapWriter_SnapshotEnd(writer->snapshots, NULL, time, written + 1);
}

/* Not inlined, as its many registers would be saved for each entry and exit too. */
static __attribute__((noinline)) void write_other(struct lk_otf2 *writer, const struct lk_moment *moment)
{
    const struct lk_event *event = moment->event;
    switch (moment->kind) {
    case LK_AT_BEGIN:
    case LK_AT_END: write_life(writer, moment); break;
    case LK_AT_ENTER:
        OTF2_AttributeList_AddSourceCodeLocationRef(writer->attributes, LK_OTF2_SOURCE, event->call.source);
        OTF2_EvtWriter_Enter(writer->events, writer->attributes, moment->time, event->call.function);
        break;
    case LK_AT_IO_BEGIN:
    case LK_AT_IO_END: write_io(writer, moment); break;
    case LK_AT_COUNTER:
        OTF2_EvtWriter_Metric(writer->events, NULL, moment->time, (OTF2_MetricRef)event->counter.index, 1,
                              &(OTF2_Type){OTF2_TYPE_DOUBLE},
                              &(OTF2_MetricValue){.floating_point = event->counter.value});
        break;
    case LK_AT_COMMENT:
        OTF2_EvtWriter_ParameterString(writer->events, NULL, moment->time, LK_OTF2_COMMENT,
                                       lk_otf2_string(writer, LK_TEXT_AT(writer->timeline->comments, event->comment)));
        break;
    case LK_AT_FRAME:
        OTF2_EvtWriter_ParameterUnsignedInt(writer->events, NULL, moment->time, LK_OTF2_FRAME, event->frame);
        break;
    case LK_AT_COLLECTIVE_BEGIN: OTF2_EvtWriter_MpiCollectiveBegin(writer->events, NULL, moment->time); break;
    case LK_AT_COLLECTIVE_END: end_collective(writer, moment); break;
    case LK_AT_SNAPSHOT: write_snapshot(writer, moment->time, moment->snapshot); break;
    default: write_message(writer, moment);
    }
}

enum lekha_status lk_otf2_visit(void *context, const struct lk_moment *moment)
{
    struct lk_otf2 *writer = context;
    if (moment->kind == LK_AT_LEAVE)
        OTF2_EvtWriter_Leave(writer->events, NULL, moment->time, moment->event->call.function);
    else if (moment->kind == LK_AT_ENTER && !has_site(writer, moment->event))
        OTF2_EvtWriter_Enter(writer->events, NULL, moment->time, moment->event->call.function);
    else
        write_other(writer, moment);
    return writer->status;
}
