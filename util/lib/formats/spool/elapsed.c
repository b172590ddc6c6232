/*
 * The tables `elapsed` and `activity`. Each thread has an exact sum for each class, and samples of its class at the
 * moments of a grid. The time during which any thread was in a class is the sum, times the share of the class's samples
 * that no other thread's hide. So it is exact wherever threads do not overlap.
 */
#include "formats/spool/threads.h"

#include <string.h>
#include <sys/param.h>

enum { IO_CLASSES = LK_TIME_METADATA + 1, ACTIVITY_CLASSES = LK_TIME_MPI + 1, NO_CLASS = LK_TIME_CLASSES };

/*
 * For evenly spaced moments, the class of highest precedence that any thread was in. Times are ticks after the origin.
 */
struct grid {
    unsigned step_bits;
    uint64_t first;
    size_t count;
    uint64_t samples[LK_TIME_CLASSES]; /* How often any thread was in each class. */
    uint8_t winners[LK_MOMENTS];
};

static uint64_t since_origin(const struct lk_spool *spool, uint64_t ticks)
{
    uint64_t passed = ticks - spool->header.origin.ticks;
    return passed < (uint64_t)1 << 62 ? passed : 0;
}

/* The moments after `from`, up to `until`. */
static void lay_out(struct grid *grid, uint64_t from, uint64_t until, unsigned step_bits)
{
    grid->step_bits = step_bits;
    grid->first = lk_moment_after(from, step_bits);
    grid->count = grid->first <= until ? MIN(((until - grid->first) >> step_bits) + 1, LK_MOMENTS) : 0;
    memset(grid->samples, 0, sizeof grid->samples);
    memset(grid->winners, NO_CLASS, grid->count);
}

/* The number of the grid's moments that are not after `ticks`. */
static size_t moments_up_to(const struct grid *grid, uint64_t ticks)
{
    return ticks < grid->first ? 0 : MIN(((ticks - grid->first) >> grid->step_bits) + 1, grid->count);
}

static void add_sample(struct grid *grid, size_t at, unsigned time_class)
{
    if (time_class < LK_TIME_CLASSES) {
        grid->samples[time_class]++;
        grid->winners[at] = (uint8_t)MIN(grid->winners[at], time_class);
    }
}

static const struct lk_spool_samples *samples_of(const struct lk_spool *spool, const struct lk_held_thread *thread)
{
    return lk_spool_object_at(spool, thread->image, thread->saved.samples, sizeof(struct lk_spool_samples)).object;
}

static void add_thread(const struct lk_spool *spool, const struct lk_held_thread *thread, struct grid *grid)
{
    const struct lk_spool_samples *samples = samples_of(spool, thread);
    size_t sampled = 0;
    if (samples) {
        sampled = moments_up_to(grid, __atomic_load_n(&samples->until, __ATOMIC_ACQUIRE));
        /* A running thread's step may have outgrown the grid's. Its nearest earlier moment then stands in. */
        uint64_t mask = ~(uint64_t)0 << MIN(samples->step_bits, 62);
        for (size_t at = moments_up_to(grid, samples->from); at < sampled; at++) {
            uint64_t moment = (grid->first + ((uint64_t)at << grid->step_bits)) & mask;
            unsigned place = lk_moment_place(moment);
            if (moment > samples->from)
                add_sample(grid, at, (samples->classes[place / 2] >> place % 2 * 4 & 15U) - 1);
        }
    }
    const struct lk_spool_call *call = lk_timed_call_in_flight(thread);
    size_t end = call ? moments_up_to(grid, since_origin(spool, lk_flight_end(spool, thread->image))) : 0;
    for (size_t at = call ? MAX(moments_up_to(grid, since_origin(spool, call->start)), sampled) : 0; at < end; at++)
        add_sample(grid, at, call->label.time_class);
}

/* A thread's seconds in each class, with its call in flight. */
static void sum_thread(const struct lk_spool *spool, const struct lk_held_thread *thread, double *seconds)
{
    const struct lk_spool_call *call = lk_timed_call_in_flight(thread);
    uint64_t end = lk_flight_end(spool, thread->image);
    for (unsigned c = 0; c < LK_TIME_CLASSES; c++) {
        uint64_t in_flight = call && call->label.time_class == c && call->start < end ? end - call->start : 0;
        seconds[c] = (double)(thread->saved.totals[c].ticks + in_flight) * spool->ns_per_tick / 1e9;
    }
}

