/* The intermediate results of a summary, which its files and the findings share. */
#ifndef LK_REPORT_SUMMARY_AGGREGATES_H
#define LK_REPORT_SUMMARY_AGGREGATES_H

#include "report/summary.h"

#include <math.h>

#define LK_MICROSECONDS 1e6

/* What one job did to one file through one interface. */
struct lk_file_use {
    size_t file; /* In summary->files. */
    enum lk_interface_id interface;
    bool is_summed;                    /* Some record holds only a sum over all ranks, so `active_ranks` is unknown. */
    double measures[LK_MEASURE_COUNT]; /* By role. */
    struct lk_load even;               /* What the summed records give to every rank. */
    double ranks, active_ranks[LK_DIRECTIONS];
    double workers, workers_time; /* The ranks that moved any byte, and their time. With `is_summed`, an estimate. */
    struct {
        int64_t rank;
        double time, bytes;
    } slowest;
};

/* An item of summary->files. */
struct lk_job_file {
    uint64_t job, id;
    uint32_t uses[LK_INTERFACE_COUNT];   /* A number in summary->file_uses plus 1, or 0. */
    enum lk_interface_id timed, counted; /* Whose time and whose bytes count, besides those of streams. */
    bool is_duplicate;                   /* Its I/O is that of other files, seen in another layer. */
};

static inline double lk_use_time(const struct lk_file_use *use)
{
    return lk_time_in_calls(use->measures);
}

/* NULL if the file was not used that way. */
static inline struct lk_file_use *lk_use_of(const struct lk_summary *summary, const struct lk_job_file *file,
                                            enum lk_interface_id interface)
{
    return file->uses[interface] ? &LK_ITEMS(summary->file_uses, struct lk_file_use)[file->uses[interface] - 1] : NULL;
}

static inline struct lk_job_file *lk_file_of(const struct lk_summary *summary, const struct lk_file_use *use)
{
    return &LK_MAP_ITEMS(summary->files, struct lk_job_file)[use->file];
}

/* The job of the row that summary->records is at. */
static inline struct lk_job_summary *lk_current_job(const struct lk_summary *summary)
{
    return &summary->jobs[summary->records.job_index];
}

/* All that follows notes in summary->records.status if memory runs out. */

/* summary.c. Text lasts as long as the summary, and is never NULL. A name is never empty. */
const char *lk_summary_text(struct lk_summary *summary, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *lk_summary_name(struct lk_summary *summary, uint64_t id);

/* Adds the current row to its job's call site or region. Of `item`, it takes the ids, seconds, calls and bytes. */
void lk_add_row_to_item(struct lk_summary *summary, enum lk_item_kind kind, struct lk_item item);

/* caveats.c. For the functions that lk_summary_list_caveats calls. Only the first of its kind gets a text. */
void lk_add_caveat(struct lk_summary *summary, const char *kind, size_t count, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* jobs.c */
void lk_describe_jobs(struct lk_summary *summary);
bool lk_process_is_timed(const struct lk_processes_row *process);
struct lk_period lk_period_of(const struct lk_job_summary *job);

/* components.c. It comes after all tables are read and the ranks are compared. */
void lk_form_components(struct lk_summary *summary);

/* nodes.c. Sets each job's `node_share`, once the jobs have their periods. */
void lk_share_nodes(struct lk_summary *summary);

/* Adds `factor` times each known class of `part`. */
void lk_elapsed_add(struct lk_elapsed *total, const struct lk_elapsed *part, double factor);
extern const struct lk_elapsed lk_unknown_elapsed;

/* ranks.c. A rank below 0 stands for every rank of the job. The result is NULL without memory. */
struct lk_rank_load *lk_rank_of(struct lk_summary *summary, size_t job, int64_t rank);
void lk_load_add(struct lk_load *total, const struct lk_load *part, double factor);
void lk_compare_ranks(struct lk_summary *summary);

/* Once the ranks are compared: a rank among the job's `listed`, or NULL. */
const struct lk_rank_load *lk_listed_rank(const struct lk_job_summary *job, int64_t rank);

/* Adds a load to the current row's rank, or equal shares of it to all ranks. I/O time in it is that of TAU's timers. */
void lk_add_row_to_rank(struct lk_summary *summary, struct lk_load load);

/* estimate.c. Notes when the current row's calls were made, in case its job has no table of elapsed time. */
void lk_note_file_span(struct lk_summary *summary, enum lk_interface_id interface, const double *measures);

/* After all tables of files are read. */
void lk_sort_file_spans(struct lk_summary *summary);

/* elapsed.c. The first comes before the tables of files are read. */
void lk_read_elapsed(struct lk_summary *summary);

/* Sets the elapsed time and the lifetime of a rank whose load is complete. */
void lk_account_rank(struct lk_summary *summary, struct lk_job_summary *job, struct lk_rank_load *rank);

/* The job's last `count` ranks as if they were one, given the sum of their loads. Each is accounted for already. */
struct lk_rank_load lk_account_together(struct lk_summary *summary, struct lk_job_summary *job,
                                        const struct lk_rank_load *ranks, size_t count, const struct lk_load *sum);

/* file_weights.c and sites.c, in this order, once files are listed. */
void lk_weigh_files(struct lk_summary *summary);
void lk_weigh_sites(struct lk_summary *summary);

/* files.c. Files are counted once all tables are read. */
void lk_read_files(struct lk_summary *summary);
void lk_count_files_once(struct lk_summary *summary);
struct lk_item lk_file_item(const struct lk_summary *summary, const struct lk_job_file *file);

/* A measure of the file's calls or bytes, counted once through the layers. */
double lk_file_measure(const struct lk_summary *summary, const struct lk_job_file *file, enum lk_role role);

/* file_activity.c: adds the counted files, and ADIOS's streams, to each job's activity. */
void lk_add_files_to_activity(struct lk_summary *summary);

/* calls.c: MPI calls, regions, counters and TAU's profiles; and heatmaps where there are no records of files. */
void lk_read_calls(struct lk_summary *summary);

/* lookups.c, as part of reading the files. */
void lk_read_lookups(struct lk_summary *summary);

/* listed_files.c. Fills summary->job_items[LK_FILES], in which a renamed file has its last name. */
void lk_list_files(struct lk_summary *summary);

/* file_groups.c, locks.c and mappings.c, once the items are listed. */
void lk_group_files(struct lk_summary *summary);
void lk_list_locks(struct lk_summary *summary);
void lk_read_mappings(struct lk_summary *summary);

/* file_details.c */
void lk_file_details_free(struct lk_file_details *details);

/* flows.c. Renames of files and of their folders are followed, whoever made them. */
void lk_find_flows(struct lk_summary *summary);
void lk_sort_flows(struct lk_summary *summary);

#endif
