/*
 * Puts a piece of a run into its log. A piece is what one spool holds, or what MPI_Finalize gathered from all of them.
 *
 * The first piece is linked into place. Every other one needs the log's lock. A packer that finds the lock taken queues
 * its piece as a file, and the next holder joins all queued pieces of its run at once, so many nodes need few passes.
 * The holder then renames each of those files, and only that tells its packer that the spool may go.
 */
#include "base/clock.h"
#include "base/scratch.h"
#include "dataset/merge.h"
#include "format/delivery.h"
#include "formats/readers.h"
#include "formats/save.h"
#include "launch/destination.h"
#include "launch/log_lock.h"
#include "launch/pack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define QUEUED ".queued"
#define JOINED ".joined"

enum { CLOCK_SKEW_SECONDS = 1, MIN_PAUSE_US = 1000, MAX_PAUSE_US = 1000000, LARGE_PIECE_SIZE = 1 << 20 };
enum { READER_WAIT_MS = 2000, READER_PAUSE_MS = 10 };

struct delivery {
    struct lekha_log *piece;
    const struct lk_spool_header *header;
    struct lk_provenance provenance; /* Of the piece. */
    lk_pack_listener *listener;
    char requested[PATH_MAX]; /* As messages name the log. */
    char path[PATH_MAX];      /* The same, with a symbolic link resolved. */
    const char *piece_file;   /* A native file in the log's folder that holds the piece; or NULL. */
    struct lk_log_lock lock;
};

/* One holder's work. */
struct joining_pass {
    struct lk_destination destination;
    struct lekha_log *merged; /* NULL while the piece is alone. */
    struct dirent **queue;    /* Entries that are not merged are NULL. */
    int queue_length;
    bool must_repeat; /* The log changed meanwhile. */
};

enum lk_codec lk_pack_codec(const struct lk_spool_header *header)
{
    char name[sizeof header->codec + 1];
    snprintf(name, sizeof name, "%.*s", (int)sizeof header->codec, header->codec);
    return lk_codec_find(name);
}

static enum lekha_status cannot_write(const struct delivery *delivery, struct lekha_log *log, int error)
{
    errno = error;
    return lk_fail_about(&log->error, delivery->requested, LEKHA_IO_ERROR, "cannot write: %m");
}

static mode_t log_mode(const struct delivery *delivery)
{
    return delivery->header->delivery.log_mode & DEFFILEMODE ?: LK_DEFAULT_LOG_MODE;
}

enum file_kind { FINAL_LOG, NATIVE_COPY };

/*
 * Writes a file under a hidden name of this packer's. It is private until it is whole. A merged log is synced, because
 * other nodes will remove their spools once it is in place.
 */
static enum lekha_status write_file(const struct delivery *delivery, struct lekha_log *log, const char *path,
                                    enum file_kind kind)
{
    /* A killed packer may have left a second name of the log there, which must not be written through. */
    unlink(path);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return cannot_write(delivery, log, errno);
    /* The output's path chooses the format, and appears in messages. */
    struct lk_output output = {
        .fd = fd, .path = strdup(kind == FINAL_LOG ? delivery->requested : path), .error = &log->error};
    enum lk_codec codec = kind == FINAL_LOG ? lk_pack_codec(delivery->header) : LK_CODEC_DEFAULT;
    enum lekha_status status = output.path ? lk_write_log(log, &output, codec) : lk_no_memory(&log->error);
    if (status == LEKHA_OK && log != delivery->piece && fdatasync(fd) && errno != EINVAL)
        status = cannot_write(delivery, log, errno);
    if (status == LEKHA_OK && kind == FINAL_LOG && log_mode(delivery) != LK_DEFAULT_LOG_MODE)
        fchmod(fd, log_mode(delivery));
    return lk_output_close(&output, status);
}

