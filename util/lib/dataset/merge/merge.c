/* The steps of a merge, and the reader of the merged log. */
#include "base/scratch.h"
#include "dataset/merge/pieces.h"
#include "formats/readers.h"
#include "query/catalog/components.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static void close_merge(struct lekha_log *merged)
{
    struct lk_merge *merge = merged->state;
    if (merge->writer)
        lk_native_end(merge->writer);
    if (merge->scratch.fd >= 0)
        close(merge->scratch.fd);
    lk_buffer_free(&merge->pieces);
    lk_buffer_free(&merge->members);
    lk_map_free(&merge->texts);
    lk_buffer_free(&merge->omissions);
    lk_view_close(merged);
}

static bool reads_column(const struct lekha_table *table, int column)
{
    const struct lk_column_schema *schema = &table->columns[column];
    return table == LK_TABLE(heatmap) || lk_unit_is_time(schema->unit) || schema->rule == LK_OVER_RANKS;
}

static const struct lk_reader merge_reader = {
    .next = lk_merge_next,
    .end_scan = lk_view_end_scan,
    .close = close_merge,
};

struct lekha_log *lk_merge_begin(const char *name)
{
    struct lekha_log *merged = lk_log_new(name, -1);
    struct lk_merge *merge = merged ? calloc(1, sizeof *merge) : NULL;
    if (!merge) {
        lekha_close(merged);
        return NULL;
    }
    merge->scratch = (struct lk_output){.fd = -1, .path = LK_SCRATCH_NAME, .error = &merged->error};
    merge->view.reads_column = reads_column;
    merged->reader = &merge_reader;
    merged->state = merge;
    return merged;
}

/* Takes two resolutions in ticks per second. Returns the finer if it is a multiple of the other, and else 0. */
static uint64_t common_grid(uint64_t a, uint64_t b)
{
    return a && b && MAX(a, b) % MIN(a, b) == 0 ? MAX(a, b) : 0;
}

static enum lekha_status open_scratch(struct lekha_log *merged, const struct lekha_log *first)
{
    struct lk_merge *merge = merged->state;
    merge->scratch.fd = lk_scratch_file(&merged->error);
    if (merge->scratch.fd >= 0)
        merge->writer = lk_native_begin_scratch(&merge->scratch, first->ticks_per_second);
    merge->has_failed = !merge->writer;
    return merge->writer ? LEKHA_OK : merged->error.status;
}

enum lekha_status lk_merge_add(struct lekha_log *merged, struct lekha_log *log, const char *component)
{
    struct lk_merge *merge = merged->state;
    if (merge->has_failed || (!merge->writer && open_scratch(merged, log) != LEKHA_OK))
        return merged->error.status;

    ssize_t first = LK_PIECE_COUNT(merge);
    enum lekha_status status = lk_merge_read_log(merged, log, component);
    if (status != LEKHA_OK) {
        for (ssize_t i = first; i < LK_PIECE_COUNT(merge); i++)
            LK_PIECES(merge)[i].is_dropped = true;
        return status;
    }
    lk_log_carry_over(merged, log);
    merged->is_private |= log->is_private;
    bool is_first = merge->logs++ == 0;
    merged->storage = is_first ? log->storage : (struct lk_storage){"merge", "", "none"};
    merged->ticks_per_second =
        is_first ? log->ticks_per_second : common_grid(merged->ticks_per_second, log->ticks_per_second);
    return LEKHA_OK;
}

bool lk_merge_note_omission(struct lekha_log *merged, const struct lekha_log *log)
{
    struct lk_merge *merge = merged->state;
    const char *reason = lk_log_without_path(log, lekha_message(log));
    const char *copy = lk_arena_text(&merged->catalog.texts, reason, strlen(reason));
    return copy && lk_buffer_add(&merge->omissions, &copy, sizeof copy);
}

