/*
 * Wrappers of liburing. Programs fill and empty its rings by inline code, so each wrapper reads them: the entries about
 * to be submitted, and the completions since it last looked, which stay in the ring even once they are consumed.
 * The layouts below are the kernel's and liburing 2's, so that building needs the headers of neither.
 */
#include "base/system.h"
#include "core/hooks.h"
#include "modules/posix/async.h"
#include "modules/posix/uring.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { OP_READV = 1, OP_WRITEV, OP_FSYNC, OP_READ_FIXED, OP_WRITE_FIXED, OP_CLOSE = 19, OP_READ = 22, OP_WRITE };
enum { FIXED_FILE = 1, SKIP_SUCCESS = 1 << 6, FSYNC_DATA_ONLY = 1, MORE_TO_COME = 2 };
enum { WIDE_SUBMISSIONS = 1 << 10, WIDE_COMPLETIONS = 1 << 11 };
enum { MAX_FIXED_FILES = 1024, BUCKETS = 1024 };

struct submission {
    uint8_t opcode, flags;
    uint16_t priority;
    int32_t fd;
    uint64_t offset, address;
    uint32_t length, operation_flags;
    uint64_t user_data, rest[3];
};

struct completion {
    uint64_t user_data;
    int32_t result;
    uint32_t flags;
};

struct io_uring {
    struct {
        unsigned *head, *tail, *mask, *entries, *unused[3];
        struct submission *ring;
        unsigned first_new, end_of_new;
        uint64_t rest[4];
    } submissions;
    struct {
        unsigned *head, *tail, *mask, *entries, *unused[2];
        struct completion *ring;
        uint64_t rest[4];
    } completions;
    unsigned flags;
};

struct operation {
    struct lk_pending pending;
    uint64_t user_data, length;
    struct operation *next;
};

/* What we keep of a ring, under the lock. The program's struct may move or be gone by the exit. */
struct ring {
    const unsigned *tail; /* Of the completions; NULL once the ring is closed. */
    const struct completion *completions;
    unsigned mask, stride;
    unsigned seen, noted; /* The completions and the submissions dealt with so far. */
    uint64_t epoch;
    struct ring *next;
    struct operation *first[BUCKETS], *last[BUCKETS]; /* By user data, oldest first. */
    int fixed_fds[MAX_FIXED_FILES];                   /* Plus 1. */
};

static struct ring *rings;
static struct operation *unused_operations;

static size_t bucket_of(uint64_t user_data)
{
    return (user_data * 0x9e3779b97f4a7c15 >> 32) % BUCKETS;
}

/* Programs need not give operations distinct user data. Among equals, one of the right length goes first. */
static struct operation *take_operation(struct ring *ring, const struct completion *completion)
{
    size_t bucket = bucket_of(completion->user_data);
    struct operation *found = NULL, *before_found = NULL;
    for (struct operation *operation = ring->first[bucket], *before = NULL; operation;
         operation = (before = operation)->next) {
        bool fits = operation->length == (uint64_t)completion->result;
        if (operation->user_data != completion->user_data || (found && !fits))
            continue;
        found = operation;
        before_found = before;
        if (fits)
            break;
    }
    if (found) {
        *(before_found ? &before_found->next : &ring->first[bucket]) = found->next;
        ring->last[bucket] = found->next ? ring->last[bucket] : before_found;
    }
    return found;
}

static void collect(struct ring *ring)
{
    for (unsigned tail = __atomic_load_n(ring->tail, __ATOMIC_ACQUIRE); ring->seen != tail; ring->seen++) {
        const struct completion *completion = &ring->completions[(ring->seen & ring->mask) * ring->stride];
        struct operation *operation = completion->flags & MORE_TO_COME ? NULL : take_operation(ring, completion);
        if (operation) {
            lk_pending_end(&operation->pending, completion->result);
            operation->next = unused_operations;
            unused_operations = operation;
        }
    }
}

