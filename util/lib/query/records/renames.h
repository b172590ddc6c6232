/*
 * Following files through renames and links, whichever process or job made them.
 *
 * A row of a log is kept under the name by which its file was opened. The times of its opens tell which renames of that
 * name were the file's own. If one row covers several files, as when a process writes ckpt.tmp again and again and
 * gives it a new name each time, it is shared out by their sizes.
 */
#ifndef LK_QUERY_RECORDS_RENAMES_H
#define LK_QUERY_RECORDS_RENAMES_H

#include "query/records/scan.h"

/* Seconds since 1970. */
struct lk_interval {
    double first, last;
};

/* Infinite where the job does not say. */
struct lk_interval lk_job_interval(const struct lk_jobs_row *job);

/* One process's renames or links of one name to another. */
struct lk_rename {
    uint64_t from, to;
    const struct lk_jobs_row *job;
    enum lekha_rename_kind kind;
    bool is_timed; /* If not, as in Darshan's logs, `when` is all of its job, and it may be of a folder. */
    struct lk_interval when;
    double calls, bytes;
};

/* A name that some of a row's I/O ends under. It lasts as long as the renames do. */
struct lk_later_name {
    uint64_t id;
    const char *name;
    double share;
};

/* Starts zeroed. The caller may set the first two members. */
struct lk_renames {
    bool (*stops_at)(const void *context, uint64_t id, const char *name); /* A name that is not followed further. */
    const void *context;

    struct lekha_log *log;
    struct lk_buffer all;   /* struct lk_rename. */
    struct lk_buffer found; /* struct lk_later_name: the result of lk_renames_follow. An id may be in it twice. */

    struct lk_buffer steps;
    struct lk_map first_steps, names;
    struct lk_arena texts;
    bool has_folders;
    size_t work_left;
};

/* Notes any failure in records->status. */
void lk_renames_load(struct lk_renames *renames, struct lk_records *records);

/* Whether a name, or a folder above it, was ever renamed. */
bool lk_renames_concern(const struct lk_renames *renames, uint64_t id);

/*
 * When a row of records or events opened its file. A row without times gives its process's start, and -INFINITY. The
 * batch needs its owner columns and its times.
 */
struct lk_interval lk_row_opens(const struct lekha_log *log, const struct lekha_batch *batch, size_t row);

/*
 * Fills `found` for the file or files that were opened under a name in that interval, and got that many bytes. The
 * shares add up to 1. `job` is NULL for any job. False if memory ran out.
 */
bool lk_renames_follow(struct lk_renames *renames, const struct lk_jobs_row *job, uint64_t id, struct lk_interval opens,
                       double bytes_written);

void lk_renames_free(struct lk_renames *renames);

#endif