static bool add_omissions(struct lekha_log *merged)
{
    const struct lk_merge *merge = merged->state;
    bool done = true;
    for (size_t i = 0; done && i < LK_ITEM_COUNT(merge->omissions, const char *); i++)
        done = lk_catalog_notice(&merged->catalog, 0, -1, "omitted", "an input was left out of the merge: %s",
                                 LK_ITEMS(merge->omissions, const char *)[i]);
    return done;
}

bool lk_merge_note_origins(struct lekha_log *log)
{
    if (log->reader != &merge_reader)
        return true;
    const struct lk_merge *merge = log->state;
    bool done = true;
    LK_EACH(const struct lk_piece, piece, merge->pieces)
        if (piece->is_leader && !piece->is_dropped)
            done &= lk_catalog_add(&log->catalog, LK_TABLE(metadata),
                                   &(struct lk_metadata_row){piece->number, -1, -1, LK_ORIGIN_KEY, piece->path});
    return done;
}

bool lk_merge_can_go_on(const struct lekha_log *merged)
{
    return !((const struct lk_merge *)merged->state)->has_failed;
}

static enum lekha_status read_scratch(struct lekha_log *merged)
{
    struct lk_merge *merge = merged->state;
    enum lekha_status status = lk_native_end(merge->writer);
    merge->writer = NULL;
    if (status != LEKHA_OK)
        return status;
    struct lekha_log *rows = merge->view.source = lk_log_new(merge->scratch.path, merge->scratch.fd);
    merge->scratch.fd = -1;
    if (!rows)
        return lk_no_memory(&merged->error);
    rows->reader = &lk_native_reader;
    if (lk_log_inspect(rows) != LEKHA_OK || rows->reader->open(rows) != LEKHA_OK)
        return lk_pass_on(&merged->error, &rows->error);
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        merged->has_rows[i] = rows->has_rows[i];
    return LEKHA_OK;
}

enum lekha_status lk_merge_end(struct lekha_log *merged)
{
    struct lk_merge *merge = merged->state;
    if (merge->has_failed)
        return merged->error.status;
    if (!merge->logs)
        return lk_fail(&merged->error, LEKHA_NOT_A_LOG, "there is no log to merge");
    enum lekha_status status = lk_merge_drop_repeats(merged);
    if (status != LEKHA_OK)
        return status;
    if (!lk_merge_group(merge) || !lk_merge_join(merged) || !add_omissions(merged) ||
        !lk_separate_tau_runs(&merged->catalog))
        return lk_no_memory(&merged->error);
    lk_merge_choose_bins(merge);
    return read_scratch(merged);
}

static enum lekha_status set_end(struct lekha_log *merged, struct lk_jobs_row *job, int64_t end_sec)
{
    if (end_sec < job->start_sec)
        return lk_fail(&merged->error, LEKHA_INVALID, "the end time %" PRId64 " is before the job's start, %" PRId64,
                       end_sec, job->start_sec);
    job->end_sec = end_sec;
    job->end_nsec = 0;
    if (job->start_sec > 0)
        job->run_time = MAX((double)(end_sec - job->start_sec) - (double)MAX(job->start_nsec, 0) / 1e9, 0);
    return LEKHA_OK;
}

enum lekha_status lk_merge_set_end(struct lekha_log *merged, int64_t end_sec)
{
    struct lk_jobs_row *jobs = LK_CATALOG_ROWS(&merged->catalog, jobs), *last = NULL;
    enum lekha_status status = LEKHA_OK;
    bool all_ended = true;
    for (size_t i = 0; i < LK_CATALOG_COUNT(&merged->catalog, jobs) && status == LEKHA_OK; i++) {
        if (jobs[i].end_sec <= 0) {
            all_ended = false;
            status = set_end(merged, &jobs[i], end_sec);
        } else if (!last || lk_compare_ends(&jobs[i], last) > 0) {
            last = &jobs[i];
        }
    }
    return all_ended && last ? set_end(merged, last, end_sec) : status;
}