/* Whether a job lacks a rank, or has a process that is still running. */
static bool is_unfinished(const struct lk_catalog *catalog)
{
    struct lk_index present = {0};
    int64_t expected = 0;
    bool is_running = false;
    LK_EACH_ROW(catalog, jobs, job)
        expected += job->ranking != LEKHA_RANKED_BY_START ? job->nprocs : 0;
    LK_EACH_ROW(catalog, processes, process) {
        const struct lk_jobs_row *job = lk_catalog_job(catalog, process->job);
        is_running |= process->ending == LEKHA_ENDING_RUNNING;
        if (job && job->ranking != LEKHA_RANKED_BY_START && process->rank >= 0)
            lk_index_add(&present, lk_key_pair((uint64_t)process->job, (uint64_t)process->rank));
    }
    expected -= (int64_t)present.count;
    lk_index_free(&present);
    return expected > 0 || is_running;
}

/* The spool in which a run began is packed last, so a piece from another spool is never the end. */
static bool needs_sidecar(const struct delivery *delivery, const struct lekha_log *log)
{
    return lk_saves_as_darshan(delivery->requested) &&
           ((delivery->header->flags & LK_SPOOL_AWAY) || is_unfinished(&log->catalog));
}

/* Puts the piece where no file is yet, which needs no lock. `staged` is a free name in the log's folder. */
static enum lekha_status link_first_piece(struct delivery *delivery, const char *staged, bool *is_done)
{
    const char *file = delivery->piece_file ?: staged;
    enum lekha_status status =
        delivery->piece_file ? LEKHA_OK : write_file(delivery, delivery->piece, staged, FINAL_LOG);
    *is_done = status == LEKHA_OK && link(file, delivery->path) == 0;
    if (status == LEKHA_OK && !lk_saves_as_darshan(delivery->requested))
        delivery->piece_file = file;
    return status;
}

static int is_queued(const struct dirent *entry)
{
    return strcmp(strrchr(entry->d_name, '.') ?: "", QUEUED) == 0;
}

static char *queued_path(const struct delivery *delivery, const struct dirent *entry, char path[LK_LOCK_PATH_SIZE])
{
    snprintf(path, LK_LOCK_PATH_SIZE, "%s/%s", delivery->lock.folder, entry->d_name);
    return path;
}

static enum lekha_status add_to_merge(struct delivery *delivery, struct joining_pass *pass, struct lekha_log *log)
{
    bool is_first = !pass->merged;
    lk_log_lock_start_heartbeat(&delivery->lock);
    if (is_first && !(pass->merged = lk_merge_begin(delivery->requested)))
        return lk_no_memory(&delivery->piece->error);
    return (is_first ? lk_merge_add(pass->merged, delivery->piece, NULL) : LEKHA_OK)
               ?: lk_merge_add(pass->merged, log, NULL);
}

/* Whether a queued piece belongs with those that `joined` describes, to which it is then added. */
static bool accept_piece(struct lk_provenance *joined, const struct lekha_log *log, uint64_t id)
{
    struct lk_provenance found = {0};
    lk_provenance_add(&found, log, id);
    bool belongs = !found.is_out_of_memory && !joined->is_out_of_memory && !lekha_damage(log, 0) &&
                   lk_provenance_relate(&found, joined) >= LK_PRESUMABLY_SAME_RUN;
    lk_provenance_free(&found);
    if (belongs)
        lk_provenance_add(joined, log, id);
    return belongs;
}

/* A piece that is left in the queue is not lost: its packer goes on waiting, and gets the lock itself. */
static enum lekha_status merge_queue(struct delivery *delivery, struct joining_pass *pass)
{
    char path[LK_LOCK_PATH_SIZE];
    uint64_t id = delivery->header->run;
    pass->queue_length = scandir(delivery->lock.folder, &pass->queue, is_queued, alphasort);
    if (pass->queue_length <= 0)
        return LEKHA_OK;
    struct lk_provenance joined = {.not_before_ns = pass->destination.not_before_ns};
    lk_provenance_add(&joined, delivery->piece, id);
    if (pass->destination.earlier)
        lk_provenance_add(&joined, pass->destination.earlier, id);
    enum lekha_status status = LEKHA_OK;
    for (int i = 0; status == LEKHA_OK && i < pass->queue_length; i++) {
        struct lekha_log *log;
        if (lk_log_open_as(&lk_native_reader, queued_path(delivery, pass->queue[i], path), &log) == LEKHA_OK &&
            accept_piece(&joined, log, id)) {
            status = add_to_merge(delivery, pass, log);
        } else {
            free(pass->queue[i]);
            pass->queue[i] = NULL;
        }
        lekha_close(log);
    }
    lk_provenance_free(&joined);
    return status;
}

