/* Takes records in, and sorts them in runs. sort_merge.c reads the runs back. */

#include "base/sort_runs.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_MERGED_RUNS = 2048, MAX_INSERTION_SORT = 24 };

struct sort_entry {
    uint64_t key; /* The word of the key that is being sorted by. */
    lk_record_word *record;
};

static bool require(struct lk_record_sorter *sorter, bool has_memory)
{
    if (!has_memory)
        sorter->status = lk_no_memory(sorter->error);
    return has_memory && sorter->status == LEKHA_OK;
}

/*
 * Tries to sort in one pass from the last record to the first. Records wait on a stack, at the front of `order`, until
 * one with a key that is no larger arrives. That is enough for records that are in order already, and for nested calls
 * that are keyed by their start and were logged at their end. Returns whether `order` is now sorted.
 */
static bool sort_nested(lk_record_word *first, size_t count, size_t words, size_t key_words, lk_record_word **order)
{
    lk_record_word **top = order, **out = order + count, *after = NULL;
    for (lk_record_word *in = first + count * words; in > first; *top++ = in) {
        for (in -= words; top > order && lk_compare_keys(top[-1], in, key_words) >= 0; after = *--out = *--top)
            if (after && lk_compare_keys(after, top[-1], key_words) < 0)
                return false;
    }
    return !after || lk_compare_keys(after, top[-1], key_words) >= 0;
}

static void insertion_sort(struct sort_entry *entries, size_t count)
{
    for (size_t i = 1, at; i < count; i++) {
        struct sort_entry moving = entries[i];
        for (at = i; at && entries[at - 1].key > moving.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = moving;
    }
}

/* Bytes that are 0 in `varying` are the same in all keys, and need no pass. */
static void radix_sort(struct sort_entry *entries, size_t count, uint64_t varying, struct sort_entry *spare)
{
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(varying >> shift))
            continue;
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)(entries[i].key >> shift) + 1]++;
        for (int digit = 0; digit < UINT8_MAX; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            spare[starts[(uint8_t)(entries[i].key >> shift)]++] = entries[i];
        memcpy(entries, spare, count * sizeof *entries);
    }
}

/* Sorts by one word of the key, and then each group that agrees in it by the following words. */
static void sort_from_word(struct sort_entry *entries, size_t count, size_t word, size_t key_words,
                           struct sort_entry *spare)
{
    uint64_t varying = 0;
    bool descends = false;
    for (size_t i = 0; i < count; i++) {
        entries[i].key = entries[i].record[word];
        varying |= entries[i].key ^ entries[0].key;
        descends |= i && entries[i].key < entries[i - 1].key;
    }
    if (descends && count <= MAX_INSERTION_SORT)
        insertion_sort(entries, count);
    else if (descends)
        radix_sort(entries, count, varying, spare);
    for (size_t first = 0, end; word + 1 < key_words && first < count; first = end) {
        for (end = first + 1; end < count && entries[end].key == entries[first].key;)
            end++;
        if (end - first > 1)
            sort_from_word(entries + first, end - first, word + 1, key_words, spare);
    }
}

/* Turns the held records into a run, or into more of the partition's last run if they follow it. */
static void write_held(struct lk_record_sorter *sorter, struct lk_sort_partition *partition)
{
    size_t words = sorter->words, count = (size_t)(partition->next - partition->held) / words;
    partition->next = partition->held;
    struct sort_entry *entries = count ? lk_buffer_room(&sorter->entries, 2 * count * sizeof *entries) : NULL;
    if (!count || !require(sorter, entries))
        return;
    lk_record_word **order = (void *)(entries + count);
    if (!sort_nested(partition->held, count, words, sorter->key_words, order)) {
        for (size_t i = 0; i < count; i++)
            entries[i].record = partition->held + i * words;
        sort_from_word(entries, count, 0, sorter->key_words, entries + count);
        for (size_t i = 0; i < count; i++)
            order[i] = entries[i].record;
    }
    struct lk_sorted_run fresh = lk_run_begin(sorter), *run = NULL;
    if (partition->runs.size)
        run = (struct lk_sorted_run *)(void *)(partition->runs.bytes + partition->runs.size) - 1;
    if (!run || run->end != fresh.at || lk_compare_keys(order[0], sorter->last_key, sorter->key_words) < 0)
        run = lk_buffer_add(&partition->runs, &fresh, sizeof fresh);
    if (require(sorter, run))
        lk_run_append(sorter, run, order, count);
    memcpy(sorter->last_key, order[count - 1], sorter->key_words * 8);
}

