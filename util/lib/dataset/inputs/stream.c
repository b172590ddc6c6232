/* Readers seek, so what can be read only once is copied first: to memory if it is small, else to a scratch file. */
#include "base/scratch.h"
#include "dataset/inputs/walk.h"
#include "formats/readers.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BLOCK = 64 << 10, PROBE_SIZE = 2 * BLOCK };

/* Stops once log->size reaches `until`. Blocks of zeros become holes, as Darshan's logs of killed runs are sparse. */
static enum lekha_status copy_until(struct lekha_log *log, const struct lk_byte_source *stream, uint64_t until)
{
    struct lk_output scratch = {.fd = log->fd, .path = LK_SCRATCH_NAME, .error = &log->error};
    uint8_t block[BLOCK];
    bool ends_in_hole = false;
    ssize_t got = 1;
    while (log->size < until && (got = stream->read(stream->source, block, sizeof block, &log->error)) > 0) {
        ends_in_hole = !block[0] && memcmp(block, block + 1, (size_t)got - 1) == 0;
        if (ends_in_hole)
            lseek(log->fd, got, SEEK_CUR);
        else if (lk_output_write(&scratch, block, (size_t)got) != LEKHA_OK)
            return log->error.status;
        log->size += (uint64_t)got;
    }
    if (ends_in_hole && ftruncate(log->fd, (off_t)log->size))
        return lk_fail(&log->error, LEKHA_IO_ERROR, "cannot extend %s: %m", scratch.path);
    return got < 0 ? log->error.status : LEKHA_OK;
}

enum lekha_status lk_source_copy(struct lekha_log *log, const struct lk_byte_source *stream)
{
    return copy_until(log, stream, UINT64_MAX);
}

static ssize_t read_descriptor(void *source, void *bytes, size_t size, struct lk_error *error)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(*(const int *)source, bytes, size));
    if (got < 0)
        lk_fail(error, LEKHA_IO_ERROR, "cannot read: %m");
    return got;
}

struct lk_byte_source lk_source_of_fd(int *fd)
{
    return (struct lk_byte_source){read_descriptor, fd};
}

static enum lekha_status move_to_scratch(struct lekha_log *log)
{
    int held = log->fd;
    struct lk_byte_source start = lk_source_of_fd(&held);
    lseek(held, 0, SEEK_SET);
    log->size = 0;
    log->fd = lk_scratch_file(&log->error);
    enum lekha_status status = log->fd < 0 ? log->error.status : lk_source_copy(log, &start);
    close(held);
    return status;
}

void lk_walk_stream(struct lk_walk *walk, struct lekha_log *log, const struct lk_byte_source *stream)
{
    log->fd = memfd_create("lekha-input", MFD_CLOEXEC);
    enum lekha_status status = log->fd < 0 ? lk_fail(&log->error, LEKHA_IO_ERROR, "cannot make a file in memory: %m")
                                           : copy_until(log, stream, PROBE_SIZE);
    if (status == LEKHA_OK && log->size >= PROBE_SIZE) {
        if (!lk_may_be_log_or_archive(log)) {
            lk_walk_skip_non_log(walk, log);
            return;
        }
        status = move_to_scratch(log) ?: lk_source_copy(log, stream);
    }
    if (status == LEKHA_DAMAGED && log->size) {
        /* What came before the fault may hold intact chunks. */
        struct lk_error cause = log->error;
        if (lk_log_inspect(log) == LEKHA_OK && lk_reader_for(log)) {
            lk_log_add_line(log, &log->damage, cause.message);
            status = LEKHA_OK;
        }
    }
    if (status == LEKHA_OK)
        lk_walk_file(walk, log, false);
    else
        lk_walk_fail(walk, log);
}
