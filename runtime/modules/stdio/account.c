/* Counting stream calls in the `stdio` table. */
#include "modules/posix/account.h"
#include "modules/stdio/stream.h"

#include <sys/param.h>

__thread struct lk_buffered_calls lk_buffered_calls __attribute__((tls_model("initial-exec")));

struct lk_file_layer *lk_stdio_layer(struct lk_file *file)
{
    return lk_file_layer(file, &(struct lk_layer){LEKHA_LAYER_STDIO, LK_MODULE_STDIO, LK_MODULE_DXT_STDIO});
}

LK_INLINE struct lk_file_call describe_transfer(enum lekha_operation operation, int64_t offset, uint64_t bytes)
{
    return (struct lk_file_call){.kind = operation,
                                 .column = operation == LEKHA_READ ? LK_COL(stdio, reads) : LK_COL(stdio, writes),
                                 .offset = MAX(offset, 0),
                                 .length = bytes};
}

void lk_stdio_count(struct lk_file *file, enum lekha_operation operation, const struct lk_span *span, uint64_t calls,
                    int64_t offset, uint64_t bytes)
{
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_file_layer *layer = lk_stdio_layer(file);
    struct lk_file_call call = describe_transfer(operation, offset, bytes);
    struct lk_cell_update count = {LK_ADD_TO_CELLS, call.column, calls};
    call.column = calls == 1 ? call.column : 0;
    if (layer)
        lk_record_with(recorder, layer, span, call, &count, calls > 1);
    else
        lk_count_unrecorded(recorder, file, operation, bytes);
    lk_leave(recorder);
}

/* Whether the buffer's pointer has moved by just the bytes of the call, which has then done no I/O. */
LK_INLINE bool has_moved_by(const struct lk_stream *stream, const FILE *fp, enum lekha_operation operation,
                            uint64_t bytes)
{
    ptrdiff_t moved = operation == LEKHA_READ ? fp->_IO_read_ptr - LK_LOAD_RELAXED(stream->read_mark)
                                              : fp->_IO_write_ptr - LK_LOAD_RELAXED(stream->write_mark);
    return moved == (ptrdiff_t)bytes;
}

/* A call that the buffer has served gets a time and no duration, from one read of the clock. */
static struct lk_span span_of(const struct lk_stream_call *call, enum lekha_operation operation, uint64_t bytes)
{
    struct lk_span span = call->span;
    if (!span.start)
        span.end = span.start = call->marked ?: lk_now();
    else if (call->may_be_buffered && has_moved_by(call->stream, call->fp, operation, bytes))
        span.end = span.start;
    else
        lk_span_end(&span);
    return span;
}

/*
 * A sample that is far slower than its bytes explain was interrupted, which says nothing of the calls it stands for.
 * The distance to the next varies, so that it does not keep step with a loop. It grows with the samples so far, since
 * the more there are, the less one more adds. A sample takes a slower path than the other calls, so those get no more
 * than the time that has passed outside timed calls since the last.
 */
static void end_sample(uint64_t start, uint64_t bytes)
{
    enum { SLOWEST_TICKS = 1 << 14, SLOWEST_TICKS_PER_BYTE = 64, LONGEST_MEAN_DISTANCE = 128 };
    struct lk_span span = lk_span_since(start);
    uint64_t ticks = span.end - span.start,
             typical = MIN(ticks, SLOWEST_TICKS + SLOWEST_TICKS_PER_BYTE * MIN(bytes, BUFSIZ));
    struct lk_buffered_calls calls = lk_buffered_calls;
    uint32_t mean = MIN(calls.mean_distance + 1, LONGEST_MEAN_DISTANCE);
    uint64_t outside_calls = start - lk_current_call_total_ticks();
    uint64_t others = MIN(calls.count * typical, (uint64_t)MAX((int64_t)(outside_calls - calls.outside_calls), 0));
    lk_buffered_calls =
        (struct lk_buffered_calls){0, mean / 2 + (uint32_t)(span.end >> 4) % mean, mean, outside_calls - others};
    lk_buffered_calls_end(start, span.end, ticks + others, bytes);
}

/* Ends the call as the thread's current one. */
static void end_current(const struct lk_stream_call *call, enum lekha_operation operation, uint64_t start,
                        bool is_buffered, uint64_t bytes)
{
    if (!is_buffered || !call->stream->is_io_time) {
        if (start)
            lk_system_call_end(start, bytes);
    } else if (call->is_sample) {
        end_sample(start, bytes);
    } else {
        lk_buffered_calls.count++;
        lk_buffered_call_end(lk_stream_call_kind((enum lk_activity)operation), &call->stream->counted_in->name, start,
                             bytes);
    }
}

