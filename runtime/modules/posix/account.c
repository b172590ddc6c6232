/* Counting transfers: the hot path. */
#include "modules/posix/account.h"

#include "core/tally.h"
#include "core/timeline.h"
#include "modules/posix/streak.h"

#include <sys/param.h>

LK_INLINE uint64_t *size_bin_of(struct lk_spool_row *row, enum lekha_operation operation, uint64_t size)
{
    int first = operation == LEKHA_READ ? LK_COL(posix, size_read_0_100) : LK_COL(posix, size_write_0_100);
    return &row->cells[first + lk_size_bin(size)];
}

LK_INLINE bool is_misaligned(uint64_t value, uint64_t alignment)
{
    return LK_LIKELY(powerof2(alignment)) ? value & (alignment - 1) : value % alignment;
}

static int64_t unusual_offset(const struct lk_call *call, int64_t offset, int64_t moved)
{
    if (offset == LK_AT_CURSOR_AFTER_APPEND)
        return lk_offset_from_kernel(call->description, call->fd, moved);
    /* On Linux, pwrite appends too if the description does. */
    int64_t size = lk_descriptor_size(call->fd);
    return size >= moved ? size - moved : MAX(offset, 0);
}

/* The column of a pair that fits the operation. */
#define EITHER(if_read, if_write) (operation == LEKHA_READ ? &cells->if_read : &cells->if_write)

/* After a transfer that followed on from the one before, and whose size and stride are in the tallies. */
LK_INLINE void begin_streak(struct lk_recorder *recorder, const struct lk_call *call, struct lk_spool_row *row,
                            enum lekha_operation operation, int64_t offset, uint64_t size, uint64_t stride,
                            uint64_t *size_count, uint64_t *stride_count)
{
    struct lk_posix_cells *cells = LK_CELLS_OF(row, posix);
    struct lk_file *file = call->file;
    uint64_t *heat = lk_heat_cell(recorder, LEKHA_LAYER_POSIX, operation, &call->span);
    if ((file->modules & LK_MODULE_DXT_POSIX) || LK_LOAD_RELAXED(file->is_shared) || !lk_is_attached() ||
        lk_description_known(call->fd) != call->description || (!heat && (file->modules & LK_MODULE_HEATMAP)) ||
        LK_LOAD_RELAXED(file->alignment) <= 0 || !powerof2(LK_LOAD_RELAXED(file->alignment)) ||
        !powerof2(cells->mem_alignment))
        return;
    struct lk_streak streak = {
        .file = file,
        .description = call->description,
        .slot = lk_slot_of(call->fd),
        .fd = call->fd,
        .size = (int64_t)size,
        .next_offset = offset + (int64_t)(size + stride),
        .advance = (int64_t)(size + stride),
        .longest = *EITHER(f_max_read_time, f_max_write_time),
        .memory_mask = cells->mem_alignment - 1,
        .file_mask = (uint64_t)LK_LOAD_RELAXED(file->alignment) - 1,
        .row = row,
    };
    *lk_streak_begin(recorder, call->fd, streak) = (struct lk_spool_streak){
        .highest_address = (uintptr_t)EITHER(max_byte_read, max_byte_written),
        .highest = (uint64_t)offset + size - 1,
        .advance = size + stride,
        .sums = {{(uintptr_t)EITHER(bytes_read, bytes_written), size},
                 {(uintptr_t)EITHER(reads, writes), 1},
                 {(uintptr_t)EITHER(seq_reads, seq_writes), 1},
                 {(uintptr_t)size_count, 1},
                 {(uintptr_t)(stride ? stride_count : EITHER(consec_reads, consec_writes)), 1},
                 {(uintptr_t)size_bin_of(row, operation, size), 1},
                 {(uintptr_t)(file->modules & LK_MODULE_HEATMAP ? heat : NULL), size}},
    };
    lk_thread.streak_fds[(unsigned)call->fd % LK_STREAKS] = (unsigned)call->fd + 1;
}

LK_INLINE void count_transfer(struct lk_recorder *recorder, struct lk_call *call, struct lk_spool_row *row,
                              enum lekha_operation operation, int64_t offset, uint64_t size, uintptr_t addresses)
{
    struct lk_posix_cells *cells = LK_CELLS_OF(row, posix);
    struct lk_file *file = call->file;
    const struct lk_span *span = &call->span;
    for (int i = 0; i < LK_STREAKS; i++)
        if (LK_UNLIKELY(recorder->streaks[i].file == file && recorder->streaks[i].fd >= 0))
            lk_streak_end(recorder, &recorder->streaks[i]);
    int64_t *last_byte = &call->description->last_byte[operation], last = __atomic_load_n(last_byte, __ATOMIC_RELAXED);
    __atomic_store_n(last_byte, offset + (int64_t)size - 1, __ATOMIC_RELAXED);
    uint64_t stride = offset > last && last ? (uint64_t)offset - (uint64_t)last - 1 : 0;
    uint64_t *size_count = size ? lk_tally_count(row, LK_TALLY_SIZES, size) : NULL;
    uint64_t *stride_count = stride ? lk_tally_count(row, LK_TALLY_STRIDES, stride) : NULL;
    uint64_t busy = lk_busy_add(file, &file->busy[LEKHA_LAYER_POSIX][operation], span),
             duration = span->end - span->start;

