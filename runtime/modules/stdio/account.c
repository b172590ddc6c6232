/* Counting stream calls in the `stdio` table. */
#include "core/timeline.h"
#include "modules/posix/streak.h"
#include "modules/stdio/stream.h"

#include <sys/param.h>

/* The column of a pair that fits the operation. */
#define EITHER(if_read, if_write) (operation == LEKHA_READ ? &cells->if_read : &cells->if_write)

LK_INLINE void count_transfer(struct lk_file *file, enum lekha_operation operation, const struct lk_span *span,
                              uint64_t calls, int64_t offset, uint64_t bytes)
{
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_spool_row *row = file->modules & LK_MODULE_STDIO ? LK_ROW_OF(recorder, file, stdio) : NULL;
    if (LK_LIKELY(row)) {
        struct lk_stdio_cells *cells = LK_CELLS_OF(row, stdio);
        struct lk_change change = lk_change_begin(recorder);
        lk_add(&change, EITHER(reads, writes), calls);
        lk_add(&change, EITHER(bytes_read, bytes_written), bytes);
        lk_set(&change, EITHER(f_read_end_timestamp, f_write_end_timestamp), span->end);
        if (bytes)
            lk_set_max(&change, EITHER(max_byte_read, max_byte_written), (uint64_t)MAX(offset, 0) + bytes - 1);
        lk_set_min(&change, EITHER(f_read_start_timestamp, f_write_start_timestamp), span->start);
        if (span->end != span->start)
            lk_add(&change, EITHER(f_read_time, f_write_time),
                   lk_busy_add(file, &file->busy[LEKHA_LAYER_STDIO][operation], span));
        lk_timeline_commit(recorder, &change, file, row, span,
                           (struct lk_access){LEKHA_LAYER_STDIO, operation, offset, bytes, 0});
    } else if (!(file->modules & LK_MODULE_STDIO)) {
        lk_count_unrecorded(recorder, file, operation, bytes);
    }
    lk_leave(recorder);
}

void lk_stdio_count(struct lk_file *file, enum lekha_operation operation, const struct lk_span *span, uint64_t calls,
                    int64_t offset, uint64_t bytes)
{
    count_transfer(file, operation, span, calls, offset, bytes);
}

/* Buffered calls of one size form streaks too (posix/streak.h). In place of a descriptor, theirs hold this. */
#define STREAK_MARK(operation) (LK_FIRST_STREAM_MARK - (int)(operation))

static void begin_streak(const struct lk_stream_call *call, enum lekha_operation operation, int64_t offset,
                         uint64_t bytes, const struct lk_span *span)
{
    struct lk_file *file = call->file;
    struct lk_recorder *recorder =
        (file->modules & (LK_MODULE_STDIO | LK_MODULE_DXT_STDIO)) == LK_MODULE_STDIO && offset >= 0 && !lk_thread.region
            ? lk_enter()
            : NULL;
    if (!recorder)
        return;
    struct lk_spool_row *row = LK_ROW_OF(recorder, file, stdio);
    uint64_t *heat =
        file->modules & LK_MODULE_HEATMAP ? lk_heat_cell(recorder, LEKHA_LAYER_STDIO, operation, span) : NULL;
    if (row && (heat || !(file->modules & LK_MODULE_HEATMAP))) {
        struct lk_stdio_cells *cells = LK_CELLS_OF(row, stdio);
        struct lk_streak streak = {.file = file,
                                   .fd = STREAK_MARK(operation),
                                   .size = (int64_t)bytes,
                                   .next_offset = offset + (int64_t)bytes,
                                   .row = row};
        *lk_streak_begin(recorder, call->fp->_fileno, streak) = (struct lk_spool_streak){
            .highest_address = (uintptr_t)EITHER(max_byte_read, max_byte_written),
            .highest = (uint64_t)offset + bytes - 1,
            .advance = bytes,
            .sums = {{(uintptr_t)EITHER(reads, writes), 1},
                     {(uintptr_t)EITHER(bytes_read, bytes_written), bytes},
                     {(uintptr_t)heat, bytes}},
        };
    }
    lk_leave(recorder);
}

LK_INLINE bool extend_streak(const struct lk_stream_call *call, enum lekha_operation operation, int64_t offset,
                             uint64_t bytes, uint64_t now)
{
    struct lk_recorder *recorder = lk_streak_enter();
    if (LK_UNLIKELY(!recorder))
        return false;
    struct lk_streak *streak = &recorder->streaks[(unsigned)call->fp->_fileno % LK_STREAKS];
    bool repeats = LK_LIKELY(streak->file == call->file && streak->fd == STREAK_MARK(operation) &&
                             streak->size == (int64_t)bytes && streak->next_offset == offset &&
                             now < recorder->horizon && streak->saved->count < LK_LONGEST_STREAK);
    if (repeats) {
        struct lk_stdio_cells *cells = LK_CELLS_OF(streak->row, stdio);
        *(volatile uint64_t *)&streak->saved->count += 1;
        *EITHER(f_read_end_timestamp, f_write_end_timestamp) = now;
        streak->next_offset = offset + (int64_t)bytes;
    }
    lk_leave(recorder);
    return repeats;
}

