/*
 * Merges sorted runs through a tournament tree. A run enters the tree only when its first record may be due, and
 * leaves it after its last, so the tree stays small for a trace, whose many runs overlap little.
 */
#include "base/order.h"
#include "base/sort_runs.h"

/* Holds a block of one run. Once that run has ended, the cursor is idle and can take another. */
struct lk_run_cursor {
    lk_record_word *next, *end;
    size_t leaf;
    struct lk_run_cursor *next_idle;
    struct lk_sorted_run run;
    _Alignas(64) uint64_t block[];
};

/* Node i holds the winner of nodes 2i and 2i + 1, and the first word of its key. An idle leaf has `no_record`. */
struct lk_merge_node {
    uint64_t key;
    struct lk_run_cursor *cursor;
};

static const struct lk_merge_node no_record = {UINT64_MAX, NULL};

/* Whether a record of `cursor` comes before the next record of `other`. */
static inline bool precedes(const struct lk_sorted_reader *reader, const lk_record_word *record,
                            const struct lk_run_cursor *cursor, const struct lk_run_cursor *other)
{
    int order = lk_compare_keys(record, other->next, reader->key_words);
    return order ? order < 0 : cursor->run.number < other->run.number;
}

/* Unless first words tie, no branch depends on who wins, since that cannot be predicted. */
static inline struct lk_merge_node winner(const struct lk_sorted_reader *reader, struct lk_merge_node a,
                                          struct lk_merge_node b)
{
    if (__builtin_expect(a.key == b.key, 0))
        return a.cursor && (!b.cursor || precedes(reader, a.cursor->next, a.cursor, b.cursor)) ? a : b;
    uintptr_t b_wins = -(uintptr_t)(b.key < a.key), cursor = (uintptr_t)a.cursor;
    return (struct lk_merge_node){MIN(a.key, b.key), (void *)(cursor ^ ((cursor ^ (uintptr_t)b.cursor) & b_wins))};
}

/* Enters the cursor's next record in the tree, and returns the winner of all. */
static inline struct lk_merge_node replay(const struct lk_sorted_reader *reader, struct lk_run_cursor *cursor)
{
    struct lk_merge_node *tree = reader->tree;
    struct lk_merge_node best = no_record;
    if (cursor->next < cursor->end)
        best = (struct lk_merge_node){*cursor->next, cursor};
    for (size_t at = reader->leaves + cursor->leaf; at > 1; at /= 2) {
        tree[at] = best;
        best = winner(reader, best, tree[at ^ 1]);
    }
    return tree[1] = best;
}

static void load_block(struct lk_sorted_reader *reader, struct lk_run_cursor *cursor)
{
    cursor->next = cursor->block;
    cursor->end = cursor->next + lk_run_read(reader, &cursor->run, cursor->next) * reader->words;
    if (cursor->next == cursor->end) {
        cursor->next_idle = reader->idle;
        reader->idle = cursor;
    }
    replay(reader, cursor);
}

static bool widen_tree(struct lk_sorted_reader *reader)
{
    size_t leaves = MAX(1, 2 * reader->leaves);
    struct lk_merge_node *tree = reallocarray(reader->tree, 2 * leaves, sizeof *tree);
    if (!tree)
        return false;
    reader->tree = tree;
    reader->leaves = leaves;
    for (size_t at = 0; at < 2 * leaves; at++)
        tree[at] = no_record;
    for (size_t i = 0; i < leaves / 2; i++)
        replay(reader, LK_ITEMS(reader->cursors, void *)[i]);
    return true;
}

/* Returns an idle cursor or a new one; NULL if memory ran out. */
static struct lk_run_cursor *take_cursor(struct lk_sorted_reader *reader)
{
    struct lk_run_cursor *cursor = reader->idle;
    if (cursor) {
        reader->idle = cursor->next_idle;
        return cursor;
    }
    size_t leaf = LK_ITEM_COUNT(reader->cursors, void *), size = lk_block_capacity(reader->words) * reader->words * 8;
    if ((leaf == reader->leaves && !widen_tree(reader)) || !lk_buffer_room(&reader->cursors, sizeof(void *)) ||
        !(cursor = aligned_alloc(64, roundup(sizeof *cursor + size, 64))))
        return NULL;
    cursor->leaf = leaf;
    lk_buffer_add(&reader->cursors, &cursor, sizeof(void *));
    return cursor;
}