void lk_stream_end_transfer(struct lk_stream_call *call, enum lekha_operation operation, uint64_t calls, uint64_t bytes)
{
    struct lk_stream *stream = call->stream;
    uint64_t marked = call->marked;
    bool is_buffered = false;
    if (calls || bytes) {
        uint64_t again = operation == LEKHA_READ ? MIN(LK_LOAD_RELAXED(stream->pushed_back), bytes) : 0;
        struct lk_span span = span_of(call, operation, bytes);
        is_buffered = span.end == span.start;
        int64_t offset = LK_LOAD_RELAXED(stream->position) + (int64_t)again;
        if (again)
            LK_ADD_RELAXED(stream->pushed_back, -again);
        if (LK_LIKELY(LK_LOAD_RELAXED(stream->user) == &lk_thread))
            LK_ADD_RELAXED(stream->position, (int64_t)bytes);
        else
            __atomic_fetch_add(&stream->position, (int64_t)bytes, __ATOMIC_RELAXED);
        struct lk_recorder *recorder = LK_LIKELY(stream->counted_in && calls == 1) ? lk_enter() : NULL;
        if (LK_LIKELY(recorder)) {
            lk_record(recorder, stream->counted_in, &span, describe_transfer(operation, offset, bytes - again));
            lk_leave(recorder);
        } else {
            lk_stdio_count(stream->file, operation, &(struct lk_span){span.start, span.end, 0}, calls, offset,
                           bytes - again);
        }
    }
    call->marked = 0;
    lk_stream_end(call);
    end_current(call, operation, marked, is_buffered, bytes);
}

static __attribute__((noinline)) void end_usual_slowly(struct lk_stream *stream, FILE *fp, uint64_t marked,
                                                       uint64_t calls, uint64_t bytes, enum lekha_operation operation)
{
    struct lk_stream_call call;
    lk_stream_take_usual(&call, stream, fp, marked);
    lk_stream_end_transfer(&call, operation, calls, bytes);
}

/* Most calls are served by the buffer, and need only these steps of lk_stream_end_transfer. */
LK_INLINE void end_usual(struct lk_stream *stream, FILE *fp, uint64_t marked, uint64_t calls, uint64_t bytes,
                         enum lekha_operation operation)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    struct lk_file_layer *file = stream->counted_in;
    bool is_plain = LK_LIKELY(calls == 1) && LK_LIKELY(has_moved_by(stream, fp, operation, bytes)) &&
                    LK_LIKELY(LK_LOAD_RELAXED(stream->user) == &lk_thread) &&
                    (operation == LEKHA_WRITE || LK_LIKELY(!LK_LOAD_RELAXED(stream->pushed_back)));
    int64_t offset = LK_LOAD_RELAXED(stream->position);
    if (!is_plain || LK_UNLIKELY(thread->calls->start != marked) ||
        !lk_record_instant(file, marked ?: lk_now(), describe_transfer(operation, offset, bytes))) {
        end_usual_slowly(stream, fp, marked, calls, bytes, operation);
        return;
    }
    LK_STORE_RELAXED(stream->position, offset + (int64_t)bytes);
    lk_stream_mark(stream, fp);
    __atomic_store_n(&stream->is_in_call, false, __ATOMIC_RELEASE);
    lk_buffered_calls.count++;
    lk_buffered_call_count(thread, lk_stream_call_kind((enum lk_activity)operation), &file->name, marked, bytes);
}

void lk_stream_end_usual_read(struct lk_stream *stream, FILE *fp, uint64_t marked, uint64_t calls, uint64_t bytes)
{
    end_usual(stream, fp, marked, calls, bytes, LEKHA_READ);
}

void lk_stream_end_usual_write(struct lk_stream *stream, FILE *fp, uint64_t marked, uint64_t calls, uint64_t bytes)
{
    end_usual(stream, fp, marked, calls, bytes, LEKHA_WRITE);
}

void lk_stream_end_unread(struct lk_stream_call *call, uint64_t bytes)
{
    LK_ADD_RELAXED(call->stream->pushed_back, bytes);
    LK_ADD_RELAXED(call->stream->position, -(int64_t)bytes);
    lk_stream_end(call);
}

void lk_stdio_count_event(struct lk_file *file, enum lk_stdio_event event, const struct lk_span *span)
{
    static const struct lk_file_call calls[] = {
        [LK_STDIO_OPEN... LK_STDIO_FDOPEN] = {LEKHA_OPEN, LK_COL(stdio, opens), .activity = LK_META},
        [LK_STDIO_CLOSE] = {LEKHA_CLOSE, .activity = LK_META},
        [LK_STDIO_SEEK] = {LK_OTHER_CALL, LK_COL(stdio, seeks), .activity = LK_META},
        [LK_STDIO_FLUSH] = {LEKHA_SYNC, LK_COL(stdio, flushes), .activity = LK_WRITING},
    };
    bool creates = event == LK_STDIO_CREATE, truncates = event == LK_STDIO_TRUNCATE;
    const struct lk_cell_update updates[] = {
        {LK_ADD_TO_CELLS, LK_COL(stdio, creates), creates || event == LK_STDIO_TMPFILE},
        {LK_SET_CELLS, LK_COL(stdio, temporary), event == LK_STDIO_TMPFILE},
        {LK_ADD_TO_CELLS, LK_COL(stdio, fdopens), event == LK_STDIO_FDOPEN},
        LK_EMPTIED_BY_OPEN(stdio, span->start, creates, truncates),
    };
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_file_layer *layer = lk_stdio_layer(file);
    if (layer)
        lk_record_with(recorder, layer, span, calls[event], updates, LK_COUNT_OF(updates));
    else
        lk_count_unrecorded(recorder, file, LEKHA_READ, 0);
    lk_leave(recorder);
}
