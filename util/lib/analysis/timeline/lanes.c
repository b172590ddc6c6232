/*
 * A lane's events are sorted in runs that fit the processor's cache, and runs are merged through a heap on reading.
 * A run is a chain of blocks. A block holds each word of its events as a column: the excess over the column's least
 * value, in as many bytes as the greatest needs.
 */
#include "analysis/timeline/lanes.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    WORDS = sizeof(struct lk_event) / sizeof(uint64_t),
    BLOCK_EVENTS = 256,
    RUN_EVENTS = 8192,
    MOST_HELD = 1 << 19,
    FAN_IN = 2048,
    TAIL_BYTES = 1 << 20,
};

typedef uint64_t __attribute__((may_alias)) word;

struct block {
    uint64_t least[WORDS];
    uint8_t widths[WORDS];
    uint64_t count;
};

struct run {
    uint64_t at, end;
};

struct lk_lane_cursor {
    struct lk_event *next, *last;
    struct run run;
    struct block ahead; /* The header at run.at, which is read with the block before it. */
    struct lk_event events[BLOCK_EVENTS];
};

static bool require(struct lk_lanes *lanes, bool has_memory)
{
    if (!has_memory)
        lanes->status = lk_no_memory(lanes->error);
    return lanes->status == LEKHA_OK;
}

/* One pass through a stack, from the back, puts nested calls that came as they ended in the order of their starts. */
static bool sort_nested(struct lk_event *events, size_t count, struct lk_event *stack)
{
    size_t depth = 0, out = count;
    bool is_sorted = true;
    for (size_t in = count; out > 0;) {
        if (!depth && in > 1 && !lk_event_precedes(&events[in - 1], &events[in - 2])) {
            out = --in;
        } else if (in && (!depth || lk_event_precedes(&stack[depth - 1], &events[in - 1]))) {
            stack[depth++] = events[--in];
            continue;
        } else {
            events[--out] = stack[--depth];
        }
        is_sorted &= out + 1 == count || !lk_event_precedes(&events[out + 1], &events[out]);
    }
    return is_sorted;
}

static void merge_sort(struct lk_event *events, size_t count, struct lk_event *spare)
{
    if (count < 2)
        return;
    struct lk_event *out = events, *right = events + count / 2, *end = events + count;
    merge_sort(events, count / 2, spare);
    merge_sort(right, count - count / 2, spare);
    if (!lk_event_precedes(right, right - 1))
        return;
    while (!lk_event_precedes(right, out))
        out++;
    const struct lk_event *left = spare, *left_end = mempcpy(spare, out, (size_t)(right - out) * sizeof *out);
    while (left < left_end)
        *out++ = right < end && lk_event_precedes(right, left) ? *right++ : *left++;
}

static uint64_t stored_size(const struct lk_lanes *lanes)
{
    return lanes->scratch.size + lanes->tail.size;
}

static void flush_tail(struct lk_lanes *lanes)
{
    static char name[] = "a scratch file (set TMPDIR to move it)";
    if (!lanes->scratch.path)
        lanes->scratch = (struct lk_output){.fd = lk_scratch_file(lanes->error), .path = name, .error = lanes->error};
    lanes->status = lanes->scratch.fd < 0 ? lanes->error->status
                                          : lk_output_write(&lanes->scratch, lanes->tail.bytes, lanes->tail.size);
    lanes->tail.size = 0;
}

static uint8_t *pack_column(uint8_t *out, const word *words, struct block *block, int column)
{
    size_t end = block->count * WORDS;
    uint64_t least = words[0], most = least, differing = 0;
    for (size_t i = 0; i < end && !differing; i += WORDS)
        differing = words[i] ^ least;
    for (size_t i = 0; differing && i < end; i += WORDS) {
        least = MIN(least, words[i]);
        most = MAX(most, words[i]);
    }
    size_t width = differing ? 8 - (size_t)__builtin_clzll(most - least) / 8 : 0;
    for (size_t i = 0; width && i < end; i += WORDS, out += width)
        memcpy(out, &(uint64_t){htole64(words[i] - least)}, sizeof(uint64_t));
    block->least[column] = least;
    block->widths[column] = (uint8_t)width;
    return out;
}

static void write_block(struct lk_lanes *lanes, const struct lk_event *events, size_t count)
{
    struct block block = {.count = count};
    uint8_t *start = lk_buffer_room(&lanes->tail, sizeof block + (count + 1) * sizeof *events);
    if (!require(lanes, start))
        return;
    uint8_t *out = start + sizeof block;
    for (int column = 0; column < WORDS; column++)
        out = pack_column(out, (const word *)events + column, &block, column);
    memcpy(start, &block, sizeof block);
    lanes->tail.size += (size_t)(out - start);
    if (lanes->tail.size >= TAIL_BYTES)
        flush_tail(lanes);
}