static void confirm_queue(const struct delivery *delivery, const struct joining_pass *pass)
{
    char queued[LK_LOCK_PATH_SIZE], joined[LK_LOCK_PATH_SIZE];
    for (int i = 0; i < pass->queue_length; i++) {
        if (pass->queue[i]) {
            stpcpy(strrchr(queued_path(delivery, pass->queue[i], joined), '.'), JOINED);
            rename(queued_path(delivery, pass->queue[i], queued), joined);
        }
    }
}

static enum lekha_status commit(struct delivery *delivery, struct joining_pass *pass, struct lekha_log *log,
                                enum file_kind kind)
{
    char draft[LK_LOCK_PATH_SIZE], sidecar[LK_DESTINATION_PATH_SIZE + 32];
    const struct lk_destination *destination = &pass->destination;
    lk_log_lock_draft(&delivery->lock, draft);
    bool is_written = kind == FINAL_LOG && log == delivery->piece && !destination->not_before_ns &&
                      delivery->piece_file && link(delivery->piece_file, draft) == 0;
    enum lekha_status status = is_written ? LEKHA_OK : write_file(delivery, log, draft, kind);
    if (status != LEKHA_OK)
        return status;
    int error = kind == FINAL_LOG
                    ? lk_log_lock_commit(&delivery->lock, destination->path, destination->exists)
                    : lk_log_lock_commit(&delivery->lock, lk_native_sidecar_path(destination->path, sidecar), true);
    pass->must_repeat = error == EEXIST;
    return error ? cannot_write(delivery, log, error) : LEKHA_OK;
}

/* A merge always leaves a sidecar until its pieces are confirmed, since a kill before that has them added again. */
static enum lekha_status write_log(struct delivery *delivery, struct joining_pass *pass, struct lekha_log *log)
{
    char sidecar[LK_DESTINATION_PATH_SIZE + 32];
    bool is_darshan = lk_saves_as_darshan(delivery->requested), keeps_sidecar = needs_sidecar(delivery, log);
    if (pass->destination.not_before_ns && !lk_provenance_record_boundary(log, pass->destination.not_before_ns))
        return lk_no_memory(&log->error);
    enum lekha_status status =
        keeps_sidecar || (is_darshan && pass->merged) ? commit(delivery, pass, log, NATIVE_COPY) : LEKHA_OK;
    status = status ?: commit(delivery, pass, log, FINAL_LOG);
    if (status != LEKHA_OK)
        return status;
    confirm_queue(delivery, pass);
    if (is_darshan && !keeps_sidecar && !lk_log_lock_is_broken(&delivery->lock))
        unlink(lk_native_sidecar_path(pass->destination.path, sidecar));
    return LEKHA_OK;
}

static void tell_of_other_name(const struct delivery *delivery, const struct lk_destination *destination)
{
    char text[LK_DESTINATION_PATH_SIZE + 80];
    const struct lk_spool_header *header = delivery->header;
    if (!destination->reason || ((header->flags & LK_SPOOL_WARNED_OF_OLD_LOG) && destination->alternative == 1))
        return;
    snprintf(text, sizeof text, "%s, so the log is %s", destination->reason, destination->path);
    delivery->listener(header->delivery.flags & LK_DELIVERY_NAME_GENERATED ? "remark" : NULL, text);
}

/* Call it with the lock held. `*must_repeat` is set if the failure only means that another packer came between. */
static enum lekha_status run_pass(struct delivery *delivery, bool *must_repeat)
{
    struct joining_pass pass = {0};
    struct lk_destination *destination = &pass.destination;
    struct lk_error *error = &delivery->piece->error;
    if (delivery->piece->size > LARGE_PIECE_SIZE)
        lk_log_lock_start_heartbeat(&delivery->lock);
    enum lekha_status status =
        lk_destination_choose(destination, delivery->path, &delivery->provenance, delivery->header, error);
    if (status == LEKHA_OK && !destination->has_piece) {
        status = merge_queue(delivery, &pass);
        /* The earlier log goes last: where two inputs hold a process, the other one's account is the later. */
        status = status ?: destination->earlier ? add_to_merge(delivery, &pass, destination->earlier) : LEKHA_OK;
        status = status ?: pass.merged ? lk_merge_end(pass.merged) : LEKHA_OK;
        status = status ?: write_log(delivery, &pass, pass.merged ?: delivery->piece);
    }
    if (status == LEKHA_OK)
        tell_of_other_name(delivery, destination);
    else if (pass.merged)
        lk_pass_on(error, &pass.merged->error);
    *must_repeat = status != LEKHA_OK && (pass.must_repeat || lk_log_lock_is_broken(&delivery->lock));
    for (int i = 0; i < pass.queue_length; i++)
        free(pass.queue[i]);
    free(pass.queue);
    lekha_close(pass.merged);
    lekha_close(destination->earlier);
    return status;
}

