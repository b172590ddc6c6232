#include "report/live.h"

#include "base/order.h"
#include "format/hash.h"
#include "formats/spool/live.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum subject { PROCESS, THREAD, FILE_NAME };

/* One run while it is read. */
struct live_reading {
    struct lk_live_run *run;
    const struct lk_live_run *earlier; /* Or NULL. */
    struct lk_map processes;           /* struct lk_live_process, by the address of its row. */
    struct lk_map threads;             /* struct lk_live_thread_view. */
};

static bool check(const struct live_reading *reading, bool has_memory)
{
    return lk_records_check(&reading->run->summary->records, has_memory);
}

/* The numbers of jobs and processes change as processes end, so they cannot link two views. */
static uint64_t key_of(enum subject subject, const struct lk_processes_row *process, uint64_t detail)
{
    return lk_key_pair(
        lk_key_pair(subject, process ? lk_key_pair((uint64_t)process->pid_namespace, (uint64_t)process->pid) : 0),
        detail);
}

/*
 * Sets the rates, and keeps the totals for the next view. A process that is new, or whose totals fell because it began
 * another program, did all its work since the earlier view. A new thread may carry on the totals of an ended one.
 */
static void find_rates(struct live_reading *reading, enum subject subject, uint64_t key,
                       struct lk_live_figures *figures)
{
    const struct lk_live_figures *before =
        reading->earlier ? LK_MAP_FIND(reading->earlier->totals, struct lk_live_figures, key) : NULL;
    for (int i = 0; i < LK_LIVE_MEASURES; i++) {
        double change = before ? figures->totals[i] - before->totals[i] : figures->totals[i];
        if (change < 0)
            change = subject == PROCESS && i < LK_LIVE_IO_SECONDS ? figures->totals[i] : 0;
        figures->rates[i] =
            reading->earlier && (before || subject != THREAD) ? change / reading->run->interval : LK_UNKNOWN;
        if (i >= LK_LIVE_IO_SECONDS)
            figures->rates[i] = fmin(figures->rates[i], 1);
    }
    check(reading, lk_map_entry(&reading->run->totals, key, figures, sizeof *figures));
}

static struct lk_live_process *process_of(const struct live_reading *reading, int64_t job, int64_t process)
{
    return LK_MAP_FIND(reading->processes, struct lk_live_process,
                       (uintptr_t)lk_catalog_process(&reading->run->log->catalog, job, process));
}

static struct lk_live_thread_view *thread_of(struct live_reading *reading, const struct lk_processes_row *process,
                                             int64_t id)
{
    struct lk_live_thread_view fresh = {.process = process, id};
    struct lk_live_thread_view *thread =
        lk_map_entry(&reading->threads, lk_key_pair((uintptr_t)process, (uint64_t)id), &fresh, sizeof fresh);
    check(reading, thread);
    return thread;
}

static void find_processes(struct live_reading *reading)
{
    LK_EACH_ROW(&reading->run->log->catalog, processes, row) {
        struct lk_live_process process = {.row = row, lk_summary_job(reading->run->summary, row->job)};
        if (process.job && row->ending == LEKHA_ENDING_RUNNING &&
            check(reading, lk_map_entry(&reading->processes, (uintptr_t)row, &process, sizeof process)))
            thread_of(reading, row, row->pid);
    }
}

static void read_threads(struct live_reading *reading)
{
    const struct lk_live_thread *threads;
    size_t count = lk_spool_live_threads(reading->run->log, &threads);
    for (size_t i = 0; i < count; i++) {
        struct lk_live_process *process = process_of(reading, threads[i].job, threads[i].process);
        struct lk_live_thread_view *thread =
            process && threads[i].thread ? thread_of(reading, process->row, threads[i].thread) : NULL;
        const uint64_t totals[LK_LIVE_THREAD_MEASURES] = {threads[i].bytes_read, threads[i].bytes_written,
                                                          threads[i].calls_read, threads[i].calls_written};
        for (int measure = 0; process && measure < LK_LIVE_THREAD_MEASURES; measure++) {
            process->figures.totals[measure] += (double)totals[measure];
            if (thread)
                thread->figures.totals[measure] += (double)totals[measure];
        }
    }
    LK_EACH(const struct lk_thread_call, call, reading->run->summary->in_flight.calls) {
        bool is_shown = call->function && process_of(reading, call->process->job, call->process->process);
        struct lk_live_thread_view *thread = is_shown ? thread_of(reading, call->process, call->thread) : NULL;
        if (thread)
            thread->call = call;
    }
}

