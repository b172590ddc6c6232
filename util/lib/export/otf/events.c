/* A stream for each thread, with its events, snapshots and summaries. */
#include "base/threads.h"
#include "export/otf/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum { OPEN_FILES = 3, EVENT_BUFFER = 256 << 10 };

const struct lk_file_set_format lk_otf_format = {".otf", "^\\.[0-9a-f]+\\.(def|events|snaps|stats|marker)(\\.z)?$",
                                                 NULL};

struct otf_writer {
    struct lk_timeline *timeline;
    struct lk_file_set output;
    char stub[PATH_MAX + sizeof LK_STAGING_STEM];

    /* Each stream has a copy of the above, and these of its own. */
    OTF_FileManager *files;
    OTF_KeyValueList *values;
    OTF_WStream *stream;
    uint32_t process;
    struct lk_otf_summary summary;
};

/* The library reports some failures only in otf_errno, which all workers share. errno shows if the failure is ours. */
static inline enum lekha_status check(const struct otf_writer *writer, bool ok)
{
    if (ok && (otf_errno == OTF_NO_ERROR || !errno))
        return LEKHA_OK;
    return lk_file_set_fail(&writer->output, errno ? strerror(errno) : otf_strerr);
}

/* The library ignores the result of fclose, so a disk that fills with the last bytes shows only in errno. */
static enum lekha_status check_closed(const struct otf_writer *writer, bool ok)
{
    return check(writer, ok && errno != ENOSPC && errno != EDQUOT && errno != EFBIG && errno != EIO && errno != ESTALE);
}

/* Returns a list with one value, or NULL. The library empties the list when it writes the record. */
static OTF_KeyValueList *value_if(const struct otf_writer *writer, bool is_wanted, uint32_t key, uint64_t value)
{
    if (!is_wanted)
        return NULL;
    OTF_KeyValueList_appendUint64(writer->values, key, value);
    return writer->values;
}

static inline uint32_t source_of(const struct lk_timeline *timeline, const struct lk_trace_record *call)
{
    return LK_FUNCTION_AT(timeline, call->call.function)->kind == LK_FUNCTION_IO ? 0 : lk_otf_id(call->call.source);
}

static uint32_t file_of(const struct lk_timeline *timeline, const struct lk_trace_record *io)
{
    return lk_otf_id(LK_HANDLE_AT(timeline, io->io.handle)->file);
}

static bool write_io(const struct otf_writer *writer, const struct lk_trace_event *event)
{
    static const uint32_t codes[] = {[LEKHA_READ] = OTF_FILEOP_READ,
                                     [LEKHA_WRITE] = OTF_FILEOP_WRITE,
                                     [LEKHA_OPEN] = OTF_FILEOP_OPEN,
                                     [LEKHA_CLOSE] = OTF_FILEOP_CLOSE,
                                     [LEKHA_SYNC] = OTF_FILEOP_SYNC};
    const struct lk_trace_record *record = event->record;
    enum lekha_operation operation = LK_FUNCTION_AT(writer->timeline, record->io.function)->operation;
    uint32_t file = file_of(writer->timeline, record), handle = lk_otf_id(record->io.handle);
    uint32_t code = codes[operation] | (event->is_async ? OTF_IOFLAG_ASYNC : 0);
    if (operation > LEKHA_WRITE)
        return event->kind == LK_TRACE_IO_END ||
               OTF_WStream_writeFileOperation(writer->stream, event->time, file, writer->process, handle, code, 0,
                                              record->duration, 0);
    if (event->kind == LK_TRACE_IO_BEGIN)
        return OTF_WStream_writeBeginFileOperation(writer->stream, event->time, writer->process, record->serial, 0);
    return OTF_WStream_writeEndFileOperationKV(
        writer->stream, event->time, writer->process, file, record->serial, handle, code, record->io.bytes, 0,
        value_if(writer, record->io.offset >= 0, LK_OTF_OFFSET, (uint64_t)record->io.offset));
}