static void forget_failure(struct lekha_log *log)
{
    log->error = (struct lk_error){.subject = log->error.subject};
}

/* If this fails, the packer only waits longer. The file appears whole, by a link or a rename. */
static void queue_piece(struct delivery *delivery, const char *queued)
{
    char unfinished[LK_LOCK_PATH_SIZE];
    if (delivery->piece_file && link(delivery->piece_file, queued) == 0)
        return;
    lk_log_lock_own_file(&delivery->lock, ".unfinished", unfinished);
    if (write_file(delivery, delivery->piece, unfinished, NATIVE_COPY) != LEKHA_OK || rename(unfinished, queued))
        unlink(unfinished);
    forget_failure(delivery->piece);
}

/* Returns 0 once the lock is held or, with `*is_joined`, once a holder has put the piece into the log; or an errno. */
static int wait_for_lock(struct delivery *delivery, bool *is_joined)
{
    char queued[LK_LOCK_PATH_SIZE], joined[LK_LOCK_PATH_SIZE];
    int error = lk_log_lock_try(&delivery->lock);
    if (error != EWOULDBLOCK)
        return error;
    queue_piece(delivery, lk_log_lock_own_file(&delivery->lock, QUEUED, queued));
    lk_log_lock_own_file(&delivery->lock, JOINED, joined);
    /* The pause grows with the wait, so that thousands of nodes put little load on the file system. */
    for (uint64_t began = lk_clock_ns(CLOCK_MONOTONIC); error == EWOULDBLOCK;) {
        usleep((useconds_t)MIN(MIN_PAUSE_US + (lk_clock_ns(CLOCK_MONOTONIC) - began) / 1000 / 4, MAX_PAUSE_US));
        if ((*is_joined = unlink(joined) == 0))
            return 0;
        error = lk_log_lock_try(&delivery->lock);
    }
    *is_joined = unlink(queued) && unlink(joined) == 0;
    return *is_joined ? 0 : error;
}

static enum lekha_status deliver_under_lock(struct delivery *delivery)
{
    enum lekha_status status = LEKHA_OK;
    lk_scratch_allow_beside(delivery->path);
    lk_log_lock_init(&delivery->lock, delivery->path);
    for (bool must_repeat = true; must_repeat;) {
        bool is_joined = must_repeat = false;
        lk_log_lock_release(&delivery->lock);
        forget_failure(delivery->piece);
        int error = wait_for_lock(delivery, &is_joined);
        status = error       ? cannot_write(delivery, delivery->piece, error)
                 : is_joined ? LEKHA_OK
                             : run_pass(delivery, &must_repeat);
    }
    lk_log_lock_close(&delivery->lock);
    return status;
}

static enum lekha_status deliver_to_file(struct delivery *delivery, bool exists)
{
    /* The name depends on the spool alone, so that packing it again removes what a killed packer has left. */
    char staged[PATH_MAX + 32], sidecar[LK_DESTINATION_PATH_SIZE + 32];
    const struct lk_spool_header *header = delivery->header;
    snprintf(staged, sizeof staged, "%.*s.lekha-%016" PRIx64 ".first", lk_folder_length(delivery->path), delivery->path,
             lk_hash(&header->origin, sizeof header->origin, header->run + (uint64_t)header->creator_pid));
    enum lekha_status status = LEKHA_OK;
    bool is_done = false;
    /* The sidecar of a log that the user has removed would be taken for the new log's, so it must go too. */
    bool has_sidecar =
        lk_saves_as_darshan(delivery->requested) && access(lk_native_sidecar_path(delivery->path, sidecar), F_OK) == 0;
    if (!exists && !has_sidecar && !needs_sidecar(delivery, delivery->piece))
        status = link_first_piece(delivery, staged, &is_done);
    if (status == LEKHA_OK && !is_done)
        status = deliver_under_lock(delivery);
    unlink(staged);
    return status;
}