void lk_sort_flush(struct lk_record_sorter *sorter)
{
    LK_EACH(struct lk_sort_partition, partition, sorter->partitions) {
        write_held(sorter, partition);
        free(partition->held);
        partition->held = partition->next = partition->end = NULL;
    }
    sorter->held = 0;
}

void *lk_sort_append_slowly(struct lk_record_sorter *sorter, size_t number)
{
    size_t needed = (number + 1) * sizeof(struct lk_sort_partition), words = sorter->words;
    if (needed > sorter->partitions.size &&
        !require(sorter, lk_buffer_add(&sorter->partitions, NULL, needed - sorter->partitions.size)))
        return sorter->dropped;
    struct lk_sort_partition *partition = &LK_ITEMS(sorter->partitions, struct lk_sort_partition)[number];
    if ((size_t)(partition->next - partition->held) == sorter->run_records * words) {
        write_held(sorter, partition);
    } else {
        if (sorter->held >= sorter->max_held)
            lk_sort_flush(sorter);
        size_t used = (size_t)(partition->next - partition->held),
               capacity = MIN(MAX(8 * words, 2 * used), sorter->run_records * words);
        lk_record_word *held = realloc(partition->held, capacity * 8);
        if (!held) {
            require(sorter, false);
            return sorter->dropped;
        }
        *partition = (struct lk_sort_partition){held, held + used, held + capacity, partition->runs};
        sorter->held += (capacity - used) * 8;
    }
    partition->next += words;
    return partition->next - words;
}

/* Replaces `count` adjacent runs of a partition with one. */
static void merge_runs(struct lk_record_sorter *sorter, struct lk_buffer *runs, size_t first, size_t count)
{
    struct lk_sorted_run *run = &LK_ITEMS(*runs, struct lk_sorted_run)[first];
    struct lk_sorted_reader reader = {sorter->error, .words = sorter->words, .key_words = sorter->key_words};
    require(sorter, lk_buffer_add(&reader.runs, run, count * sizeof *run));
    runs->size -= (count - 1) * sizeof *run;
    memmove(run + 1, run + count, runs->size - (first + 1) * sizeof *run);
    for (*run = lk_run_begin(sorter); sorter->status == LEKHA_OK && lk_sorted_refill(&reader);)
        lk_run_append(sorter, run, reader.next, (size_t)(reader.end - reader.next));
    sorter->status = lk_sorted_close(&reader) ?: sorter->status;
}

/* Merges runs until few enough are left for a reader to hold a block of each. */
enum lekha_status lk_sort_finish(struct lk_record_sorter *sorter)
{
    if (sorter->is_finished)
        return sorter->status;
    sorter->is_finished = true;
    lk_sort_flush(sorter);
    LK_EACH(struct lk_sort_partition, partition, sorter->partitions) {
        size_t count, first = 0;
        while (sorter->status == LEKHA_OK &&
               (count = LK_ITEM_COUNT(partition->runs, struct lk_sorted_run)) > MAX_MERGED_RUNS) {
            first = first + 1 < count ? first : 0;
            merge_runs(sorter, &partition->runs, first,
                       MIN(MIN(MAX_MERGED_RUNS, count - first), count - MAX_MERGED_RUNS + 1));
            first++;
        }
    }
    return sorter->status;
}

void lk_sort_free(struct lk_record_sorter *sorter)
{
    LK_EACH(struct lk_sort_partition, partition, sorter->partitions) {
        free(partition->held);
        lk_buffer_free(&partition->runs);
    }
    lk_spill_free(&sorter->spill);
    lk_buffer_free(&sorter->partitions);
    lk_buffer_free(&sorter->entries);
}
