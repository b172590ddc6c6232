/* Counting the calls that move no data. */
#include "core/timeline.h"
#include "modules/posix/account.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

/* The part that all share. Returns NULL, and begins no change, if the file is not recorded. */
LK_INLINE struct lk_spool_row *begin_count(struct lk_recorder *recorder, struct lk_change *change, struct lk_file *file,
                                           const struct lk_span *span, struct lk_meta meta, enum lk_activity activity)
{
    if (!(file->modules & LK_MODULE_POSIX)) {
        lk_count_unrecorded(recorder, file, LEKHA_READ, 0);
        return NULL;
    }
    struct lk_spool_row *row = LK_ROW_OF(recorder, file, posix);
    if (!row)
        return NULL;
    struct lk_posix_cells *cells = LK_CELLS_OF(row, posix);
    cells->file_alignment = (uint64_t)(int64_t)LK_LOAD_RELAXED(file->alignment);
    *change = lk_change_begin(recorder);
    lk_add(change, &row->cells[meta.count], 1);
    lk_add(change, activity == LK_META ? &cells->f_meta_time : &cells->f_write_time,
           lk_busy_add(file, &file->busy[LEKHA_LAYER_POSIX][activity], span));
    if (meta.time)
        lk_add(change, &row->cells[meta.time], span->end - span->start);
    return row;
}

LK_INLINE void commit_traced(struct lk_recorder *recorder, struct lk_change *change, const struct lk_file *file,
                             const struct lk_spool_row *row, const struct lk_span *span, enum lekha_operation operation)
{
    lk_timeline_commit(recorder, change, file, row, span, (struct lk_access){LEKHA_LAYER_POSIX, operation, -1, 0, 0});
}

LK_INLINE void stamp_open(struct lk_change *change, struct lk_posix_cells *cells, const struct lk_span *span)
{
    lk_set_min(change, &cells->f_open_start_timestamp, span->start);
    lk_set_max(change, &cells->f_open_end_timestamp, span->end);
}

struct lk_posix_cells *lk_posix_meta_on(struct lk_recorder *recorder, struct lk_file *file, const struct lk_span *span,
                                        struct lk_meta meta)
{
    struct lk_change change;
    struct lk_spool_row *row = begin_count(recorder, &change, file, span, meta, LK_META);
    if (!row)
        return NULL;
    if (meta.count == LK_COL(posix, dups)) {
        lk_add(&change, &LK_CELLS_OF(row, posix)->opens, 1);
        stamp_open(&change, LK_CELLS_OF(row, posix), span);
    }
    lk_region_count_time(&change, span);
    lk_change_commit(&change);
    lk_timeline_keep(recorder, span->end);
    return LK_CELLS_OF(row, posix);
}

static struct lk_recorder *end_call(struct lk_call *call)
{
    if (call->span.start && !call->span.end)
        lk_span_end(&call->span);
    return lk_enter();
}

struct lk_posix_cells *lk_posix_meta(struct lk_call *call, struct lk_meta meta)
{
    struct lk_recorder *recorder = end_call(call);
    if (!recorder)
        return NULL;
    struct lk_posix_cells *cells = lk_posix_meta_on(recorder, call->file, &call->span, meta);
    lk_leave(recorder);
    return cells;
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
    bool is_new;
    struct lk_file *file = lk_file_opened(recorder, fd, &path, flags, &span, &is_new);
    lk_descriptor_open(fd, file, flags, span.end);
    struct lk_change change;
    struct lk_spool_row *row = begin_count(recorder, &change, file, &span, LK_TIMED(opens, f_open_time), LK_META);
    if (row) {
        struct lk_posix_cells *cells = LK_CELLS_OF(row, posix);
        stamp_open(&change, cells, &span);
        if (mode)
            lk_set(&change, &cells->mode, mode);
        if (is_new) {
            LK_STORE_RELAXED(file->was_created, true);
            lk_add(&change, &cells->creates, 1);
            lk_set_max(&change, &cells->temporary, (flags & O_TMPFILE) == O_TMPFILE);
        }
        commit_traced(recorder, &change, file, row, &span, LEKHA_OPEN);
    }
    lk_leave(recorder);
}

bool lk_close_begin(struct lk_call *call, int fd)
{
    if (!lk_tracks_descriptors())
        return false;
    struct lk_description *description = lk_description_known(fd);
    if (!description)
        return false;
    struct lk_description last = {.file = description->file};
    lk_descriptor_bind(fd, NULL);
    lk_call_time(call, fd, &last, LK_META);
    call->description = NULL;
    return true;
}