static void end_run(struct lk_lanes *lanes, struct lk_lane *lane, uint64_t start)
{
    require(lanes, lk_buffer_add(&lane->runs, &(struct run){start, stored_size(lanes)}, sizeof(struct run)));
}

static void write_held(struct lk_lanes *lanes, struct lk_lane *lane)
{
    size_t count = lane->count;
    lane->count = 0;
    if (count && !lanes->spare)
        lanes->spare = malloc(RUN_EVENTS * sizeof *lanes->spare);
    if (!count || !require(lanes, lanes->spare))
        return;
    if (!sort_nested(lane->held, count, lanes->spare))
        merge_sort(lane->held, count, lanes->spare);
    uint64_t start = stored_size(lanes);
    for (size_t first = 0; first < count; first += BLOCK_EVENTS)
        write_block(lanes, lane->held + first, MIN(BLOCK_EVENTS, count - first));
    end_run(lanes, lane, start);
}

static void settle(struct lk_lanes *lanes, struct lk_lane *lane)
{
    write_held(lanes, lane);
    lanes->held -= lane->capacity;
    free(lane->held);
    *lane = (struct lk_lane){.runs = lane->runs};
}

void lk_lanes_settle(struct lk_lanes *lanes)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(lanes->lanes, struct lk_lane); i++)
        settle(lanes, &LK_ITEMS(lanes->lanes, struct lk_lane)[i]);
}

struct lk_event *lk_lane_grow(struct lk_lanes *lanes, struct lk_lane *lane)
{
    if (lane->capacity == RUN_EVENTS) {
        write_held(lanes, lane);
        return &lane->held[lane->count++];
    }
    if (lanes->held >= MOST_HELD)
        lk_lanes_settle(lanes);
    uint32_t capacity = MAX(8, 2 * lane->capacity);
    struct lk_event *held = realloc(lane->held, capacity * sizeof *held);
    if (!held) {
        require(lanes, false);
        return &lanes->sink;
    }
    lanes->held += capacity - lane->capacity;
    lane->held = held;
    lane->capacity = capacity;
    return &held[lane->count++];
}

uint32_t lk_lanes_add(struct lk_lanes *lanes)
{
    size_t number = LK_ITEM_COUNT(lanes->lanes, struct lk_lane);
    return require(lanes, lk_buffer_add(&lanes->lanes, NULL, sizeof(struct lk_lane))) ? (uint32_t)number : LK_NO_INDEX;
}

static bool read_bytes(struct lk_lanes *lanes, uint64_t at, void *bytes, size_t size)
{
    size_t filed = at < lanes->scratch.size ? MIN(size, lanes->scratch.size - at) : 0;
    if (filed && TEMP_FAILURE_RETRY(pread(lanes->scratch.fd, bytes, filed, (off_t)at)) != (ssize_t)filed)
        lanes->status = lk_fail(lanes->error, LEKHA_IO_ERROR, "cannot read the scratch file back: %m");
    if (size > filed && lanes->status == LEKHA_OK)
        memcpy((uint8_t *)bytes + filed, lanes->tail.bytes + (at + filed - lanes->scratch.size), size - filed);
    return lanes->status == LEKHA_OK;
}

static bool read_block(struct lk_lanes *lanes, struct lk_lane_cursor *cursor)
{
    uint8_t packed[sizeof cursor->events + sizeof(struct block)];
    const struct block block = cursor->ahead;
    uint64_t at = cursor->run.at + sizeof block, size = 0;
    for (int column = 0; column < WORDS; column++)
        size += block.count * block.widths[column];
    if (at > cursor->run.end || !read_bytes(lanes, at, packed, MIN(size + sizeof block, cursor->run.end - at)))
        return false;
    const uint8_t *in = packed;
    for (int column = 0; column < WORDS; column++) {
        size_t width = block.widths[column];
        uint64_t mask = width ? UINT64_MAX >> (64 - 8 * width) : 0, least = block.least[column], excess;
        word *out = (word *)cursor->events + column;
#pragma GCC unroll 4
        for (size_t i = 0; i < block.count; i++, in += width) {
            memcpy(&excess, in, sizeof excess);
            out[i * WORDS] = least + (le64toh(excess) & mask);
        }
    }
    cursor->run.at = at + size;
    if (cursor->run.at < cursor->run.end)
        memcpy(&cursor->ahead, in, sizeof block);
    cursor->next = cursor->events;
    cursor->last = cursor->events + block.count - 1;
    return true;
}

