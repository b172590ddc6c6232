#include "export/otf2/writer.h"

static const struct lk_timeline_process *own_process(const struct lk_otf2 *writer)
{
    return LK_PROCESS_AT(writer->timeline, LK_THREAD_AT(writer->timeline, writer->thread)->process);
}

static void write_begin_or_end(struct lk_otf2 *writer, const struct lk_trace_event *event)
{
    const struct lk_timeline_process *process = own_process(writer);
    bool has_exited = process->row && process->row->ending == LEKHA_ENDING_EXIT && process->row->ending_code >= 0;
    if (writer->thread != process->first_thread)
        (event->kind == LK_TRACE_THREAD_BEGIN ? OTF2_EvtWriter_ThreadBegin : OTF2_EvtWriter_ThreadEnd)(
            writer->events, NULL, event->time,
            writer->thread_comms[LK_THREAD_AT(writer->timeline, writer->thread)->process], OTF2_UNDEFINED_UINT64);
    else if (event->kind == LK_TRACE_THREAD_BEGIN)
        OTF2_EvtWriter_ProgramBegin(writer->events, NULL, event->time, lk_otf2_string(writer, process->program), 0,
                                    NULL);
    else
        OTF2_EvtWriter_ProgramEnd(writer->events, NULL, event->time,
                                  has_exited ? process->row->ending_code : OTF2_UNDEFINED_INT64);
}

/* A region has its source in its definition; any other call has that of its site. */
static inline bool has_site(const struct lk_otf2 *writer, const struct lk_trace_event *event)
{
    const struct lk_trace_record *call = event->record;
    return event->site || (call->call.source != LK_NO_INDEX &&
                           LK_FUNCTION_AT(writer->timeline, call->call.function)->kind == LK_FUNCTION_MPI);
}

static void enter_from_site(struct lk_otf2 *writer, const struct lk_trace_event *event)
{
    uint32_t source = lk_source_of_entry(writer->timeline, event);
    if (source != LK_NO_INDEX)
        OTF2_AttributeList_AddSourceCodeLocationRef(writer->attributes, LK_OTF2_SOURCE, source);
    OTF2_EvtWriter_Enter(writer->events, writer->attributes, event->time, event->record->call.function);
}

static void begin_io(const struct lk_otf2 *writer, const struct lk_trace_event *event, enum lekha_operation operation)
{
    const struct lk_trace_record *record = event->record;
    const struct lk_timeline_handle *handle = LK_HANDLE_AT(writer->timeline, record->io.handle);
    if (operation == LEKHA_OPEN) {
        OTF2_EvtWriter_IoCreateHandle(writer->events, NULL, event->time, record->io.handle, lk_otf2_access(handle),
                                      OTF2_IO_CREATION_FLAG_NONE, OTF2_IO_STATUS_FLAG_NONE);
    } else if (operation == LEKHA_CLOSE) {
        if (record->io.until != LK_NEVER)
            OTF2_EvtWriter_IoDestroyHandle(writer->events, NULL, event->time, record->io.handle);
    } else {
        if (record->io.offset >= 0)
            OTF2_AttributeList_AddUint64(writer->attributes, LK_OTF2_OFFSET, (uint64_t)record->io.offset);
        OTF2_EvtWriter_IoOperationBegin(writer->events, writer->attributes, event->time, record->io.handle,
                                        operation == LEKHA_READ    ? OTF2_IO_OPERATION_MODE_READ
                                        : operation == LEKHA_WRITE ? OTF2_IO_OPERATION_MODE_WRITE
                                                                   : OTF2_IO_OPERATION_MODE_FLUSH,
                                        event->is_async ? OTF2_IO_OPERATION_FLAG_NON_BLOCKING
                                                        : OTF2_IO_OPERATION_FLAG_NONE,
                                        record->io.bytes, record->serial);
        if (event->is_async)
            OTF2_EvtWriter_IoOperationIssued(writer->events, NULL, event->time, record->io.handle, record->serial);
    }
}

static void write_io(const struct lk_otf2 *writer, const struct lk_trace_event *event)
{
    const struct lk_trace_record *record = event->record;
    enum lekha_operation operation = LK_FUNCTION_AT(writer->timeline, record->io.function)->operation;
    if (event->kind == LK_TRACE_IO_BEGIN)
        begin_io(writer, event, operation);
    else if (operation != LEKHA_OPEN && operation != LEKHA_CLOSE)
        OTF2_EvtWriter_IoOperationComplete(writer->events, NULL, event->time, record->io.handle, record->io.bytes,
                                           record->serial);
}

static uint32_t peer_of(const struct lk_otf2 *writer, const struct lk_trace_record *record)
{
    return lk_timeline_rank_in(writer->timeline, record->message.communicator,
                               LK_THREAD_AT(writer->timeline, record->message.peer)->process);
}

