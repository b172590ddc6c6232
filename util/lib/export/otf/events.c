/* A stream for each thread, with its events, snapshots and summaries. */
#include "base/threads.h"
#include "export/otf/parts.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { OPEN_FILES = 3, EVENT_BUFFER = 256 << 10 };

const struct lk_file_set_format lk_otf_format = {".otf", "^\\.[0-9a-f]+\\.(def|events|snaps|stats|marker)(\\.z)?$",
                                                 NULL};

struct writer {
    struct lk_timeline *timeline;
    struct lk_file_set output;
    char *stub;

    /* Each stream has a copy of the above, and these of its own. */
    OTF_FileManager *files;
    OTF_KeyValueList *values;
    OTF_WStream *stream;
    uint32_t process;
    struct lk_otf_summary summary;
};

/* The library tells of some failures only in otf_errno. All workers share that, so errno says whose it is. */
static inline enum lekha_status check(const struct writer *writer, bool ok)
{
    if (ok && (otf_errno == OTF_NO_ERROR || !errno))
        return LEKHA_OK;
    return lk_file_set_fail(&writer->output, errno ? strerror(errno) : otf_strerr);
}

/* It does not look at the result of fclose, so a disk that fills with the last bytes shows only in errno. */
static enum lekha_status check_closed(const struct writer *writer, bool ok)
{
    return check(writer, ok && errno != ENOSPC && errno != EDQUOT && errno != EFBIG && errno != EIO && errno != ESTALE);
}

/* Writing a record empties the list. */
static OTF_KeyValueList *value_if(const struct writer *writer, bool is_wanted, uint32_t key, uint64_t value)
{
    if (!is_wanted)
        return NULL;
    OTF_KeyValueList_appendUint64(writer->values, key, value);
    return writer->values;
}

static inline uint32_t source_of(const struct lk_timeline *timeline, const struct lk_event *call)
{
    return LK_FUNCTION_AT(timeline, call->call.function)->kind == LK_FUNCTION_IO ? 0 : lk_otf_id(call->call.source);
}

static uint32_t file_of(const struct lk_timeline *timeline, const struct lk_event *io)
{
    return lk_otf_id(LK_HANDLE_AT(timeline, io->io.handle)->file);
}

static bool write_io(const struct writer *writer, const struct lk_moment *moment)
{
    static const uint32_t codes[] = {[LEKHA_READ] = OTF_FILEOP_READ,
                                     [LEKHA_WRITE] = OTF_FILEOP_WRITE,
                                     [LEKHA_OPEN] = OTF_FILEOP_OPEN,
                                     [LEKHA_CLOSE] = OTF_FILEOP_CLOSE,
                                     [LEKHA_SYNC] = OTF_FILEOP_SYNC};
    const struct lk_event *event = moment->event;
    enum lekha_operation operation = LK_FUNCTION_AT(writer->timeline, event->io.function)->operation;
    uint32_t file = file_of(writer->timeline, event), handle = lk_otf_id(event->io.handle);
    uint32_t code = codes[operation] | (moment->is_detached ? OTF_IOFLAG_ASYNC : 0);
    if (operation > LEKHA_WRITE)
        return moment->kind == LK_AT_IO_END ||
               OTF_WStream_writeFileOperation(writer->stream, moment->time, file, writer->process, handle, code, 0,
                                              event->duration, 0);
    if (moment->kind == LK_AT_IO_BEGIN)
        return OTF_WStream_writeBeginFileOperation(writer->stream, moment->time, writer->process, event->serial, 0);
    return OTF_WStream_writeEndFileOperationKV(
        writer->stream, moment->time, writer->process, file, event->serial, handle, code, event->io.bytes, 0,
        value_if(writer, event->io.offset >= 0, LK_OTF_OFFSET, (uint64_t)event->io.offset));
}

static bool write_message(const struct writer *writer, const struct lk_moment *moment)
{
    const struct lk_event *event = moment->event;
    uint32_t peer = lk_otf_id(event->message.peer), group = lk_otf_group(writer->timeline, event->message.communicator);
    uint64_t bytes = event->message.bytes;
    if (moment->kind == LK_AT_PUT || moment->kind == LK_AT_GET)
        return (moment->kind == LK_AT_PUT ? OTF_WStream_writeRMAPut : OTF_WStream_writeRMAGet)(
                   writer->stream, moment->time, writer->process, 0, peer, group, 0, bytes, 0) &&
               OTF_WStream_writeRMAEnd(writer->stream, moment->time, writer->process, 0, group, 0, 0);
    return (moment->kind == LK_AT_SEND ? OTF_WStream_writeSendMsgKV : OTF_WStream_writeRecvMsgKV)(
        writer->stream, moment->time, writer->process, peer, group, event->message.tag,
        (uint32_t)MIN(bytes, UINT32_MAX), 0, value_if(writer, bytes > UINT32_MAX, LK_OTF_BYTES, bytes));
}

/* Whole, unless its sizes need 64 bits. */
static bool write_collective(const struct writer *writer, const struct lk_moment *moment)
{
    const struct lk_event *event = moment->event;
    uint64_t sent = event->collective.sent, received = event->collective.received;
    bool is_whole = MAX(sent, received) <= UINT32_MAX;
    if (moment->kind == LK_AT_COLLECTIVE_END)
        return is_whole ||
               OTF_WStream_writeEndCollectiveOperation(writer->stream, moment->time, writer->process, event->serial);
    uint32_t function = lk_otf_id(event->collective.function),
             group = lk_otf_group(writer->timeline, event->collective.communicator);
    uint32_t root = event->collective.root == LK_NO_INDEX
                        ? 0
                        : lk_otf_id(LK_PROCESS_AT(writer->timeline, event->collective.root)->first_thread);
    if (is_whole)
        return OTF_WStream_writeCollectiveOperation(writer->stream, moment->time, writer->process, function, group,
                                                    root, (uint32_t)sent, (uint32_t)received, event->duration, 0);
    return OTF_WStream_writeBeginCollectiveOperation(writer->stream, moment->time, writer->process, function,
                                                     event->serial, group, root, sent, received, 0);
}

