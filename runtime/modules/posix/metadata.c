/* Counting the calls that move no data. */
#include "core/files/lustre.h"
#include "modules/posix/lookups.h"
#include "modules/posix/side_calls.h"
#include "modules/posix/timed_call.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

LK_INLINE struct lk_file_call describe(unsigned kind, struct lk_meta meta)
{
    return (struct lk_file_call){.kind = kind,
                                 .column = (unsigned)meta.count,
                                 .activity = kind == LEKHA_SYNC ? LK_WRITING : LK_META,
                                 .time_column = (unsigned)meta.time};
}

/* Counts a call on a descriptor, which ends now. */
LK_INLINE void count(struct lk_call *call, struct lk_file_call what, struct lk_cell_update update)
{
    struct lk_span span = call->span;
    if (LK_LIKELY(call->counted_in && !span.end))
        lk_span_end(&span);
    struct lk_recorder *recorder = lk_enter();
    if (LK_UNLIKELY(!recorder))
        return;
    if (LK_LIKELY(call->counted_in)) {
        if (what.kind != LEKHA_CLOSE && call->description)
            LK_STORE_RELAXED(call->description->last_used, span.end);
        lk_record_with(recorder, call->counted_in, &span, what, &update, update.column != 0);
    } else {
        lk_count_unrecorded(recorder, call->file, LEKHA_READ, 0);
    }
    lk_leave(recorder);
}

#define NO_UPDATE ((struct lk_cell_update){0})

bool lk_posix_count_on_file(struct lk_recorder *recorder, struct lk_file *file, const struct lk_span *span,
                            struct lk_meta meta, const struct lk_cell_update *updates, size_t update_count)
{
    struct lk_file_layer *layer = lk_posix_layer(file);
    if (layer)
        lk_record_with(recorder, layer, span, describe(LK_OTHER_CALL, meta), updates, update_count);
    else
        lk_count_unrecorded(recorder, file, LEKHA_READ, 0);
    return layer;
}

void lk_posix_side_call(struct lk_call *call, struct lk_meta meta)
{
    struct lk_file_call what = describe(LK_OTHER_CALL, meta);
    what.activity = LK_NO_ACTIVITY;
    count(call, what, NO_UPDATE);
}

void lk_posix_truncated(struct lk_call *call, off64_t length)
{
    count(call, describe(LK_OTHER_CALL, LK_TIMED(truncates, f_truncate_time)),
          (struct lk_cell_update){LK_RAISE_CELLS, LK_COL(posix, f_last_emptied_timestamp),
                                  length ? 0 : call->span.start});
}

void lk_posix_meta(struct lk_call *call, struct lk_meta meta)
{
    count(call, describe(LK_OTHER_CALL, meta), NO_UPDATE);
}

void lk_posix_mapped(struct lk_call *call, size_t length)
{
    count(call, describe(LK_OTHER_CALL, LK_TIMED(mmaps, f_mmap_time)),
          (struct lk_cell_update){LK_ADD_TO_CELLS, LK_COL(posix, bytes_mapped), length});
}

void lk_posix_count_fileno(int fd)
{
    const struct lk_description *description = lk_is_attached() ? lk_description_known(fd) : NULL;
    struct lk_file *file = description ? LK_LOAD_RELAXED(description->file) : NULL;
    struct lk_recorder *recorder = file && (file->modules & LK_MODULE_POSIX) ? lk_enter() : NULL;
    if (recorder) {
        lk_posix_count_on_file(recorder, file, &(struct lk_span){0}, LK_COUNTED(filenos), NULL, 0);
        lk_leave(recorder);
    }
}

void lk_posix_opened(uint64_t start, int fd, int folder, const char *text, int flags, mode_t mode)
{
    if (fd < 0)
        lk_count_failure(start, folder, text, LK_LOOKUP(failed_opens));
    if (fd < 0 || !start)
        return;
    struct lk_span span = lk_span_since(start);
    struct lk_path path = lk_path(folder, text);
    if (lk_is_attached())
        lk_descriptor_bind(fd, NULL);
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_opened opened = lk_descriptor_opened(recorder, fd, &path, flags, &span, !mode && !(flags & O_TRUNC));
    struct lk_file_layer *layer = lk_posix_layer(opened.file);
    if (layer) {
        const struct lk_cell_update updates[] = {
            {LK_SET_CELLS, LK_COL(posix, mode), mode},
            {LK_ADD_TO_CELLS, LK_COL(posix, creates), opened.is_new},
            {LK_SET_CELLS, LK_COL(posix, temporary), (flags & O_TMPFILE) == O_TMPFILE},
            LK_EMPTIED_BY_OPEN(posix, start, opened.is_new, flags & O_TRUNC),
        };
        if (opened.is_new)
            LK_STORE_RELAXED(opened.file->was_created, true);
        struct lk_entry *entry = lk_journal_reserve(recorder, 1 + LK_COUNT_OF(updates));
        if (opened.description && opened.description->certainty == LK_GUESSED)
            recorder->unconfirmed =
                (struct lk_unconfirmed_open){entry, opened.description, opened.file, fd, LK_MODULE_POSIX};
        lk_record_with(recorder, layer, &span, describe(LEKHA_OPEN, LK_TIMED(opens, f_open_time)), updates,
                       LK_COUNT_OF(updates));
    } else {
        lk_count_unrecorded(recorder, opened.file, LEKHA_READ, 0);
    }
    lk_leave(recorder);
}

