/*
 * The library's external sort: a stable sort of fixed-size records in bounded memory.
 *
 * A record is a struct whose size is a multiple of 8 bytes, and which begins with its key: one or more uint64_t, the
 * most significant first. Records go to numbered partitions, such as one for each thread, and each partition is sorted
 * and read back on its own. The time is linear for records that arrive in order, or as nested calls in order of ending.
 *
 *     struct lk_record_sorter sorter = LK_RECORD_SORTER(struct item, 2, error);
 *     *(struct item *)lk_sort_append(&sorter, 0) = item;
 *     struct lk_sorted_reader reader = {.error = error};
 *     lk_sorted_include(&reader, &sorter, 0);
 *     for (const struct item *next; (next = lk_sorted_next(&reader));)
 *         use(next);
 *     status = lk_sorted_close(&reader);
 *     lk_sort_free(&sorter);
 */
#ifndef LK_BASE_SORT_H
#define LK_BASE_SORT_H

#include "base/spill.h"

enum { LK_MAX_RECORD_WORDS = 256, LK_MAX_KEY_WORDS = 8, LK_BLOCK_RECORDS = 256 };

/* Records are handled as arrays of these, whatever their type. */
typedef uint64_t __attribute__((may_alias)) lk_record_word;

/* Keys whose unsigned order is that of a signed or a real number. -0 and 0 get the same key. */
static inline uint64_t lk_signed_key(int64_t value)
{
    return (uint64_t)value ^ UINT64_C(1) << 63;
}

static inline uint64_t lk_real_key(double value)
{
    union {
        double real;
        int64_t bits;
    } both = {value};
    return both.bits < 0 ? -(uint64_t)both.bits : lk_signed_key(both.bits);
}

/* Returns -1, 0 or 1. */
static inline int lk_compare_keys(const lk_record_word *a, const lk_record_word *b, size_t key_words)
{
    size_t at = 0;
    while (a[at] == b[at])
        if (++at == key_words)
            return 0;
    return a[at] < b[at] ? -1 : 1;
}

struct lk_sort_partition {
    lk_record_word *held, *next, *end; /* Records that are not sorted yet, their end, and that of the allocation. */
    struct lk_buffer runs;             /* struct lk_sorted_run, oldest first. */
};

struct lk_record_sorter {
    size_t words, key_words;
    size_t run_records; /* How many are sorted at once. Each takes 32 bytes besides its own while that lasts. */
    size_t max_held;    /* Bytes of unsorted records in all partitions together. */
    size_t max_packed;  /* Bytes of sorted, packed records that stay in memory. */
    struct lk_error *error;
    enum lekha_status status; /* After a failure, records are dropped. */

    struct lk_buffer partitions, entries;
    size_t held;
    bool is_finished;
    struct lk_spill_buffer spill;
    uint64_t last_key[LK_MAX_KEY_WORDS];
    uint64_t dropped[LK_MAX_RECORD_WORDS];
};

/* Its runs fit the processor's cache, which is fastest for records that come roughly in order. */
#define LK_RECORD_SORTER(type, key_words, failure)                                                     \
    ((struct lk_record_sorter){sizeof(type) / 8, key_words, .run_records = 8192, .max_held = 32 << 20, \
                               .max_packed = LK_USUAL_SPILL_LIMIT, .error = failure})

void *lk_sort_append_slowly(struct lk_record_sorter *sorter, size_t partition);

/* Returns the place of a new record, which the caller fills before the next call. It is never NULL. */
static inline void *lk_sort_append(struct lk_record_sorter *sorter, size_t partition)
{
    if (partition < LK_ITEM_COUNT(sorter->partitions, struct lk_sort_partition)) {
        struct lk_sort_partition *to = &LK_ITEMS(sorter->partitions, struct lk_sort_partition)[partition];
        lk_record_word *record = to->next;
        if (record != to->end) {
            to->next += sorter->words;
            return record;
        }
    }
    return lk_sort_append_slowly(sorter, partition);
}

/* Sorts and packs all records that are held. Calling it between two ordered sequences makes sorting cheaper. */
void lk_sort_flush(struct lk_record_sorter *sorter);

/* Ends the appending, and returns the status. Several threads may then read different partitions at once. */
enum lekha_status lk_sort_finish(struct lk_record_sorter *sorter);

void lk_sort_free(struct lk_record_sorter *sorter);

/* Merges the records of one or more partitions. It takes 16 KiB for each run that overlaps the current record. */
struct lk_sorted_reader {
    struct lk_error *error;
    enum lekha_status status;

    lk_record_word **next, **end, *queue[LK_BLOCK_RECORDS]; /* The next records, which lie in the cursors' blocks. */
    size_t words, key_words;
    struct lk_buffer runs, cursors, packed;
    size_t runs_begun;
    struct lk_run_cursor *drained, *idle;
    struct lk_merge_node *tree;
    size_t leaves;
};

/*
 * Finishes the sorter, and moves a partition's records to a reader that has not begun to read. The sorter must outlive
 * the reader, and its failure becomes the reader's. Equal keys of several partitions come in the order of these calls.
 */
void lk_sorted_include(struct lk_sorted_reader *reader, struct lk_record_sorter *sorter, size_t partition);

/* Refills the queue. Returns false at the end, and after a failure. */
bool lk_sorted_refill(struct lk_sorted_reader *reader);

/* Returns the next record, which the caller may change and which lasts until the next call; or NULL. */
static inline void *lk_sorted_next(struct lk_sorted_reader *reader)
{
    return reader->next != reader->end || lk_sorted_refill(reader) ? *reader->next++ : NULL;
}

/* Returns the first failure. */
enum lekha_status lk_sorted_close(struct lk_sorted_reader *reader);

#endif