static bool write_counter(const struct writer *writer, const struct lk_moment *moment)
{
    uint32_t index = (uint32_t)moment->event->counter.index;
    union lk_cell value = {.f = moment->event->counter.value};
    if (!LK_COUNTER_AT(writer->timeline, index)->has_fractions)
        value.i = (int64_t)value.f;
    return OTF_WStream_writeCounter(writer->stream, moment->time, writer->process, lk_otf_id(index), value.u);
}

static bool write_frame(const struct writer *writer, const struct lk_moment *moment)
{
    char text[64];
    snprintf(text, sizeof text, "end of frame %" PRIu64, moment->event->frame);
    return OTF_WStream_writeEventComment(writer->stream, moment->time, writer->process, text);
}

static bool write_snapshot(const struct writer *writer, uint64_t time, const struct lk_snapshot *snapshot)
{
    const struct lk_timeline *timeline = writer->timeline;
    bool ok = OTF_WStream_writeSnapshotComment(writer->stream, time, writer->process,
                                               "open regions, messages in flight and open files");
    for (size_t i = 0; i < snapshot->entered.count; i++) {
        const struct lk_event *call = &snapshot->entered.events[i];
        ok &= OTF_WStream_writeEnterSnapshot(writer->stream, time, call->start, lk_otf_id(call->call.function),
                                             writer->process, source_of(timeline, call));
    }
    for (size_t i = 0; i < snapshot->sent.count; i++) {
        const struct lk_event *send = &snapshot->sent.events[i];
        ok &= OTF_WStream_writeSendSnapshot(writer->stream, time, send->start, writer->process,
                                            lk_otf_id(send->message.peer),
                                            lk_otf_group(timeline, send->message.communicator), send->message.tag,
                                            (uint32_t)MIN(send->message.bytes, UINT32_MAX), 0);
    }
    for (size_t i = 0; i < snapshot->opened.count; i++) {
        const struct lk_event *open = &snapshot->opened.events[i];
        ok &= OTF_WStream_writeOpenFileSnapshot(writer->stream, time, open->start, file_of(timeline, open),
                                                writer->process, lk_otf_id(open->io.handle), 0);
    }
    return ok;
}

static inline bool write_moment(const struct writer *writer, const struct lk_moment *moment)
{
    const struct lk_event *event = moment->event;
    switch (moment->kind) {
    case LK_AT_BEGIN: return OTF_WStream_writeBeginProcess(writer->stream, moment->time, writer->process);
    case LK_AT_END: return OTF_WStream_writeEndProcess(writer->stream, moment->time, writer->process);
    case LK_AT_ENTER:
        return OTF_WStream_writeEnter(writer->stream, moment->time, lk_otf_id(event->call.function), writer->process,
                                      source_of(writer->timeline, event));
    case LK_AT_LEAVE:
        return OTF_WStream_writeLeave(writer->stream, moment->time, lk_otf_id(event->call.function), writer->process,
                                      0);
    case LK_AT_IO_BEGIN:
    case LK_AT_IO_END: return write_io(writer, moment);
    case LK_AT_COUNTER: return write_counter(writer, moment);
    case LK_AT_COMMENT:
        return OTF_WStream_writeEventComment(writer->stream, moment->time, writer->process,
                                             LK_TEXT_AT(writer->timeline->comments, event->comment));
    case LK_AT_FRAME: return write_frame(writer, moment);
    case LK_AT_COLLECTIVE_BEGIN:
    case LK_AT_COLLECTIVE_END: return write_collective(writer, moment);
    case LK_AT_SNAPSHOT: return write_snapshot(writer, moment->time, moment->snapshot);
    default: return write_message(writer, moment);
    }
}

static enum lekha_status visit(void *context, const struct lk_moment *moment)
{
    struct writer *writer = context;
    if (!lk_otf_summary_add(&writer->summary, writer->timeline, moment))
        return lk_no_memory(writer->output.error);
    return check(writer, write_moment(writer, moment));
}

/* Stream 0 holds the definitions. */
static enum lekha_status fill_stream(struct writer *writer)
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
    struct writer writer = *(const struct writer *)shared;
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

static enum lekha_status write_anchor(const struct writer *writer)
{
    errno = 0;
    OTF_FileManager *files = OTF_FileManager_open(OPEN_FILES);
    OTF_MasterControl *control = files ? OTF_MasterControl_new(files) : NULL;
    bool ok = control;
    for (uint32_t id = 1; ok && id <= LK_TIMELINE_COUNT(writer->timeline, thread, threads); id++)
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
    struct writer writer = {.timeline = timeline, .output = *output};
    if (asprintf(&writer.stub, "%s/" LK_STAGING_STEM, output->staging_dir) < 0)
        return lk_no_memory(output->error);
    enum lekha_status status = write_stream(&writer, 0, LK_NO_INDEX, output->error);
    status = status ?: lk_run_tasks(LK_TIMELINE_COUNT(timeline, thread, threads), write_stream, &writer, output->error);
    status = status ?: write_anchor(&writer);
    free(writer.stub);
    return status;
}
