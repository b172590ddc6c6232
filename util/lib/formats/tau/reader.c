/* TAU profiles as a log of one job. */
#include "formats/readers.h"
#include "formats/tau/run.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { LINES_AT_ONCE = 512 };

struct tau_scan {
    size_t done; /* Lines taken from the range at scan->position. */
    struct lk_tau_line lines[LINES_AT_ONCE];
};

static bool claims(const struct lekha_log *log)
{
    struct lk_slice head = {(const char *)log->head, (const char *)log->head + sizeof log->head};
    return log->is_folder ? lk_tau_in_folder(log->fd) : lk_tau_is_profile(head) || lk_tau_is_merged(head);
}

/* No thread could be read. The first damage, if there was any, becomes the reason for the failure. */
static enum lekha_status fail_without_threads(struct lekha_log *log)
{
    if (!lekha_damage(log, 0))
        return lk_fail(&log->error, LEKHA_INVALID, "holds no TAU profile of any thread");
    lk_fail_about(&log->error, NULL, LEKHA_DAMAGED, "%s", lekha_damage(log, 0));
    lk_log_drop_lines(&log->damage, 0);
    return LEKHA_DAMAGED;
}

static enum lekha_status open_run(struct lekha_log *log)
{
    struct lk_tau_run *run = log->state = calloc(1, sizeof *run);
    if (!run)
        return lk_no_memory(&log->error);
    run->log = log;
    log->storage = (struct lk_storage){.format = "tau", .codec = "none"};
    lk_tau_parse_input(run);
    if (run->status == LEKHA_OK && !run->threads.keys.count)
        return fail_without_threads(log);
    if (run->status == LEKHA_OK)
        lk_tau_finish(run);
    return run->status;
}

/* TAU prints the mean to 16 digits, so a sum within that precision of a whole number is rounded to it. */
static double sum_of(double samples, double mean)
{
    double sum = samples * mean, whole = nearbyint(sum);
    return fabs(sum - whole) <= fabs(sum) * 1e-15 ? whole : sum;
}

static bool add_line(struct lekha_batch *batch, const struct lk_tau_thread *thread, const struct lk_tau_line *line)
{
    const struct lk_tau_thread_id *tid = &thread->tid;
    const double *numbers = line->numbers;
    if (batch->table == LK_TABLE(tau_timers))
        return lk_batch_add_row(batch, &(struct lk_tau_timers_row){.process = thread->process,
                                                                   .rank = MAX(tid->node, 0),
                                                                   .context = tid->context,
                                                                   .thread = tid->thread,
                                                                   .metric = line->metric,
                                                                   .id = line->id,
                                                                   .groups = line->groups,
                                                                   .kind = line->kind,
                                                                   .calls = numbers[0],
                                                                   .subroutines = numbers[1],
                                                                   .exclusive = numbers[2],
                                                                   .inclusive = numbers[3],
                                                                   .main_metric = line->metric == thread->main_metric,
                                                                   .is_time = line->is_time});
    return lk_batch_add_row(batch, &(struct lk_tau_events_row){.process = thread->process,
                                                               .rank = MAX(tid->node, 0),
                                                               .context = tid->context,
                                                               .thread = tid->thread,
                                                               .id = line->id,
                                                               .kind = line->kind,
                                                               .samples = numbers[0],
                                                               .maximum = numbers[1],
                                                               .minimum = numbers[2],
                                                               .mean = numbers[3],
                                                               .sum_of_squares = numbers[4],
                                                               .sum = sum_of(numbers[0], numbers[3])});
}

static enum lekha_status next_rows(struct lekha_scan *scan)
{
    struct lk_tau_run *run = scan->log->state;
    struct tau_scan *state = scan->state = scan->state ?: calloc(1, sizeof *state);
    if (!state)
        return lk_no_memory(&scan->log->error);
    /* Batches that fit the processor's cache are filled and written fastest. */
    while (scan->position < LK_ITEM_COUNT(run->ranges, struct lk_tau_line_range) &&
           scan->batch.rows < 4 * LINES_AT_ONCE) {
        const struct lk_tau_line_range *range = &LK_ITEMS(run->ranges, struct lk_tau_line_range)[scan->position];
        size_t count = range->table == scan->batch.table ? MIN(range->count - state->done, LINES_AT_ONCE) : 0;
        enum lekha_status status = lk_spill_read(&run->lines, (range->first + state->done) * sizeof *state->lines,
                                                 state->lines, count * sizeof *state->lines, &scan->log->error);
        if (status != LEKHA_OK)
            return status;
        for (size_t i = 0; i < count; i++)
            if (!add_line(&scan->batch, lk_tau_thread_at(run, range->thread), &state->lines[i]))
                return lk_no_memory(&scan->log->error);
        state->done = count ? state->done + count : 0;
        scan->position += !count;
    }
    return LEKHA_OK;
}

static void end_scan(struct lekha_scan *scan)
{
    free(scan->state);
}

static void close_run(struct lekha_log *log)
{
    struct lk_tau_run *run = log->state;
    lk_map_free(&run->threads);
    lk_map_free(&run->label_kinds);
    lk_index_free(&run->metadata_keys);
    lk_buffer_free(&run->ranges);
    lk_buffer_free(&run->key);
    lk_buffer_free(&run->value);
    lk_spill_free(&run->lines);
    free(run);
}

const struct lk_reader lk_tau_reader = {claims, open_run, next_rows, end_scan, close_run};
