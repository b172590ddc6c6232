#include "launch/pack.h"

#include "base/compat.h"
#include "base/system.h"
#include "formats/native/writer.h"
#include "formats/readers.h"
#include "formats/save.h"
#include "job/run.h"
#include "launch/provenance.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

enum { LINGER_SECONDS = 2 };

/* Only the first part describes the job. Each part adds the provenance of its own spool. */
static enum lekha_status put_tables(struct lekha_log *log, struct lk_output *output, bool is_first)
{
    struct lk_spool_header *header = &((struct lk_spool *)log->state)->header;
    if (!is_first) {
        log->catalog.rows[lk_table_index(LK_TABLE(metadata))].size = 0;
        *header->delivery.job_name = '\0';
    }
    enum lk_codec codec = lk_pack_codec(header);
    struct lk_native_writer *writer =
        lk_provenance_record(log, header)
            ? lk_native_begin(output, codec == LK_CODEC_DEFAULT ? LK_CODEC_ZSTD : codec, log->ticks_per_second)
            : NULL;
    if (!writer)
        return LEKHA_NO_MEMORY;
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++) {
        bool describes_job = table == LK_TABLE(jobs) || table == LK_TABLE(mounts);
        if (table->kind != LK_STORAGE && (is_first || !describes_job))
            lk_native_put_table(writer, log, table);
    }
    return lk_native_end_part(writer);
}

static enum lekha_status note_digest(struct lekha_log *log, uint64_t digest)
{
    int fd = open(log->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    bool is_noted = pwrite(fd, &digest, sizeof digest, offsetof(struct lk_spool_header, part_digest)) == sizeof digest;
    if (fd >= 0)
        close(fd);
    return is_noted ? LEKHA_OK : LEKHA_IO_ERROR;
}

enum lekha_status lk_part_write(const char *spool_path, const struct lk_part_plan *plan, bool is_first,
                                const char *path)
{
    struct lekha_log *log;
    signal(SIGXFSZ, SIG_IGN);
    enum lekha_status status = lk_spool_open_part(spool_path, plan, &log);
    /* Parts cannot agree on the numbers of several jobs, so a node with coupled components joins the log later. */
    if (status == LEKHA_OK && LK_CATALOG_COUNT(&log->catalog, jobs) != 1)
        status = LEKHA_INVALID;
    if (status == LEKHA_OK) {
        /* The digest is taken first, so that it no longer matches if more is recorded while the rows are read. */
        uint64_t digest = lk_spool_digest(log->state);
        struct lk_output output = {.fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                                   .path = strdup(path),
                                   .error = &log->error};
        status = output.fd < 0 || !output.path ? LEKHA_IO_ERROR : put_tables(log, &output, is_first);
        status = lk_output_close(&output, status) ?: note_digest(log, lekha_damage(log, 0) ? 0 : digest);
    }
    lekha_close(log);
    return status;
}

static enum lekha_status complete(const char *path)
{
    struct lk_error error = {0};
    struct lk_output output = {
        .fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC), .path = strdup(path), .error = &error};
    return lk_output_close(&output, output.fd < 0 || !output.path ? LEKHA_IO_ERROR : lk_native_join_parts(&output));
}

enum lekha_status lk_parts_seal(const char *spool_path, const char *path, lk_pack_listener *listener)
{
    struct lk_spool_header header;
    struct lekha_log *log = NULL;
    signal(SIGXFSZ, SIG_IGN);
    int fd = open(spool_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    enum lekha_status status = read(fd, &header, sizeof header) == sizeof header ? complete(path) : LEKHA_IO_ERROR;
    status = status ?: lk_log_open_as(&lk_native_reader, path, &log);
    status = status ?: lekha_damage(log, 0) ? LEKHA_DAMAGED : lk_deliver(log, &header, true, listener);
    lekha_close(log);
    unlink(path);
    if (fd >= 0)
        close(fd);
    return status;
}

static void release_stderr(int number __attribute__((unused)))
{
    dup2(STDIN_FILENO, STDERR_FILENO);
}

/* Gives up the rank's files and working folder. Standard error is kept until the alarm. */
static void detach(void)
{
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    signal(SIGALRM, release_stderr);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    int null = open("/dev/null", O_RDWR);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    lk_close_from(STDERR_FILENO + 1, syscall);
    LK_SYS(chdir, "/");
}

enum lekha_status lk_pack_after_ranks(const char *spool_path, int rank_pid, lk_pack_listener *listener)
{
    /* The new session comes first, so that a kill of the rank's process group can never reach the child. */
    setsid();
    pid_t child = fork();
    if (child)
        return child < 0 ? LEKHA_IO_ERROR : LEKHA_OK;
    detach();
    int fd = open(spool_path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    struct pollfd rank = {(int)LK_SYS(pidfd_open, rank_pid, 0), POLLIN, 0};
    while (fd >= 0 && rank.fd >= 0 && poll(&rank, 1, -1) < 0 && errno == EINTR)
        continue;
    alarm(LINGER_SECONDS);
    if (lk_lock_byte(fd, F_OFD_SETLKW, F_WRLCK, LK_MEMBERS_BYTE) < 0)
        return LEKHA_IO_ERROR;
    alarm(0);
    close(fd);
    return lk_pack(spool_path, listener);
}