static void write_message(const struct lk_otf2 *writer, const struct lk_trace_event *event)
{
    const struct lk_trace_record *record = event->record;
    if (event->kind == LK_TRACE_SEND || event->kind == LK_TRACE_RECEIVE) {
        (event->kind == LK_TRACE_SEND ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
            writer->events, NULL, event->time, peer_of(writer, record), record->message.communicator,
            record->message.tag, record->message.bytes);
        return;
    }
    OTF2_RmaWinRef window = writer->windows[record->message.communicator];
    (event->kind == LK_TRACE_PUT ? OTF2_EvtWriter_RmaPut : OTF2_EvtWriter_RmaGet)(
        writer->events, NULL, event->time, window, peer_of(writer, record), record->message.bytes, record->serial);
    OTF2_EvtWriter_RmaOpCompleteBlocking(writer->events, NULL, event->time, window, record->serial);
}

#define OPERATION(name, shape) OTF2_COLLECTIVE_OP_##name,

static void end_collective(const struct lk_otf2 *writer, const struct lk_trace_event *event)
{
    static const OTF2_CollectiveOp operations[] = {LK_COLLECTIVES(OPERATION) OTF2_COLLECTIVE_OP_BARRIER};
    const struct lk_trace_record *record = event->record;
    uint32_t index = record->collective.communicator, root = (uint32_t)record->collective.root;
    const struct lk_timeline_communicator *communicator = LK_COMMUNICATOR_AT(writer->timeline, index);
    if (root == LK_NO_INDEX)
        root = OTF2_COLLECTIVE_ROOT_NONE;
    else if (communicator->first_side < communicator->size &&
             root == LK_THREAD_AT(writer->timeline, writer->thread)->process)
        root = OTF2_COLLECTIVE_ROOT_SELF;
    else
        root = lk_timeline_rank_in(writer->timeline, index, root);
    OTF2_EvtWriter_MpiCollectiveEnd(
        writer->events, NULL, event->time,
        operations[LK_FUNCTION_AT(writer->timeline, record->collective.function)->collective.operation], index, root,
        record->collective.sent, record->collective.received);
}

static void write_snapshot(const struct lk_otf2 *writer, uint64_t time, const struct lk_snapshot *snapshot)
{
    uint64_t written = 0;
    OTF2_EvtWriter_GetNumberOfEvents(writer->events, &written);
    OTF2_SnapWriter_SnapshotStart(writer->snapshots, NULL, time, snapshot->entered.count + snapshot->sent.count);
    for (size_t i = 0; i < snapshot->entered.count; i++) {
        const struct lk_trace_record *call = &snapshot->entered.records[i];
        OTF2_SnapWriter_Enter(writer->snapshots, NULL, time, call->start, call->call.function);
    }
    for (size_t i = 0; i < snapshot->sent.count; i++) {
        const struct lk_trace_record *send = &snapshot->sent.records[i];
        OTF2_SnapWriter_MpiSend(writer->snapshots, NULL, time, send->start, peer_of(writer, send),
                                send->message.communicator, send->message.tag, send->message.bytes);
    }
    OTF2_SnapWriter_SnapshotEnd(writer->snapshots, NULL, time, written + 1);
}

/* Not inlined, as its many registers would be saved for each entry and exit too. */
static __attribute__((noinline)) void write_other(struct lk_otf2 *writer, const struct lk_trace_event *event)
{
    const struct lk_trace_record *record = event->record;
    switch (event->kind) {
    case LK_TRACE_THREAD_BEGIN:
    case LK_TRACE_THREAD_END: write_begin_or_end(writer, event); break;
    case LK_TRACE_ENTER: enter_from_site(writer, event); break;
    case LK_TRACE_IO_BEGIN:
    case LK_TRACE_IO_END: write_io(writer, event); break;
    case LK_TRACE_COUNTER:
        OTF2_EvtWriter_Metric(writer->events, NULL, event->time, (OTF2_MetricRef)record->counter.index, 1,
                              &(OTF2_Type){OTF2_TYPE_DOUBLE},
                              &(OTF2_MetricValue){.floating_point = record->counter.value});
        break;
    case LK_TRACE_COMMENT:
        OTF2_EvtWriter_ParameterString(writer->events, NULL, event->time, LK_OTF2_COMMENT,
                                       lk_otf2_string(writer, LK_TEXT_AT(writer->timeline->comments, record->comment)));
        break;
    case LK_TRACE_FRAME:
        OTF2_EvtWriter_ParameterUnsignedInt(writer->events, NULL, event->time, LK_OTF2_FRAME, record->frame);
        break;
    case LK_TRACE_COLLECTIVE_BEGIN: OTF2_EvtWriter_MpiCollectiveBegin(writer->events, NULL, event->time); break;
    case LK_TRACE_COLLECTIVE_END: end_collective(writer, event); break;
    case LK_TRACE_SNAPSHOT: write_snapshot(writer, event->time, event->snapshot); break;
    default: write_message(writer, event);
    }
}

enum lekha_status lk_otf2_visit(void *context, const struct lk_trace_event *event)
{
    struct lk_otf2 *writer = context;
    if (event->kind == LK_TRACE_LEAVE)
        OTF2_EvtWriter_Leave(writer->events, NULL, event->time, event->record->call.function);
    else if (event->kind == LK_TRACE_ENTER && !has_site(writer, event))
        OTF2_EvtWriter_Enter(writer->events, NULL, event->time, event->record->call.function);
    else
        write_other(writer, event);
    return writer->status;
}