static int by_first_key(const void *left, const void *right)
{
    return LK_COMPARE(((const struct lk_sorted_run *)left)->first_key,
                      ((const struct lk_sorted_run *)right)->first_key);
}

/* Begins the runs that may hold the next record. Returns the highest first word that is below all other runs. */
static uint64_t begin_due_runs(struct lk_sorted_reader *reader)
{
    struct lk_sorted_run *runs = LK_ITEMS(reader->runs, struct lk_sorted_run);
    size_t count = LK_ITEM_COUNT(reader->runs, struct lk_sorted_run);
    if (!reader->runs_begun) {
        for (size_t i = 0; i < count; i++)
            runs[i].number = (uint32_t)i;
        LK_SORT(reader->runs, struct lk_sorted_run, by_first_key);
    }
    for (; reader->runs_begun < count && reader->status == LEKHA_OK; reader->runs_begun++) {
        if (reader->tree && runs[reader->runs_begun].first_key > reader->tree[1].key)
            return runs[reader->runs_begun].first_key - 1;
        struct lk_run_cursor *cursor = take_cursor(reader);
        if (cursor) {
            cursor->run = runs[reader->runs_begun];
            load_block(reader, cursor);
        } else {
            reader->status = lk_no_memory(reader->error);
        }
    }
    return UINT64_MAX;
}

/* Queues the winning cursor's records for as long as they precede the runner-up, without going through the tree. */
static lk_record_word **queue_while_ahead(const struct lk_sorted_reader *reader, struct lk_run_cursor *cursor,
                                          uint64_t last_key, lk_record_word **out, lk_record_word *const *end)
{
    struct lk_merge_node second = no_record;
    for (size_t at = reader->leaves + cursor->leaf; at > 1; at /= 2)
        second = winner(reader, second, reader->tree[at ^ 1]);
    size_t words = reader->words;
    lk_record_word *next = cursor->next, *stop = next + MIN((size_t)(cursor->end - next), (size_t)(end - out) * words);
    for (last_key = MIN(last_key, second.key); next < stop && *next <= last_key; next += words) {
        if (*next == second.key && second.cursor && !precedes(reader, next, cursor, second.cursor))
            break;
        *out++ = next;
    }
    cursor->next = next;
    return out;
}

/* The queue stops at the end of any block, since the next block would overwrite records that are queued. */
bool lk_sorted_refill(struct lk_sorted_reader *reader)
{
    if (reader->drained)
        load_block(reader, reader->drained);
    reader->drained = NULL;
    uint64_t last_key = begin_due_runs(reader);
    if (!reader->tree || reader->status != LEKHA_OK)
        return false;
    lk_record_word **out = reader->queue, **end = out + LK_BLOCK_RECORDS;
    const struct lk_run_cursor *last = NULL, *before_last = NULL;
    for (struct lk_merge_node first = reader->tree[1]; out < end && first.cursor && first.key <= last_key;) {
        struct lk_run_cursor *cursor = first.cursor;
        *out++ = cursor->next;
        cursor->next += reader->words;
        if (cursor == last && cursor == before_last)
            out = queue_while_ahead(reader, cursor, last_key, out, end);
        if (cursor->next == cursor->end) {
            reader->drained = cursor;
            break;
        }
        first = replay(reader, cursor);
        before_last = last;
        last = cursor;
    }
    reader->next = reader->queue;
    reader->end = out;
    return out > reader->queue;
}

void lk_sorted_include(struct lk_sorted_reader *reader, struct lk_record_sorter *sorter, size_t partition)
{
    reader->words = sorter->words;
    reader->key_words = sorter->key_words;
    if (lk_sort_finish(sorter) != LEKHA_OK) {
        lk_pass_on(reader->error, sorter->error);
        reader->status = sorter->status;
    } else if (partition < LK_ITEM_COUNT(sorter->partitions, struct lk_sort_partition)) {
        struct lk_buffer *runs = &LK_ITEMS(sorter->partitions, struct lk_sort_partition)[partition].runs;
        if (!lk_buffer_add(&reader->runs, runs->bytes, runs->size))
            reader->status = lk_no_memory(reader->error);
        lk_buffer_free(runs);
    }
}

enum lekha_status lk_sorted_close(struct lk_sorted_reader *reader)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(reader->cursors, void *); i++)
        free(LK_ITEMS(reader->cursors, void *)[i]);
    lk_buffer_free(&reader->cursors);
    lk_buffer_free(&reader->runs);
    lk_buffer_free(&reader->packed);
    free(reader->tree);
    return reader->status;
}
