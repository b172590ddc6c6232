/* Fills the frames that a silent process skipped with the launcher's samples of its memory and PAPI counters. */
#include "base/order.h"
#include "format/regions.h"
#include "formats/spool/spool.h"
#include "model/rows.h"

#include <stdlib.h>
#include <string.h>

/* Adds rows with only a latest value, since the process has added none to its statistics. */
static void add_counters(const struct lk_found *found, const struct lk_frames_row *frame, int64_t pid,
                         struct lk_buffer *counters)
{
    const struct lk_spool_counter_sample *sample = found->object;
    for (size_t i = 0; found->size >= sizeof *sample && i < LK_MAX_PAPI_COUNTERS; i++) {
        struct lk_frame_counters_row row = {frame->job,    frame->process,
                                            frame->rank,   pid,
                                            frame->end,    frame->end,
                                            frame->frame,  sample->counters[i].id,
                                            .samples = -1, .last = (double)sample->counters[i].value};
        if (row.id)
            lk_buffer_add(counters, &row, sizeof row);
    }
}

static bool add_samples(struct lk_spool *spool, struct lk_buffer *frames, struct lk_buffer *counters)
{
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_SAMPLE]) {
        const struct lk_spooled_process *process = lk_owner_of(spool, found);
        const struct lk_spool_sample *sample = found->object;
        if (!process || sample->when.ticks > process->end_ticks)
            continue;
        double ns = lk_spool_ns(spool, sample->when.ticks) - (double)lk_job_of(spool, process)->offset_ns;
        struct lk_frames_row row = {
            .job = process->row.job,
            .process = process->row.process,
            .rank = process->row.rank,
            .thread = -1, /* Marks it as a sample. */
            .start = process->row.start,
            .end = lk_seconds_on_grid(ns, (double)spool->header.resolution_ns),
            .frame = sample->frame,
            .cause = LEKHA_FRAME_INTERVAL,
            .resident = sample->resident,
            .peak_resident = sample->peak_resident,
        };
        lk_buffer_add(frames, &row, sizeof row);
        add_counters(found, &row, process->row.pid, counters);
        lk_spool_touch(spool, found->size);
    }
    return !frames->failed && !counters->failed;
}

static int by_process_and_end(const void *left, const void *right)
{
    const struct lk_frames_row *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->process, b->process) ?: LK_COMPARE(a->end, b->end) ?: LK_COMPARE(a->frame, b->frame);
}

/* Keeps the samples whose numbers the process has not used itself, and lets each frame begin where the last ended. */
static size_t settle(const struct lk_catalog *catalog, struct lk_frames_row *rows, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct lk_frames_row row = rows[i], *last;
        while ((last = kept && rows[kept - 1].job == row.job && rows[kept - 1].process == row.process ? &rows[kept - 1]
                                                                                                      : NULL) &&
               row.thread >= 0 && last->thread < 0 && last->frame >= row.frame)
            kept--;
        if (last && row.thread < 0 && last->frame >= row.frame)
            continue;
        row.start = last ? last->end : row.start;
        rows[kept++] = row;
    }
    for (size_t i = 0; i < kept; i++)
        if (rows[i].thread < 0)
            rows[i].thread = lk_catalog_process(catalog, rows[i].job, rows[i].process)->pid;
    return kept;
}

static int by_counter_and_end(const void *left, const void *right)
{
    const struct lk_frame_counters_row *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->process, b->process) ?: LK_COMPARE(a->thread, b->thread) ?: LK_COMPARE(a->id, b->id) ?: LK_COMPARE(a->end, b->end);
}

/* Joins the sampled rows of the frames that were kept with the process's own, whose statistics they take over. */
static bool fill_counters(struct lekha_log *log, const struct lk_buffer *frames, struct lk_buffer *counters)
{
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(frame_counters))};
    for (struct lk_frame_counters_row row; lk_rows_next(&rows, &row);)
        lk_buffer_add(counters, &row, sizeof row);
    if (lekha_scan_close(rows.scan) != LEKHA_OK || counters->failed)
        return false;
    LK_SORT(*counters, struct lk_frame_counters_row, by_counter_and_end);
    struct lk_frame_counters_row *all = LK_ITEMS(*counters, struct lk_frame_counters_row), *end = all;
    LK_EACH(const struct lk_frame_counters_row, row, *counters) {
        struct lk_frames_row frame = {.job = row->job, .process = row->process, .end = row->end, .frame = row->frame};
        bool is_sampled = row->samples < 0;
        if (is_sampled &&
            !(lekha_name(log, row->id) && bsearch(&frame, frames->bytes, LK_ITEM_COUNT(*frames, struct lk_frames_row),
                                                  sizeof frame, by_process_and_end)))
            continue;
        *end = *row;
        if (is_sampled && end > all && end[-1].job == row->job && end[-1].process == row->process &&
            end[-1].id == row->id)
            memcpy(&end->samples, &end[-1].samples,
                   offsetof(struct lk_frame_counters_row, last) - offsetof(struct lk_frame_counters_row, samples));
        else if (is_sampled)
            end->samples = 0;
        end++;
    }
    counters->size = (size_t)(end - all) * sizeof *all;
    log->has_rows[LK_TABLE_INDEX_frame_counters] |= end > all;
    return true;
}

bool lk_spool_fill_frames(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct lk_buffer frames = {0}, counters = {0};
    bool has_memory = add_samples(spool, &frames, &counters);
    if (!frames.size) {
        lk_buffer_free(&counters);
        return has_memory;
    }
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(frames))};
    for (struct lk_frames_row row; lk_rows_next(&rows, &row);)
        lk_buffer_add(&frames, &row, sizeof row);
    has_memory &= lekha_scan_close(rows.scan) == LEKHA_OK && !frames.failed;
    size_t count = LK_ITEM_COUNT(frames, struct lk_frames_row);
    LK_SORT(frames, struct lk_frames_row, by_process_and_end);
    frames.size = settle(&log->catalog, LK_ITEMS(frames, struct lk_frames_row), count) * sizeof(struct lk_frames_row);
    spool->extra_rows[LK_TABLE_INDEX_frames] = frames;
    log->has_rows[LK_TABLE_INDEX_frames] = true;
    has_memory = has_memory && (!counters.size || fill_counters(log, &frames, &counters));
    spool->extra_rows[LK_TABLE_INDEX_frame_counters] = counters;
    return has_memory;
}
