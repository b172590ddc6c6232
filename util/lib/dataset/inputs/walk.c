/* Finds the logs in files, folders and pipes. */
#include "dataset/inputs/walk.h"

#include "base/order.h"
#include "base/progress.h"
#include "formats/index_file.h"
#include "formats/readers.h"
#include "formats/spool/running.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only so many skipped files of one input are named, so that they do not hide other messages. */
enum { MAX_NOTES = 20 };

/* A folder's entries are sorted this many at a time, so that one with millions needs little memory. */
enum { MAX_SORTED_ENTRIES = 1 << 16 };

static void visit(struct lk_walk *walk, struct lk_found_log found)
{
    lk_progress(LK_WORK_LOGS, 1);
    walk->visits++;
    if (walk->status == LEKHA_OK)
        walk->status = walk->visitor->visit(walk->visitor->context, &found);
    lekha_close(found.log);
}

static void list(struct lk_walk *walk, struct lekha_log *log)
{
    walk->visits++;
    walk->status = walk->status ?: walk->visitor->list(walk->visitor->context, log->path, !walk->folders.count);
    lekha_close(log);
}

void lk_walk_fail(struct lk_walk *walk, struct lekha_log *log)
{
    visit(walk, (struct lk_found_log){log, log->error.status, false});
}

void lk_walk_skip(struct lk_walk *walk, struct lekha_log *log, const char *reason)
{
    lk_fail(&log->error, LEKHA_NOT_A_LOG, "skipped: %s", reason);
    if (walk->notes++ < MAX_NOTES && walk->visitor->note && walk->status == LEKHA_OK)
        walk->visitor->note(walk->visitor->context, log->error.message);
    lekha_close(log);
}

void lk_walk_skip_non_log(struct lk_walk *walk, struct lekha_log *log)
{
    if (walk->folders.count || walk->depth) {
        lk_walk_skip(walk, log, "not a log");
    } else {
        lk_fail(
            &log->error, LEKHA_NOT_A_LOG, "not a log: %s",
            !log->size ? "the file is empty"
            : lk_is_index(log->fd)
                ? "it is an index, which holds only totals; give this command the logs themselves, or read the index "
                  "with lekha-report or lekha-query"
                : "lekha reads its own logs and spools, Darshan logs and TAU profiles, and this file is none of them");
        lk_walk_fail(walk, log);
    }
}

struct lekha_log *lk_walk_child(struct lk_walk *walk, const struct lekha_log *parent, const char *name)
{
    char path[PATH_MAX];
    size_t length = strlen(parent->path);
    bool needs_slash = *name && length && parent->path[length - 1] != '/';
    snprintf(path, sizeof path, "%s%s%s", parent->path, needs_slash ? "/" : "", name);
    struct lekha_log *log = lk_log_new(path, -1);
    if (log)
        log->is_private = parent->is_private;
    else
        walk->status = LEKHA_NO_MEMORY;
    return log;
}

static void fail_with_errno(struct lk_walk *walk, struct lekha_log *log)
{
    lk_fail(&log->error, LEKHA_IO_ERROR, "%m");
    lk_walk_fail(walk, log);
}

/* Marks a log whose file, folder or pipe is not readable by all users. Call it before the content is copied. */
static struct lekha_log *note_privacy(struct lekha_log *log)
{
    struct stat status;
    log->is_private |= fstat(log->fd, &status) || !(status.st_mode & S_IROTH);
    return log;
}

static bool is_unfinished_output(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return strncmp(name, ".lekha-", strlen(".lekha-")) == 0 && strcmp(suffix, ".partial") == 0;
}

/* Opening a pipe or a device could block or have effects, so the file's type is checked first. */
static void walk_entry(struct lk_walk *walk, const struct lekha_log *folder, const struct dirent *entry,
                       bool is_transient)
{
    struct lekha_log *log = lk_walk_child(walk, folder, entry->d_name);
    struct stat status = {.st_mode = DTTOIF(entry->d_type)};
    if (!log)
        return;
    if (!S_ISREG(status.st_mode) && fstatat(folder->fd, entry->d_name, &status, 0) && errno != EACCES)
        lk_walk_skip(walk, log, "a symbolic link whose target is missing");
    else if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode))
        lk_walk_skip(walk, log, "neither a file nor a folder");
    else if (is_unfinished_output(entry->d_name))
        lk_walk_skip(walk, log, "an output that a lekha command has not finished writing");
    else if (walk->visitor->list && !S_ISDIR(status.st_mode))
        list(walk, log);
    else if ((log->fd = openat(folder->fd, entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        fail_with_errno(walk, log);
    else
        lk_walk_file(walk, note_privacy(log), is_transient);
}

static int by_version(const void *left, const void *right)
{
    return strverscmp((*(struct dirent *const *)left)->d_name, (*(struct dirent *const *)right)->d_name);
}

/* Reads, sorts and walks the next entries. Returns 0 at the folder's end, EAGAIN if more may follow, or an error. */
static int walk_some_entries(struct lk_walk *walk, const struct lekha_log *folder, DIR *stream, bool is_transient)
{
    struct lk_buffer entries = {0};
    struct lk_arena copies = {0};
    int result = EAGAIN;
    while (result == EAGAIN && LK_ITEM_COUNT(entries, void *) < MAX_SORTED_ENTRIES) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        void *copy = entry ? lk_arena_alloc(&copies, entry->d_reclen) : NULL;
        if (!copy)
            result = errno;
        else if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
                 memcpy(copy, entry, entry->d_reclen) && !lk_buffer_add(&entries, &copy, sizeof copy))
            result = ENOMEM;
    }
    LK_SORT(entries, void *, by_version);
    for (size_t i = 0; walk->status == LEKHA_OK && i < LK_ITEM_COUNT(entries, void *); i++)
        walk_entry(walk, folder, LK_ITEMS(entries, void *)[i], is_transient);
    lk_buffer_free(&entries);
    lk_arena_free(&copies);
    return result;
}

