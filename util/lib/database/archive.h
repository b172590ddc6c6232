/*
 * What an index says of many jobs: who loads which file system, what the findings cost, and what got slower.
 * docs/site.md gives the rules. A number that no job recorded is LK_UNKNOWN, and text is the users' own.
 */
#ifndef LK_DATABASE_ARCHIVE_H
#define LK_DATABASE_ARCHIVE_H

#include "query/records/scan.h"
#include "report/comparison.h"
#include "report/job_counts.h"

/* Seconds since 1970: `from` is part of it, and `until` is not. Either may be infinite. */
struct lk_dates {
    double from, until;
};

/* A job must meet every condition that is set, and any one entry of a list. A zeroed filter keeps all jobs. */
struct lk_job_filter {
    struct lk_buffer uids;                 /* int64_t */
    struct lk_buffer programs, components; /* const char *: shell patterns. */
    struct lk_buffer filesystems; /* const char *: patterns of a mount point or a type. Only their I/O counts. */
    const char *touched;          /* A file or a folder, or a pattern of either. */
    const char *touched_alias;    /* Another path of the same, which counts as well; or NULL. */
    bool has_dates;
    struct lk_dates dates; /* Of a job's start. */
};

/* The last three are periods in UTC, of which a grouping has at most one. */
enum lk_group_key {
    LK_BY_USER = 1,
    LK_BY_PROGRAM = 2,
    LK_BY_FILESYSTEM = 4,
    LK_BY_COMPONENT = 8,
    LK_BY_DAY = 16,
    LK_BY_WEEK = 32,
    LK_BY_MONTH = 64,
    LK_BY_PERIOD = LK_BY_DAY | LK_BY_WEEK | LK_BY_MONTH,
};

/* Some jobs added up, as if they ran one after another. Fields that are no key of the grouping are -1 or NULL. */
struct lk_job_group {
    int64_t uid, period; /* The period's start; -1 too if the jobs' start is unknown. */
    const char *program, *mount, *component;

    double jobs, ranks, run_time, io_time, mpi_time, bytes[LK_DIRECTIONS];
    double node_hours, io_node_hours; /* The second counts each job's share of I/O. */
    struct lk_dates starts;           /* Of the first job and the last. */
    int64_t last_job;                 /* So that a job with several file systems counts once. */
};

static const struct lk_job_group lk_no_jobs = {
    LK_UNKNOWN, LK_UNKNOWN, .run_time = LK_UNKNOWN,   LK_UNKNOWN, LK_UNKNOWN, {LK_UNKNOWN, LK_UNKNOWN},
    LK_UNKNOWN, LK_UNKNOWN, {LK_UNKNOWN, LK_UNKNOWN}, LK_UNKNOWN};

struct lk_grouping_of_jobs {
    unsigned keys;        /* Of enum lk_group_key. */
    struct lk_map groups; /* struct lk_job_group, by rising period and then by falling weight. */
};

/* One kind of finding in the jobs of one program. The texts are those of the job that it costs most. */
struct lk_finding_cost {
    const char *kind, *program, *title, *text, *remedy, *culprit, *site, *log, *component;
    double jobs, node_hours;
    double worst_node_hours, seconds, share; /* Of that job. */
    int64_t worst_row;
};

/* Runs are comparable if they have the same user, program and number of ranks, and move about as many bytes. */
struct lk_like_runs {
    int64_t uid, ranks;
    const char *program;
    double runs[LK_VERSIONS];
    double medians[LK_VERSIONS][LK_METRICS];
    double changed_at; /* The start of the first later run. */
    double node_hours; /* That the later runs took beyond the earlier median; below 0 if they got faster. */
};

enum { LK_MAX_GROUPINGS = 6 };

/* The caller zeroes it, and then says what it wants in the first fields. */
struct lk_archive_report {
    const struct lk_job_filter *filter;
    struct lk_grouping_of_jobs groupings[LK_MAX_GROUPINGS]; /* Those with keys are filled. */
    bool wants_findings, wants_slower, wants_counts;
    size_t top; /* Findings beyond these have only their kind, program and numbers. */
    struct lk_archive_load
        *load; /* If set, it is filled, which needs the groupings of the overview. See archive/load.h. */

