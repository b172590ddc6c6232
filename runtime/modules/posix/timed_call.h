/*
 * The hot path: a call on a descriptor whose file is recorded. After a system call the CPU's first cache is cold, and
 * each load that waits for another costs as much as a dozen instructions. So all of this is inlined into the wrappers,
 * where it stays in registers.
 */
#ifndef LK_MODULES_POSIX_TIMED_CALL_H
#define LK_MODULES_POSIX_TIMED_CALL_H

#include "modules/posix/account.h"

#include <sys/param.h>

struct lk_timed_call {
    struct lk_description *description;
    struct lk_file_layer *counted_in;
    struct lk_span span; /* The call ends now if this has no end. */
    int fd;
};

LK_INLINE struct lk_timed_call lk_timed_call_of(const struct lk_call *call)
{
    return (struct lk_timed_call){call->description, call->counted_in, call->span, call->fd};
}

LK_INLINE enum lk_activity lk_activity_of(enum lk_call_kind kind)
{
    return kind == LK_CALL_READ ? LK_READING : kind == LK_CALL_WRITE || kind == LK_CALL_SYNC ? LK_WRITING : LK_META;
}

/*
 * Also marks the call as the thread's current one. False if the descriptor needs more than a look-up; lk_call_begin
 * then does the rest.
 */
LK_INLINE bool lk_timed_call_begin(struct lk_timed_call *call, int fd, enum lk_call_kind kind)
{
    call->fd = fd;
    call->description = lk_is_attached() ? lk_description_known(fd) : NULL;
    if (LK_UNLIKELY(!call->description) ||
        LK_UNLIKELY(!(call->counted_in = __atomic_load_n(&call->description->counted_in, __ATOMIC_ACQUIRE))))
        return false;
    call->span = lk_span_begin(&call->counted_in->busy[lk_activity_of(kind)]);
    if (lk_check_is_due(call->description, call->span.start))
        return false;
    lk_file_call_begin(lk_file_call_label(kind, call->counted_in->name, LEKHA_LAYER_POSIX), call->span.start);
    return true;
}

/* Call it as soon as the real call has returned, whatever its result. */
LK_INLINE void lk_timed_call_return(struct lk_timed_call *call, enum lk_call_kind kind, uint64_t bytes)
{
    __builtin_prefetch(call->description);
    __builtin_prefetch(call->counted_in);
    __builtin_prefetch(lk_thread.recorder);
    lk_span_end(&call->span);
    lk_system_call_end_at(kind, call->span.start, call->span.end, bytes);
}

/* Returns the recorder, entered, or NULL. */
LK_INLINE struct lk_recorder *lk_timed_call_end(struct lk_timed_call *call)
{
    struct lk_recorder *recorder = lk_enter();
    if (LK_UNLIKELY(!call->span.end))
        lk_span_end(&call->span);
    return recorder;
}

LK_INLINE bool lk_is_misaligned(uint64_t value, uint64_t alignment)
{
    return LK_LIKELY(powerof2(alignment)) ? value & (alignment - 1) : value % alignment;
}

/* Where a write that went to the end of the file began. */
int64_t lk_posix_append_offset(struct lk_description *description, int fd, int64_t offset, int64_t moved);

/* An access is judged against the one before of its direction, within one open. */
LK_INLINE struct lk_file_call lk_describe_transfer(struct lk_timed_call call, enum lekha_operation operation,
                                                   int64_t offset, uint64_t size, uintptr_t addresses)
{
    int64_t *last_byte = &call.description->last_byte[operation], last = LK_LOAD_RELAXED(*last_byte);
    LK_STORE_RELAXED(*last_byte, offset + (int64_t)size - 1);
    uint64_t gap = (uint64_t)offset - (uint64_t)last - 1;
    bool is_sequential = offset > last;
    bool is_file_unaligned = lk_is_misaligned((uint64_t)offset, LK_LOAD_RELAXED(call.counted_in->alignment));
    bool is_memory_unaligned = lk_is_misaligned(addresses, (uint64_t)lk_settings.memory_alignment);
    return (struct lk_file_call){
        .kind = operation,
        .column = operation == LEKHA_READ ? LK_COL(posix, reads) : LK_COL(posix, writes),
        .traits = is_sequential * LK_TRAIT_BIT(LK_SEQUENTIAL) + !gap * LK_TRAIT_BIT(LK_CONSECUTIVE) +
                  is_file_unaligned * LK_TRAIT_BIT(LK_FILE_UNALIGNED) +
                  is_memory_unaligned * LK_TRAIT_BIT(LK_MEMORY_UNALIGNED),
        .offset = offset,
        .length = size,
        .stride = gap & -(uint64_t)(is_sequential & (last != 0)),
    };
}

/* As lk_posix_transfer. */
LK_INLINE void lk_timed_transfer(struct lk_timed_call call, enum lekha_operation operation, int64_t offset,
                                 ssize_t result, uintptr_t addresses)
{
    struct lk_recorder *recorder = LK_LIKELY(result >= 0) ? lk_timed_call_end(&call) : NULL;
    if (LK_UNLIKELY(!recorder))
        return;
    if (offset == LK_AT_CURSOR)
        offset = lk_offset_advance(lk_use_raw(call.description), call.fd, result);
    else if (LK_UNLIKELY(operation == LEKHA_WRITE && (offset < 0 || call.description->appends)))
        offset = lk_posix_append_offset(call.description, call.fd, offset, result);
    LK_STORE_RELAXED(call.description->last_used, call.span.end);
    lk_record(recorder, call.counted_in, &call.span,
              lk_describe_transfer(call, operation, offset, (uint64_t)result, addresses));
    lk_leave(recorder);
}

/* As lk_posix_sought. */
LK_INLINE void lk_timed_seek(struct lk_timed_call call, off64_t result)
{
    struct lk_recorder *recorder = LK_LIKELY(result >= 0) ? lk_timed_call_end(&call) : NULL;
    if (LK_UNLIKELY(!recorder))
        return;
    LK_STORE_RELAXED(lk_use_raw(call.description)->offset, result);
    LK_STORE_RELAXED(call.description->last_used, call.span.end);
    lk_record(
        recorder, call.counted_in, &call.span,
        (struct lk_file_call){LK_OTHER_CALL, LK_COL(posix, seeks), LK_META, .time_column = LK_COL(posix, f_seek_time)});
    lk_leave(recorder);
}

#endif