static void add_to_process(const struct live_reading *reading, enum lk_live_measure measure, int column)
{
    struct lk_records *records = &reading->run->summary->records;
    struct lk_live_process *process =
        process_of(reading, records->job->job, lk_records_cell(records, LK_COL_PROCESS).i);
    if (process)
        process->figures.totals[measure] += lk_or_zero(lk_amount(records, column));
}

static void read_tables(const struct live_reading *reading)
{
    struct lk_records *records = &reading->run->summary->records;
    for (lk_records_start(records, LK_TABLE(elapsed)); lk_records_next(records);) {
        for (int column = LK_COL(elapsed, write_time); column <= LK_COL(elapsed, metadata_time); column++)
            add_to_process(reading, LK_LIVE_IO_SECONDS, column);
        add_to_process(reading, LK_LIVE_MPI_SECONDS, LK_COL(elapsed, mpi_time));
    }
    for (lk_records_start(records, LK_TABLE(mpi_calls)); lk_records_next(records);) {
        add_to_process(reading, LK_LIVE_MPI_CALLS, LK_COL(mpi_calls, calls));
        add_to_process(reading, LK_LIVE_BYTES_SENT, LK_COL(mpi_calls, bytes_sent));
        add_to_process(reading, LK_LIVE_BYTES_SENT, LK_COL(mpi_calls, bytes_collective));
    }
}

static int compare_rows(const struct lk_processes_row *a, const struct lk_processes_row *b)
{
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE((uint64_t)a->rank, (uint64_t)b->rank) ?: LK_COMPARE(a->process, b->process);
}

static int by_process(const void *left, const void *right)
{
    return compare_rows(((const struct lk_live_process *)left)->row, ((const struct lk_live_process *)right)->row);
}

static int by_process_and_id(const void *left, const void *right)
{
    const struct lk_live_thread_view *a = left, *b = right;
    return compare_rows(a->process, b->process) ?: LK_COMPARE(a->id != a->process->pid, b->id != b->process->pid) ?: LK_COMPARE(a->id, b->id);
}

static void arrange_processes(struct live_reading *reading)
{
    struct lk_live_run *run = reading->run;
    LK_SORT(run->processes, struct lk_live_process, by_process);
    LK_SORT(run->threads, struct lk_live_thread_view, by_process_and_id);
    struct lk_live_thread_view *threads = LK_ITEMS(run->threads, struct lk_live_thread_view);
    size_t next = 0, count = LK_ITEM_COUNT(run->threads, struct lk_live_thread_view);
    for (int i = 0; i < LK_LIVE_MEASURES; i++)
        run->figures.rates[i] = reading->earlier ? 0 : LK_UNKNOWN;
    LK_EACH(struct lk_live_process, process, run->processes) {
        find_rates(reading, PROCESS, key_of(PROCESS, process->row, 0), &process->figures);
        for (int i = 0; i < LK_LIVE_MEASURES; i++) {
            run->figures.totals[i] += process->figures.totals[i];
            lk_add_known(&run->figures.rates[i], process->figures.rates[i]);
        }
        for (process->threads = &threads[next]; next < count && threads[next].process == process->row;
             next++, process->thread_count++)
            find_rates(reading, THREAD, key_of(THREAD, process->row, (uint64_t)threads[next].id),
                       &threads[next].figures);
    }
}

static int busiest_first(const void *left, const void *right)
{
    const struct lk_live_file *a = left, *b = right;
    return LK_COMPARE(lk_both_directions(b->rates), lk_both_directions(a->rates)) ?: LK_COMPARE(lk_both_directions(b->bytes), lk_both_directions(a->bytes)) ?: strcmp(a->name, b->name);
}

