#include "trace/tape.h"

#include "base/scratch.h"

#include <string.h>
#include <sys/param.h>

enum { TAIL_BYTES = 1 << 20, PAGE_BYTES = 64 << 10 };

/* Whole pages only, since the kernel would first clear one that is written in part. */
static enum lekha_status flush_tail(struct lk_tape *tape, struct lk_error *error)
{
    size_t size = tape->tail.size / PAGE_BYTES * PAGE_BYTES;
    if (lk_scratch_write(&tape->file, tape->tail.bytes, size, error) != LEKHA_OK)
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
    if (lk_scratch_read(&tape->file, at, bytes, filed, error) != LEKHA_OK)
        return error->status;
    if (size > filed)
        memcpy((uint8_t *)bytes + filed, tape->tail.bytes + (at + filed - tape->file.size), size - filed);
    return LEKHA_OK;
}

void lk_tape_free(struct lk_tape *tape)
{
    lk_scratch_close(&tape->file);
    lk_buffer_free(&tape->tail);
}