    struct lekha_log *index;
    struct lk_job_group total;
    struct lk_job_counts counts; /* These two need `wants_counts`. */
    struct lk_map notices;       /* struct lk_caveat: the jobs that have each kind of notice. */
    struct lk_map findings;      /* struct lk_finding_cost, by falling node hours. */
    struct lk_buffer slower;     /* struct lk_like_runs, likewise. */
    size_t bad_logs;             /* In the whole index: those that are damaged or cannot be read. */
    size_t pending;              /* Jobs that an interrupted lekha-index has left incomplete. */
    struct lk_arena texts;
};

/* The request for all but the list of jobs. */
static inline struct lk_archive_report lk_archive_overview(const struct lk_job_filter *filter, bool has_components)
{
    return (struct lk_archive_report){filter,
                                      {{.keys = LK_BY_USER},
                                       {.keys = LK_BY_PROGRAM},
                                       {.keys = LK_BY_FILESYSTEM},
                                       {.keys = has_components ? LK_BY_COMPONENT : 0}},
                                      .wants_findings = true,
                                      .wants_slower = true,
                                      .wants_counts = true};
}

/* Failures of the functions here are in index->error; of a comparison, in that of the later index. */
enum lekha_status lk_archive_report_read(struct lekha_log *index, struct lk_archive_report *report);

static inline void lk_archive_report_free(struct lk_archive_report *report)
{
    for (int i = 0; i < LK_MAX_GROUPINGS; i++)
        lk_map_free(&report->groupings[i].groups);
    lk_map_free(&report->notices);
    lk_map_free(&report->findings);
    lk_buffer_free(&report->slower);
    lk_arena_free(&report->texts);
}

struct lk_listed_job {
    struct lk_job_totals_row totals;     /* Its texts last only for the visit. */
    double touched_bytes[LK_DIRECTIONS]; /* In the files that the filter names. */
    bool is_uncertain;                   /* It used files in a folder above those, and the index does not list which. */
};

/* Visits the jobs in order of start. */
enum lekha_status lk_archive_list_jobs(struct lekha_log *index, const struct lk_job_filter *filter,
                                       void (*visit)(void *context, const struct lk_listed_job *job), void *context);

enum lk_unlike_reason {
    LK_OTHER_BYTES, /* The other side has runs of that user, program and ranks, but none with about as many bytes. */
    LK_ONE_SIDE,    /* It has no finished run of them at all. */
    LK_UNFINISHED,  /* These runs did not finish, or their run time is unknown. */
};

/* The runs of a user, a program and a number of ranks that have no like run on the other side, for one reason. */
struct lk_unlike_runs {
    int64_t uid, ranks;
    const char *program; /* NULL if unknown. */
    enum lk_unlike_reason reason;
    double runs[LK_VERSIONS];
    double seconds[LK_VERSIONS], bytes[LK_VERSIONS]; /* Medians of the run time and of the bytes moved. */
};

/* Two sets of jobs, compared by their like runs. The caller zeroes it and fills the first two fields. */
struct lk_period_comparison {
    struct lekha_log *indexes[LK_VERSIONS];
    struct lk_job_filter filters[LK_VERSIONS];

    struct lk_buffer pairs;       /* struct lk_like_runs that have runs on both sides, the largest change first. */
    struct lk_buffer unlike;      /* struct lk_unlike_runs: all other runs, by reason and then the most first. */
    struct lk_difference total;   /* What as many runs as the later side has take at each side's medians. */
    double jobs[LK_VERSIONS];     /* All that the filter keeps. */
    double compared[LK_VERSIONS]; /* Those of them that finished, and have a like run on the other side. */
    struct lk_arena texts;
};

enum lekha_status lk_compare_periods(struct lk_period_comparison *comparison);

static inline void lk_period_comparison_free(struct lk_period_comparison *comparison)
{
    lk_buffer_free(&comparison->pairs);
    lk_buffer_free(&comparison->unlike);
    lk_arena_free(&comparison->texts);
}

#endif
