/* The rows of `job_filesystems` and `job_files`. */
#ifndef LK_REPORT_DERIVED_JOB_FILES_H
#define LK_REPORT_DERIVED_JOB_FILES_H

#include "query/catalog.h"
#include "report/derived.h"
#include "report/summary.h"

/* Sums over some files of a job. Each may be LK_UNKNOWN. */
struct lk_file_sums {
    double files, metadata_calls;
    double summed_seconds;
    double calls[LK_DIRECTIONS], bytes[LK_DIRECTIONS];
};

struct lk_named_sums {
    size_t job; /* In the summary. */
    const char *path;
    double weight; /* Its share of the job's time plus its share of the job's bytes. */
    struct lk_file_sums sums;
};

/*
 * Lists every file of the summary as a struct lk_named_sums, by rising job and under its last name, and every folder
 * that has lookups. Returns false if memory ran out.
 */
bool lk_list_job_files(struct lk_summary *summary, struct lk_buffer *files);

struct lk_file_sums lk_sum_files(const struct lk_named_sums *files, size_t count);

/* These take all files of one job. The second reorders them. Both give false if memory ran out. */
bool lk_derive_filesystems(const struct lk_job_summary *job, struct lk_mounts mounts, const struct lk_named_sums *files,
                           size_t count, struct lk_row_sink sink);
bool lk_derive_files(const struct lk_job_summary *job, struct lk_named_sums *files, size_t count,
                     struct lk_row_sink sink);

/* A count as a field of a row. */
static inline int64_t lk_whole_number(double count)
{
    return count < 0 ? LK_UNKNOWN : count < (double)INT64_MAX ? (int64_t)count : INT64_MAX;
}

#endif