static struct ring *ring_of(const struct io_uring *uring)
{
    struct ring *ring, *closed = NULL;
    for (ring = rings; ring; ring = ring->next) {
        bool is_ours = ring->epoch == lk_process.unforked->epoch;
        if (is_ours && ring->tail == uring->completions.tail)
            return ring;
        closed = is_ours && ring->tail ? closed : ring;
    }
    if (!(ring = closed ?: lk_heap_alloc(sizeof *ring)))
        return NULL;
    struct ring *next = closed ? closed->next : rings;
    memset(ring, 0, sizeof *ring);
    ring->tail = uring->completions.tail;
    ring->completions = uring->completions.ring;
    ring->mask = *uring->completions.mask;
    ring->stride = uring->flags & WIDE_COMPLETIONS ? 2 : 1;
    ring->seen = *ring->tail;
    ring->noted = uring->submissions.first_new;
    ring->epoch = lk_process.unforked->epoch;
    ring->next = next;
    rings = closed ? rings : ring;
    return ring;
}

static enum lk_async_kind kind_of(const struct submission *entry)
{
    switch (entry->opcode) {
    case OP_READ:
    case OP_READV:
    case OP_READ_FIXED: return LK_ASYNC_READ;
    case OP_WRITE:
    case OP_WRITEV:
    case OP_WRITE_FIXED: return LK_ASYNC_WRITE;
    case OP_FSYNC: return entry->operation_flags & FSYNC_DATA_ONLY ? LK_ASYNC_FDATASYNC : LK_ASYNC_FSYNC;
    default: return LK_ASYNC_OTHER;
    }
}

static void note_submission(struct ring *ring, const struct submission *entry)
{
    enum lk_async_kind kind = kind_of(entry);
    int fd = !(entry->flags & FIXED_FILE)            ? entry->fd
             : (unsigned)entry->fd < MAX_FIXED_FILES ? ring->fixed_fds[entry->fd] - 1
                                                     : -1;
    if (entry->opcode == OP_CLOSE)
        lk_descriptor_bind(fd, NULL);
    if (kind != LK_ASYNC_OTHER && ((entry->flags & SKIP_SUCCESS) || ((entry->flags & FIXED_FILE) && fd < 0))) {
        lk_uring_unseen();
        kind = LK_ASYNC_OTHER;
    }
    struct operation *operation = entry->flags & SKIP_SUCCESS ? NULL : unused_operations ?: lk_heap_alloc(sizeof *operation);
    if (!operation)
        return;
    unused_operations = operation->next;
    bool is_vector = entry->opcode == OP_READV || entry->opcode == OP_WRITEV;
    *operation = (struct operation){.user_data = entry->user_data, .length = kind > LK_ASYNC_WRITE ? 0 : entry->length};
    int64_t offset = MAX((int64_t)entry->offset, LK_AT_CURSOR);
    lk_pending_begin(&operation->pending, fd, kind,
                     kind == LK_ASYNC_WRITE ? lk_write_offset(offset, (int)entry->operation_flags) : offset,
                     is_vector ? 0 : entry->address);
    size_t bucket = bucket_of(entry->user_data);
    *(ring->last[bucket] ? &ring->last[bucket]->next : &ring->first[bucket]) = operation;
    ring->last[bucket] = operation;
}

/* Returns the ring with the lock held, or NULL without it. */
static struct ring *visit(const struct io_uring *uring)
{
    if (!lk_is_recording() || !lk_is_attached())
        return NULL;
    lk_lock();
    struct ring *ring = ring_of(uring);
    if (ring)
        collect(ring);
    else
        lk_unlock();
    return ring;
}

