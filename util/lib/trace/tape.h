/* Bytes that are appended and later read back. They go to a scratch file only once they outgrow a megabyte. */
#ifndef LK_TRACE_TAPE_H
#define LK_TRACE_TAPE_H

#include "base/buffer.h"
#include "base/output.h"

/* A zeroed one is empty. */
struct lk_tape {
    struct lk_output file;
    struct lk_buffer tail; /* What follows the file's end. A writer raises its size. */
};

static inline uint64_t lk_tape_size(const struct lk_tape *tape)
{
    return tape->file.size + tape->tail.size;
}

/* Room at the end of the tail for at least `size` bytes; NULL on failure. */
uint8_t *lk_tape_room(struct lk_tape *tape, size_t size, struct lk_error *error);

/* Several threads may read at once. */
enum lekha_status lk_tape_read(const struct lk_tape *tape, uint64_t at, void *bytes, size_t size,
                               struct lk_error *error);

void lk_tape_free(struct lk_tape *tape);

#endif
