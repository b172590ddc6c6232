/* Rows are held until memory is full, radix-sorted, and written as a run of blocks. Runs are merged through a heap. */
#include "query/sort.h"

#include "base/scratch.h"
#include "model/columns.h"

#include <stdlib.h>
#include <sys/param.h>

enum { FAN_IN = 128 };

#define SIGN_BIT (UINT64_C(1) << 63)

struct block_header {
    uint64_t rows, size;
};

/* The bytes of the scratch file that are still to be read. */
struct run {
    uint64_t at, end;
};

struct cursor {
    struct run run;
    struct lekha_batch block;
    size_t row;
    uint64_t key[LK_SORT_MAX_KEYS];
};

struct __attribute__((packed)) entry {
    uint64_t key;
    uint32_t row;
};

struct lk_sorter {
    struct lk_sort sort;
    struct lk_error *error;
    enum lekha_status status;
    size_t capacity, block_rows;
    bool is_reading;

    struct lekha_batch held, out;
    struct lk_buffer entries; /* Twice the rows held: the order, and room to permute it. */
    struct entry *order;      /* NULL if the rows are in order as they are. */
    size_t taken;

    struct lk_output scratch;
    struct lk_buffer runs, payload, seams;
    struct lk_column_coder coder;
    struct cursor cursors[FAN_IN], *heap[FAN_IN];
    size_t heap_size;
};

static bool fail_unless(struct lk_sorter *sorter, bool has_memory)
{
    if (!has_memory)
        sorter->status = lk_no_memory(sorter->error);
    return sorter->status == LEKHA_OK;
}

/* A word whose unsigned order is the key's. */
static inline uint64_t key_word(const struct lekha_batch *batch, struct lk_sort_key key, size_t row)
{
    enum lekha_type type = batch->table->columns[key.column].type;
    uint64_t word = batch->columns[key.column].cells[row].u;
    if (type == LEKHA_F64 && word & SIGN_BIT)
        word = -word; /* Which also makes -0 equal to 0. */
    else if (type != LEKHA_U64)
        word ^= SIGN_BIT;
    return key.descending ? ~word : word;
}

static bool is_in_order(const struct lk_sort *sort, const struct lekha_batch *batch)
{
    for (size_t row = 1; row < batch->rows; row++) {
        for (int k = 0; k < sort->key_count; k++) {
            uint64_t above = key_word(batch, sort->keys[k], row - 1), word = key_word(batch, sort->keys[k], row);
            if (above > word)
                return false;
            if (above < word)
                break;
        }
    }
    return true;
}

static void sort_by_byte(const struct entry *from, struct entry *to, size_t count, unsigned shift)
{
    uint32_t starts[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(uint8_t)(from[i].key >> shift) + 1]++;
    for (int digit = 0; digit < UINT8_MAX; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t i = 0; i < count; i++)
        to[starts[(uint8_t)(from[i].key >> shift)]++] = from[i];
}

/* The least key first. Keys that are in order already, and bytes in which all keys agree, cost nothing. */
static void sort_held(struct lk_sorter *sorter)
{
    size_t count = sorter->held.rows;
    sorter->order = NULL;
    sorter->taken = 0;
    if (is_in_order(&sorter->sort, &sorter->held))
        return;
    struct entry *order = lk_buffer_room(&sorter->entries, 2 * count * sizeof *order);
    if (!order) {
        fail_unless(sorter, false);
        return;
    }
    struct entry *spare = order + count;
    for (size_t i = 0; i < count; i++)
        order[i].row = (uint32_t)i;
    for (int k = sorter->sort.key_count - 1; k >= 0; k--) {
        uint64_t varying = 0;
        bool descends = false;
        for (size_t i = 0; i < count; i++) {
            order[i].key = key_word(&sorter->held, sorter->sort.keys[k], order[i].row);
            varying |= order[i].key ^ order[0].key;
            descends |= i && order[i].key < order[i - 1].key;
        }
        for (unsigned shift = 0; descends && shift < 64; shift += 8) {
            if ((uint8_t)(varying >> shift)) {
                struct entry *sorted = spare;
                sort_by_byte(order, sorted, count, shift);
                spare = order;
                order = sorted;
            }
        }
    }
    sorter->order = order;
}

/* Puts the next block of the rows held in `out`, whose text stays theirs. */
static bool take_held(struct lk_sorter *sorter)
{
    size_t first = sorter->taken, count = MIN(sorter->block_rows, sorter->held.rows - first);
    lk_batch_clear(&sorter->out);
    if (!count || !fail_unless(sorter, lk_batch_reserve(&sorter->out, count)))
        return false;
    for (int c = 0; c < sorter->sort.table->column_count; c++) {
        struct lk_column from = sorter->held.columns[c], to = sorter->out.columns[c];
        for (size_t i = 0; i < count; i++) {
            size_t row = sorter->order ? sorter->order[first + i].row : first + i;
            to.cells[i] = from.cells[row];
            to.absent[i] = from.absent[row];
        }
    }
    sorter->out.rows = count;
    sorter->taken += count;
    return true;
}