/* `submits` says whether the call that follows hands the new entries to the kernel. */
static void look_at(const struct io_uring *uring, bool submits)
{
    struct ring *ring = visit(uring);
    if (!ring)
        return;
    unsigned stride = uring->flags & WIDE_SUBMISSIONS ? 2 : 1;
    /* Entries went by through a function that has no wrapper. */
    if ((int)(uring->submissions.first_new - ring->noted) > 0) {
        ring->noted = uring->submissions.first_new;
        lk_uring_unseen();
    }
    for (; submits && (int)(uring->submissions.end_of_new - ring->noted) > 0; ring->noted++)
        note_submission(ring, &uring->submissions.ring[(ring->noted & *uring->submissions.mask) * stride]);
    lk_unlock();
}

/* Counts the completions that the rings still hold. */
static uint64_t catch_up(bool flushes_streams __attribute__((unused)))
{
    if (!rings || !lk_is_recording())
        return 0;
    lk_lock();
    for (struct ring *ring = rings; ring; ring = ring->next) {
        uintptr_t page = (uintptr_t)ring->tail & -(uintptr_t)getpagesize();
        if (ring->tail && ring->epoch == lk_process.unforked->epoch && LK_SYS(msync, page, 1, MS_ASYNC) == 0)
            collect(ring);
    }
    lk_unlock();
    return 0;
}

LK_HOOKS = {.catch_up = catch_up};

/* Every argument of these functions fits a register. */
#define LK_RING_CALL(name, submits)                                                  \
    LK_WRAPPER(int, name, (struct io_uring * uring, long a, long b, long c, long d)) \
    {                                                                                \
        look_at(uring, submits);                                                     \
        int result = LK_REAL(name)(uring, a, b, c, d);                               \
        look_at(uring, false);                                                       \
        return result;                                                               \
    }

LK_RING_CALL(io_uring_submit, true)
LK_RING_CALL(io_uring_submit_and_wait, true)
LK_RING_CALL(io_uring_submit_and_wait_timeout, true)
LK_RING_CALL(io_uring_submit_and_get_events, true)
LK_RING_CALL(io_uring_wait_cqes, false)
LK_RING_CALL(io_uring_wait_cqe_timeout, false)
LK_RING_CALL(io_uring_peek_batch_cqe, false)
LK_RING_CALL(io_uring_get_events, false)
LK_RING_CALL(__io_uring_get_cqe, false)

#define LK_RING_SETUP(name)                                                     \
    LK_WRAPPER(int, name, (unsigned entries, struct io_uring *uring, long how)) \
    {                                                                           \
        bool was_inside = lk_liburing_enter();                                  \
        int result = LK_REAL(name)(entries, uring, how);                        \
        lk_liburing_leave(was_inside);                                          \
        return result;                                                          \
    }

LK_RING_SETUP(io_uring_queue_init)
LK_RING_SETUP(io_uring_queue_init_params)

LK_WRAPPER(void, io_uring_queue_exit, (struct io_uring * uring))
{
    struct ring *ring = visit(uring);
    if (ring) {
        ring->tail = NULL;
        lk_unlock();
    }
    LK_REAL(io_uring_queue_exit)(uring);
}

static void note_fixed_files(const struct io_uring *uring, unsigned first, const int *fds, unsigned count)
{
    struct ring *ring = visit(uring);
    if (!ring)
        return;
    for (unsigned i = 0; i < count && first + i < MAX_FIXED_FILES; i++)
        ring->fixed_fds[first + i] = fds[i] >= -1 ? fds[i] + 1 : ring->fixed_fds[first + i];
    lk_unlock();
}

LK_WRAPPER(int, io_uring_register_files, (struct io_uring * uring, const int *fds, unsigned count))
{
    int result = LK_REAL(io_uring_register_files)(uring, fds, count);
    note_fixed_files(uring, 0, fds, result < 0 ? 0 : count);
    return result;
}

LK_WRAPPER(int, io_uring_register_files_update,
           (struct io_uring * uring, unsigned first, const int *fds, unsigned count))
{
    int result = LK_REAL(io_uring_register_files_update)(uring, first, fds, count);
    note_fixed_files(uring, first, fds, result < 0 ? 0 : (unsigned)result);
    return result;
}
