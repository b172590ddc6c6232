/* Pairs the entries and exits of regions into the rows of `region_events`. format/regions.h gives the steps. */
#include "format/regions.h"
#include "format/varint.h"
#include "formats/spool/spool.h"

#include <stdlib.h>
#include <sys/param.h>

struct visit {
    uint64_t serial, start, sequence;
};

struct thread {
    uint64_t id, now, entries;
    uint64_t base; /* The depth of the first of `open`. */
    struct lk_buffer open;
};

/* The threads are those of one image. */
struct pairing {
    struct lk_cursor in;
    uint32_t image;
    size_t current, unfinished; /* The thread whose steps these are, plus 1; and those still to be ended. */
    struct lk_map threads;      /* struct thread, by id. */
};

/* Where rows go: the batch has room for them, and the columns that an image's rows share are filled in last. */
struct sink {
    const struct lk_spool *spool;
    const struct lk_image *image;
    double offset_ns, step_ns;
    struct lekha_batch *batch;
};

static double seconds_of(const struct sink *sink, uint64_t ticks)
{
    return lk_seconds_on_grid(lk_spool_ns(sink->spool, ticks) - sink->offset_ns, sink->step_ns);
}

static inline void end_visit(const struct sink *sink, struct thread *thread, int64_t ending)
{
    struct lekha_batch *batch = sink->batch;
    thread->open.size -= sizeof(struct visit);
    size_t level = LK_ITEM_COUNT(thread->open, struct visit), row = batch->rows++;
    const struct visit *visit = &LK_ITEMS(thread->open, struct visit)[level];
    LK_CELLS(batch, region_events, thread)[row].u = thread->id;
    LK_CELLS(batch, region_events, start)[row].f = seconds_of(sink, visit->start);
    LK_CELLS(batch, region_events, end)[row].f = seconds_of(sink, thread->now);
    LK_CELLS(batch, region_events, id)[row].u = visit->serial;
    LK_CELLS(batch, region_events, depth)[row].u = thread->base + level;
    LK_CELLS(batch, region_events, sequence)[row].u = visit->sequence;
    LK_CELLS(batch, region_events, ending)[row].i = ending;
}

static void end_all(const struct sink *sink, struct thread *thread, enum lekha_region_ending ending)
{
    while (thread->open.size)
        end_visit(sink, thread, ending);
}

static struct thread *switch_thread(struct pairing *pairing, uint64_t id)
{
    struct thread *thread = lk_map_entry(&pairing->threads, id, &(struct thread){.id = id}, sizeof *thread);
    if (!thread)
        return NULL;
    pairing->current = (size_t)(thread - LK_MAP_ITEMS(pairing->threads, struct thread)) + 1;
    pairing->unfinished = pairing->threads.keys.count;
    return thread;
}

static bool enter(struct thread *thread, uint64_t serial)
{
    if (thread->open.capacity - thread->open.size < sizeof(struct visit) &&
        !lk_buffer_room(&thread->open, sizeof(struct visit)))
        return false;
    *(struct visit *)(thread->open.bytes + thread->open.size) = (struct visit){serial, thread->now, thread->entries++};
    thread->open.size += sizeof(struct visit);
    return true;
}

/* A step that makes no sense sets `overrun`. Returns false if memory ran out. */
static bool take_steps(const struct sink *sink, struct pairing *pairing, size_t target)
{
    struct lk_cursor in = pairing->in;
    struct thread *thread =
        pairing->current ? &LK_MAP_ITEMS(pairing->threads, struct thread)[pairing->current - 1] : NULL;
    bool has_memory = true;
    while (has_memory && sink->batch->rows < target && in.at < in.end && !in.overrun) {
        uint64_t word = lk_varint_take(&in), argument = word >> LK_STEP_BITS;
        enum lk_region_step step = word & ((1 << LK_STEP_BITS) - 1);
        if (step >= LK_STEP_START) {
            has_memory = (thread = switch_thread(pairing, argument));
            if (thread && step == LK_STEP_START) {
                end_all(sink, thread, LEKHA_REGION_LEFT_OPEN);
                thread->base = lk_varint_take(&in);
                thread->entries = lk_varint_take(&in);
                thread->now = lk_varint_take(&in);
            }
            continue;
        }
        uint64_t elapsed = lk_varint_take(&in);
        size_t depth = thread ? LK_ITEM_COUNT(thread->open, struct visit) : 0;
        in.overrun |=
            !thread || (step == LK_STEP_ENTER ? depth == LEKHA_DEEPEST_NESTING
                                              : argument > LK_LEAVE_ALL || (!depth && argument < LK_LEAVE_ALL));
        if (in.overrun || !thread)
            break;
        thread->now += elapsed;
        if (step == LK_STEP_ENTER)
            has_memory = enter(thread, argument);
        else if (argument == LK_LEAVE_ALL)
            end_all(sink, thread, LEKHA_REGION_LEFT_OPEN);
        else
            end_visit(sink, thread, (int64_t)argument);
    }
    lk_spool_touch((struct lk_spool *)sink->spool, (size_t)(in.at - pairing->in.at));
    pairing->in = in;
    return has_memory;
}