static void write_block(struct lk_sorter *sorter)
{
    struct lk_buffer *payload = &sorter->payload;
    payload->size = sorter->seams.size = 0;
    lk_buffer_add(payload, NULL, sizeof(struct block_header));
    if (!fail_unless(sorter, lk_columns_encode(&sorter->coder, &sorter->out, sorter->sort.ticks_per_second, payload,
                                               &sorter->seams)))
        return;
    *LK_ITEMS(*payload, struct block_header) =
        (struct block_header){sorter->out.rows, payload->size - sizeof(struct block_header)};
    sorter->status = lk_scratch_write(&sorter->scratch, payload->bytes, payload->size, sorter->error);
}

static struct run write_run(struct lk_sorter *sorter, bool (*take)(struct lk_sorter *))
{
    uint64_t start = sorter->scratch.size;
    while (sorter->status == LEKHA_OK && take(sorter))
        write_block(sorter);
    return (struct run){start, sorter->scratch.size};
}

static void spill(struct lk_sorter *sorter)
{
    sort_held(sorter);
    struct run run = write_run(sorter, take_held);
    fail_unless(sorter, lk_buffer_add(&sorter->runs, &run, sizeof run));
    lk_batch_clear(&sorter->held);
}

static void *read_part(struct lk_sorter *sorter, struct run *run, size_t size)
{
    sorter->payload.size = 0;
    void *bytes = lk_buffer_room(&sorter->payload, size);
    if (fail_unless(sorter, bytes))
        sorter->status = lk_scratch_read(&sorter->scratch, run->at, bytes, size, sorter->error);
    run->at += size;
    return sorter->status == LEKHA_OK ? bytes : NULL;
}

static bool read_block(struct lk_sorter *sorter, struct cursor *cursor)
{
    lk_batch_clear(&cursor->block);
    cursor->row = 0;
    const struct block_header *stored =
        cursor->run.at < cursor->run.end ? read_part(sorter, &cursor->run, sizeof *stored) : NULL;
    if (!stored)
        return false;
    struct block_header header = *stored;
    const uint8_t *payload = read_part(sorter, &cursor->run, header.size);
    if (!payload)
        return false;
    enum lekha_status status = lk_columns_decode(&sorter->coder, payload, header.size, header.rows, &cursor->block);
    if (status == LEKHA_DAMAGED)
        sorter->status = lk_fail(sorter->error, LEKHA_IO_ERROR, "the scratch file was altered");
    return fail_unless(sorter, status != LEKHA_NO_MEMORY);
}

static inline void load_key(const struct lk_sorter *sorter, struct cursor *cursor)
{
    for (int k = 0; k < sorter->sort.key_count; k++)
        cursor->key[k] = key_word(&cursor->block, sorter->sort.keys[k], cursor->row);
}

/* Among equals the earlier run wins, which keeps the sort stable. */
static inline bool precedes(const struct lk_sorter *sorter, const struct cursor *a, const struct cursor *b)
{
    for (int k = 0; k < sorter->sort.key_count; k++)
        if (a->key[k] != b->key[k])
            return a->key[k] < b->key[k];
    return a < b;
}

