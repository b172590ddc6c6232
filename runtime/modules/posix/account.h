/* What the wrappers of system calls share: timing a call on a descriptor, and counting it in the `posix` table. */
#ifndef LK_MODULES_POSIX_ACCOUNT_H
#define LK_MODULES_POSIX_ACCOUNT_H

#include "core/calls/journal.h"
#include "core/files/offsets.h"

#include <sys/uio.h>

/* In place of an offset. */
enum { LK_AT_CURSOR = -1, LK_AT_END = -2, LK_AT_CURSOR_AFTER_APPEND = -3 };

/* No lock or recorder is held across the real call: it may block, be cancelled or never return. */
struct lk_call {
    struct lk_description *description;
    struct lk_file_layer *counted_in; /* NULL if the file is not recorded. */
    struct lk_file *file;             /* Set only then. */
    struct lk_span span;              /* Set only if it is recorded. */
    int fd;
    struct lk_description spare;
};

/* The POSIX layer of a file; NULL if it is not recorded. */
struct lk_file_layer *lk_posix_layer(struct lk_file *file);

/* Points a call at a description that is confirmed. */
void lk_call_aim(struct lk_call *call, struct lk_description *description);

/* False if the call is only to be passed on. */
bool lk_call_begin(struct lk_call *call, int fd, enum lk_activity activity);

/* Marks a call that has begun as the thread's current one. Returns what lk_system_call_end takes. */
LK_INLINE uint64_t lk_call_mark(const struct lk_call *call, enum lk_call_kind kind)
{
    const struct lk_file_layer *file = call->counted_in;
    uint64_t start = file ? call->span.start : lk_call_start();
    lk_system_call_begin(file && !LK_LOAD_RELAXED(file->file->may_block)
                             ? lk_file_call_label(kind, file->name, LEKHA_LAYER_POSIX)
                             : lk_untimed_call_label(kind, file ? file->name : 0),
                         (uint64_t)call->fd, start);
    return start;
}

/* The bytes that a call with that result has moved. */
LK_INLINE uint64_t lk_bytes_moved(ssize_t result)
{
    return result > 0 ? (uint64_t)result : 0;
}

/*
 * Counts the call if `result` says that it succeeded. It ends now, unless its span has been ended.
 * `addresses` is the address of the buffer, or those of all buffers or-ed together.
 */
void lk_posix_transfer(struct lk_call *call, enum lekha_operation operation, int64_t offset, ssize_t result,
                       uintptr_t addresses);

/* Call it only once the kernel has accepted the vector. */
uintptr_t lk_vector_addresses(const struct iovec *vector, long count);

/* The offset of a write by pwritev2 or its like, given its RWF_ flags. */
int64_t lk_write_offset(int64_t offset, int flags);

/* A copy within the kernel. An offset is the one after the call, or NULL for the cursor. */
struct lk_copy {
    struct lk_call from, to;
    bool has_from, has_to;
};

void lk_copy_begin(struct lk_copy *copy, int from, int to);
void lk_posix_copy(struct lk_copy *copy, const off64_t *from_offset, const off64_t *to_offset, ssize_t result);

/* As lk_call_mark. A copy to a file is a write, and any other a read. */
LK_INLINE uint64_t lk_copy_mark(const struct lk_copy *copy)
{
    if (copy->has_to && (copy->to.counted_in || !copy->has_from))
        return lk_call_mark(&copy->to, LK_CALL_WRITE);
    return copy->has_from ? lk_call_mark(&copy->from, LK_CALL_READ) : 0;
}

/* A call that moves no data: the columns for its count and its own time, which is 0 if it has none. */
struct lk_meta {
    int count, time;
};

#define LK_TIMED(count, time) ((struct lk_meta){LK_COL(posix, count), LK_COL(posix, time)})
#define LK_COUNTED(count) ((struct lk_meta){LK_COL(posix, count), 0})

/* Counts a call that succeeded, as above. */
void lk_posix_meta(struct lk_call *call, struct lk_meta meta);

/* The same for a mapping of `length` bytes. */
void lk_posix_mapped(struct lk_call *call, size_t length);

/* The same for a truncation to that length. */
void lk_posix_truncated(struct lk_call *call, off64_t length);

/* Counts a call of fileno, which is not timed. */
void lk_posix_count_fileno(int fd);

/* Calls by name. lk_name_begin returns the start, or 0 if the call is only to be passed on. */
LK_INLINE uint64_t lk_name_begin(void)
{
    return lk_is_recording() ? lk_call_start() : 0;
}

/* Marks a call that began at `start` as the thread's current one. Returns `start`, for lk_system_call_end. */
LK_INLINE uint64_t lk_name_mark(uint64_t start, enum lk_call_kind kind, const char *path)
{
    lk_system_call_begin(lk_file_call_label(kind, 0, LEKHA_LAYER_POSIX), (uintptr_t)path, start);
    return start;
}

/* lk_system_call_end for an open that has returned `fd`. Waiting for the other end of a FIFO is no I/O time. */
void lk_open_end(uint64_t start, int fd);

/* These take the result of the real call. One that has failed counts in `lookups` if it took a path. */
void lk_posix_opened(uint64_t start, int fd, int folder, const char *path, int flags, mode_t mode);
void lk_posix_sought(struct lk_call *call, off64_t result);
void lk_posix_synced(struct lk_call *call, int column, int result);

/* A truncation to 0 bytes is LK_EMPTIES. */
enum lk_named_call { LK_REMOVES, LK_MAKES_FOLDER, LK_TRUNCATES, LK_EMPTIES, LK_SCANS_FOLDER };
void lk_posix_named(uint64_t start, int folder, const char *path, enum lk_named_call what, bool succeeded);

/* For a stat that has succeeded. */
void lk_posix_stated(uint64_t start, int folder, const char *path, int flags, const struct stat *status);

/* Counts a call on a file that was found after the call. Returns whether the file is recorded. */
bool lk_posix_count_on_file(struct lk_recorder *recorder, struct lk_file *file, const struct lk_span *span,
                            struct lk_meta meta, const struct lk_cell_update *updates, size_t update_count);

/* The two updates by which an open at the tick `start` notes that the file's earlier content is gone. */
#define LK_EMPTIED_BY_OPEN(table, start, is_new, truncates)                                               \
    (struct lk_cell_update){LK_SET_EMPTY_CELLS, LK_COL(table, f_first_emptied_timestamp),                 \
                            (is_new) || (truncates) ? (start) : 0},                                       \
        (struct lk_cell_update)                                                                           \
    {                                                                                                     \
        LK_RAISE_CELLS, LK_COL(table, f_last_emptied_timestamp), (is_new) ? 0 : (truncates) ? (start) : 0 \
    }

struct statx;
void lk_posix_stated_x(uint64_t start, int folder, const char *path, int flags, const struct statx *status, int result);

/* A close is counted whatever its result, as the descriptor is gone either way. */
bool lk_close_begin(struct lk_call *call, int fd);
void lk_posix_closed(struct lk_call *call);

/* Call it before close_range. */
void lk_close_range_begin(unsigned first, unsigned last, int flags);

/* `new_fd` is the one that dup2 replaces, or -1. */
bool lk_dup_begin(struct lk_call *call, int fd, int new_fd);
void lk_posix_duplicated(struct lk_call *call, int result);

/* For a new pipe, socket or the like: its number may have been a file's that libc closed out of our sight. */
void lk_posix_nameless(int fd);

#endif
