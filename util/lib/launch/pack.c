#include "launch/pack.h"

#include "analysis/merge.h"
#include "job/run.h"
#include "read/readers.h"
#include "write/save.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where a log goes, and the lock by which the packers of a run's nodes take turns at it. */
struct destination {
    char path[PATH_MAX + 96], lock_path[PATH_MAX + 32];
    int lock;
};

static const char *metadata_value(const struct lekha_log *log, size_t index, const char *key)
{
    const struct lk_metadata_row *row = &LK_CATALOG_ROWS(&log->catalog, metadata)[index];
    return row->key && strcmp(row->key, key) == 0 ? row->value : NULL;
}

/* Whether `log` has an entry of that key whose value is, or with `is_same` false is not, the spool's. */
static bool has_entry(const struct lekha_log *log, const struct lekha_log *spool, const char *key, bool is_same)
{
    const char *ours = NULL;
    for (size_t i = 0; !ours && i < LK_CATALOG_COUNT(&spool->catalog, metadata); i++)
        ours = metadata_value(spool, i, key);
    for (size_t i = 0; ours && i < LK_CATALOG_COUNT(&log->catalog, metadata); i++)
        if (metadata_value(log, i, key) && (strcmp(metadata_value(log, i, key), ours) == 0) == is_same)
            return true;
    return false;
}

/* Puts a tag before the path's suffix. */
static void tag_path(struct destination *to, const char *tag)
{
    char *dot = strrchr(basename(to->path), '.') ?: to->path + strlen(to->path), suffix[NAME_MAX + 1];
    snprintf(suffix, sizeof suffix, "%s", dot);
    snprintf(dot, sizeof to->path - (size_t)(dot - to->path), ".%s%s", tag, suffix);
}

