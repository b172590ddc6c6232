/* Counting the calls that move no data. */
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
        if (what.kind != LEKHA_CLOSE)
            LK_STORE_RELAXED(call->description->last_used, span.end);
        lk_record_with(recorder, call->counted_in, &span, what, &update, update.column != 0);
    } else {
        lk_count_unrecorded(recorder, call->file, LEKHA_READ, 0);
    }
    lk_leave(recorder);
}

#define NO_UPDATE ((struct lk_cell_update){0})

/* Counts a call on a file that was found after the call. Returns whether the file is recorded. */
static bool count_on_file(struct lk_recorder *recorder, struct lk_file *file, const struct lk_span *span,
                          struct lk_meta meta, struct lk_cell_update update)
{
    struct lk_file_layer *layer = lk_posix_layer(file);
    if (layer)
        lk_record_with(recorder, layer, span, describe(LK_OTHER_CALL, meta), &update, 1);
    else
        lk_count_unrecorded(recorder, file, LEKHA_READ, 0);
    return layer;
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
        count_on_file(recorder, file, &(struct lk_span){0}, LK_COUNTED(filenos), NO_UPDATE);
        lk_leave(recorder);
    }
}

void lk_posix_opened(uint64_t start, int fd, int folder, const char *text, int flags, mode_t mode)
{
    if (fd < 0 || !start)
        return;
    struct lk_span span = lk_span_since(start);
    struct lk_path path = lk_path(folder, text);
    if (lk_is_attached())
        lk_descriptor_bind(fd, NULL);
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_opened opened = lk_descriptor_opened(recorder, fd, &path, flags, &span, !mode);
    struct lk_file_layer *layer = lk_posix_layer(opened.file);
    if (layer) {
        const struct lk_cell_update updates[] = {
            {LK_SET_CELLS, LK_COL(posix, mode), mode},
            {LK_ADD_TO_CELLS, LK_COL(posix, creates), opened.is_new},
            {LK_SET_CELLS, LK_COL(posix, temporary), (flags & O_TMPFILE) == O_TMPFILE},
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

/* One total, as a record for each would list every folder on every path that a shell or realpath walks. */
static void count_folder_stat(const struct stat *status, const struct lk_span *span)
{
    struct lk_recorder *recorder = S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode) ? lk_enter() : NULL;
    if (recorder) {
        recorder->saved->totals.folder_stats++;
        recorder->saved->totals.folder_stat_ticks += span->end - span->start;
        lk_leave(recorder);
    }
}

void lk_posix_stated(uint64_t start, int folder, const char *text, int flags, const struct stat *status, int result)
{
    if (result || !start)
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
        count_on_file(recorder, file, &span, LK_TIMED(stats, f_stat_time), NO_UPDATE);
        lk_leave(recorder);
    }
}

void lk_posix_stated_x(uint64_t start, int folder, const char *path, int flags, const struct statx *status, int result)
{
    if (result)
        return;
    /* An inode of 0 says that the status does not identify the file. */
    bool identifies = (status->stx_mask & (STATX_INO | STATX_CTIME)) == (STATX_INO | STATX_CTIME);
    lk_posix_stated(start, folder, path, flags,
                    &(struct stat){.st_dev = makedev(status->stx_dev_major, status->stx_dev_minor),
                                   .st_ino = identifies ? status->stx_ino : 0,
                                   .st_mode = status->stx_mode,
                                   .st_ctim = {status->stx_ctime.tv_sec, status->stx_ctime.tv_nsec}},
                    0);
}

void lk_posix_named(uint64_t start, int folder, const char *text, bool follows, struct lk_meta meta, bool succeeded)
{
    if (!succeeded || !start)
        return;
    struct lk_span span = lk_span_since(start);
    struct lk_path path = lk_path(folder, text);
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_file *file = lk_file_of_path(recorder, &path, follows, NULL, span.end);
    bool removes = meta.count == LK_COL(posix, unlinks);
    bool was_temporary = removes && LK_LOAD_RELAXED(file->was_created) && !LK_LOAD_RELAXED(file->is_folded);
    if (count_on_file(recorder, file, &span, meta,
                      (struct lk_cell_update){LK_SET_CELLS, LK_COL(posix, temporary), was_temporary}) &&
        meta.count == LK_COL(posix, mkdirs))
        LK_STORE_RELAXED(file->was_created, true);
    if (file->modules && removes)
        LK_STORE_RELAXED(file->exists, false);
    lk_leave(recorder);
}

uint64_t lk_rename_begin(void)
{
    struct lk_recorder *recorder = lk_is_attached() ? lk_enter() : NULL;
    if (recorder) {
        lk_confirm_open(recorder);
        lk_leave(recorder);
    }
    return lk_name_begin();
}

void lk_posix_renamed(uint64_t start, int old_folder, const char *old_text, int new_folder, const char *new_text,
                      int result)
{
    if (result || !start)
        return;
    struct lk_span span = lk_span_since(start), instant = {span.end, span.end, 0};
    struct lk_path old_path = lk_path(old_folder, old_text), new_path = lk_path(new_folder, new_text);
    struct lk_recorder *recorder = lk_enter();
    if (recorder) {
        struct lk_file *source = lk_file_of_path(recorder, &old_path, false, NULL, span.end);
        struct lk_file *target = lk_file_of_path(recorder, &new_path, false, NULL, span.end);
        count_on_file(recorder, source, &span, LK_COUNTED(rename_sources), NO_UPDATE);
        count_on_file(recorder, target, &instant, LK_COUNTED(rename_targets),
                      (struct lk_cell_update){LK_SET_EMPTY_CELLS, LK_COL(posix, renamed_from), source->id});
        if (source->modules)
            LK_STORE_RELAXED(source->exists, false);
        lk_leave(recorder);
    }
    lk_paths_forget();
}
