/* What the files share that make a job's totals anew from the events in a window of time. */
#ifndef LK_QUERY_WINDOW_CUT_H
#define LK_QUERY_WINDOW_CUT_H

#include "query/records/scan.h"
#include "query/views/view.h"

#include <math.h>

struct lk_cut_job {
    double from, until;
    bool has_window; /* It has a window of time that leaves out part of the job. */
    bool is_traced;
    bool is_rebuilt[LK_TABLE_COUNT]; /* The trace covers this table. */
};

/* The state of the view. */
struct lk_cut {
    struct lk_view view;
    struct lk_records records;          /* Scans the source, and holds the first failure. */
    struct lk_cut_job *jobs;            /* As in the catalog. */
    struct lk_map rows[LK_TABLE_COUNT]; /* The rows of the cut jobs, as row structs without text. */
    struct lk_index traced_files;       /* By job, table and id. */
    struct lk_map processes;            /* cut_elapsed.c has the type. */
};

/* The part of an event that lies in the window, and the share of its duration that this is. */
struct lk_clip {
    double start, end, share;
};

/* The classes are in order of precedence, as are the columns of `elapsed` and `activity`. */
enum lk_cut_class { LK_CUT_WRITE, LK_CUT_READ, LK_CUT_SYNC, LK_CUT_METADATA, LK_CUT_MPI, LK_CUT_STARTUP };

static inline struct lk_cut_job *lk_cut_job(const struct lk_cut *cut)
{
    return &cut->jobs[cut->records.job_index];
}

/* A key for the current row's job and process, to extend with lk_key_pair. */
static inline uint64_t lk_cut_owner(const struct lk_cut *cut)
{
    const struct lk_records *records = &cut->records;
    return lk_key_pair(lk_key_pair(records->job_index, (uint64_t)records->rank),
                       lk_records_cell(records, LK_COL_PROCESS).u);
}

/* cut.c. These two return false unless the job has a window and the times overlap it. The second takes an event. */
bool lk_cut_clip(const struct lk_cut_job *job, double start, double end, struct lk_clip *clip);
bool lk_cut_event(struct lk_cut *cut, struct lk_clip *clip);

/* Finds or adds a row of the current row's owner, whose other fields start absent. NULL if memory ran out. */
void *lk_cut_row(struct lk_cut *cut, const struct lekha_table *table, uint64_t key);

/* Adds to a field that may be absent. */
static inline void lk_cut_count(int64_t *field, int64_t amount)
{
    *field = (*field < 0 ? 0 : *field) + (amount < 0 ? 0 : amount);
}

/* cut_files.c */
void lk_cut_files(struct lk_cut *cut);
uint64_t lk_cut_file_key(const struct lk_cut *cut, const struct lekha_table *table, uint64_t id);

/* cut_calls.c. Regions come before the files, whose events add to them. MPI comes last, with all calls in flight. */
void lk_cut_annotations(struct lk_cut *cut);
void lk_cut_add_to_region(struct lk_cut *cut, int direction, int64_t bytes, double seconds);
void lk_cut_mpi(struct lk_cut *cut);

/* cut_elapsed.c. The first comes before all calls are added, and the last after. */
void lk_cut_start_elapsed(struct lk_cut *cut);
void lk_cut_add_time(struct lk_cut *cut, enum lk_cut_class class, struct lk_clip clip);
void lk_cut_finish_elapsed(struct lk_cut *cut);

/* By the name of an MPI function, or of a kind of call on a file. */
enum lk_cut_class lk_cut_class_of(const char *function);

#endif
