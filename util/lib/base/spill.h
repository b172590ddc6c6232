/* Bytes that are appended and later read back. The older ones move to a scratch file. A zeroed buffer is empty. */
#ifndef LK_BASE_SPILL_H
#define LK_BASE_SPILL_H

#include "base/buffer.h"
#include "base/scratch.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { LK_SPILL_PAGE = 64 << 10, LK_USUAL_SPILL_LIMIT = 1 << 20 };

struct lk_spill_buffer {
    struct lk_output file;   /* Its `path` is NULL until it is made. */
    struct lk_buffer memory; /* The bytes after those in the file. Append here, then call lk_spill_if_over. */
};

static inline uint64_t lk_spill_size(const struct lk_spill_buffer *spill)
{
    return spill->file.size + spill->memory.size;
}

/* Writes whole pages only, since the kernel would first clear a page that is written in part. */
static inline enum lekha_status lk_spill_if_over(struct lk_spill_buffer *spill, size_t limit, struct lk_error *error)
{
    struct lk_buffer *memory = &spill->memory;
    size_t size = memory->size / LK_SPILL_PAGE * LK_SPILL_PAGE;
    if (!size || memory->size <= limit)
        return LEKHA_OK;
    if (!spill->file.path && (spill->file.fd = lk_scratch_file(error)) < 0)
        return LEKHA_IO_ERROR;
    spill->file.path = LK_SCRATCH_NAME;
    spill->file.error = error;
    enum lekha_status status = lk_output_write(&spill->file, memory->bytes, size);
    memmove(memory->bytes, memory->bytes + size, memory->size -= size);
    return status;
}

/* Several threads may read at once. */
static inline enum lekha_status lk_spill_read(const struct lk_spill_buffer *spill, uint64_t at, void *bytes,
                                              size_t size, struct lk_error *error)
{
    size_t in_file = at < spill->file.size ? (size_t)MIN(size, spill->file.size - at) : 0;
    if (size > in_file)
        memcpy((char *)bytes + in_file, spill->memory.bytes + (at + in_file - spill->file.size), size - in_file);
    if (in_file && TEMP_FAILURE_RETRY(pread(spill->file.fd, bytes, in_file, (off_t)at)) != (ssize_t)in_file)
        return lk_fail(error, LEKHA_IO_ERROR, "cannot read the scratch file back: %m");
    return LEKHA_OK;
}

static inline void lk_spill_free(struct lk_spill_buffer *spill)
{
    if (spill->file.path)
        close(spill->file.fd);
    lk_buffer_free(&spill->memory);
    *spill = (struct lk_spill_buffer){0};
}

/* Spills, and returns space for `size` more bytes; NULL on failure. The caller adds what it has used to memory.size. */
static inline uint8_t *lk_spill_reserve(struct lk_spill_buffer *spill, size_t size, size_t limit,
                                        struct lk_error *error)
{
    if (lk_spill_if_over(spill, limit, error) != LEKHA_OK)
        return NULL;
    uint8_t *space = lk_buffer_room(&spill->memory, size);
    if (!space)
        lk_no_memory(error);
    return space;
}

#endif