static inline void sift_down(struct lk_sorter *sorter, size_t at)
{
    struct cursor **heap = sorter->heap, *moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < sorter->heap_size; at = child) {
        child += child + 1 < sorter->heap_size && precedes(sorter, heap[child + 1], heap[child]);
        if (precedes(sorter, moving, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static void begin_merge(struct lk_sorter *sorter, const struct run *runs, size_t count)
{
    sorter->heap_size = 0;
    for (size_t i = 0; i < count; i++) {
        struct cursor *cursor = &sorter->cursors[i];
        cursor->run = runs[i];
        cursor->block.table = sorter->sort.table;
        if (read_block(sorter, cursor)) {
            load_key(sorter, cursor);
            sorter->heap[sorter->heap_size++] = cursor;
        }
    }
    for (size_t at = sorter->heap_size / 2; at-- > 0;)
        sift_down(sorter, at);
}

/* Moves the rows of the foremost run to `out`, for as long as it stays foremost. */
static void take_stretch(struct lk_sorter *sorter)
{
    struct cursor *cursor = sorter->heap[0];
    size_t first = cursor->row, end = MIN(cursor->block.rows, first + sorter->block_rows - sorter->out.rows);
    while (cursor == sorter->heap[0] && cursor->row < end && ++cursor->row < cursor->block.rows) {
        load_key(sorter, cursor);
        sift_down(sorter, 0);
    }
    fail_unless(sorter, lk_batch_add_rows(&sorter->out, &cursor->block, first, cursor->row - first));
    if (cursor->row < cursor->block.rows)
        return;
    if (read_block(sorter, cursor))
        load_key(sorter, cursor);
    else
        sorter->heap[0] = sorter->heap[--sorter->heap_size];
    sift_down(sorter, 0);
}

static bool take_merged(struct lk_sorter *sorter)
{
    lk_batch_clear(&sorter->out);
    while (sorter->status == LEKHA_OK && sorter->heap_size && sorter->out.rows < sorter->block_rows)
        take_stretch(sorter);
    return sorter->status == LEKHA_OK && sorter->out.rows;
}

static void begin_reading(struct lk_sorter *sorter)
{
    sorter->is_reading = true;
    if (!sorter->runs.size) {
        sort_held(sorter);
        return;
    }
    spill(sorter);
    lk_batch_free(&sorter->held);
    lk_buffer_free(&sorter->entries);
    struct run *runs = LK_ITEMS(sorter->runs, struct run);
    size_t count = LK_ITEM_COUNT(sorter->runs, struct run);
    for (; count > FAN_IN; count = howmany(count, FAN_IN)) {
        for (size_t first = 0; first < count; first += FAN_IN) {
            begin_merge(sorter, runs + first, MIN(FAN_IN, count - first));
            runs[first / FAN_IN] = write_run(sorter, take_merged);
        }
    }
    begin_merge(sorter, runs, count);
}

struct lk_sorter *lk_sorter_open(const struct lk_sort *sort, struct lk_error *error)
{
    struct lk_sorter *sorter = calloc(1, sizeof *sorter);
    if (!sorter) {
        lk_no_memory(error);
        return NULL;
    }
    size_t row_size = (size_t)sort->table->column_count * (sizeof(union lk_cell) + 1) + 2 * sizeof(struct entry);
    sorter->sort = *sort;
    sorter->error = error;
    sorter->coder.is_hasty = true;
    sorter->capacity = MAX(2, (sort->memory ?: LK_SORT_MEMORY) / row_size);
    sorter->block_rows = howmany(sorter->capacity, FAN_IN);
    sorter->held.table = sorter->out.table = sort->table;
    return sorter;
}

size_t lk_sorter_capacity(const struct lk_sorter *sorter)
{
    return sorter ? sorter->capacity : 0;
}

enum lekha_status lk_sorter_add(struct lk_sorter *sorter, const struct lekha_batch *batch)
{
    /* All the room at once: pages that stay untouched cost nothing, and growing would copy. */
    for (size_t done = 0; lk_sorter_status(sorter) == LEKHA_OK && done < batch->rows;) {
        size_t count = MIN(batch->rows - done, sorter->capacity - sorter->held.rows);
        if (!count || sorter->held.texts.total > (sorter->sort.memory ?: LK_SORT_MEMORY))
            spill(sorter);
        else if (fail_unless(sorter, lk_batch_reserve(&sorter->held, sorter->capacity) &&
                                         lk_batch_add_rows(&sorter->held, batch, done, count)))
            done += count;
    }
    return lk_sorter_status(sorter);
}

const struct lekha_batch *lk_sorter_next(struct lk_sorter *sorter)
{
    if (lk_sorter_status(sorter) != LEKHA_OK)
        return NULL;
    if (!sorter->is_reading)
        begin_reading(sorter);
    return (sorter->runs.size ? take_merged(sorter) : take_held(sorter)) ? &sorter->out : NULL;
}

enum lekha_status lk_sorter_status(const struct lk_sorter *sorter)
{
    return sorter ? sorter->status : LEKHA_NO_MEMORY;
}

enum lekha_status lk_sorter_close(struct lk_sorter *sorter)
{
    enum lekha_status status = lk_sorter_status(sorter);
    if (!sorter)
        return status;
    lk_scratch_close(&sorter->scratch);
    for (size_t i = 0; i < FAN_IN; i++)
        lk_batch_free(&sorter->cursors[i].block);
    lk_batch_free(&sorter->held);
    lk_batch_free(&sorter->out);
    lk_buffer_free(&sorter->entries);
    lk_buffer_free(&sorter->runs);
    lk_buffer_free(&sorter->payload);
    lk_buffer_free(&sorter->seams);
    lk_column_coder_free(&sorter->coder);
    free(sorter);
    return status;
}