    struct lk_change change = lk_change_begin(recorder);
    lk_add(&change, EITHER(reads, writes), 1);
    lk_add(&change, EITHER(bytes_read, bytes_written), size);
    lk_add(&change, EITHER(f_read_time, f_write_time), busy);
    lk_add(&change, size_bin_of(row, operation, size), 1);
    lk_set(&change, EITHER(f_read_end_timestamp, f_write_end_timestamp),
           MAX(span->end, *EITHER(f_read_end_timestamp, f_write_end_timestamp)));
    lk_set_min(&change, EITHER(f_read_start_timestamp, f_write_start_timestamp), span->start);
    if (size_count)
        lk_add(&change, size_count, 1);
    if (stride_count)
        lk_add(&change, stride_count, 1);
    if (size)
        lk_set_max(&change, EITHER(max_byte_read, max_byte_written), (uint64_t)offset + size - 1);
    if (offset > last)
        lk_add(&change, EITHER(seq_reads, seq_writes), 1);
    if (offset - 1 == last)
        lk_add(&change, EITHER(consec_reads, consec_writes), 1);
    if (LK_LOAD_RELAXED(file->alignment) > 0 &&
        is_misaligned((uint64_t)offset, (uint64_t)LK_LOAD_RELAXED(file->alignment)))
        lk_add(&change, &cells->file_not_aligned, 1);
    if (is_misaligned(addresses, cells->mem_alignment))
        lk_add(&change, &cells->mem_not_aligned, 1);
    if (LK_UNLIKELY(duration > *EITHER(f_max_read_time, f_max_write_time))) {
        lk_set(&change, EITHER(f_max_read_time, f_max_write_time), duration);
        lk_set(&change, EITHER(max_read_time_size, max_write_time_size), size);
        cells->file_alignment = (uint64_t)(int64_t)LK_LOAD_RELAXED(file->alignment);
    }
    if (LK_LOAD_RELAXED(file->last_operation) != 1 + operation) {
        if (LK_LOAD_RELAXED(file->last_operation))
            lk_add(&change, &cells->rw_switches, 1);
        LK_STORE_RELAXED(file->last_operation, (uint8_t)(1 + operation));
    }
    lk_timeline_commit(recorder, &change, file, row, span,
                       (struct lk_access){LEKHA_LAYER_POSIX, operation, offset, size, 0});
    /* Worth it if this size is a common one, and this distance too. */
    uint64_t common = (cells->reads + cells->writes) / 8 + 2;
    if (size_count && *size_count > common && (offset - 1 == last || (stride_count && *stride_count > common)))
        begin_streak(recorder, call, row, operation, offset, size, stride, size_count, stride_count);
}

LK_INLINE void transfer(struct lk_call *call, enum lekha_operation operation, int64_t offset, ssize_t result,
                        uintptr_t addresses)
{
    if (call->span.start && !call->span.end)
        lk_span_end(&call->span);
    struct lk_recorder *recorder = result >= 0 ? lk_enter() : NULL;
    if (!recorder)
        return;
    struct lk_description *description = call->description;
    if (call->span.start) {
        if (offset == LK_AT_CURSOR)
            offset = lk_offset_advance(lk_use_raw(description), call->fd, result);
        else if (LK_UNLIKELY(operation == LEKHA_WRITE && (offset < 0 || description->appends)))
            offset = unusual_offset(call, offset, result);
        struct lk_spool_row *row = LK_ROW_OF(recorder, call->file, posix);
        if (row)
            count_transfer(recorder, call, row, operation, offset, (uint64_t)result, addresses);
    } else {
        lk_count_unrecorded(recorder, call->file, operation, (uint64_t)result);
    }
    lk_leave(recorder);
}

void lk_posix_read(struct lk_call *call, int64_t offset, ssize_t result, uintptr_t addresses)
{
    transfer(call, LEKHA_READ, offset, result, addresses);
}

void lk_posix_write(struct lk_call *call, int64_t offset, ssize_t result, uintptr_t addresses)
{
    transfer(call, LEKHA_WRITE, offset, result, addresses);
}

void lk_streak_missed(int fd, enum lekha_operation operation, int64_t offset, ssize_t result, uintptr_t addresses,
                      uint64_t start, uint64_t end)
{
    lk_thread.streak_fds[(unsigned)fd % LK_STREAKS] = 0;
    struct lk_call call = {lk_description_of(fd), .fd = fd};
    if (!call.description)
        return;
    call.file = call.description->file;
    if (call.file->modules & LK_MODULE_POSIX)
        call.span = (struct lk_span){start, MAX(start, end), 0};
    lk_posix_transfer(&call, operation, offset, result, addresses);
}

uintptr_t lk_vector_addresses(const struct iovec *vector, long count)
{
    uintptr_t addresses = 0;
    for (long i = 0; i < count; i++)
        addresses |= (uintptr_t)vector[i].iov_base;
    return addresses;
}

int64_t lk_write_offset(int64_t offset, int flags)
{
    return !(flags & RWF_APPEND) ? offset : offset == LK_AT_CURSOR ? LK_AT_CURSOR_AFTER_APPEND : LK_AT_END;
}

void lk_copy_begin(struct lk_copy *copy, int from, int to)
{
    copy->has_from = lk_call_begin(&copy->from, from, LK_READING);
    copy->has_to = lk_call_begin(&copy->to, to, LK_WRITING);
}

/* Between two files, the read gets the first half of the time and the write the second, so that none counts twice. */
void lk_posix_copy(struct lk_copy *copy, const off64_t *from_offset, const off64_t *to_offset, ssize_t result)
{
    if (result < 0)
        return;
    struct lk_span *reading = &copy->from.span, *writing = &copy->to.span;
    if (copy->has_from && copy->has_to && reading->start && writing->start) {
        lk_span_end(writing);
        reading->start = writing->start;
        reading->end = writing->start += (writing->end - writing->start) / 2;
    }
    if (copy->has_from)
        lk_posix_read(&copy->from, from_offset ? *from_offset - result : LK_AT_CURSOR, result, 0);
    if (copy->has_to && result)
        lk_posix_write(&copy->to, to_offset ? *to_offset - result : LK_AT_CURSOR, result, 0);
}
