/* How the sorter stores a sorted run of records: as blocks that take only the bytes in which their records differ. */
#ifndef LK_BASE_SORT_RUNS_H
#define LK_BASE_SORT_RUNS_H

#include "base/sort.h"

#include <sys/param.h>

struct lk_sorted_run {
    const struct lk_spill_buffer *spill;
    uint64_t at, end;    /* The bytes that are still to be read. */
    uint64_t first_key;  /* The first word of its first record. */
    uint32_t block_size; /* Of the block at `at`. */
    uint32_t number;     /* Among the runs of a reader. The lower one comes first where keys are equal. */
};

/* A block holds at most this many records, and 16 KiB. */
static inline size_t lk_block_capacity(size_t words)
{
    return MIN(LK_BLOCK_RECORDS, 2048 / words);
}

/* Returns an empty run at the end of what the sorter has stored. */
struct lk_sorted_run lk_run_begin(const struct lk_record_sorter *sorter);

/* Appends sorted records to the run that was begun last. A failure goes to the sorter. */
void lk_run_append(struct lk_record_sorter *sorter, struct lk_sorted_run *run, lk_record_word *const *records,
                   size_t count);

/* Unpacks the run's next block. Returns how many records it has; 0 at the end, or if the reader has failed. */
size_t lk_run_read(struct lk_sorted_reader *reader, struct lk_sorted_run *run, lk_record_word *records);

#endif