bool lk_close_begin(struct lk_call *call, int fd)
{
    struct lk_description *known = lk_tracks_descriptors() ? lk_description_known(fd) : NULL;
    if (!known)
        return false;
    lk_check_before_close(known);
    bool is_followed = lk_call_begin(call, fd, LK_META);
    if (is_followed)
        lk_lustre_before_close(call->description, fd);
    lk_descriptor_bind(fd, NULL);
    return is_followed;
}

void lk_posix_closed(struct lk_call *call)
{
    count(call, describe(LEKHA_CLOSE, LK_TIMED(closes, f_close_time)), NO_UPDATE);
}

void lk_close_range_begin(unsigned first, unsigned last, int flags)
{
    enum { UNSHARE = 1 << 1, ONLY_ON_EXEC = 1 << 2 };
    if (flags & UNSHARE)
        lk_descriptors_unshared();
    if (!(flags & ONLY_ON_EXEC) && lk_tracks_descriptors())
        lk_descriptors_forget(first, last);
}

bool lk_dup_begin(struct lk_call *call, int fd, int new_fd)
{
    return fd != new_fd && lk_tracks_descriptors() && lk_call_begin(call, fd, LK_META);
}

void lk_posix_duplicated(struct lk_call *call, int result)
{
    if (result < 0)
        return;
    struct lk_file_call dup = describe(LEKHA_OPEN, LK_COUNTED(dups));
    dup.without = LK_IN_TRACE;
    count(call, dup, (struct lk_cell_update){LK_ADD_TO_CELLS, LK_COL(posix, opens), 1});
    lk_descriptor_bind(result, call->description == lk_description_known(call->fd) ? call->description : NULL);
}

void lk_posix_nameless(int fd)
{
    if (fd >= 0 && lk_tracks_descriptors())
        lk_descriptor_open(fd, &lk_nameless_file, 0, 0);
}

void lk_posix_sought(struct lk_call *call, off64_t result)
{
    if (call->counted_in) {
        lk_timed_seek(lk_timed_call_of(call), result);
    } else if (result >= 0) {
        /* A stream may share the descriptor, and be recorded. */
        LK_STORE_RELAXED(lk_use_raw(call->description)->offset, result);
        lk_count_unrecorded_call(call->file, LEKHA_READ, 0);
    }
}

void lk_posix_synced(struct lk_call *call, int column, int result)
{
    if (result == 0)
        count(call, describe(LEKHA_SYNC, (struct lk_meta){column, LK_COL(posix, f_sync_time)}), NO_UPDATE);
}

/* A total for the process, as a record in `posix` for each would list every folder on every path that a shell or
 * realpath walks. */
static void count_folder_stat(const struct stat *status, const struct lk_span *span)
{
    struct lk_recorder *recorder = S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode) ? lk_enter() : NULL;
    if (recorder) {
        recorder->saved->totals.folder_stats++;
        recorder->saved->totals.folder_stat_ticks += span->end - span->start;
        lk_leave(recorder);
    }
}