/* A call that the buffer served, and that extends no streak. One begins with the third call of a size. */
__attribute__((noinline)) static void count_buffered(const struct lk_stream_call *call, enum lekha_operation operation,
                                                     uint64_t calls, int64_t offset, uint64_t bytes, uint64_t now)
{
    struct lk_span span = {now, now, 0};
    uint32_t *sizes = call->stream->recent_sizes;
    count_transfer(call->file, operation, &span, calls, offset, bytes);
    if (calls == 1 && bytes && LK_LOAD_RELAXED(sizes[0]) == bytes && LK_LOAD_RELAXED(sizes[1]) == bytes)
        begin_streak(call, operation, offset, bytes, &span);
    LK_STORE_RELAXED(sizes[1], LK_LOAD_RELAXED(sizes[0]));
    LK_STORE_RELAXED(sizes[0], (uint32_t)bytes);
}

LK_INLINE void end_transfer(struct lk_stream_call *call, enum lekha_operation operation, uint64_t calls, uint64_t bytes)
{
    struct lk_stream *stream = call->stream;
    if (calls || bytes) {
        uint64_t again = operation == LEKHA_READ ? MIN(LK_LOAD_RELAXED(stream->pushed_back), bytes) : 0;
        int64_t offset = LK_LOAD_RELAXED(stream->position) + (int64_t)again;
        LK_ADD_RELAXED(stream->pushed_back, -again);
        if (LK_LIKELY(LK_LOAD_RELAXED(stream->user) == &lk_thread))
            LK_ADD_RELAXED(stream->position, (int64_t)bytes);
        else
            __atomic_fetch_add(&stream->position, (int64_t)bytes, __ATOMIC_RELAXED);
        if (LK_LIKELY(!call->span.start)) {
            uint64_t now = lk_now();
            if (calls != 1 || !extend_streak(call, operation, offset, bytes - again, now))
                count_buffered(call, operation, calls, offset, bytes - again, now);
        } else {
            lk_span_end(&call->span);
            lk_stdio_count(call->file, operation, &call->span, calls, offset, bytes - again);
        }
    }
    lk_stream_end(call);
}

void lk_stream_end_read(struct lk_stream_call *call, uint64_t calls, uint64_t bytes)
{
    end_transfer(call, LEKHA_READ, calls, bytes);
}

void lk_stream_end_write(struct lk_stream_call *call, uint64_t calls, uint64_t bytes)
{
    end_transfer(call, LEKHA_WRITE, calls, bytes);
}

void lk_stream_end_unread(struct lk_stream_call *call, uint64_t bytes)
{
    LK_ADD_RELAXED(call->stream->pushed_back, bytes);
    LK_ADD_RELAXED(call->stream->position, -(int64_t)bytes);
    lk_stream_end(call);
}

static void count_event(struct lk_recorder *recorder, struct lk_file *file, struct lk_spool_row *row,
                        enum lk_stdio_event event, const struct lk_span *span)
{
    struct lk_stdio_cells *cells = LK_CELLS_OF(row, stdio);
    struct lk_change change = lk_change_begin(recorder);
    bool is_flush = event == LK_STDIO_FLUSH, is_close = event == LK_STDIO_CLOSE;
    lk_add(&change, is_flush ? &cells->f_write_time : &cells->f_meta_time,
           lk_busy_add(file, &file->busy[LEKHA_LAYER_STDIO][is_flush ? LK_WRITING : LK_META], span));
    if (event == LK_STDIO_SEEK) {
        lk_add(&change, &cells->seeks, 1);
        lk_region_count_time(&change, span);
        lk_change_commit(&change);
        return;
    }
    if (!is_close)
        lk_add(&change, is_flush ? &cells->flushes : &cells->opens, 1);
    if (event == LK_STDIO_FDOPEN)
        lk_add(&change, &cells->fdopens, 1);
    lk_set_min(&change,
               is_flush   ? &cells->f_write_start_timestamp
               : is_close ? &cells->f_close_start_timestamp
                          : &cells->f_open_start_timestamp,
               span->start);
    lk_set_max(&change,
               is_flush   ? &cells->f_write_end_timestamp
               : is_close ? &cells->f_close_end_timestamp
                          : &cells->f_open_end_timestamp,
               span->end);
    enum lekha_operation operation = is_flush ? LEKHA_SYNC : is_close ? LEKHA_CLOSE : LEKHA_OPEN;
    lk_timeline_commit(recorder, &change, file, row, span, (struct lk_access){LEKHA_LAYER_STDIO, operation, -1, 0, 0});
}

struct lk_stdio_cells *lk_stdio_count_event(struct lk_file *file, enum lk_stdio_event event, const struct lk_span *span)
{
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return NULL;
    struct lk_spool_row *row = file->modules & LK_MODULE_STDIO ? LK_ROW_OF(recorder, file, stdio) : NULL;
    if (row)
        count_event(recorder, file, row, event, span);
    else
        lk_count_unrecorded(recorder, file, LEKHA_READ, 0);
    lk_leave(recorder);
    return row ? LK_CELLS_OF(row, stdio) : NULL;
}