static void end_threads(const struct sink *sink, struct pairing *pairing, size_t target)
{
    for (; pairing->unfinished && sink->batch->rows < target; pairing->unfinished--) {
        struct thread *thread = &LK_MAP_ITEMS(pairing->threads, struct thread)[pairing->unfinished - 1];
        thread->now = MAX(thread->now, lk_image_end(sink->spool, pairing->image));
        end_all(sink, thread,
                lk_image_is_running(sink->spool, pairing->image) ? LEKHA_REGION_RUNNING : LEKHA_REGION_LEFT_OPEN);
    }
}

static void forget_threads(struct pairing *pairing)
{
    LK_EACH(struct thread, thread, pairing->threads.items)
        lk_buffer_free(&thread->open);
    lk_map_free(&pairing->threads);
    pairing->current = 0;
}

/* Goes on with the current block, or with `ends` ends what the image has left open. */
static bool add_rows(struct lk_spool *spool, struct pairing *pairing, struct lekha_batch *batch, size_t target,
                     bool ends)
{
    const struct lk_image *image = lk_image_at(spool, pairing->image);
    const struct lk_spooled_process *process = lk_process_at(spool, image->process);
    struct sink sink = {spool, image, (double)lk_job_of(spool, process)->offset_ns, (double)spool->header.resolution_ns,
                        batch};
    size_t first = batch->rows;
    bool has_memory = lk_batch_reserve(batch, target + LEKHA_DEEPEST_NESTING);
    if (has_memory && ends)
        end_threads(&sink, pairing, target);
    else if (has_memory)
        has_memory = take_steps(&sink, pairing, target);
    if (has_memory)
        lk_spool_finish_events(spool, image, batch, first, LK_COLUMNS(region_events) - LK_EVENT_COLUMNS + 1);
    return has_memory;
}

/* The first block of regions from the scan's position on; NULL at the end. */
static const struct lk_block *next_block(struct lekha_scan *scan)
{
    const struct lk_spool *spool = scan->log->state;
    for (; scan->position < LK_ITEM_COUNT(spool->blocks, struct lk_block); scan->position++) {
        const struct lk_block *block = &LK_ITEMS(spool->blocks, struct lk_block)[scan->position];
        if (((const struct lk_spool_events *)block->found.object)->table == LK_TABLE_ID_region_events)
            return block;
    }
    return NULL;
}

enum lekha_status lk_spool_next_visits(struct lekha_scan *scan)
{
    struct pairing *pairing = scan->state = scan->state ?: calloc(1, sizeof *pairing);
    size_t target = lk_batch_target(scan->batch.table) - LEKHA_DEEPEST_NESTING;
    bool has_memory = pairing;
    while (has_memory && scan->batch.rows < target) {
        const struct lk_block *block = next_block(scan);
        bool is_same_image = block && block->found.image == pairing->image;
        if (!is_same_image && pairing->unfinished) {
            has_memory = add_rows(scan->log->state, pairing, &scan->batch, target, true);
            continue;
        }
        if (!block)
            break;
        if (!is_same_image)
            forget_threads(pairing);
        pairing->image = block->found.image;
        const uint8_t *bytes = ((const struct lk_spool_events *)block->found.object)->bytes;
        if (!pairing->in.at)
            pairing->in = (struct lk_cursor){bytes, bytes + block->used, false};
        has_memory = add_rows(scan->log->state, pairing, &scan->batch, target, false);
        if (pairing->in.overrun)
            lk_log_damage(scan->log, "a block of events is damaged, so the trace lacks some calls");
        if (pairing->in.overrun || pairing->in.at == pairing->in.end) {
            pairing->in = (struct lk_cursor){0};
            pairing->current = 0;
            scan->position++;
        }
    }
    return has_memory ? LEKHA_OK : lk_no_memory(&scan->log->error);
}

void lk_spool_end_visits(struct lekha_scan *scan)
{
    forget_threads(scan->state);
}