/* A file that was closed at the earlier view comes back with its old bytes, so its rate is bounded by the run's. */
static void find_files(struct live_reading *reading)
{
    struct lk_live_run *run = reading->run;
    struct lk_map files = {0};
    LK_EACH(const struct lk_item, item, run->summary->items[LK_FILES]) {
        struct lk_live_file *file =
            lk_both_directions(item->bytes) > 0
                ? lk_map_entry(&files, lk_name_id(item->name), &(struct lk_live_file){.name = item->name}, sizeof *file)
                : NULL;
        for (int direction = 0; file && direction < LK_DIRECTIONS; direction++)
            file->bytes[direction] += lk_or_zero(item->bytes[direction]);
    }
    check(reading, !files.items.failed);
    run->files = files.items;
    lk_index_free(&files.keys);
    LK_EACH(struct lk_live_file, file, run->files) {
        struct lk_live_figures figures = {.totals = {file->bytes[LEKHA_READ], file->bytes[LEKHA_WRITE]}};
        find_rates(reading, FILE_NAME, key_of(FILE_NAME, NULL, lk_name_id(file->name)), &figures);
        for (int direction = 0; direction < LK_DIRECTIONS; direction++)
            file->rates[direction] = fmin(figures.rates[direction], run->figures.rates[direction]);
    }
    LK_SORT(run->files, struct lk_live_file, busiest_first);
}

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static enum lekha_status read_run(struct lk_live_run *run, const struct lk_live_run *earlier, int fd)
{
    run->time = read_clock(CLOCK_MONOTONIC);
    run->age = lk_or_zero(read_clock(CLOCK_REALTIME) - (double)run->spool->start_ns / 1e9);
    run->interval = earlier ? run->time - earlier->time : LK_UNKNOWN;
    enum lekha_status status = lk_spool_open_live(fd, run->spool->path, &run->log);
    if (status != LEKHA_OK)
        return status;
    if (!(run->summary = malloc(sizeof *run->summary)))
        return LEKHA_NO_MEMORY;
    if ((status = lk_summary_read(run->log, run->summary)) != LEKHA_OK)
        return status;
    struct live_reading reading = {.run = run, earlier};
    find_processes(&reading);
    read_threads(&reading);
    read_tables(&reading);
    run->processes = reading.processes.items;
    run->threads = reading.threads.items;
    lk_index_free(&reading.processes.keys);
    lk_index_free(&reading.threads.keys);
    if (run->summary->records.status == LEKHA_OK) {
        arrange_processes(&reading);
        find_files(&reading);
    }
    return run->summary->records.status;
}

static void release_run(struct lk_live_run *run)
{
    lk_buffer_free(&run->processes);
    lk_buffer_free(&run->threads);
    lk_buffer_free(&run->files);
    if (run->summary)
        lk_summary_free(run->summary);
    free(run->summary);
    lekha_close(run->log);
    run->summary = NULL;
    run->log = NULL;
}

static bool is_chosen(const struct lk_running_spool *spool, const char *path)
{
    struct stat own, given;
    return !path || lk_will_write_log(spool, path) ||
           (stat(path, &given) == 0 && stat(spool->path, &own) == 0 && own.st_dev == given.st_dev &&
            own.st_ino == given.st_ino);
}

static const struct lk_live_run *find_run(const struct lk_live_view *view, const struct lk_running_spool *spool)
{
    LK_EACH(const struct lk_live_run, run, view->runs)
        if (strcmp(run->spool->path, spool->path) == 0 && run->spool->start_ns == spool->start_ns)
            return run;
    return NULL;
}

bool lk_live_view_read(struct lk_live_view *view, const struct lk_live_view *earlier, const char *log_path,
                       bool of_all_users)
{
    *view = (struct lk_live_view){0};
    bool has_memory = lk_list_running_spools(&view->spools, of_all_users);
    LK_EACH(const struct lk_running_spool, spool, view->spools) {
        int fd = has_memory && is_chosen(spool, log_path) ? lk_open_running_spool(spool) : -1;
        if (fd < 0)
            continue;
        struct lk_live_run run = {.spool = spool};
        enum lekha_status status = read_run(&run, find_run(earlier, spool), fd);
        close(fd);
        if (status == LEKHA_OK && lk_buffer_add(&view->runs, &run, sizeof run))
            continue;
        has_memory = status != LEKHA_OK && status != LEKHA_NO_MEMORY &&
                     lk_buffer_add(&view->faults, &run.log->error, sizeof run.log->error);
        release_run(&run);
        lk_map_free(&run.totals);
    }
    return has_memory;
}

void lk_live_view_release(struct lk_live_view *view)
{
    LK_EACH(struct lk_live_run, run, view->runs)
        release_run(run);
}

void lk_live_view_free(struct lk_live_view *view)
{
    lk_live_view_release(view);
    LK_EACH(struct lk_live_run, run, view->runs)
        lk_map_free(&run->totals);
    lk_buffer_free(&view->runs);
    lk_buffer_free(&view->faults);
    lk_running_spools_free(&view->spools);
}
