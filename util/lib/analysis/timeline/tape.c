#include "analysis/timeline/tape.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { TAIL_BYTES = 1 << 20, PAGE_BYTES = 64 << 10 };

/* Whole pages only, since the kernel would first clear one that is written in part. */
static enum lekha_status flush_tail(struct lk_tape *tape, struct lk_error *error)
{
    static char name[] = "a scratch file (set TMPDIR to move it)";
    if (!tape->file.path)
        tape->file = (struct lk_output){.fd = lk_scratch_file(error), .path = name};
    tape->file.error = error;
    size_t size = tape->tail.size / PAGE_BYTES * PAGE_BYTES;
    if (tape->file.fd < 0 || lk_output_write(&tape->file, tape->tail.bytes, size) != LEKHA_OK)
        return error->status;
    tape->tail.size -= size;
    memmove(tape->tail.bytes, tape->tail.bytes + size, tape->tail.size);
    return LEKHA_OK;
}

uint8_t *lk_tape_room(struct lk_tape *tape, size_t size, struct lk_error *error)
{
    if (tape->tail.size >= TAIL_BYTES && flush_tail(tape, error) != LEKHA_OK)
        return NULL;
    uint8_t *room = lk_buffer_room(&tape->tail, size);
    if (!room)
        lk_no_memory(error);
    return room;
}

enum lekha_status lk_tape_read(const struct lk_tape *tape, uint64_t at, void *bytes, size_t size,
                               struct lk_error *error)
{
    size_t filed = at < tape->file.size ? MIN(size, tape->file.size - at) : 0;
    if (filed && TEMP_FAILURE_RETRY(pread(tape->file.fd, bytes, filed, (off_t)at)) != (ssize_t)filed)
        return lk_fail(error, LEKHA_IO_ERROR, "cannot read the scratch file back: %m");
    if (size > filed)
        memcpy((uint8_t *)bytes + filed, tape->tail.bytes + (at + filed - tape->file.size), size - filed);
    return LEKHA_OK;
}

void lk_tape_free(struct lk_tape *tape)
{
    if (tape->file.path && tape->file.fd >= 0)
        close(tape->file.fd);
    lk_buffer_free(&tape->tail);
}
