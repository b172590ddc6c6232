/* When the files of a log were written, opened, emptied and removed. Times are seconds since 1970. */
#ifndef LK_REPORT_SUMMARY_FILE_HISTORY_H
#define LK_REPORT_SUMMARY_FILE_HISTORY_H

#include "report/summary/aggregates.h"

/* What one job wrote under one name. They are sorted by name, component, `is_renamed_away` and end. */
struct lk_file_write {
    uint64_t id;
    const struct lk_job_summary *job;
    bool is_renamed_away;
    struct lk_interval when;
    double earliest_start; /* Among this write and the later ones up to `run_end`. */
    size_t run_end;        /* The next write that differs in name, component or `is_renamed_away`. */
};

/* A zeroed one is empty. */
struct lk_file_history {
    struct lk_buffer writes;    /* struct lk_file_write. */
    struct lk_map first_writes; /* size_t, by id. */
    struct lk_buffer emptied, removed;
    struct lk_file_moments {
        double first_open;          /* 0 if unknown. */
        struct lk_interval changed; /* Its writes and writable mappings; both 0 if it has none. */
    } * files;                      /* For each of summary->files. */
};

/* Notes any failure in summary->records.status. */
void lk_file_history_read(struct lk_file_history *history, struct lk_summary *summary);

/* The last moment, up to `time`, at which the file of that name was made or cut to 0 bytes; or -INFINITY. */
double lk_last_emptied(const struct lk_file_history *history, uint64_t id, double time);

/* The same for when the name stopped leading to a file that it had led to; and the first such moment after `time`. */
double lk_last_removed(const struct lk_file_history *history, uint64_t id, double time);
double lk_next_removed(const struct lk_file_history *history, uint64_t id, double time);

/* The file's records of all interfaces combined. That suits its timestamps and marks, but not its bytes. */
struct lk_file_record lk_all_uses(const struct lk_summary *summary, const struct lk_job_file *file);

void lk_file_history_free(struct lk_file_history *history);

#endif