/* Returns -1 if no reader comes within a short time, since the end of the job must not wait for one. */
static int open_with_reader(const char *path)
{
    int fd;
    for (int waited_ms = 0; (fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) < 0 && errno == ENXIO &&
                            waited_ms < READER_WAIT_MS;
         waited_ms += READER_PAUSE_MS)
        usleep(READER_PAUSE_MS * 1000);
    return fd;
}

static enum lekha_status deliver_to_stream(const struct delivery *delivery, int fd)
{
    struct lekha_log *piece = delivery->piece;
    struct lk_output output = {.fd = fd, .path = strdup(delivery->requested), .error = &piece->error};
    fcntl(fd, F_SETFL, 0);
    return lk_output_close(&output, output.path ? lk_write_log(piece, &output, lk_pack_codec(delivery->header))
                                                : lk_no_memory(&piece->error));
}

enum lekha_status lk_deliver(struct lekha_log *piece, const struct lk_spool_header *header, bool is_file,
                             lk_pack_listener *listener)
{
    struct delivery delivery = {piece, header, .listener = listener};
    struct stat file;
    snprintf(delivery.requested, sizeof delivery.requested, "%.*s", PATH_MAX - 1, header->log_path);
    /* The parts of a file have brought their own provenance. */
    if (!is_file && !lk_provenance_record(piece, header))
        return lk_no_memory(&piece->error);
    bool exists = lstat(delivery.requested, &file) == 0, is_link = exists && S_ISLNK(file.st_mode);
    /* A pipe or a device takes each piece as it comes. A FIFO that nobody reads is like any file that is no log. */
    if (exists && (!is_link || stat(delivery.requested, &file) == 0) && !S_ISREG(file.st_mode) &&
        !S_ISDIR(file.st_mode)) {
        int fd = open_with_reader(delivery.requested);
        if (fd >= 0 || errno != ENXIO)
            return fd >= 0 ? deliver_to_stream(&delivery, fd) : cannot_write(&delivery, piece, errno);
    }
    if (!is_link || !realpath(delivery.requested, delivery.path))
        stpcpy(delivery.path, delivery.requested);
    if (is_file)
        chmod(delivery.piece_file = piece->path, log_mode(&delivery));

    lk_provenance_add(&delivery.provenance, piece, header->run);
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    enum lekha_status status =
        delivery.provenance.is_out_of_memory ? lk_no_memory(&piece->error) : deliver_to_file(&delivery, exists);
    umask(mask);
    lk_provenance_free(&delivery.provenance);
    return status;
}

void lk_deliver_nothing(const struct lk_spool_header *header, lk_pack_listener *listener)
{
    char path[PATH_MAX], sidecar[LK_DESTINATION_PATH_SIZE + 32];
    struct stat status;
    if (!(header->flags & LK_SPOOL_HOME))
        return;
    snprintf(path, sizeof path, "%.*s", PATH_MAX - 1, header->log_path);
    if (stat(path, &status) || lk_file_version(&status) == header->delivery.earlier_file ||
        status.st_mtime < header->origin_realtime_ns / 1000000000 - CLOCK_SKEW_SECONDS)
        listener("remark",
                 "there is no log yet: no process of the program ran on this node, or the settings exclude them all");
    /* The other nodes have kept a sidecar in case this spool had more to add. */
    struct lekha_log *log = NULL;
    struct lk_provenance found = {0};
    if (lk_saves_as_darshan(path) &&
        lk_log_open_as(&lk_native_reader, lk_native_sidecar_path(path, sidecar), &log) == LEKHA_OK)
        lk_provenance_add(&found, log, header->run);
    if (found.has_id && !is_unfinished(&log->catalog))
        unlink(sidecar);
    lk_provenance_free(&found);
    lekha_close(log);
}
