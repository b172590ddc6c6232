/* What the three layouts share: the step of each moment, and the numbers that stand for programs, threads and names. */
#ifndef LK_EXPORT_ADIOS_FRAMES_H
#define LK_EXPORT_ADIOS_FRAMES_H

#include "base/map.h"
#include "export/adios.h"
#include "export/adios/bp.h"
#include "query/sort.h"

struct lk_frame_end {
    int64_t step;
    double time; /* Since the start of its job. */
    int64_t resident, peak_resident;
};

/* One for each process of any state of the job. */
struct lk_framed_process {
    int64_t shift; /* Added to its steps, if it began after those were written. */
    bool has_shift;
    size_t frames_rated; /* The metrics below are as of that many frames. */
    double operations, seconds, latest_rate;

    /* The rest is of the current log. */
    int64_t job, process, rank;
    const struct lk_processes_row *row; /* NULL if the catalog lacks it. */
    struct lk_buffer frames;            /* struct lk_frame_end, by rising time. */
    bool has_interval;
    int64_t job_start_ns; /* Since 1970. */
};

enum lk_trace_array { LK_TIMER_ROWS, LK_COUNTER_ROWS, LK_MESSAGE_ROWS, LK_TRACE_ARRAYS };

/* A thread's rows of each array of the trace: in the current log, and in the file. */
struct lk_rows_done {
    uint64_t met[LK_TRACE_ARRAYS], written[LK_TRACE_ARRAYS];
};

struct lk_framed_thread {
    uint32_t process;
    int64_t id;
    bool is_numbered;
    uint64_t numbers[3]; /* Program, rank and thread, as rows begin. */
    struct lk_rows_done done;
};

/* A job may hold launchers and scripts too. Its program is the one that calls lekha_frame, or else rank 0's. */
struct lk_job_program {
    const char *executable;
    bool calls_frames;
};

struct lk_adios {
    struct lk_adios_options options;
    struct lk_bp bp;
    int64_t next_step; /* All below it are written. */

    struct lk_map processes, threads;
    struct lk_index programs, ranks, timers, counters, event_types;
    struct lk_map threads_of_ranks; /* uint64_t: the highest number given so far. */
    uint64_t thread_count, described_threads;
    struct lk_map totals; /* Of the layout. */

    /* Of the current log. */
    struct lekha_log *log;
    int64_t limit;
    struct lk_map known;            /* uint32_t by job and process: its place in `processes`. */
    struct lk_map programs_of_jobs; /* struct lk_job_program. */
    struct lk_buffer steps; /* struct lk_frame_end: each step that a frame has, and its latest end since 1970. */
};

/* The item of a key, which is zeroed if it is new; NULL, and a noted failure, if memory ran out. */
void *lk_adios_entry(struct lk_adios *adios, struct lk_map *map, uint64_t key, size_t size);

/* Hands each row struct of a table to `take`, until there is a failure. */
void lk_adios_scan(struct lk_adios *adios, const struct lekha_table *table,
                   void (*take)(struct lk_adios *, const void *row, void *context), void *context);

/* Notes a failure whose message is in the log. */
void lk_adios_note_log(struct lk_adios *adios, enum lekha_status status);

static inline struct lk_framed_process *lk_framed_process_at(const struct lk_adios *adios, size_t index)
{
    return &LK_ITEMS(adios->processes.items, struct lk_framed_process)[index];
}

static inline struct lk_framed_thread *lk_framed_thread_at(const struct lk_adios *adios, size_t index)
{
    return &LK_ITEMS(adios->threads.items, struct lk_framed_thread)[index];
}

/* The layouts' integers have no sign: what is below 0 becomes 0, and what is too large the largest. */
static inline uint64_t lk_adios_whole(double value)
{
    return value >= 0x1p64 ? UINT64_MAX : value > 0 ? (uint64_t)value : 0;
}

/* steps.c */
void lk_adios_load_frames(struct lk_adios *adios, struct lekha_log *log);

/* The place in `threads`; -1, and a noted failure, if memory ran out. */
ssize_t lk_adios_thread(struct lk_adios *adios, int64_t job, int64_t process, int64_t rank, int64_t thread);

/* The step that takes a moment of a process. It is never one that is written. */
int64_t lk_adios_step_of(const struct lk_adios *adios, const struct lk_framed_process *process, double time);

/* The same, and the latest moment that the step takes. */
int64_t lk_adios_step_until(const struct lk_adios *adios, const struct lk_framed_process *process, double time,
                            double *until);

/* The first step of a frame that is not written yet, if it is below the limit; else INT64_MAX. */
int64_t lk_adios_next_framed_step(const struct lk_adios *adios);

/* numbers.c: each of these gives the next number, with its attribute, to what is new. Call them within a step. */
uint64_t lk_adios_number(struct lk_adios *adios, struct lk_index *index, const char *kind, uint64_t key,
                         const char *name);
uint64_t lk_adios_number_program(struct lk_adios *adios, const struct lk_framed_process *process);
const uint64_t *lk_adios_number_thread(struct lk_adios *adios, struct lk_framed_thread *thread);

const char *lk_adios_program_name(const struct lk_adios *adios, int64_t job);

/* The scalars that count what has been numbered so far, except event types and metrics. */
void lk_adios_put_counts(struct lk_adios *adios);

/* The layouts. Each writes the steps from `next_step` to `limit`. */
void lk_adios_write_trace(struct lk_adios *adios);
void lk_adios_write_metrics(struct lk_adios *adios);
void lk_adios_write_profile(struct lk_adios *adios);

/* totals.c: the running totals of regions and counters, step by step. */
enum { LK_TOTAL_VALUES = 5 };

struct lk_total {
    int64_t step, thread;
    uint64_t id;
    int64_t is_counter;
    double time;
    /* Calls, inclusive and exclusive time, bytes read and written; or samples, minimum, maximum, sum and squares. */
    double values[LK_TOTAL_VALUES], last;
};

struct lk_totals_stream {
    struct lk_sorter *sorter;
    struct lekha_batch pending;
    const struct lekha_batch *batch;
    size_t next;
};

/* With `counter`, only those of that counter. At the end of a job, the final totals follow those of the frames. */
void lk_totals_stream_open(struct lk_adios *adios, struct lk_totals_stream *stream, const uint64_t *counter);

/* The step of the next change; INT64_MAX if none is left. */
int64_t lk_totals_stream_step(struct lk_totals_stream *stream);

/* Brings adios->totals, of struct lk_total, up to the end of a step. Returns whether a final total changed any. */
bool lk_totals_stream_apply(struct lk_adios *adios, struct lk_totals_stream *stream, int64_t step);
void lk_totals_stream_close(struct lk_adios *adios, struct lk_totals_stream *stream);

#endif
