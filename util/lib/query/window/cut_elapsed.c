/*
 * Makes the rows of `elapsed` and `activity` anew. The events give exact sums, in which calls inside other calls and
 * those of several threads overlap. Samples at evenly spaced moments of the window tell by how much.
 */
#include "format/prefix.h"
#include "query/window/cut.h"

#include <string.h>
#include <sys/param.h>

enum { MOMENTS = 32 * LEKHA_ACTIVITY_SAMPLES, CLASSES = LK_CUT_STARTUP + 1 };

struct cut_process {
    struct lk_elapsed_row whole; /* Its row for the whole run. */
    size_t job;
    struct lk_clip life;
    double origin, step;
    double sums[CLASSES], samples[CLASSES];
    double sampled_metadata;  /* The trace lacks stats, seeks and failed calls, which the run's own samples have. */
    uint8_t classes[MOMENTS]; /* A bit for each class that some call was in. */
};

enum lk_cut_class lk_cut_class_of(const char *function)
{
    if (lk_starts_with(function, "MPI_") && !lk_starts_with(function, "MPI_File_"))
        return lk_starts_with(function, "MPI_Init") ? LK_CUT_STARTUP : LK_CUT_MPI;
    if (strcmp(function, "readdir") == 0 || strcmp(function, "readlink") == 0)
        return LK_CUT_METADATA;
    return strstr(function, "write")  ? LK_CUT_WRITE
           : strstr(function, "read") ? LK_CUT_READ
           : strstr(function, "sync") ? LK_CUT_SYNC
                                      : LK_CUT_METADATA;
}

void lk_cut_start_elapsed(struct lk_cut *cut)
{
    struct lk_records *records = &cut->records;
    for (lk_records_start(records, LK_TABLE(elapsed)); lk_records_next(records);) {
        const struct lk_cut_job *job = lk_cut_job(cut);
        const struct lk_processes_row *row =
            lk_catalog_process(&records->log->catalog, records->job->job, LK_CELL(records, elapsed, process).i);
        struct lk_clip life;
        if (!row || !lk_cut_clip(job, row->start, row->end, &life))
            continue;
        struct cut_process *process = LK_MAP_ENTRY(cut->processes, struct cut_process, lk_cut_owner(cut));
        if (!lk_records_check(records, process))
            continue;
        lk_batch_get_row(records->batch, records->row, &process->whole);
        double from = fmax(job->from, 0), until = fmin(job->until, fmax(records->job->run_time, life.end));
        process->job = records->job_index;
        process->life = life;
        process->step = fmax((until - from) / MOMENTS, 1e-9);
        process->origin = from + process->step / 2;
    }
}

/* Marks the moments from `start` until before `end`, and returns how many those are. */
static double mark(struct cut_process *process, enum lk_cut_class class, double start, double end)
{
    int first = (int)fmin(fmax(ceil((start - process->origin) / process->step), 0), MOMENTS);
    int last = (int)fmin(fmax(ceil((end - process->origin) / process->step), 0), MOMENTS);
    for (int moment = first; moment < last; moment++)
        process->classes[moment] |= (uint8_t)(1 << class);
    return MAX(last - first, 0);
}

void lk_cut_add_time(struct lk_cut *cut, enum lk_cut_class class, struct lk_clip clip)
{
    struct cut_process *process = LK_MAP_FIND(cut->processes, struct cut_process, lk_cut_owner(cut));
    if (process) {
        process->sums[class] += clip.end - clip.start;
        process->samples[class] += mark(process, class, clip.start, clip.end);
    }
}

static void add_sampled_metadata(struct lk_cut *cut, struct lk_records *records)
{
    for (lk_records_start(records, LK_TABLE(activity)); lk_records_next(records);) {
        struct cut_process *process = LK_MAP_FIND(cut->processes, struct cut_process, lk_cut_owner(cut));
        double step = LK_CELL(records, activity, step).f;
        uint32_t mask = process ? (uint32_t)MAX(LK_CELL(records, activity, metadata).i, 0) : 0;
        for (struct lk_clip clip; mask; mask &= mask - 1) {
            double moment = LK_CELL(records, activity, start).f + __builtin_ctz(mask) * step;
            if (moment >= process->life.start && moment <= process->life.end &&
                lk_cut_clip(lk_cut_job(cut), moment - step / 2, moment + step / 2, &clip))
                process->sampled_metadata += clip.end - clip.start;
        }
    }
}

