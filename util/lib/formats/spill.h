/* A growing sequence of bytes whose older part moves to a scratch file. A zeroed one is empty. */
#ifndef LK_FORMATS_SPILL_H
#define LK_FORMATS_SPILL_H

#include "base/buffer.h"
#include "base/scratch.h"

#include <string.h>
#include <sys/param.h>

struct lk_spill_buffer {
    struct lk_output file;
    struct lk_buffer memory; /* The bytes after those in the file. Append here, then call lk_spill_if_over. */
};

static inline uint64_t lk_spill_size(const struct lk_spill_buffer *spill)
{
    return spill->file.size + spill->memory.size;
}

static inline enum lekha_status lk_spill_if_over(struct lk_spill_buffer *spill, size_t limit, struct lk_error *error)
{
    size_t size = spill->memory.size;
    if (size <= limit)
        return LEKHA_OK;
    spill->memory.size = 0;
    return lk_scratch_write(&spill->file, spill->memory.bytes, size, error);
}

static inline enum lekha_status lk_spill_read(const struct lk_spill_buffer *spill, uint64_t at, void *bytes,
                                              size_t size, struct lk_error *error)
{
    size_t in_file = at < spill->file.size ? (size_t)MIN(size, spill->file.size - at) : 0;
    if (size > in_file)
        memcpy((char *)bytes + in_file, spill->memory.bytes + (at + in_file - spill->file.size), size - in_file);
    return lk_scratch_read(&spill->file, at, bytes, in_file, error);
}

static inline void lk_spill_free(struct lk_spill_buffer *spill)
{
    lk_scratch_close(&spill->file);
    lk_buffer_free(&spill->memory);
}

#endif
