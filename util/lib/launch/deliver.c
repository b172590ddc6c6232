/*
 * Puts a piece of a run into its log. The packers of a run's nodes take turns. One that finds the log busy leaves its
 * piece in a waiting folder, and the next to get a turn joins all that wait, so many nodes need few passes.
 */
#include "base/scratch.h"
#include "dataset/merge.h"
#include "format/hash.h"
#include "formats/readers.h"
#include "formats/save.h"
#include "launch/pack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = PATH_MAX + 96, CLOCK_SKEW_SECONDS = 1 };

struct delivery {
    struct lekha_log *piece;
    const struct lk_spool_header *header;
    bool is_file; /* The piece is a native log beside the destination, and may be renamed. */
    char path[PATH_SIZE], lock_path[PATH_SIZE], waiting_path[PATH_SIZE];
    int lock, waiting_count;
    struct dirent **waiting;
};

enum lk_codec lk_pack_codec(const struct lk_spool_header *header)
{
    char name[sizeof header->codec + 1];
    snprintf(name, sizeof name, "%.*s", (int)sizeof header->codec, header->codec);
    return lk_codec_find(name);
}

static const char *metadata_value(const struct lekha_log *log, size_t index, const char *key)
{
    const struct lk_metadata_row *row = &LK_CATALOG_ROWS(&log->catalog, metadata)[index];
    return row->key && strcmp(row->key, key) == 0 ? row->value : NULL;
}

/* Whether `log` has an entry of that key whose value is, or with `is_same` false is not, the piece's. */
static bool has_entry(const struct lekha_log *log, const struct lekha_log *piece, const char *key, bool is_same)
{
    const char *ours = NULL;
    for (size_t i = 0; !ours && i < LK_CATALOG_COUNT(&piece->catalog, metadata); i++)
        ours = metadata_value(piece, i, key);
    for (size_t i = 0; ours && i < LK_CATALOG_COUNT(&log->catalog, metadata); i++)
        if (metadata_value(log, i, key) && (strcmp(metadata_value(log, i, key), ours) == 0) == is_same)
            return true;
    return false;
}

/* Puts a tag before the path's suffix. */
static void tag_path(struct delivery *to, const char *tag)
{
    char *dot = strrchr(basename(to->path), '.') ?: to->path + strlen(to->path), suffix[NAME_MAX + 1];
    snprintf(suffix, sizeof suffix, "%s", dot);
    snprintf(dot, sizeof to->path - (size_t)(dot - to->path), ".%s%s", tag, suffix);
}

/* A hidden name beside the log, the same on every node of the run. */
static void name_beside(const struct lk_spool_header *header, const char *ending, char path[PATH_SIZE])
{
    snprintf(path, PATH_SIZE, "%.*s", PATH_MAX - 1, header->log_path);
    char *name = basename(path);
    sprintf(name, ".lekha-%016" PRIx64 ".%s", lk_key_pair(header->run, lk_name_id(name)), ending);
}

/* Returns 0, or the errno of flock. A folder that cannot be written shows later, with a better message. */
static int take_turn(struct delivery *to, int flags)
{
    while ((to->lock = open(to->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) >= 0) {
        struct stat held, named;
        int error = flock(to->lock, LOCK_EX | flags) ? errno : 0;
        if (error && error != EINTR && error != EWOULDBLOCK)
            return error;
        if (!error && fstat(to->lock, &held) == 0 && stat(to->lock_path, &named) == 0 && held.st_ino == named.st_ino)
            break;
        close(to->lock);
        if (error == EWOULDBLOCK)
            return error;
    }
    return 0;
}

/* Returns whether another packer has put the piece into the log meanwhile. */
static bool wait_for_turn(struct delivery *to)
{
    char path[PATH_SIZE + 96];
    snprintf(path, sizeof path, "%s/%016" PRIx64 ".lekha", to->waiting_path,
             lk_key_pair(lk_name_id(to->header->host), (uint64_t)getpid()));
    mkdir(to->waiting_path, 0700);
    bool waits = lk_save(to->piece, path, LK_CODEC_DEFAULT) == LEKHA_OK;
    to->piece->error = (struct lk_error){.subject = to->piece->error.subject};
    take_turn(to, 0);
    return waits && unlink(path) && errno == ENOENT;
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

/* Whether some MPI job lacks a rank, which another node may yet bring. */
static bool lacks_ranks(const struct lk_catalog *catalog)
{
    struct lk_index present = {0};
    int64_t expected = 0;
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, jobs); i++)
        if (LK_CATALOG_ROWS(catalog, jobs)[i].ranking == LEKHA_RANKED_BY_MPI)
            expected += LK_CATALOG_ROWS(catalog, jobs)[i].nprocs;
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, processes); i++) {
        const struct lk_processes_row *process = &LK_CATALOG_ROWS(catalog, processes)[i];
        const struct lk_jobs_row *job = lk_catalog_job(catalog, process->job);
        if (job && job->ranking == LEKHA_RANKED_BY_MPI && process->rank >= 0)
            lk_index_add(&present, lk_key_pair((uint64_t)process->job, (uint64_t)process->rank));
    }
    expected -= (int64_t)present.count;
    lk_index_free(&present);
    return expected > 0;
}