static bool write_message(const struct otf_writer *writer, const struct lk_trace_event *event)
{
    const struct lk_trace_record *record = event->record;
    uint32_t peer = lk_otf_id(record->message.peer),
             group = lk_otf_group(writer->timeline, record->message.communicator);
    uint64_t bytes = record->message.bytes;
    if (event->kind == LK_TRACE_PUT || event->kind == LK_TRACE_GET)
        return (event->kind == LK_TRACE_PUT ? OTF_WStream_writeRMAPut : OTF_WStream_writeRMAGet)(
                   writer->stream, event->time, writer->process, 0, peer, group, 0, bytes, 0) &&
               OTF_WStream_writeRMAEnd(writer->stream, event->time, writer->process, 0, group, 0, 0);
    return (event->kind == LK_TRACE_SEND ? OTF_WStream_writeSendMsgKV : OTF_WStream_writeRecvMsgKV)(
        writer->stream, event->time, writer->process, peer, group, record->message.tag,
        (uint32_t)MIN(bytes, UINT32_MAX), 0, value_if(writer, bytes > UINT32_MAX, LK_OTF_BYTES, bytes));
}

/* Writes one record; or a begin and an end if a size needs 64 bits, which only that form can hold. */
static bool write_collective(const struct otf_writer *writer, const struct lk_trace_event *event)
{
    const struct lk_trace_record *record = event->record;
    uint64_t sent = record->collective.sent, received = record->collective.received;
    bool fits_one_record = MAX(sent, received) <= UINT32_MAX;
    if (event->kind == LK_TRACE_COLLECTIVE_END)
        return fits_one_record ||
               OTF_WStream_writeEndCollectiveOperation(writer->stream, event->time, writer->process, record->serial);
    uint32_t function = lk_otf_id(record->collective.function),
             group = lk_otf_group(writer->timeline, record->collective.communicator);
    uint32_t root = record->collective.root == LK_NO_INDEX
                        ? 0
                        : lk_otf_id(LK_PROCESS_AT(writer->timeline, record->collective.root)->first_thread);
    if (fits_one_record)
        return OTF_WStream_writeCollectiveOperation(writer->stream, event->time, writer->process, function, group, root,
                                                    (uint32_t)sent, (uint32_t)received, record->duration, 0);
    return OTF_WStream_writeBeginCollectiveOperation(writer->stream, event->time, writer->process, function,
                                                     record->serial, group, root, sent, received, 0);
}

static bool write_counter(const struct otf_writer *writer, const struct lk_trace_event *event)
{
    uint32_t index = (uint32_t)event->record->counter.index;
    union lk_cell value = {.f = event->record->counter.value};
    if (!LK_COUNTER_AT(writer->timeline, index)->has_fractions)
        value.i = (int64_t)value.f;
    return OTF_WStream_writeCounter(writer->stream, event->time, writer->process, lk_otf_id(index), value.u);
}

static bool write_frame(const struct otf_writer *writer, const struct lk_trace_event *event)
{
    char text[64];
    snprintf(text, sizeof text, "end of frame %" PRIu64, event->record->frame);
    return OTF_WStream_writeEventComment(writer->stream, event->time, writer->process, text);
}

static bool write_snapshot(const struct otf_writer *writer, uint64_t time, const struct lk_snapshot *snapshot)
{
    const struct lk_timeline *timeline = writer->timeline;
    bool ok = OTF_WStream_writeSnapshotComment(writer->stream, time, writer->process,
                                               "open regions, messages in flight and open files");
    for (size_t i = 0; i < snapshot->entered.count; i++) {
        const struct lk_trace_record *call = &snapshot->entered.records[i];
        ok &= OTF_WStream_writeEnterSnapshot(writer->stream, time, call->start, lk_otf_id(call->call.function),
                                             writer->process, source_of(timeline, call));
    }
    for (size_t i = 0; i < snapshot->sent.count; i++) {
        const struct lk_trace_record *send = &snapshot->sent.records[i];
        ok &= OTF_WStream_writeSendSnapshot(writer->stream, time, send->start, writer->process,
                                            lk_otf_id(send->message.peer),
                                            lk_otf_group(timeline, send->message.communicator), send->message.tag,
                                            (uint32_t)MIN(send->message.bytes, UINT32_MAX), 0);
    }
    for (size_t i = 0; i < snapshot->opened.count; i++) {
        const struct lk_trace_record *open = &snapshot->opened.records[i];
        ok &= OTF_WStream_writeOpenFileSnapshot(writer->stream, time, open->start, file_of(timeline, open),
                                                writer->process, lk_otf_id(open->io.handle), 0);
    }
    return ok;
}

