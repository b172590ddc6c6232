/* The load of an archive over calendar time, and its leading jobs, in memory that does not grow with the jobs. */
#ifndef LK_DATABASE_ARCHIVE_LOAD_H
#define LK_DATABASE_ARCHIVE_LOAD_H

#include "database/archive.h"

#include <stdlib.h>

enum lk_load_measure {
    LK_LOAD_IO_NODE_HOURS,
    LK_LOAD_WRITTEN,
    LK_LOAD_READ,
    LK_LOAD_NODE_HOURS,
    LK_LOAD_JOBS,
    LK_LOAD_MEASURES
};

enum {
    LK_LOAD_GROUPINGS = 3, /* The first groupings of lk_archive_overview: users, programs and file systems. */
    LK_LOAD_SERIES = 16,   /* Of each, this many leading groups have a series, and one more stands for all others. */
    LK_MAX_LOAD_BINS = 800,
    LK_MAX_LEADING_JOBS = 1500,
};

/* Bins count from the last Monday before 1970, so that those of seven days are the calendar's weeks. */
#define LK_LOAD_ORIGIN (-3 * 86400.0)

/* A job's amounts are spread evenly over its run, but the job itself counts where it began. */
struct lk_load_bin {
    int64_t number;
    double amounts[LK_LOAD_GROUPINGS][LK_LOAD_SERIES + 1][LK_LOAD_MEASURES];
};

/* A zeroed one is empty. */
struct lk_archive_load {
    size_t *orders[LK_LOAD_GROUPINGS]; /* The numbers of all groups, with the leaders by each measure first. */
    double step;                       /* The seconds of a bin: as few as LK_MAX_LOAD_BINS allow. */
    struct lk_map bins;                /* struct lk_load_bin, by rising number: only those in which a job ran. */
    struct lk_dates starts;            /* Of the first job in a bin, and of the last. */
    double undated_jobs;               /* Their start is unknown, so they are in no bin. */
    struct lk_buffer leaders;          /* struct lk_job_group of one job each, the leaders by each measure first. */
};

static inline void lk_archive_load_free(struct lk_archive_load *load)
{
    for (int i = 0; i < LK_LOAD_GROUPINGS; i++)
        free(load->orders[i]);
    lk_map_free(&load->bins);
    lk_buffer_free(&load->leaders);
}

/* Room for a row of any of the four derived tables. */
union lk_derived_row {
    struct lk_job_totals_row totals;
    struct lk_job_filesystems_row filesystem;
    struct lk_job_files_row file;
    struct lk_job_findings_row finding;
};

/* Visits up to `limit` rows that a derived table has for a job, the costliest first. Texts last only for the visit. */
enum lekha_status lk_archive_visit_job(struct lekha_log *index, int64_t job, const struct lekha_table *table, int limit,
                                       void (*visit)(void *context, const union lk_derived_row *row), void *context);

#endif