/* A log in Darshan's format cannot be added to, so a native twin stays beside it as long as more may come. */
static enum lekha_status save_with_twin(const struct delivery *to, struct lekha_log *log)
{
    char twin[PATH_SIZE];
    name_beside(to->header, "twin", twin);
    bool needs_twin =
        lk_saves_as_darshan(to->path) && ((to->header->flags & LK_SPOOL_AWAY) || lacks_ranks(&log->catalog));
    enum lekha_status status = needs_twin ? lk_save(log, twin, LK_CODEC_DEFAULT) : LEKHA_OK;
    status = status ?: lk_save(log, to->path, lk_pack_codec(to->header));
    if (status == LEKHA_OK && !needs_twin && lk_saves_as_darshan(to->path))
        unlink(twin);
    return status;
}

void lk_deliver_nothing(const struct lk_spool_header *header, lk_pack_listener *listener)
{
    char twin[PATH_SIZE];
    struct stat status;
    snprintf(twin, sizeof twin, "%.*s", PATH_MAX - 1, header->log_path);
    bool has_log =
        stat(twin, &status) == 0 && status.st_mtime >= header->origin_realtime_ns / 1000000000 - CLOCK_SKEW_SECONDS;
    if ((header->flags & LK_SPOOL_HOME) && !has_log)
        listener("remark",
                 "there is no log yet: no process of the program ran on this node, or the settings left all out");
    name_beside(header, "twin", twin);
    struct lekha_log *log = header->flags & LK_SPOOL_HOME ? open_earlier(twin) : NULL;
    if (log && !lacks_ranks(&log->catalog))
        unlink(twin);
    lekha_close(log);
}

static const char *waiting_piece(const struct delivery *to, int index, char path[PATH_SIZE + NAME_MAX + 1])
{
    snprintf(path, PATH_SIZE + NAME_MAX + 1, "%s/%s", to->waiting_path, to->waiting[index]->d_name);
    return path;
}

/* The earlier log goes last: where two hold a process, the other's account is the later one. */
static enum lekha_status save_joined(struct delivery *to, struct lekha_log *earlier)
{
    char path[PATH_SIZE + NAME_MAX + 1];
    struct lekha_log *merged = lk_merge_begin(to->path);
    if (!merged)
        return lk_no_memory(&to->piece->error);
    enum lekha_status status = lk_merge_add(merged, to->piece, NULL);
    for (int i = 0; status == LEKHA_OK && i < to->waiting_count; i++) {
        struct lekha_log *other = open_earlier(waiting_piece(to, i, path));
        if (other)
            status = lk_merge_add(merged, other, NULL);
        else
            *to->waiting[i]->d_name = '\0'; /* It stays, and so its packer takes a turn of its own. */
        lekha_close(other);
    }
    status = status ?: earlier ? lk_merge_add(merged, earlier, NULL) : LEKHA_OK;
    status = status ?: lk_merge_end(merged) ?: save_with_twin(to, merged);
    for (int i = 0; status == LEKHA_OK && i < to->waiting_count; i++)
        unlink(waiting_piece(to, i, path));
    if (status != LEKHA_OK)
        lk_pass_on(&to->piece->error, &merged->error);
    lekha_close(merged);
    return status;
}

/* As when a spool is recovered after the job has been run again. */
static bool began_later(const struct lekha_log *log, const struct lekha_log *piece)
{
    if (!log || !LK_CATALOG_COUNT(&log->catalog, jobs))
        return false;
    const struct lk_jobs_row *theirs = LK_CATALOG_ROWS(&log->catalog, jobs),
                             *ours = LK_CATALOG_ROWS(&piece->catalog, jobs);
    return theirs->start_sec != ours->start_sec ? theirs->start_sec > ours->start_sec
                                                : theirs->start_nsec > ours->start_nsec;
}

