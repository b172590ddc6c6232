/* Counting transfers. */
#include "core/workers/workers.h"
#include "modules/posix/timed_call.h"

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
    /* The hot path takes every call for I/O time, which one on a FIFO or a terminal is not. */
    if (call->counted_in && !LK_LOAD_RELAXED(lk_descriptors.is_distrusted) && !LK_LOAD_RELAXED(call->file->may_block))
        __atomic_store_n(&description->counted_in, call->counted_in, __ATOMIC_RELEASE);
}

bool lk_call_begin(struct lk_call *call, int fd, enum lk_activity activity)
{
    struct lk_description *description = lk_description_of(fd, &call->spare);
    if (!description)
        return false;
    lk_call_aim(call, description);
    call->fd = fd;
    call->span = call->counted_in ? lk_span_begin(&call->counted_in->busy[activity]) : (struct lk_span){0};
    return true;
}

void lk_open_end(uint64_t start, int fd)
{
    enum { SLOW_OPEN_TICKS = 1 << 18 };
    uint64_t end = start ? lk_now() : 0;
    struct lk_description spare;
    const struct lk_description *slow = fd >= 0 && end - start > SLOW_OPEN_TICKS ? lk_description_of(fd, &spare) : NULL;
    if (slow && LK_LOAD_RELAXED(LK_LOAD_RELAXED(slow->file)->may_block))
        lk_system_call_is_untimed();
    lk_call_end_at(start, end, 0);
}

int64_t lk_posix_append_offset(struct lk_description *description, int fd, int64_t offset, int64_t moved)
{
    if (offset == LK_AT_CURSOR_AFTER_APPEND)
        return lk_offset_from_kernel(description, fd, moved);
    /* On Linux, pwrite appends too if the description does. */
    int64_t size = lk_descriptor_size(fd);
    return size >= moved ? size - moved : MAX(offset, 0);
}

void lk_posix_transfer(struct lk_call *call, enum lekha_operation operation, int64_t offset, ssize_t result,
                       uintptr_t addresses)
{
    if (call->counted_in)
        lk_timed_transfer(lk_timed_call_of(call), operation, offset, result, addresses);
    else if (result >= 0)
        lk_count_unrecorded_call(call->file, operation, (uint64_t)result);
    if (call->file == &lk_nameless_file && operation == LEKHA_READ && result > 0)
        lk_worker_received(call->fd);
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
        lk_posix_transfer(&copy->from, LEKHA_READ, from_offset ? *from_offset - result : LK_AT_CURSOR, result, 0);
    if (copy->has_to && result)
        lk_posix_transfer(&copy->to, LEKHA_WRITE, to_offset ? *to_offset - result : LK_AT_CURSOR, result, 0);
}
