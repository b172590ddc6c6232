/* The steps of a merge, and the reader of the merged log. */
#include "base/scratch.h"
#include "dataset/merge/pieces.h"
#include "formats/readers.h"
#include "query/catalog.h"

#include <inttypes.h>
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
    lk_map_free(&merge->pieces);
    lk_map_free(&merge->members);
    lk_map_free(&merge->texts);
    lk_remarks_free(&merge->remarks);
    lk_buffer_free(&merge->omissions);
}

static bool reads_column(const struct lekha_table *table, int column)
{
    const struct lk_column_schema *schema = &table->columns[column];
    return table == LK_TABLE(heatmap) || lk_unit_is_time(schema->unit) || schema->rule == LK_OVER_RANKS;
}

static const struct lk_view_type merge_type = {lk_merge_rewrite, lk_merge_bins_of, reads_column, .close = close_merge};

struct lekha_log *lk_merge_begin(const char *name)
{
    struct lekha_log *merged = lk_view_new(name, &merge_type, sizeof(struct lk_merge));
    if (merged)
        ((struct lk_merge *)merged->state)->scratch = (struct lk_output){-1, LK_SCRATCH_NAME, .error = &merged->error};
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

    enum lekha_status status = lk_merge_read_log(merged, log, component);
    if (status != LEKHA_OK)
        return status;
    for (size_t i = 0; lekha_damage(log, i); i++)
        lk_log_add_line(merged, &merged->damage, lekha_damage(log, i));
    lk_remarks_add_all(&merge->remarks, log);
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

enum lekha_status lk_merge_note_origins(struct lekha_log *log)
{
    const struct lk_merge *merge = lk_view_state(log, &merge_type);
    for (size_t i = 0; merge && i < merge->pieces.keys.count; i++)
        if (LK_PIECES(merge)[i].is_leader)
            lk_catalog_add_metadata(&log->catalog, LK_PIECES(merge)[i].number, LK_ORIGIN_KEY, LK_PIECES(merge)[i].path);
    return lk_log_check_catalog(log);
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
    struct lekha_log **rows = &merge->view.source;
    status = lk_log_open_fd(&lk_native_reader, merge->scratch.path, merge->scratch.fd, rows);
    merge->scratch.fd = -1;
    if (status != LEKHA_OK)
        return *rows ? lk_pass_on(&merged->error, &(*rows)->error) : lk_no_memory(&merged->error);
    memcpy(merged->has_rows, (*rows)->has_rows, sizeof merged->has_rows);
    return LEKHA_OK;
}

struct lk_remarks *lk_merge_remarks(struct lekha_log *merged)
{
    return &((struct lk_merge *)merged->state)->remarks;
}

enum lekha_status lk_merge_end(struct lekha_log *merged)
{
    struct lk_merge *merge = merged->state;
    if (merge->has_failed)
        return merged->error.status;
    if (!merge->logs)
        return lk_fail(&merged->error, LEKHA_NOT_A_LOG, "there is no log to merge");
    lk_merge_link_members(merge);
    enum lekha_status status = lk_merge_drop_repeats(merged);
    lk_remarks_hand_over(&merge->remarks, merged);
    if (status != LEKHA_OK)
        return status;
    lk_merge_group(merged);
    lk_merge_join(merged);
    lk_merge_choose_bins(merge);
    LK_EACH(typeof(const char *), reason, merge->omissions)
        lk_catalog_notice(&merged->catalog, 0, -1, "omitted", "an input was left out of the merge: %s", *reason);
    merged->catalog.failed |= !lk_separate_tau_runs(&merged->catalog);
    return lk_log_check_catalog(merged) ?: read_scratch(merged);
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
