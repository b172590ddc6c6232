/* Reads the jobs that a filter keeps: one row after another, or ranges of them on all processors. */
#ifndef LK_DATABASE_ARCHIVE_JOB_ROWS_H
#define LK_DATABASE_ARCHIVE_JOB_ROWS_H

#include "database/archive.h"

#include <sqlite3.h>
#include <string.h>

/* The jobs are always divided into this many ranges, so that sums are rounded alike on every machine. */
enum { LK_JOB_RANGES = 16 };

/* In `columns`, job_totals is called t, job_filesystems fs and job_findings f. */
struct lk_job_scan {
    enum lk_job_rows_kind { LK_ROW_PER_JOB, LK_ROW_PER_FILESYSTEM, LK_ROW_PER_FINDING } kind;
    const char *columns;

    /* Gets the rows of one range by rising job, with that range's state. It returns false if memory ran out. */
    bool (*take)(void *state, sqlite3_value **row);
    void *states;      /* An array of LK_JOB_RANGES, by rising job. Each is used by one thread at a time. */
    size_t state_size; /* Or 0: all ranges share one state, and are read in order. */
};

enum lekha_status lk_scan_jobs(struct lekha_log *index, const struct lk_job_filter *filter,
                               const struct lk_job_scan *scan);

/* LK_UNKNOWN for NULL. */
static inline double lk_sql_number(sqlite3_value *value)
{
    double number = sqlite3_value_double(value);
    return number || sqlite3_value_type(value) != SQLITE_NULL ? number : LK_UNKNOWN;
}

static inline int64_t lk_sql_integer(sqlite3_value *value)
{
    int64_t number = sqlite3_value_int64(value);
    return number || sqlite3_value_type(value) != SQLITE_NULL ? number : LK_UNKNOWN;
}

/* It lasts until the next row. */
static inline const char *lk_sql_text(sqlite3_value *value)
{
    return (const char *)sqlite3_value_text(value);
}

/* Replaces `*text`, which may be NULL, by a copy. Returns false if memory ran out. */
static inline bool lk_keep_text(struct lk_arena *texts, const char **text)
{
    return !*text || (*text = lk_arena_text(texts, *text, strlen(*text)));
}

/*
 * Visits the parts of jobs in order, with these keys. A part is a job, or what it did on one file system if the keys or
 * the filter name file systems. Its texts last only for the visit, which returns false if memory ran out.
 */
enum lekha_status lk_visit_job_parts(struct lekha_log *index, const struct lk_job_filter *filter, unsigned keys,
                                     bool (*visit)(void *context, const struct lk_job_group *part), void *context);

/* `part` may also be a group of later jobs. */
void lk_add_job_part(struct lk_job_group *group, const struct lk_job_group *part);

/* The parts of lk_archive_report_read. */
enum lekha_status lk_read_job_groups(struct lk_archive_report *report);
enum lekha_status lk_read_finding_costs(struct lk_archive_report *report);
enum lekha_status lk_find_slower_runs(struct lk_archive_report *report);
enum lekha_status lk_read_load(struct lk_archive_report *report);

#endif