static double io_time(const double *seconds)
{
    double sum = 0;
    for (int c = 0; c < IO_CLASSES; c++)
        sum += seconds[c];
    return sum;
}

/* The time in which the threads of an image can have been in calls, so that the grid is as fine as their samples. */
static void lay_out_for_threads(const struct lk_spool *spool, const struct lk_held_thread *threads, size_t count,
                                struct grid *grid)
{
    uint64_t from = UINT64_MAX, until = 0;
    for (const struct lk_held_thread *thread = threads; thread < threads + count; thread++) {
        const struct lk_spool_samples *samples = samples_of(spool, thread);
        const struct lk_spool_call *call = lk_timed_call_in_flight(thread);
        if (samples) {
            from = MIN(from, samples->from);
            until = MAX(until, samples->until & INT64_MAX / 2);
        }
        if (call) {
            from = MIN(from, since_origin(spool, call->start));
            until = MAX(until, since_origin(spool, lk_flight_end(spool, thread->image)));
        }
    }
    from = MIN(from, until);
    lay_out(grid, from, until, lk_step_bits_for(until - from));
}

/* Adds the threads of one image to the time in each class, and to the sums over threads. */
static void add_image(const struct lk_spool *spool, const struct lk_held_thread *threads, size_t count, double *elapsed,
                      double *summed)
{
    double sums[LK_TIME_CLASSES] = {0}, united[LK_TIME_CLASSES], longest_io = 0;
    uint64_t wins[LK_TIME_CLASSES + 1] = {0};
    struct grid grid;
    lay_out_for_threads(spool, threads, count > 1 ? count : 0, &grid);
    for (const struct lk_held_thread *thread = threads; thread < threads + count; thread++) {
        double own[LK_TIME_CLASSES];
        sum_thread(spool, thread, own);
        for (int c = 0; c < LK_TIME_CLASSES; c++)
            sums[c] += own[c];
        longest_io = MAX(longest_io, io_time(own));
        add_thread(spool, thread, &grid);
    }
    for (size_t at = 0; at < grid.count; at++)
        wins[grid.winners[at]]++;
    for (int c = 0; c < LK_TIME_CLASSES; c++)
        united[c] = grid.samples[c] ? sums[c] * (double)wins[c] / (double)grid.samples[c] : sums[c];
    /* The process was in I/O for at least as long as any one of its threads. */
    double io = io_time(united), scale = io > 0 && io < longest_io ? longest_io / io : 1;
    for (int c = 0; c < LK_TIME_CLASSES; c++) {
        elapsed[c] += united[c] * (c < IO_CLASSES ? scale : 1);
        summed[c] += sums[c];
    }
}

/* Takes up to `seconds` from what is left, on a grid of nanoseconds, on which times compress. */
static double take(double *left, double seconds)
{
    double taken = lk_seconds_on_grid(MIN(seconds, *left) * 1e9, 1);
    *left = MAX(*left - taken, 0);
    return taken;
}

static bool add_elapsed(struct lk_spool *spool, const struct lk_spooled_process *process,
                        const struct lk_held_thread *threads, size_t count)
{
    double elapsed[LK_TIME_CLASSES] = {0}, summed[LK_TIME_CLASSES] = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && threads[end].image == threads[first].image)
            end++;
        add_image(spool, threads + first, end - first, elapsed, summed);
    }
    struct lk_time_outside_calls outside = lk_time_outside_calls(spool, process, threads, count);
    double left = MAX(process->row.end - process->row.start, 0), io = io_time(elapsed),
           scale = io > left ? left / io : 1;
    struct lk_elapsed_row row;
    lk_row_clear(LK_TABLE(elapsed), &row);
    row.job = process->row.job;
    row.process = process->row.process;
    row.rank = process->row.rank;
    row.write_time = take(&left, scale * elapsed[LK_TIME_WRITE]);
    row.read_time = take(&left, scale * elapsed[LK_TIME_READ]);
    row.sync_time = take(&left, scale * elapsed[LK_TIME_SYNC]);
    row.metadata_time = take(&left, scale * elapsed[LK_TIME_METADATA]);
    row.mpi_time = take(&left, elapsed[LK_TIME_MPI]);
    row.startup_time = take(&left, elapsed[LK_TIME_STARTUP] + outside.loading);
    if (outside.cpu >= 0)
        row.cpu_time = take(&left, outside.cpu);
    if (outside.cpu_wait >= 0)
        row.cpu_wait_time = take(&left, outside.cpu_wait);
    row.other_time = take(&left, left);
    row.summed_io_time = lk_seconds_on_grid(io_time(summed) * 1e9, 1);
    row.summed_mpi_time = lk_seconds_on_grid(summed[LK_TIME_MPI] * 1e9, 1);
    return lk_buffer_add(&spool->extra_rows[LK_TABLE_INDEX_elapsed], &row, sizeof row);
}