static inline bool write_event(const struct otf_writer *writer, const struct lk_trace_event *event)
{
    const struct lk_trace_record *record = event->record;
    switch (event->kind) {
    case LK_TRACE_THREAD_BEGIN: return OTF_WStream_writeBeginProcess(writer->stream, event->time, writer->process);
    case LK_TRACE_THREAD_END: return OTF_WStream_writeEndProcess(writer->stream, event->time, writer->process);
    case LK_TRACE_ENTER:
        return OTF_WStream_writeEnter(writer->stream, event->time, lk_otf_id(record->call.function), writer->process,
                                      lk_otf_id(lk_source_of_entry(writer->timeline, event)));
    case LK_TRACE_LEAVE:
        return OTF_WStream_writeLeave(writer->stream, event->time, lk_otf_id(record->call.function), writer->process,
                                      0);
    case LK_TRACE_IO_BEGIN:
    case LK_TRACE_IO_END: return write_io(writer, event);
    case LK_TRACE_COUNTER: return write_counter(writer, event);
    case LK_TRACE_COMMENT:
        return OTF_WStream_writeEventComment(writer->stream, event->time, writer->process,
                                             LK_TEXT_AT(writer->timeline->comments, record->comment));
    case LK_TRACE_FRAME: return write_frame(writer, event);
    case LK_TRACE_COLLECTIVE_BEGIN:
    case LK_TRACE_COLLECTIVE_END: return write_collective(writer, event);
    case LK_TRACE_SNAPSHOT: return write_snapshot(writer, event->time, event->snapshot);
    default: return write_message(writer, event);
    }
}

static enum lekha_status visit(void *context, const struct lk_trace_event *event)
{
    struct otf_writer *writer = context;
    if (!lk_otf_summary_add(&writer->summary, writer->timeline, event))
        return lk_no_memory(writer->output.error);
    return check(writer, write_event(writer, event));
}

/* Stream 0 holds the definitions. */
static enum lekha_status fill_stream(struct otf_writer *writer)
{
    if (!writer->process)
        return check(writer, lk_otf_define(writer->timeline, writer->stream));
    uint32_t thread = writer->process - 1;
    OTF_WStream_setBufferSizes(writer->stream, EVENT_BUFFER);
    return lk_timeline_walk(writer->timeline, thread, visit, writer, writer->output.error)
               ?: check(writer, lk_otf_summary_write(&writer->summary, writer->timeline, thread, writer->stream));
}

static enum lekha_status write_stream(void *shared, int worker, size_t thread, struct lk_error *error)
{
    (void)worker;
    struct otf_writer writer = *(const struct otf_writer *)shared;
    writer.output.error = error;
    writer.process = lk_otf_id(thread);
    errno = 0;
    writer.files = OTF_FileManager_open(OPEN_FILES);
    writer.values = OTF_KeyValueList_new();
    if (writer.files && writer.values)
        writer.stream = OTF_WStream_open(writer.stub, writer.process, writer.files);
    enum lekha_status status = check(&writer, writer.stream) ?: fill_stream(&writer);
    bool is_closed = !writer.stream || OTF_WStream_close(writer.stream);
    status = status ?: check_closed(&writer, is_closed);
    if (writer.values)
        OTF_KeyValueList_close(writer.values);
    if (writer.files)
        OTF_FileManager_close(writer.files);
    lk_otf_summary_free(&writer.summary);
    return status;
}

static enum lekha_status write_anchor(const struct otf_writer *writer)
{
    errno = 0;
    OTF_FileManager *files = OTF_FileManager_open(OPEN_FILES);
    OTF_MasterControl *control = files ? OTF_MasterControl_new(files) : NULL;
    bool ok = control;
    for (uint32_t id = 1; ok && id <= LK_THREAD_COUNT(writer->timeline); id++)
        ok = OTF_MasterControl_append(control, id, id);
    ok = ok && OTF_MasterControl_write(control, writer->stub);
    if (control)
        OTF_MasterControl_close(control);
    if (files)
        OTF_FileManager_close(files);
    return check_closed(writer, ok && otf_errno == OTF_NO_ERROR);
}

enum lekha_status lk_write_otf(struct lk_timeline *timeline, const struct lk_file_set *output)
{
    struct otf_writer writer = {.timeline = timeline, .output = *output};
    snprintf(writer.stub, sizeof writer.stub, "%s/" LK_STAGING_STEM, output->staging_dir);
    enum lekha_status status = write_stream(&writer, 0, LK_NO_INDEX, output->error);
    status = status ?: lk_run_tasks(LK_THREAD_COUNT(timeline), write_stream, &writer, output->error);
    return status ?: write_anchor(&writer);
}
