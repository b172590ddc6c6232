/* Tells from the table `activity` how far the calls of several processes overlapped. */
#include "report/summary/elapsed.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAX_MOMENTS = 1 << 16 };

#define MAX_SECONDS 1e11

/* A row of `activity`. */
struct sample_row {
    double start, step;
    uint32_t masks[LK_CALL_CLASSES];
    size_t earlier; /* The row before it of the same process, numbered like `last_samples`. */
};

/* Moment n lies at origin + n * step. */
struct moment_grid {
    double origin, step;
    size_t count;
};

/* Where processes are in different classes, the first of these is that of their group. */
static const enum lk_elapsed_class precedence[LK_CALL_CLASSES] = {LK_TIME_WRITING, LK_TIME_READING, LK_TIME_SYNCING,
                                                                  LK_TIME_METADATA, LK_TIME_MPI};

#define MASK(records, column) (uint32_t) MAX(LK_CELL(records, activity, column).i, 0)

void lk_read_samples(struct lk_summary *summary, bool (*is_in_group)(const struct lk_job_summary *, int64_t rank))
{
    struct lk_records *records = &summary->records;
    for (lk_records_start(records, LK_TABLE(activity)); lk_records_next(records);) {
        if (!is_in_group(lk_current_job(summary), records->rank))
            continue;
        uint64_t key = lk_key_pair(records->job_index, LK_CELL(records, activity, process).u);
        struct lk_process_time *process = LK_MAP_FIND(summary->process_times, struct lk_process_time, key);
        struct sample_row row = {LK_CELL(records, activity, start).f, LK_CELL(records, activity, step).f,
                                 .masks = {MASK(records, reading), MASK(records, writing), MASK(records, syncing),
                                           MASK(records, metadata), MASK(records, mpi)}};
        if (!process || !(fabs(row.start) < MAX_SECONDS && row.step > 0 && row.step < MAX_SECONDS))
            continue;
        row.earlier = process->last_samples;
        if (lk_records_check(records, lk_buffer_add(&summary->samples, &row, sizeof row)))
            process->last_samples = LK_ITEM_COUNT(summary->samples, struct sample_row);
    }
}

static const struct sample_row *row_at(const struct lk_summary *summary, size_t number)
{
    return number ? &LK_ITEMS(summary->samples, struct sample_row)[number - 1] : NULL;
}

#define EACH_ROW(summary, group, row)                                                                   \
    for (size_t member = 0; member < (group).count; member++)                                           \
        for (const struct sample_row *row = row_at(summary, (group).members[member].last_samples); row; \
             row = row_at(summary, row->earlier))

/* The processes of different nodes have different moments, so the group takes the widest step among them. */
static struct moment_grid common_grid(const struct lk_summary *summary, struct lk_process_group group)
{
    double first = INFINITY, last = -INFINITY, step = 0;
    EACH_ROW(summary, group, row)
    {
        first = fmin(first, row->start);
        last = fmax(last, row->start + LEKHA_ACTIVITY_SAMPLES * row->step);
        step = fmax(step, row->step);
    }
    if (!step)
        return (struct moment_grid){0};
    step = fmax(step, (last - first) / MAX_MOMENTS);
    return (struct moment_grid){first, step, (size_t)((last - first) / step) + 2};
}

/* A row with a finer step gives only the sample that is nearest to each moment of the grid. */
static void mark_moments(const struct sample_row *row, struct moment_grid grid, uint8_t *classes, double *samples)
{
    for (int class = 0; class < LK_CALL_CLASSES; class ++) {
        for (uint32_t mask = row->masks[class]; mask; mask &= mask - 1) {
            double place = (row->start + __builtin_ctz(mask) * row->step - grid.origin) / grid.step;
            if (fabs(place - round(place)) * grid.step <= row->step / 2) {
                classes[(size_t)round(place)] |= (uint8_t)(1 << class);
                samples[class]++;
            }
        }
    }
}

void lk_sampled_shares(struct lk_summary *summary, struct lk_process_group group, double shares[LK_CALL_CLASSES])
{
    struct moment_grid grid = group.count > 1 ? common_grid(summary, group) : (struct moment_grid){0};
    double samples[LK_CALL_CLASSES] = {0}, moments[LK_CALL_CLASSES] = {0};
    uint8_t *classes = grid.count ? calloc(grid.count, 1) : NULL;
    if (grid.count && lk_records_check(&summary->records, classes)) {
        EACH_ROW(summary, group, row)
        mark_moments(row, grid, classes, samples);
        for (size_t moment = 0; moment < grid.count; moment++) {
            for (int i = 0; classes[moment]; i++) {
                if (classes[moment] >> precedence[i] & 1) {
                    moments[precedence[i]]++;
                    break;
                }
            }
        }
    }
    for (int class = 0; class < LK_CALL_CLASSES; class ++)
        shares[class] = samples[class] ? moments[class] / samples[class] : 1;
    free(classes);
}