/* Rows begin at the same moments for all processes of a job. */
static bool add_activity(struct lk_spool *spool, const struct lk_spooled_process *process,
                         const struct lk_held_thread *threads, size_t count, unsigned step_bits)
{
    struct lk_buffer *rows = &spool->extra_rows[LK_TABLE_INDEX_activity];
    double offset_ns = (double)lk_job_of(spool, process)->offset_ns, job_start = offset_ns / spool->ns_per_tick;
    uint64_t base = lk_moment_after(job_start > 0 && job_start < 0x1p62 ? (uint64_t)job_start : 0, step_bits);
    struct grid grid;
    lay_out(&grid, MAX(since_origin(spool, process->start_ticks), base - 1), since_origin(spool, process->end_ticks),
            step_bits);
    for (size_t i = 0; grid.count && i < count; i++)
        add_thread(spool, &threads[i], &grid);
    uint64_t skipped = (grid.first - base) >> step_bits;
    for (size_t at = 0; at < grid.count;) {
        int64_t masks[LK_TIME_CLASSES + 1] = {0}, any = 0;
        uint64_t number = (skipped + at) / LEKHA_ACTIVITY_SAMPLES;
        for (; at < grid.count && (skipped + at) / LEKHA_ACTIVITY_SAMPLES == number; at++)
            masks[grid.winners[at]] |= (int64_t)1 << (skipped + at) % LEKHA_ACTIVITY_SAMPLES;
        for (int c = 0; c < ACTIVITY_CLASSES; c++)
            any |= masks[c];
        double start_ns = (double)(base + (number * LEKHA_ACTIVITY_SAMPLES << step_bits)) * spool->ns_per_tick;
        struct lk_activity_row row = {process->row.job,
                                      process->row.process,
                                      process->row.rank,
                                      lk_seconds_on_grid(start_ns - offset_ns, (double)spool->header.resolution_ns),
                                      lk_seconds_on_grid((double)((uint64_t)1 << step_bits) * spool->ns_per_tick, 1),
                                      masks[LK_TIME_WRITE],
                                      masks[LK_TIME_READ],
                                      masks[LK_TIME_SYNC],
                                      masks[LK_TIME_METADATA],
                                      masks[LK_TIME_MPI]};
        if (any)
            lk_buffer_add(rows, &row, sizeof row);
    }
    return !rows->failed;
}

bool lk_spool_fill_elapsed(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    const struct lk_held_thread *threads = LK_ITEMS(spool->threads, struct lk_held_thread);
    size_t count = LK_ITEM_COUNT(spool->threads, struct lk_held_thread);
    uint64_t run_ticks = 0;
    LK_EACH(struct lk_spooled_process, process, spool->processes)
        run_ticks = MAX(run_ticks, process->is_left_out ? 0 : since_origin(spool, process->end_ticks));
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t index = lk_image_at(spool, threads[first].image)->process;
        const struct lk_spooled_process *process = lk_process_at(spool, index);
        while (end < count && lk_image_at(spool, threads[end].image)->process == index)
            end++;
        lk_spool_touch_image(spool, threads[first].image);
        if (!process->is_left_out &&
            !(add_elapsed(spool, process, threads + first, end - first) &&
              add_activity(spool, process, threads + first, end - first, lk_step_bits_for(run_ticks))))
            return false;
    }
    log->has_rows[LK_TABLE_INDEX_elapsed] = spool->extra_rows[LK_TABLE_INDEX_elapsed].size;
    log->has_rows[LK_TABLE_INDEX_activity] = spool->extra_rows[LK_TABLE_INDEX_activity].size;
    return true;
}
