/*
 * A view is a log that is computed from another, its source, which it owns.
 *
 * A function that makes one takes a `struct lekha_log **`, and replaces the log there unless the view would change
 * nothing. Whether it fails or not, that log has the message, the damage and the remarks, and is the one to close.
 */
#ifndef LK_QUERY_VIEWS_H
#define LK_QUERY_VIEWS_H

#include "model/log.h"

struct lk_rank_range {
    int64_t first, last;
};

/* A row must meet every condition that is set, and any one entry of a list. A zeroed selection keeps everything. */
struct lk_selection {
    bool has_modules;
    bool tables[LK_TABLE_COUNT];
    struct lk_buffer module_lists; /* const char *: those modules as the user named them, for the selection's note. */
    unsigned layers;               /* Of the trace: bit n stands for layer n. */
    struct lk_buffer paths;        /* const char *: shell patterns. */
    struct lk_buffer ids;          /* uint64_t: files by id, which count as further entries of `paths`. */
    struct lk_buffer components;   /* const char *: shell patterns. */
    struct lk_buffer ranks;        /* struct lk_rank_range. */
    bool has_times;
    double from, until; /* Seconds since the start of the row's job. */

    /*
     * Set by lk_select_for_summary. The tables `elapsed` and `activity` are then selected by rank and component alone,
     * and the selected ranks get their estimated part of each row of all ranks.
     */
    bool is_for_summary;
};

/* Adds a module or table by name, in any letter case; false if there is none such. */
bool lk_selection_add_module(struct lk_selection *selection, const char *name);

/* Adds a condition as users write it, such as "rank" and "0,4-7". `value` must outlast the selection. */
enum lekha_status lk_selection_add(struct lk_selection *selection, const char *option, const char *value,
                                   struct lk_error *error);

/* Whether it sets any condition. `selection` may be NULL. */
bool lk_is_selecting(const struct lk_selection *selection);

/*
 * Whether the table's rows are totals over the run. That holds if the schema sums any of its columns, so a new table is
 * never passed off as cut to a window. A few such tables have their own times or only describe the run.
 */
bool lk_holds_totals(const struct lekha_table *table);

/* The part of a log that meets the conditions of docs/logs.md. The selection's lists must outlast the
 * scans. Each job gets a note of it; see views/selection_note.h. */
enum lekha_status lk_select(struct lekha_log **log, const struct lk_selection *selection);

/* In each case, the processes that share a rank in a job of ours combine into that rank's record. */
enum lk_reduction {
    LK_REDUCE_PER_RANK, /* No more than that. */
    LK_REDUCE_MPI,      /* In our own MPI jobs, a record that every rank has becomes one of rank -1,
                           unless the job's metadata has shared_reduction=off. */
    LK_REDUCE_ALL,      /* So it does in every job, as darshan-merge --shared-redux has it. */
};

/*
 * Records as Darshan keeps them: one for each rank and file, or one of rank -1 for a file that every rank has.
 * New rows of rank -1 come first; others keep their order.
 * Only Darshan's modules are reduced over ranks, and of those not HEATMAP, APMPI and APXC. Events stay as they are.
 */
enum lekha_status lk_reduce(struct lekha_log **log, enum lk_reduction reduction);

/*
 * A log of several jobs seen as one, job 0, as Darshan's text and format need it.
 * Reduce and select first, as both need the jobs.
 *
 * The job starts with the earliest and ends with the latest, and times count from that start. The ranks and processes
 * of each job follow those of the jobs before it; rank -1 stays. Heatmaps are re-binned to at most 200 bins of
 * one width. The command and the ids are those of the first job.
 */
enum lekha_status lk_flatten(struct lekha_log **log);

/* What is added to a job's ranks, process numbers and times. */
struct lk_placement {
    int64_t first_rank, first_process;
    double delay;
};

/* For a job of the log that `flat` was made from. Zeros if lk_flatten left that log as it was. */
struct lk_placement lk_flatten_placement(const struct lekha_log *flat, int64_t job);

/* Without a view: sets `first_rank` and `delay` for each job of a catalog that has some, and returns the one job. */
struct lk_jobs_row lk_place_jobs(const struct lk_catalog *from, struct lk_placement *placements);

/* docs/logs.md says what each covers. */
enum lk_secret {
    LK_SECRET_UID = 1,
    LK_SECRET_JOB_ID = 2,
    LK_SECRET_COMMANDS = 4,
    LK_SECRET_NAMES = 8,
    LK_SECRET_SITE = 16, /* Hosts, mounts and metadata. Only together with the names. */
    LK_SECRET_ALL = 31,
};

/*
 * Replaces what could identify people, hosts or files by keyed hashes. `secrets` is a sum of the above. If `key` is
 * NULL, a random one is drawn and never stored. Hiding all secrets clears log->is_private.
 */
enum lekha_status lk_anonymise(struct lekha_log **log, unsigned secrets, const uint64_t *key);

#endif
