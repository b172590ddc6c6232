/* Runs a SELECT over the jobs that a filter keeps. */
#ifndef LK_DATABASE_ARCHIVE_JOB_ROWS_H
#define LK_DATABASE_ARCHIVE_JOB_ROWS_H

#include "database/archive.h"

#include <sqlite3.h>

/* Starts as {index, filter}. After a failure, which is in index->error, there are no more rows. */
struct lk_job_rows {
    struct lekha_log *index;
    const struct lk_job_filter *filter;
    sqlite3_stmt *statement;
    enum lekha_status status;
};

/*
 * `select` ends with its FROM, in which `job_totals` is called t. If it has `job_filesystems`, that is called fs, and
 * `has_filesystems` is set. With a path in the filter, the table `touched` has each job's bytes there. `tail` follows
 * the conditions.
 */
void lk_job_rows_start(struct lk_job_rows *rows, const char *select, bool has_filesystems, const char *tail);
bool lk_job_rows_next(struct lk_job_rows *rows);
enum lekha_status lk_job_rows_end(struct lk_job_rows *rows);

/* Takes the result of something that allocates. */
bool lk_job_rows_check(struct lk_job_rows *rows, bool has_memory);

/* LK_UNKNOWN for NULL. */
static inline double lk_row_number(const struct lk_job_rows *rows, int column)
{
    sqlite3_value *value = sqlite3_column_value(rows->statement, column);
    return sqlite3_value_type(value) == SQLITE_NULL ? LK_UNKNOWN : sqlite3_value_double(value);
}

static inline int64_t lk_row_integer(const struct lk_job_rows *rows, int column)
{
    sqlite3_value *value = sqlite3_column_value(rows->statement, column);
    return sqlite3_value_type(value) == SQLITE_NULL ? LK_UNKNOWN : sqlite3_value_int64(value);
}

/* It lasts until the next row. */
static inline const char *lk_row_text(const struct lk_job_rows *rows, int column)
{
    return (const char *)sqlite3_column_text(rows->statement, column);
}

/* A copy of a text, which may be NULL. */
const char *lk_job_rows_keep(struct lk_job_rows *rows, struct lk_arena *texts, const char *text);

/*
 * Starts a scan of the parts of jobs, with these keys. A part is a job, or what it did on one file system if the keys
 * or the filter name file systems.
 */
void lk_job_parts_start(struct lk_job_rows *rows, unsigned keys);
struct lk_job_group lk_job_part(const struct lk_job_rows *rows, unsigned keys);
void lk_add_job_part(struct lk_job_group *group, const struct lk_job_group *part);

/* The parts of lk_archive_report_read. */
enum lekha_status lk_read_job_groups(struct lk_archive_report *report);
enum lekha_status lk_read_finding_costs(struct lk_archive_report *report);
enum lekha_status lk_find_slower_runs(struct lk_archive_report *report);
enum lekha_status lk_read_load(struct lk_archive_report *report);

#endif