static void walk_folder(struct lk_walk *walk, struct lekha_log *folder, bool is_transient)
{
    struct stat status;
    size_t known = walk->folders.count;
    if (fstat(folder->fd, &status) || lk_index_add(&walk->folders, lk_key_pair(status.st_dev, status.st_ino)) < 0) {
        fail_with_errno(walk, folder);
        return;
    }
    /* Staged folders are exempt: they hold no links, and one may reuse the inode of an earlier one. */
    if (walk->folders.count == known && !is_transient) {
        lk_walk_skip(walk, folder, "a folder that was already read under another name");
        return;
    }
    int fd = openat(folder->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    int error = stream ? EAGAIN : errno;
    while (stream && error == EAGAIN && walk->status == LEKHA_OK)
        error = walk_some_entries(walk, folder, stream, is_transient);
    if (stream)
        closedir(stream);
    else if (fd >= 0)
        close(fd);
    if ((errno = error) && walk->status == LEKHA_OK)
        fail_with_errno(walk, folder);
    else
        lekha_close(folder);
}

static void walk_inspected(struct lk_walk *walk, struct lekha_log *log, bool is_transient)
{
    log->options = walk->visitor->options;
    if (walk->visitor->list && (!log->is_folder || lk_reader_for(log)))
        list(walk, log);
    else if ((log->reader = lk_reader_for(log)))
        visit(walk, (struct lk_found_log){log, log->reader->open(log), is_transient});
    else if (log->is_folder)
        walk_folder(walk, log, is_transient);
    else if (lk_is_archive(log))
        lk_walk_archive(walk, log);
    else
        lk_walk_skip_non_log(walk, log);
}

void lk_walk_file(struct lk_walk *walk, struct lekha_log *log, bool is_transient)
{
    if (lk_log_inspect(log) == LEKHA_OK)
        walk_inspected(walk, log, is_transient);
    else
        lk_walk_fail(walk, log);
}

/* Standard input is copied like a pipe if it is a file that has already been read in part. */
static void walk_operand(struct lk_walk *walk, struct lekha_log *log, bool is_standard)
{
    if (is_standard && (log->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) < 0) {
        fail_with_errno(walk, log);
    } else if (lk_log_inspect(log) != LEKHA_OK) {
        lk_walk_fail(walk, log);
    } else if (log->is_folder || walk->visitor->list ||
               (log->size && (!is_standard || lseek(log->fd, 0, SEEK_CUR) == 0))) {
        walk_inspected(walk, note_privacy(log), false);
    } else {
        int fd = log->fd;
        log->size = 0;
        struct lk_byte_source stream = lk_source_of_fd(&fd);
        lk_walk_stream(walk, note_privacy(log), &stream);
        close(fd);
    }
}

enum lekha_status lk_visit_logs(const char *path, const struct lk_visitor *visitor)
{
    struct lk_walk walk = {.visitor = visitor};
    bool is_standard = strcmp(path, "-") == 0;
    const char *name = is_standard ? "standard input" : path;
    struct lekha_log *log = lk_log_new(name, -1);
    if (!log)
        return LEKHA_NO_MEMORY;

    log->fd = is_standard ? -1 : lk_open_spool_of_log(path);
    if (log->fd >= 0)
        lk_log_remark(log, "the job is still running; this is what it has recorded on this node so far");
    walk_operand(&walk, log, is_standard);
    lk_index_free(&walk.folders);
    if (walk.notes > MAX_NOTES && visitor->note) {
        struct lk_error rest = {.subject = name};
        lk_fail(&rest, LEKHA_NOT_A_LOG, "skipped %zu more files", walk.notes - MAX_NOTES);
        visitor->note(visitor->context, rest.message);
    }
    if (!walk.visits && walk.status == LEKHA_OK) {
        if (!(log = lk_log_new(name, -1)))
            return LEKHA_NO_MEMORY;
        lk_fail(&log->error, LEKHA_NOT_A_LOG, "no logs found: it holds no lekha log, Darshan log or TAU profile");
        lk_walk_fail(&walk, log);
    }
    return walk.status;
}

bool lk_has_archive_magic(const struct lekha_log *log)
{
    static const char *const magics[] = {"\x1f\x8b",         "BZh",       "\3757zXZ", "\x28\xb5\x2f\xfd",
                                         "\x04\x22\x4d\x18", "PK\x03\x04"};
    enum { TAR_MAGIC_AT = 257 };
    for (size_t i = 0; i < LK_COUNT_OF(magics); i++)
        if (memcmp(log->head, magics[i], strlen(magics[i])) == 0)
            return true;
    char tar[sizeof "ustar"] = "";
    return pread(log->fd, tar, sizeof tar - 1, TAR_MAGIC_AT) > 0 && strcmp(tar, "ustar") == 0;
}

bool lk_may_be_log_or_archive(struct lekha_log *log)
{
    return lk_log_inspect(log) != LEKHA_OK || lk_reader_for(log) || lk_is_archive(log);
}

bool lk_may_hold_logs(const char *path)
{
    struct lekha_log *log = lk_log_new(path, -1);
    bool may = !log || lk_is_staged_member(path) || lk_may_be_log_or_archive(log);
    lekha_close(log);
    return may;
}
