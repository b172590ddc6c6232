/* Fills the frames that a silent process skipped with the launcher's samples of its memory. */
#include "base/order.h"
#include "format/regions.h"
#include "formats/spool/spool.h"
#include "model/rows.h"

static bool add_samples(struct lk_spool *spool, struct lk_buffer *frames)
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
        lk_spool_touch(spool, found->size);
    }
    return !frames->failed;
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

bool lk_spool_fill_frames(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct lk_buffer frames = {0};
    bool has_memory = add_samples(spool, &frames);
    if (!frames.size)
        return has_memory;
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(frames))};
    for (struct lk_frames_row row; lk_rows_next(&rows, &row);)
        lk_buffer_add(&frames, &row, sizeof row);
    has_memory = lekha_scan_close(rows.scan) == LEKHA_OK && !frames.failed;
    size_t count = LK_ITEM_COUNT(frames, struct lk_frames_row);
    LK_SORT(frames, struct lk_frames_row, by_process_and_end);
    frames.size = settle(&log->catalog, LK_ITEMS(frames, struct lk_frames_row), count) * sizeof(struct lk_frames_row);
    spool->extra_rows[LK_TABLE_INDEX_frames] = frames;
    log->has_rows[LK_TABLE_INDEX_frames] = true;
    return has_memory;
}