void lk_posix_closed(struct lk_call *call)
{
    struct lk_recorder *recorder = end_call(call);
    if (!recorder)
        return;
    struct lk_change change;
    struct lk_spool_row *row =
        begin_count(recorder, &change, call->file, &call->span, LK_TIMED(closes, f_close_time), LK_META);
    if (row) {
        lk_set_min(&change, &LK_CELLS_OF(row, posix)->f_close_start_timestamp, call->span.start);
        lk_set_max(&change, &LK_CELLS_OF(row, posix)->f_close_end_timestamp, call->span.end);
        commit_traced(recorder, &change, call->file, row, &call->span, LEKHA_CLOSE);
    }
    lk_leave(recorder);
}

bool lk_dup_begin(struct lk_call *call, int fd, int new_fd)
{
    return fd != new_fd && lk_tracks_descriptors() && lk_call_begin(call, fd, LK_META);
}

void lk_posix_duplicated(struct lk_call *call, int result)
{
    if (result < 0)
        return;
    lk_posix_meta(call, LK_COUNTED(dups));
    lk_descriptor_bind(result, call->description == lk_description_known(call->fd) ? call->description : NULL);
}

void lk_posix_nameless(int fd)
{
    if (fd >= 0 && lk_tracks_descriptors())
        lk_descriptor_open(fd, &lk_nameless_file, 0, 0);
}

void lk_posix_sought(struct lk_call *call, off64_t result)
{
    if (result < 0)
        return;
    LK_STORE_RELAXED(lk_use_raw(call->description)->offset, result);
    lk_posix_meta(call, LK_COUNTED(seeks));
}

void lk_posix_synced(struct lk_call *call, int column, int result)
{
    struct lk_recorder *recorder = result == 0 ? end_call(call) : NULL;
    if (!recorder)
        return;
    struct lk_change change;
    struct lk_meta meta = {column, LK_COL(posix, f_sync_time)};
    struct lk_spool_row *row = begin_count(recorder, &change, call->file, &call->span, meta, LK_WRITING);
    if (row)
        commit_traced(recorder, &change, call->file, row, &call->span, LEKHA_SYNC);
    lk_leave(recorder);
}

/* One total, as a record for each would list every folder on every path that a shell or realpath walks. */
static void count_folder_stat(const struct stat *status, const struct lk_span *span)
{
    struct lk_recorder *recorder = S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode) ? lk_enter() : NULL;
    if (recorder) {
        recorder->saved->folder_stats++;
        recorder->saved->folder_stat_ticks += span->end - span->start;
        lk_leave(recorder);
    }
}

void lk_posix_stated(uint64_t start, int folder, const char *text, int flags, const struct stat *status, int result)
{
    if (result || !start)
        return;
    struct lk_span span = lk_span_since(start);
    if (!S_ISREG(status->st_mode)) {
        count_folder_stat(status, &span);
        return;
    }
    bool is_by_descriptor = (!text || !*text) && folder != AT_FDCWD;
    struct lk_description *description = is_by_descriptor ? lk_description_of(folder) : NULL;
    struct lk_path path = lk_path(is_by_descriptor ? AT_FDCWD : folder, text && *text ? text : ".");
    struct lk_recorder *recorder = description || !is_by_descriptor ? lk_enter() : NULL;
    if (!recorder)
        return;
    struct lk_file *file = description
                               ? description->file
                               : lk_file_of_path(recorder, &path, !(flags & AT_SYMLINK_NOFOLLOW), status, span.end);
    lk_posix_meta_on(recorder, file, &span, LK_TIMED(stats, f_stat_time));
    lk_leave(recorder);
}

void lk_posix_stated_x(uint64_t start, int folder, const char *path, int flags, const struct statx *status, int result)
{
    if (result == 0)
        lk_posix_stated(start, folder, path, flags,
                        &(struct stat){.st_dev = makedev(status->stx_dev_major, status->stx_dev_minor),
                                       .st_mode = status->stx_mode},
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
    struct lk_posix_cells *cells = lk_posix_meta_on(recorder, file, &span, meta);
    bool removes = meta.count == LK_COL(posix, unlinks);
    if (cells && meta.count == LK_COL(posix, mkdirs))
        LK_STORE_RELAXED(file->was_created, true);
    if (cells && removes)
        cells->temporary |= LK_LOAD_RELAXED(file->was_created) && !LK_LOAD_RELAXED(file->is_folded);
    if (file->modules && removes)
        LK_STORE_RELAXED(file->exists, false);
    lk_leave(recorder);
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
        lk_posix_meta_on(recorder, source, &span, LK_COUNTED(rename_sources));
        struct lk_posix_cells *cells = lk_posix_meta_on(recorder, target, &instant, LK_COUNTED(rename_targets));
        if (cells && !cells->renamed_from)
            cells->renamed_from = source->id;
        if (source->modules)
            LK_STORE_RELAXED(source->exists, false);
        lk_leave(recorder);
    }
    lk_paths_forget();
}