static inline void sift_down(struct lk_lane_reader *reader, size_t at)
{
    struct lk_lane_cursor **heap = reader->heap, *moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < reader->count; at = child) {
        child += child + 1 < reader->count && lk_event_precedes(heap[child + 1]->next, heap[child]->next);
        if (!lk_event_precedes(heap[child]->next, moving->next))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static void begin_merge(struct lk_lane_reader *reader, struct lk_lanes *lanes, const struct run *runs, size_t count)
{
    *reader = (struct lk_lane_reader){
        lanes, malloc(count * sizeof *reader->cursors + 1), calloc(count + 1, sizeof(struct lk_lane_cursor *)), 0, NULL,
        NULL};
    if (!reader->cursors || !reader->heap) {
        require(lanes, false);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct lk_lane_cursor *cursor = &reader->cursors[i];
        cursor->run = runs[i];
        if (read_bytes(lanes, runs[i].at, &cursor->ahead, sizeof cursor->ahead) && read_block(lanes, cursor))
            reader->heap[reader->count++] = cursor;
    }
    for (size_t at = reader->count / 2; at-- > 0;)
        sift_down(reader, at);
}

struct lk_event *lk_lane_turn(struct lk_lane_reader *reader)
{
    struct lk_lane_cursor **heap = reader->heap;
    if (reader->stop) {
        heap[0]->next = reader->stop;
        if (reader->stop > heap[0]->last && !read_block(reader->lanes, heap[0]))
            heap[0] = heap[--reader->count];
        sift_down(reader, 0);
    }
    reader->next = reader->stop = NULL;
    if (!reader->count)
        return NULL;
    uint64_t rival = reader->count > 1 ? heap[1]->next->start : LK_NEVER;
    if (reader->count > 2)
        rival = MIN(rival, heap[2]->next->start);
    struct lk_event *first = heap[0]->next, *last = heap[0]->last, *stop = first + 1;
    if (last->start < rival)
        stop = last + 1;
    while (stop <= last && stop->start < rival)
        stop++;
    reader->next = first + 1;
    reader->stop = stop;
    return first;
}

void lk_lane_close(struct lk_lane_reader *reader)
{
    free(reader->cursors);
    free(reader->heap);
}

static void join_runs(struct lk_lanes *lanes, struct lk_lane *lane, size_t count)
{
    struct lk_lane_reader reader;
    begin_merge(&reader, lanes, LK_ITEMS(lane->runs, struct run), count);
    uint64_t start = stored_size(lanes);
    size_t held = 0;
    for (const struct lk_event *event; (event = lk_lane_next(&reader));) {
        if (held == BLOCK_EVENTS) {
            write_block(lanes, lanes->spare, held);
            held = 0;
        }
        lanes->spare[held++] = *event;
    }
    write_block(lanes, lanes->spare, held);
    end_run(lanes, lane, start);
    lk_lane_close(&reader);
}

/* Leaves no more runs than can be merged at once. */
static void seal(struct lk_lanes *lanes, struct lk_lane *lane)
{
    settle(lanes, lane);
    size_t count;
    while ((count = LK_ITEM_COUNT(lane->runs, struct run)) > FAN_IN && lanes->status == LEKHA_OK) {
        size_t joined = MIN(FAN_IN, count - FAN_IN + 1);
        join_runs(lanes, lane, joined);
        lane->runs.size -= joined * sizeof(struct run);
        memmove(lane->runs.bytes, LK_ITEMS(lane->runs, struct run) + joined, lane->runs.size);
    }
}

void lk_lanes_seal(struct lk_lanes *lanes)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(lanes->lanes, struct lk_lane); i++)
        seal(lanes, &LK_ITEMS(lanes->lanes, struct lk_lane)[i]);
}

void lk_lane_open(struct lk_lane_reader *reader, struct lk_lanes *lanes, uint32_t number)
{
    struct lk_lane *lane = &LK_ITEMS(lanes->lanes, struct lk_lane)[number];
    seal(lanes, lane);
    begin_merge(reader, lanes, LK_ITEMS(lane->runs, struct run),
                lanes->status == LEKHA_OK ? LK_ITEM_COUNT(lane->runs, struct run) : 0);
    lk_buffer_free(&lane->runs);
}

void lk_lanes_free(struct lk_lanes *lanes)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(lanes->lanes, struct lk_lane); i++) {
        free(LK_ITEMS(lanes->lanes, struct lk_lane)[i].held);
        lk_buffer_free(&LK_ITEMS(lanes->lanes, struct lk_lane)[i].runs);
    }
    if (lanes->scratch.path && lanes->scratch.fd >= 0)
        close(lanes->scratch.fd);
    lk_buffer_free(&lanes->lanes);
    lk_buffer_free(&lanes->tail);
    free(lanes->spare);
}