/* False if the file system has no locks. A folder that cannot be written shows later, with a better message. */
static bool take_turn(struct destination *to, uint64_t run)
{
    int folder_length = (int)(basename(to->path) - to->path);
    snprintf(to->lock_path, sizeof to->lock_path, "%.*s.lekha-%016" PRIx64 ".lock", folder_length, to->path, run);
    while ((to->lock = open(to->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) >= 0) {
        struct stat held, named;
        if (flock(to->lock, LOCK_EX) && errno != EINTR)
            return false;
        if (fstat(to->lock, &held) == 0 && stat(to->lock_path, &named) == 0 && held.st_ino == named.st_ino)
            break;
        close(to->lock);
    }
    return true;
}

static struct lekha_log *open_earlier(const char *path)
{
    static const struct lk_reader *const readers[] = {&lk_native_reader, &lk_darshan3_reader};
    struct stat status;
    for (size_t i = 0; i < LK_COUNT_OF(readers) && stat(path, &status) == 0 && S_ISREG(status.st_mode); i++) {
        struct lekha_log *log;
        if (lk_log_open_as(readers[i], path, &log) == LEKHA_OK)
            return log;
        lekha_close(log);
    }
    return NULL;
}

/* The spool goes first: where both hold a process, its account is the later one. */
static enum lekha_status save_joined(struct lekha_log *spool, struct lekha_log *earlier, const char *path,
                                     enum lk_codec codec)
{
    struct lekha_log *merged = lk_merge_begin(path);
    if (!merged)
        return lk_no_memory(&spool->error);
    enum lekha_status status = lk_merge_add(merged, spool, NULL);
    if (status == LEKHA_OK)
        status = lk_merge_add(merged, earlier, NULL);
    if (status == LEKHA_OK)
        status = lk_merge_end(merged);
    if (status == LEKHA_OK)
        status = lk_save(merged, path, codec);
    if (status != LEKHA_OK)
        lk_pass_on(&spool->error, &merged->error);
    lekha_close(merged);
    return status;
}

static enum lekha_status save(struct lekha_log *spool, const struct lk_spool_header *header, lk_pack_listener *listener)
{
    struct destination to;
    char text[sizeof to.path + PATH_MAX + 80];
    snprintf(to.path, sizeof to.path, "%.*s", PATH_MAX - 1, header->log_path);
    if (!take_turn(&to, header->run) && LK_CATALOG_ROWS(&spool->catalog, jobs)[0].ranking != LEKHA_RANKED_BY_START) {
        snprintf(text, sizeof text, "%.64s-%" PRId64, header->host, header->creator_pid);
        tag_path(&to, text);
        snprintf(text, sizeof text, "this node's part of the log is %s, since that file system has no locks", to.path);
        listener(NULL, text);
    }
    struct lekha_log *earlier = open_earlier(to.path);
    bool is_same_run = earlier && has_entry(earlier, spool, "lekha_run", true);
    if (!is_same_run && (header->flags & LK_SPOOL_KEEP_OLD_LOG) && access(to.path, F_OK) == 0) {
        snprintf(text, sizeof text, "%016" PRIx64, header->run);
        tag_path(&to, text);
        snprintf(text, sizeof text, "DARSHAN_LOGFILE exists already, so the log is %s", to.path);
        lekha_close(earlier);
        is_same_run = (earlier = open_earlier(to.path));
        if (!is_same_run && !(header->flags & LK_SPOOL_WARNED_OF_OLD_LOG))
            listener(NULL, text);
    }
    char codec_name[sizeof header->codec + 1];
    snprintf(codec_name, sizeof codec_name, "%.*s", (int)sizeof header->codec, header->codec);
    enum lk_codec codec = lk_codec_find(codec_name);
    enum lekha_status status = is_same_run && has_entry(earlier, spool, "lekha_spool", false)
                                   ? save_joined(spool, earlier, to.path, codec)
                                   : lk_save(spool, to.path, codec);
    lekha_close(earlier);
    if (to.lock >= 0) {
        unlink(to.lock_path);
        close(to.lock);
    }
    return status;
}

static void tell_of(const struct lekha_log *spool, lk_pack_listener *listener)
{
    for (size_t i = 0; i < LK_CATALOG_COUNT(&spool->catalog, notices); i++)
        listener(LK_CATALOG_ROWS(&spool->catalog, notices)[i].kind, LK_CATALOG_ROWS(&spool->catalog, notices)[i].text);
    for (size_t i = 0; i < LK_ITEM_COUNT(spool->remarks, char *); i++)
        listener("remark", LK_ITEMS(spool->remarks, char *)[i] ?: "out of memory");
    for (size_t i = 0; lekha_damage(spool, i); i++)
        listener(NULL, lekha_damage(spool, i));
}

static enum lekha_status write_log(const char *spool_path, struct lk_spool_header *header, lk_pack_listener *listener)
{
    struct lekha_log *spool;
    signal(SIGXFSZ, SIG_IGN);
    enum lekha_status status = lk_log_open_as(&lk_spool_reader, spool_path, &spool);
    *header = (struct lk_spool_header){0};
    if (status == LEKHA_OK)
        status = lk_read_at(spool, 0, header, sizeof *header);
    /* If the settings left out every process, there is no log. */
    if (status == LEKHA_OK && LK_CATALOG_COUNT(&spool->catalog, jobs))
        status = save(spool, header, listener);
    if (status == LEKHA_OK) {
        tell_of(spool, listener);
    } else if (!(header->flags & LK_SPOOL_WARNED_OF_LOG)) {
        char text[3 * PATH_MAX];
        snprintf(text, sizeof text, "%s; " LK_KEPT_SPOOL_FORMAT, lekha_message(spool), spool_path);
        listener(NULL, text);
    }
    lekha_close(spool);
    return status;
}

enum lekha_status lk_pack_snapshot(const char *spool_path, lk_pack_listener *listener)
{
    struct lk_spool_header header;
    return write_log(spool_path, &header, listener);
}

/* An id may have been given to another segment since. */
static void remove_segments(const struct lk_spool_header *header)
{
    for (uint32_t i = 0; i < MIN(header->segment_count, LK_SPOOL_SEGMENTS); i++) {
        const struct lk_spool_extent *extent =
            header->segments[i] > 0 ? shmat(header->segments[i] - 1, NULL, SHM_RDONLY) : MAP_FAILED;
        if (extent == MAP_FAILED)
            continue;
        if (extent->run == header->run)
            shmctl(header->segments[i] - 1, IPC_RMID, NULL);
        shmdt(extent);
    }
}

/* Waits for another packer, so that the log is there when the last process is gone; but never for a member. */
static bool lock_out_members(int fd)
{
    while (lk_lock_byte(fd, F_OFD_SETLK, F_WRLCK, LK_MEMBERS_BYTE) < 0) {
        int holder = lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE);
        if (holder != F_WRLCK && holder != F_UNLCK)
            return false;
        usleep(1000);
    }
    return true;
}

enum lekha_status lk_pack(const char *spool_path, lk_pack_listener *listener)
{
    struct stat status;
    struct lk_spool_header header;
    enum lekha_status result = LEKHA_OK;
    int fd = open(spool_path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && lock_out_members(fd) && fstat(fd, &status) == 0 && status.st_nlink &&
        (result = write_log(spool_path, &header, listener)) == LEKHA_OK) {
        unlink(spool_path);
        remove_segments(&header);
    }
    if (fd >= 0)
        close(fd);
    return result;
}
