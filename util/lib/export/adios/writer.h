/* What the three layouts share: the step of each point in time, and the numbers that stand for programs, threads and
 * names. */
#ifndef LK_EXPORT_ADIOS_WRITER_H
#define LK_EXPORT_ADIOS_WRITER_H

#include "base/map.h"
#include "base/sort.h"
#include "export/adios.h"
#include "export/adios/bp.h"
#include "model/rows.h"

struct lk_frame_end {
    int64_t step;
    double time; /* Since the start of its job. */
    int64_t resident, peak_resident;
};

/* A process of the current log, or of an earlier reading of a running job's spool. */
struct lk_adios_process {
    int64_t shift; /* Added to its steps, if it began after those were written. */
    bool has_shift;
    size_t frames_rated; /* How many of its frames the three metrics below include. */
    double operations, seconds, latest_rate;

    /* The rest is of the current log. */
    int64_t job, process, rank;
    const struct lk_processes_row *row; /* NULL if the catalog lacks it. */
    struct lk_buffer frames;            /* struct lk_frame_end, by rising time. */
    bool has_interval;
    int64_t job_start_ns; /* Since 1970. */
};

enum lk_trace_array { LK_TIMER_ROWS, LK_COUNTER_ROWS, LK_MESSAGE_ROWS, LK_TRACE_ARRAYS };

/* For each array of the trace, how many rows of a thread were seen in the current log, and are in the file. */
struct lk_row_progress {
    uint64_t seen[LK_TRACE_ARRAYS], written[LK_TRACE_ARRAYS];
};

struct lk_adios_thread {
    uint32_t process;
    int64_t id;
    bool is_numbered;
    uint64_t numbers[3]; /* Program, rank and thread: the first three columns of its rows. */
    struct lk_row_progress progress;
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
    struct lk_map threads_of_ranks; /* By program and rank: the thread numbers given so far. */
    uint64_t thread_count, described_threads;
    struct lk_map totals; /* struct lk_total, as of the last step that was written. */

    /* Of the current log. */
    struct lekha_log *log;
    int64_t limit;
    struct lk_map process_places;   /* uint32_t, by job and process: its place in `processes`, plus 1. */
    struct lk_map programs_of_jobs; /* struct lk_job_program. */
    struct lk_buffer steps; /* struct lk_frame_end: each step that a frame has, and its latest end since 1970. */
};

/* The item of a key, which is zeroed if it is new; NULL, and a noted failure, if memory ran out. */
void *lk_adios_entry(struct lk_adios *adios, struct lk_map *map, uint64_t key, size_t size);

/* Notes a failure whose message is in the log. */
void lk_adios_note_log(struct lk_adios *adios, enum lekha_status status);

static inline struct lk_adios_process *lk_adios_process_at(const struct lk_adios *adios, size_t index)
{
    return &LK_ITEMS(adios->processes.items, struct lk_adios_process)[index];
}

static inline struct lk_adios_thread *lk_adios_thread_at(const struct lk_adios *adios, size_t index)
{
    return &LK_ITEMS(adios->threads.items, struct lk_adios_thread)[index];
}

/* The layouts' integers have no sign: what is below 0 becomes 0, and what is too large the largest. */
static inline uint64_t lk_adios_unsigned(double value)
{
    return value >= 0x1p64 ? UINT64_MAX : value > 0 ? (uint64_t)value : 0;
}

/* steps.c */
void lk_adios_load_frames(struct lk_adios *adios, struct lekha_log *log);

/* The place in `threads`; -1, and a noted failure, if memory ran out. */
ssize_t lk_adios_find_thread(struct lk_adios *adios, int64_t job, int64_t process, int64_t rank, int64_t thread);

/*
 * Returns the step for a time of a process, which is never one that is already written. `until` is set to the latest
 * time that has the same step.
 */
int64_t lk_adios_step_at(const struct lk_adios *adios, const struct lk_adios_process *process, double time,
                         double *until);

/* The first step of a frame that is not written yet, if it is below the limit; else INT64_MAX. */
int64_t lk_adios_next_framed_step(const struct lk_adios *adios);

/* numbers.c: each of these gives the next number, with its attribute, to what is new. Call them within a step. */
uint64_t lk_adios_number(struct lk_adios *adios, struct lk_index *index, const char *kind, uint64_t key,
                         const char *name);
uint64_t lk_adios_number_program(struct lk_adios *adios, const struct lk_adios_process *process);
const uint64_t *lk_adios_number_thread(struct lk_adios *adios, struct lk_adios_thread *thread);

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
    int64_t step; /* This, which is never negative, and the next are the sort key. */
    uint64_t time_key;
    int64_t thread;
    uint64_t id, is_counter;
    /* Calls, inclusive and exclusive time, bytes read and written; or samples, minimum, maximum, sum and squares. */
    double values[LK_TOTAL_VALUES], last;
};

/* The new values of totals, in order of step and time. */
struct lk_total_changes {
    struct lk_record_sorter sorter;
    struct lk_sorted_reader reader;
    const struct lk_total *next; /* NULL if none is left. */
};

/* With `counter`, takes only that counter. Once the job has ended, the final totals follow those of the frames. */
void lk_total_changes_open(struct lk_adios *adios, struct lk_total_changes *changes, const uint64_t *counter);

/* Brings adios->totals up to the end of a step. Returns whether a final total differed from that of the last frame. */
bool lk_total_changes_apply(struct lk_adios *adios, struct lk_total_changes *changes, int64_t step);

/* Also accepts zeroed changes. */
void lk_total_changes_close(struct lk_adios *adios, struct lk_total_changes *changes);

#endif
