/* Events on a tape, packed in blocks. */
#ifndef LK_TRACE_BLOCKS_H
#define LK_TRACE_BLOCKS_H

#include "trace/tape.h"
#include "trace/timeline.h"

enum { LK_BLOCK_EVENTS = 256, LK_EVENT_WORDS = sizeof(struct lk_event) / sizeof(uint64_t) };

/* A block holds each word of its events as a column, of only those low bytes in which they differ. */
struct lk_block_header {
    uint64_t first[LK_EVENT_WORDS];
    uint8_t widths[LK_EVENT_WORDS];
    uint64_t count;
};

/* Adjacent blocks that are yet to be read. `ahead` starts zeroed. */
struct lk_block_reader {
    const struct lk_tape *tape;
    uint64_t at, end;
    uint64_t origin;              /* Is taken off each start, where that costs nothing. */
    struct lk_block_header ahead; /* The one at `at`, which is read with the block before it. */
};

/* Appends a block of 1 to LK_BLOCK_EVENTS events. */
enum lekha_status lk_blocks_add(struct lk_tape *tape, const struct lk_event *const *events, size_t count,
                                struct lk_error *error);

/* Unpacks the next block. *count is 0 after the last, and after a failure. */
enum lekha_status lk_blocks_read(struct lk_block_reader *reader, struct lk_event events[LK_BLOCK_EVENTS], size_t *count,
                                 struct lk_error *error);

#endif
