/* Counting transfers: the hot path. */
#include "modules/posix/account.h"

#include <sys/param.h>

struct lk_file_layer *lk_posix_layer(struct lk_file *file)
{
    return lk_file_layer(file, &(struct lk_layer){LEKHA_LAYER_POSIX, LK_MODULE_POSIX, LK_MODULE_DXT_POSIX});
}

void lk_call_aim(struct lk_call *call, struct lk_description *description)
{
    call->description = description;
    call->file = LK_LOAD_RELAXED(description->file);
    call->counted_in = lk_posix_layer(call->file);
    if (call->counted_in && !LK_LOAD_RELAXED(lk_descriptors.is_distrusted))
        __atomic_store_n(&description->counted_in, call->counted_in, __ATOMIC_RELEASE);
}

bool lk_call_begin_slowly(struct lk_call *call, int fd, enum lk_activity activity)
{
    struct lk_description *description = lk_description_of(fd, &call->spare);
    if (!description)
        return false;
    lk_call_aim(call, description);
    call->fd = fd;
    call->span = call->counted_in ? lk_span_begin(&call->counted_in->busy[activity]) : (struct lk_span){0};
    return true;
}

/* An alignment of 0 is unknown. */
LK_INLINE bool is_misaligned(uint64_t value, uint64_t alignment)
{
    return alignment && (LK_LIKELY(powerof2(alignment)) ? value & (alignment - 1) : value % alignment);
}

static int64_t unusual_offset(const struct lk_call *call, int64_t offset, int64_t moved)
{
    if (offset == LK_AT_CURSOR_AFTER_APPEND)
        return lk_offset_from_kernel(call->description, call->fd, moved);
    /* On Linux, pwrite appends too if the description does. */
    int64_t size = lk_descriptor_size(call->fd);
    return size >= moved ? size - moved : MAX(offset, 0);
}

/* An access is judged against the one before of its direction, within one open. */
LK_INLINE struct lk_file_call describe_transfer(const struct lk_call *call, enum lekha_operation operation,
                                                int64_t offset, uint64_t size, uintptr_t addresses)
{
    int64_t *last_byte = &call->description->last_byte[operation], last = LK_LOAD_RELAXED(*last_byte);
    LK_STORE_RELAXED(*last_byte, offset + (int64_t)size - 1);
    uint64_t gap = (uint64_t)offset - (uint64_t)last - 1;
    bool is_sequential = offset > last;
    return (struct lk_file_call){
        .kind = operation,
        .column = operation == LEKHA_READ ? LK_COL(posix, reads) : LK_COL(posix, writes),
        .traits = is_sequential * LK_TRAIT_BIT(LK_SEQUENTIAL) + !gap * LK_TRAIT_BIT(LK_CONSECUTIVE) +
                  is_misaligned((uint64_t)offset, LK_LOAD_RELAXED(call->counted_in->alignment)) *
                      LK_TRAIT_BIT(LK_FILE_UNALIGNED) +
                  is_misaligned(addresses, (uint64_t)lk_settings.memory_alignment) * LK_TRAIT_BIT(LK_MEMORY_UNALIGNED),
        .offset = offset,
        .length = size,
        .stride = gap & -(uint64_t)(is_sequential & (last != 0)),
    };
}

LK_INLINE void transfer(struct lk_call *call, enum lekha_operation operation, int64_t offset, ssize_t result,
                        uintptr_t addresses)
{
    struct lk_span span = call->span;
    if (LK_LIKELY(call->counted_in && !span.end))
        lk_span_end(&span);
    struct lk_recorder *recorder = result >= 0 ? lk_enter() : NULL;
    if (LK_UNLIKELY(!recorder))
        return;
    struct lk_description *description = call->description;
    if (LK_LIKELY(call->counted_in)) {
        if (offset == LK_AT_CURSOR)
            offset = lk_offset_advance(lk_use_raw(description), call->fd, result);
        else if (LK_UNLIKELY(operation == LEKHA_WRITE && (offset < 0 || description->appends)))
            offset = unusual_offset(call, offset, result);
        LK_STORE_RELAXED(description->last_used, span.end);
        lk_record(recorder, call->counted_in, &span,
                  describe_transfer(call, operation, offset, (uint64_t)result, addresses));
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