static void add_row(struct lk_cut *cut, const struct lekha_table *table, const void *row)
{
    struct lk_map *rows = &cut->rows[lk_table_index(table)];
    lk_records_check(&cut->records,
                     lk_map_entry(rows, rows->keys.count, row, (size_t)table->column_count * sizeof(union lk_cell)));
}

/* Also counts the moments at which each class was that of the process. */
static void make_activity(struct lk_cut *cut, const struct cut_process *process, double moments[CLASSES])
{
    for (int first = 0; first < MOMENTS; first += LEKHA_ACTIVITY_SAMPLES) {
        int64_t masks[CLASSES] = {0}, any = 0;
        for (int bit = 0; bit < LEKHA_ACTIVITY_SAMPLES; bit++) {
            if (process->classes[first + bit]) {
                int class = __builtin_ctz(process->classes[first + bit]);
                any |= masks[class] |= INT64_C(1) << bit;
                moments[class]++;
            }
        }
        const struct lk_elapsed_row *owner = &process->whole;
        if (any)
            add_row(cut, LK_TABLE(activity),
                    &(struct lk_activity_row){owner->job, owner->process, owner->rank,
                                              process->origin + first * process->step, process->step,
                                              masks[LK_CUT_WRITE], masks[LK_CUT_READ], masks[LK_CUT_SYNC],
                                              masks[LK_CUT_METADATA], masks[LK_CUT_MPI]});
    }
}

/* No class gets more than it has in the whole run: the event of a nonblocking call lasts while the program goes on. */
static void make_rows(struct lk_cut *cut, const struct cut_process *process)
{
    const struct lk_elapsed_row *whole = &process->whole;
    const double limits[CLASSES] = {whole->write_time,    whole->read_time, whole->sync_time,
                                    whole->metadata_time, whole->mpi_time,  whole->startup_time};
    double moments[CLASSES] = {0}, seconds[CLASSES], rest = process->life.end - process->life.start;
    make_activity(cut, process, moments);
    for (int class = 0; class < CLASSES; class ++) {
        double time = process->sums[class] * (process->samples[class] ? moments[class] / process->samples[class] : 1);
        seconds[class] = fmin(fmin(time, lk_or_zero(limits[class])), rest);
        rest -= seconds[class];
    }
    double untraced = fmin(process->sampled_metadata, whole->metadata_time) - seconds[LK_CUT_METADATA];
    untraced = fmin(lk_or_zero(untraced), rest);
    struct lk_elapsed_row row = {whole->job,
                                 whole->process,
                                 whole->rank,
                                 .write_time = seconds[LK_CUT_WRITE],
                                 .read_time = seconds[LK_CUT_READ],
                                 .sync_time = seconds[LK_CUT_SYNC],
                                 .metadata_time = seconds[LK_CUT_METADATA] + untraced,
                                 .mpi_time = seconds[LK_CUT_MPI],
                                 .startup_time = seconds[LK_CUT_STARTUP],
                                 .cpu_time = LK_UNKNOWN,
                                 .cpu_wait_time = LK_UNKNOWN,
                                 .other_time = rest - untraced,
                                 .summed_mpi_time = process->sums[LK_CUT_MPI]};
    double io = row.write_time + row.read_time + row.sync_time + row.metadata_time;
    double whole_io = whole->write_time + whole->read_time + whole->sync_time + whole->metadata_time;
    row.summed_io_time = whole_io > 0 ? io * fmax(1, whole->summed_io_time / whole_io) : io;
    add_row(cut, LK_TABLE(elapsed), &row);
}

void lk_cut_finish_elapsed(struct lk_cut *cut)
{
    add_sampled_metadata(cut, &cut->records);
    LK_EACH(const struct cut_process, process, cut->processes.items)
        if (cut->jobs[process->job].is_traced)
            make_rows(cut, process);
    lk_map_free(&cut->processes);
    for (size_t job = 0; job < LK_CATALOG_COUNT(&cut->records.log->catalog, jobs); job++)
        cut->jobs[job].is_rebuilt[LK_TABLE_INDEX_elapsed] = cut->jobs[job].is_rebuilt[LK_TABLE_INDEX_activity] = true;
}