/* Settles the log's path, and returns what other spools of the run have written there, or NULL. */
static struct lekha_log *find_earlier(struct delivery *to, lk_pack_listener *listener)
{
    char text[PATH_SIZE + 80];
    struct lekha_log *earlier = open_earlier(to->path);
    bool is_same_run = earlier && has_entry(earlier, to->piece, "lekha_run", true);
    bool keeps_any = to->header->flags & LK_SPOOL_KEEP_OLD_LOG;
    if (!is_same_run && (keeps_any ? access(to->path, F_OK) == 0 : began_later(earlier, to->piece))) {
        snprintf(text, sizeof text, "%016" PRIx64, to->header->run);
        tag_path(to, text);
        snprintf(text, sizeof text, "%s, so the log is %s",
                 keeps_any ? "DARSHAN_LOGFILE exists already" : "a later run has the name", to->path);
        lekha_close(earlier);
        is_same_run = (earlier = open_earlier(to->path));
        if (!is_same_run && !(to->header->flags & LK_SPOOL_WARNED_OF_OLD_LOG))
            listener(NULL, text);
    }
    name_beside(to->header, "twin", text);
    struct lekha_log *twin = is_same_run && lk_saves_as_darshan(to->path) ? open_earlier(text) : NULL;
    if (twin) {
        lekha_close(earlier);
        earlier = twin;
    }
    if (is_same_run && (to->is_file || has_entry(earlier, to->piece, "lekha_spool", false)))
        return earlier;
    lekha_close(earlier);
    return NULL;
}

static int is_finished(const struct dirent *entry)
{
    return *entry->d_name != '.';
}

static enum lekha_status use_turn(struct delivery *to, bool has_lock, lk_pack_listener *listener)
{
    struct stat status;
    struct lekha_log *earlier = find_earlier(to, listener);
    to->waiting_count = has_lock ? scandir(to->waiting_path, &to->waiting, is_finished, alphasort) : 0;
    enum lekha_status result = LEKHA_OK;
    if (earlier || to->waiting_count > 0)
        result = save_joined(to, earlier);
    else if (!to->is_file || (lstat(to->path, &status) == 0 && !S_ISREG(status.st_mode)) ||
             rename(to->piece->path, to->path))
        result = save_with_twin(to, to->piece);
    for (int i = 0; i < to->waiting_count; i++)
        free(to->waiting[i]);
    free(to->waiting);
    lekha_close(earlier);
    return result;
}

enum lekha_status lk_deliver(struct lekha_log *piece, const struct lk_spool_header *header, bool is_file,
                             lk_pack_listener *listener)
{
    struct delivery to = {piece, header, .is_file = is_file};
    snprintf(to.path, sizeof to.path, "%.*s", PATH_MAX - 1, header->log_path);
    lk_scratch_allow_beside(to.path);
    name_beside(header, "lock", to.lock_path);
    name_beside(header, "waiting", to.waiting_path);
    mode_t mask = umask(0077);
    if (!(header->flags & LK_SPOOL_PRIVATE_LOG))
        umask(mask);
    int error = take_turn(&to, LOCK_NB);
    bool has_lock = !error || error == EWOULDBLOCK;
    if (!has_lock && !is_file && LK_CATALOG_ROWS(&piece->catalog, jobs)[0].ranking != LEKHA_RANKED_BY_START &&
        (LK_CATALOG_ROWS(&piece->catalog, jobs)[0].ranking != LEKHA_RANKED_BY_MPI || lacks_ranks(&piece->catalog))) {
        char text[PATH_SIZE + 80];
        snprintf(text, sizeof text, "%.64s-%" PRId64, header->host, header->creator_pid);
        tag_path(&to, text);
        snprintf(text, sizeof text, "this node's part of the log is %s, since that file system has no locks", to.path);
        listener(NULL, text);
    }
    enum lekha_status status =
        error == EWOULDBLOCK && wait_for_turn(&to) ? LEKHA_OK : use_turn(&to, has_lock, listener);
    rmdir(to.waiting_path);
    if (to.lock >= 0) {
        unlink(to.lock_path);
        close(to.lock);
    }
    umask(mask);
    return status;
}
