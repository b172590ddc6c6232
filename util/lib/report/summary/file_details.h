/* What a summary says of files beyond their reads and writes: lookups, locks, mappings, groups and folders. */
#ifndef LK_REPORT_SUMMARY_FILE_DETAILS_H
#define LK_REPORT_SUMMARY_FILE_DETAILS_H

#include "query/aggregate/folder_tree.h"

struct lk_summary;

/* In the order of the columns of `lookups`. The failed ones come first. */
enum lk_lookup_kind {
    LK_FAILED_OPENS,
    LK_FAILED_STATS,
    LK_FAILED_CHANGES,
    LK_FOLDER_STATS,
    LK_ACCESSES,
    LK_READLINKS,
    LK_ATTRIBUTE_CALLS,
    LK_LINKS,
    LK_UNNAMED_SYNCS,
    LK_LOOKUP_KINDS,
    LK_FAILED_KINDS = LK_FOLDER_STATS
};

enum { LK_SOUGHT_NAMES = 3 };

/* Calls and their time, summed over the ranks. */
struct lk_call_cost {
    double calls, seconds;
};

/* The calls by path of one job in one folder. */
struct lk_folder_lookups {
    size_t job;
    uint64_t id;
    const char *name;
    struct lk_call_cost kinds[LK_LOOKUP_KINDS];
    struct lk_call_cost failed, all;     /* Sums of those. */
    double slowest_failed, slowest_all;  /* Their seconds on the rank that has the most. */
    const char *sought[LK_SOUGHT_NAMES]; /* The last components of some paths that were not there; or NULL. */
};

/* The calls of one component on the locks of a file. */
struct lk_file_locks {
    size_t component;
    const char *name;
    struct lk_call_cost cost;
};

/* A file that one component mapped into memory. All is summed over its processes, and may be LK_UNKNOWN. */
struct lk_file_mappings {
    size_t component;
    const char *name;
    double bytes, bytes_writable; /* The length of all mappings, and of those that could change the file. */
    double bytes_touched, major_faults, minor_faults; /* Estimates. */
};

/* Files of one component whose names follow a pattern, or a file that is in no such group. */
struct lk_file_group {
    size_t component;
    const char *name; /* The pattern, in which a star stands for what differs; or the file's name. */
    struct lk_file_totals totals;
    double seconds; /* On the slowest rank. */
    double ranks;
};

/* A folder that holds much of the I/O, less what the listed folders below it hold. */
struct lk_busy_folder {
    const char *name; /* With a slash at its end. */
    struct lk_file_totals totals;
};

/* The part of what was done under one name that is listed under a later one. The shares are from 0 to 1. */
struct lk_renamed_part {
    size_t file; /* Its number in the summary's `files`. */
    uint64_t later_id;
    double seconds, metadata_calls, bytes[LK_DIRECTIONS];
};

/* A zeroed one is empty. */
struct lk_file_details {
    struct lk_buffer lookups;                          /* struct lk_folder_lookups, by falling time. */
    struct lk_call_cost lookup_kinds[LK_LOOKUP_KINDS]; /* Of all jobs and folders. */
    struct lk_buffer locks;                            /* struct lk_file_locks, by falling time. */
    struct lk_buffer mappings;                         /* struct lk_file_mappings, by falling length. */
    struct lk_buffer groups;                           /* struct lk_file_group. They cover every file once. */
    struct lk_folder_tree folders;                     /* Of all components. */
    struct lk_buffer busy_folders;                     /* struct lk_busy_folder, by falling time. */
    struct lk_buffer renamed_parts;                    /* struct lk_renamed_part */

    struct lk_map group_numbers; /* uint32_t, by lk_key_pair(component, id). */
    struct lk_map later_ids;     /* uint64_t, by lk_key_pair(job, id): the name under which a renamed file is listed. */
};

/* The name under which the reports list a job's file, which is its last if it was renamed. */
uint64_t lk_listed_id(const struct lk_summary *summary, size_t job, uint64_t id);

/* The group of a job's file; NULL if it has none. The group has one file if no others are named like it. */
const struct lk_file_group *lk_group_of_file(const struct lk_summary *summary, size_t job, uint64_t id);

#endif