void lk_posix_stated(uint64_t start, int folder, const char *text, int flags, const struct stat *status)
{
    if (!start)
        return;
    struct lk_span span = lk_span_since(start);
    bool is_by_descriptor = (!text || !*text) && folder != AT_FDCWD;
    struct lk_call call;
    /* Even of a folder, since the status confirms the description at no cost. */
    struct lk_description *description =
        is_by_descriptor && (S_ISREG(status->st_mode) || (lk_is_attached() && lk_description_known(folder)))
            ? lk_description_by_status(folder, status, span.end, &call.spare)
            : NULL;
    if (!S_ISREG(status->st_mode)) {
        count_folder_stat(status, &span);
        if (!is_by_descriptor) {
            lk_count_lookup(start, folder, text ?: "", LK_LOOKUP(folder_stats));
        } else if (description && S_ISDIR(status->st_mode)) {
            lk_call_aim(&call, description);
            call.span = span;
            lk_posix_side_call(&call, LK_TIMED(attribute_calls, f_attribute_time));
        } else {
            lk_system_call_is_untimed();
        }
    } else if (description) {
        lk_call_aim(&call, description);
        call.span = span;
        lk_posix_meta(&call, LK_TIMED(stats, f_stat_time));
    } else if (!is_by_descriptor) {
        struct lk_path path = lk_path(folder, text && *text ? text : ".");
        struct lk_recorder *recorder = lk_enter();
        if (!recorder)
            return;
        struct lk_file *file = lk_file_of_path(recorder, &path, !(flags & AT_SYMLINK_NOFOLLOW), status, span.end);
        lk_posix_count_on_file(recorder, file, &span, LK_TIMED(stats, f_stat_time), NULL, 0);
        lk_leave(recorder);
    }
}

void lk_posix_stated_x(uint64_t start, int folder, const char *path, int flags, const struct statx *status, int result)
{
    if (result) {
        lk_count_failure(start, folder, path, LK_LOOKUP(failed_stats));
        return;
    }
    /* An inode of 0 says that the status does not identify the file. */
    bool identifies = (status->stx_mask & (STATX_INO | STATX_CTIME)) == (STATX_INO | STATX_CTIME);
    lk_posix_stated(start, folder, path, flags,
                    &(struct stat){.st_dev = makedev(status->stx_dev_major, status->stx_dev_minor),
                                   .st_ino = identifies ? status->stx_ino : 0,
                                   .st_mode = status->stx_mode,
                                   .st_ctim = {status->stx_ctime.tv_sec, status->stx_ctime.tv_nsec}});
}

/* `failure` is a column of `lookups`, and `timestamp` the one of `posix` that notes when the call was made, or 0. */
static const struct {
    struct lk_meta meta;
    bool follows; /* A link at the path's end. */
    unsigned failure, timestamp;
} calls_by_name[] = {
    [LK_REMOVES] = {{LK_COL(posix, unlinks), LK_COL(posix, f_unlink_time)},
                    false,
                    LK_LOOKUP(failed_changes),
                    LK_COL(posix, f_removed_timestamp)},
    [LK_MAKES_FOLDER] = {{LK_COL(posix, mkdirs), LK_COL(posix, f_directory_time)}, false, LK_LOOKUP(failed_changes), 0},
    [LK_TRUNCATES] = {{LK_COL(posix, truncates), LK_COL(posix, f_truncate_time)}, true, LK_LOOKUP(failed_changes), 0},
    [LK_EMPTIES] = {{LK_COL(posix, truncates), LK_COL(posix, f_truncate_time)},
                    true,
                    LK_LOOKUP(failed_changes),
                    LK_COL(posix, f_last_emptied_timestamp)},
    [LK_SCANS_FOLDER] = {{LK_COL(posix, directory_reads), LK_COL(posix, f_directory_time)},
                         true,
                         LK_LOOKUP(failed_opens),
                         0},
};

void lk_posix_named(uint64_t start, int folder, const char *text, enum lk_named_call what, bool succeeded)
{
    if (!succeeded)
        lk_count_failure(start, folder, text, calls_by_name[what].failure);
    if (!succeeded || !start)
        return;
    struct lk_span span = lk_span_since(start);
    struct lk_path path = lk_path(folder, text);
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_file *file = lk_file_of_path(recorder, &path, calls_by_name[what].follows, NULL, span.end);
    bool was_temporary = what == LK_REMOVES && LK_LOAD_RELAXED(file->was_created) && !LK_LOAD_RELAXED(file->is_folded);
    const struct lk_cell_update updates[] = {
        {LK_SET_CELLS, LK_COL(posix, temporary), was_temporary},
        {LK_RAISE_CELLS, calls_by_name[what].timestamp, calls_by_name[what].timestamp ? start : 0},
    };
    if (lk_posix_count_on_file(recorder, file, &span, calls_by_name[what].meta, updates, LK_COUNT_OF(updates)) &&
        what == LK_MAKES_FOLDER)
        LK_STORE_RELAXED(file->was_created, true);
    if (file->modules && what == LK_REMOVES)
        LK_STORE_RELAXED(file->exists, false);
    lk_leave(recorder);
}
