/*
 * Where a log's time and bytes went. Every report, the comparison and the workflow summary are made from this one
 * account; docs/report.md and docs/workflows.md give the formulas.
 *
 * A time is either elapsed or summed. Elapsed time is what a clock on the wall shows, and never exceeds the run. A sum
 * over threads and processes may exceed it; lk_io_at_stake turns one into the other.
 *
 * Times are seconds. A number that the log does not record is LK_UNKNOWN, and is never shown as 0. Values that cannot
 * be, such as negative times, are left out and get a caveat. Text is the user's own, so a writer must escape it.
 */
#ifndef LK_REPORT_SUMMARY_H
#define LK_REPORT_SUMMARY_H

#include "query/aggregate/group_by.h"
#include "query/records/files.h"
#include "query/records/renames.h"
#include "query/records/stripes.h"
#include "report/summary/communication.h"
#include "report/summary/file_details.h"
#include "report/summary/in_flight.h"
#include "report/summary/item_order.h"
#include "report/summary/outcome.h"
#include "report/summary/sites.h"
#include "report/summary/variables.h"

/* The first two equal LEKHA_READ and LEKHA_WRITE, and those before LK_TIME_MPI are I/O. */
enum lk_elapsed_class {
    LK_TIME_READING,
    LK_TIME_WRITING,
    LK_TIME_SYNCING,
    LK_TIME_METADATA,
    LK_TIME_MPI,
    LK_TIME_STARTUP,
    LK_TIME_CPU,
    LK_TIME_CPU_WAIT,
    LK_TIME_OTHER, /* Other waiting, and every class that is LK_UNKNOWN. */
    LK_TIME_CLASSES,
};

/* Where elapsed time went. The known classes add up to the run time. Unknown syncs count as writing. */
struct lk_elapsed {
    double seconds[LK_TIME_CLASSES];
};

/* The sum of the classes from `first` to `last`; LK_UNKNOWN if none of them is known. */
static inline double lk_elapsed_sum(const struct lk_elapsed *elapsed, enum lk_elapsed_class first,
                                    enum lk_elapsed_class last)
{
    double sum = LK_UNKNOWN;
    for (enum lk_elapsed_class i = first; i <= last; i++)
        lk_add_known(&sum, elapsed->seconds[i]);
    return sum;
}

static inline double lk_elapsed_io(const struct lk_elapsed *elapsed)
{
    return lk_elapsed_sum(elapsed, LK_TIME_READING, LK_TIME_METADATA);
}

/* The bytes of one rank or of several, and their times summed over threads and processes. Layers count once. */
struct lk_load {
    double transfer[LK_DIRECTIONS], metadata, mpi;
    double bytes[LK_DIRECTIONS];
};

static inline double lk_io_time(const struct lk_load *load)
{
    return load->transfer[LEKHA_READ] + load->transfer[LEKHA_WRITE] + load->metadata;
}

struct lk_rank_load {
    int64_t rank;              /* LK_UNKNOWN if it stands for any of the job's ranks that are not listed. */
    struct lk_load load;       /* It holds 0 for what the job did not record. */
    struct lk_elapsed elapsed; /* Of the rank with its threads and children. */
    double lifetime;           /* How long any of its processes ran. The rest of the run is in LK_TIME_OTHER. */
    size_t job;
    double interface_seconds[LK_INTERFACE_COUNT]; /* Beyond those that all ranks of the job have. */
};

/*
 * What the workflow summary shows. No time is in two classes; ADIOS's bytes are I/O bytes too. While tables are read,
 * the times are summed over threads, and TAU's stay so. Those of other jobs then become elapsed times, summed over the
 * ranks. These times, and those of a period, are microseconds, in which TAU's stay exact.
 */
struct lk_activity_totals {
    double mpi_time, adios_time, io_time, other_time;
    double mpi_calls, collective_bytes, sent_bytes, received_bytes;
    double adios_steps, adios_bytes;
    double bytes_read, bytes_written;
};

struct lk_period {
    int64_t start, end; /* Since 1970. */
    int64_t elapsed;
};

struct lk_job_summary {
    const struct lk_jobs_row *row;
    const struct lk_processes_row *first_process; /* Of its lowest rank; or NULL. */
    const char *program_command;                  /* The command that names its program; or NULL. */
    const char *origin;                           /* The log that it was read from. */
    size_t component;

    /*
     * `ranks` counts those that the figures cover, so it is the divisor of a mean. It is less than `rank_limit` under
     * --rank, and in one of several components of a launch. Numbers from `rank_limit` on are those of helpers.
     */
    int64_t ranks, rank_limit;
    int64_t active_ranks;      /* Those with a hundredth of the most I/O time or bytes that any rank has. */
    bool has_ranks;            /* If not, its processes are numbered by their start, and need not be alike. */
    bool lacks_ranks;          /* A selection left some out, so nothing follows about how the job divides its work. */
    int64_t seen_ranks, hosts; /* Distinct ones among its processes, helpers included. */
    int64_t present_ranks;     /* Those of `seen_ranks` that are neither helpers nor without a number. */
    bool is_empty;             /* A selection left none of its ranks; `ranks` is then 1 all the same. */
    uint64_t world;            /* Equal in the coupled jobs of one MPI launch; else 0. */
    uint64_t script;           /* Equal in the jobs that one profiled command started; 0 in those of other profilers. */
    double node_share;         /* Its part of the time of its hosts, which those jobs may share; at most 1. */
    int64_t first_rank;        /* In the workflow summary, ranks count on through the jobs of a component. */
    double run_time;           /* If the job is cut to a window of time, the part of it that lies in there. */
    double io_time, mpi_time;  /* Elapsed: on the slowest rank in each, or without ranks in any process. */
    bool is_time_estimated;    /* The log holds only sums, from which the elapsed times are estimated. */
    bool is_cut;               /* Every figure is cut to the selected window of time. */
    bool covers_whole_run;     /* A window of time was selected, but without a trace no figure is cut to it. */
    bool has_overlap;          /* Some sums did not fit side by side, so that estimate is an upper bound. */
    struct lk_window {
        double from, until;
    } window; /* The selected window, in the job's own time; else infinite. */
    struct lk_outcome outcome;
    struct lk_period period; /* With TAU's timers, that of `first_process`. */
    struct lk_activity_totals activity;
    struct lk_communication communication;

    bool has_io_time, has_bytes, has_mpi, has_timers; /* What was recorded at all. */
    bool is_estimate;                     /* Some records hold only a sum over the ranks, which was shared out. */
    bool has_shared_files, has_own_files; /* Files of several ranks, and files of one. */
    bool has_shared_ranks;                /* Some rank has several processes. */
    bool has_unfinished_process;          /* One was killed, still runs, or ended in an unknown way. */
    bool lacks_system_calls;              /* Of some ranks or files, so a higher layer may have more of the bytes. */
    bool has_known_ranks;                 /* It says how many ranks were launched, so any others are helpers. */
    bool uses[LK_INTERFACE_COUNT];

    /* In a job without ranks, `listed` has the processes, and the three ranks below all stand for the whole job. */
    struct lk_load total;                              /* Summed over the ranks and the helpers. */
    struct lk_rank_load slowest_io, slowest_mpi, mean; /* The ranks with the most time in each, and the mean rank. */
    struct lk_rank_load *listed;                       /* By rising rank: those of which the log says something. */
    size_t listed_count;
    struct lk_rank_load unlisted; /* The load of each other rank. */

    /* Processes such as mpirun, numbered from `ranks`. One is `slowest_io` only if it also has the most bytes. */
    size_t helper_count;
    struct lk_load helpers; /* Their sum. */
};

/*
 * The elapsed time that a file, a call site or some calls account for. `summed` is their time summed over all threads,
 * processes and ranks, and `on_slowest_rank` that over the rank that they cost most, or LK_UNKNOWN. Calls that overlap
 * share the time, so the result is at most the job's io_time or mpi_time. It is LK_UNKNOWN if `summed` is.
 */
double lk_io_at_stake(const struct lk_job_summary *job, double summed, double on_slowest_rank);
double lk_mpi_at_stake(const struct lk_job_summary *job, double summed, double on_slowest_rank);

/*
 * The factor for a file's summed time before it goes to lk_io_at_stake. It is above 1 if the file's calls overlapped
 * less than those of the job's other files, below 1 if they overlapped more, and 1 if that is not known.
 */
struct lk_summary;
double lk_file_weight(const struct lk_summary *summary, size_t job, uint64_t id);

static inline bool lk_is_helper(const struct lk_job_summary *job, int64_t rank)
{
    return job->has_known_ranks && rank >= job->rank_limit;
}

/* Its jobs added up. Time during which several jobs of one launch or of one script ran counts once. */
struct lk_component_summary {
    const char *name;
    const struct lk_job_summary *first_job; /* The one that started first. */
    size_t jobs, runs;                      /* Coupled jobs are one run. */
    int64_t ranks, next_rank;
    int64_t processes;                  /* Its ranks, and the processes of its jobs without ranks. */
    double timed_ranks;                 /* The divisor of the times in `activity`. A job without ranks counts as one. */
    double run_time, io_time, mpi_time; /* The last two on each job's slowest rank. */
    double bytes[LK_DIRECTIONS];
    struct lk_elapsed elapsed;                /* Of each job's mean rank. */
    double summed_io_time, summed_mpi_time;   /* Over all threads, processes and ranks. */
    bool is_time_estimated, covers_whole_run; /* True of any of its jobs. */
    struct lk_period period;                  /* From the first start to the last end of its jobs. */
    struct lk_activity_totals activity;
};

/* A call passes through several interfaces, so these must not be added up. */
struct lk_interface_summary {
    bool is_used;
    double files;
    double seconds;                            /* On its slowest rank, metadata included; summed over jobs. */
    struct lk_file_record total;               /* Of all its files. */
    double sizes[LK_DIRECTIONS][LK_SIZE_BINS]; /* Calls by size; all 0 if it has none. */
};

enum lk_item_kind { LK_FILES, LK_SITES, LK_REGIONS, LK_ITEM_KINDS };

/* A file, an MPI call site or a region, over all ranks of one component. summary.c has its table. */
struct lk_item {
    uint64_t job, component;
    uint64_t id, site;
    const char *name;     /* The path, the MPI function or the region. */
    const char *place;    /* Of a call site; else, or if unknown, NULL. */
    double seconds;       /* On its slowest rank. For a region, without the regions inside it. */
    double total_seconds; /* Summed over the ranks. */
    double calls;
    double bytes[LK_DIRECTIONS];        /* For a call site: received, and sent or given to a collective. */
    double ranks;                       /* That used it. */
    double active_ranks[LK_DIRECTIONS]; /* Of a file: the ranks that read, and those that wrote. */
    double metadata_calls;              /* Of a file: opens, stats, seeks and the like, which `calls` leaves out. */
    int64_t last_rank;                  /* Of the latest row, to count `ranks`. Of a job's file: the slowest. */
};

static inline struct lk_file_totals lk_totals_of_file(const struct lk_item *file)
{
    return (struct lk_file_totals){
        1, file->total_seconds, file->calls, file->metadata_calls, {file->bytes[LEKHA_READ], file->bytes[LEKHA_WRITE]}};
}

struct lk_transfers {
    double calls, bytes;
};

/* What the consumer of a flow read and mapped of one file, under the name by which it did. */
struct lk_flow_file {
    const char *name;
    double bytes, mapped_bytes;
};

/* The files that one component wrote and another then read. A file that several wrote counts in full for each. */
struct lk_flow {
    size_t producer, consumer;    /* Numbers of components; never equal. */
    struct lk_transfers read;     /* By the consumer, from all these files. */
    double mapped_bytes;          /* The length of its mappings of them, which `read` leaves out. */
    struct lk_transfers messages; /* That the producer sent to the consumer through MPI. */
    struct lk_buffer files;       /* struct lk_flow_file, by name. */
};

/* What the log could not see, had to drop, or has wrong. */
struct lk_caveat {
    const char *kind; /* One word for scripts: a notice's kind, or damaged, impossible, incomplete or unfinished. */
    const char *text; /* The first of its kind. */
    size_t count;     /* How many there are of that kind. */
};

/* For qsort: the gravest kind first. */
int lk_compare_caveats(const void *left, const void *right);

/* A zeroed one is empty. */
struct lk_summary {
    struct lekha_log *log;

    /*
     * The options that chose this part of the log, or NULL. A reader of a table need not care: by then a table is
     * either cut to the window of time or left out with a caveat, unless its job has `covers_whole_run`.
     */
    const char *selection;
    bool lacks_files;                   /* The selection left out files or modules. */
    double window_bytes[LK_DIRECTIONS]; /* In the window of the jobs with `covers_whole_run`, by their heatmaps. */

    struct lk_job_summary *jobs;             /* As in the catalog. */
    struct lk_component_summary *components; /* In order of start. */
    size_t job_count, component_count;
    struct lk_component_summary total; /* All jobs; it has no name. */
    struct lk_interface_summary interfaces[LK_INTERFACE_COUNT];
    struct lk_buffer items[LK_ITEM_KINDS]; /* struct lk_item, by falling `seconds` at first. */
    struct lk_buffer flows;                /* struct lk_flow, by producer and then consumer. */
    struct lk_buffer caveats;              /* struct lk_caveat, the gravest first. */
    struct lk_in_flight in_flight;
    struct lk_file_details file_details;
    struct lk_map file_weights; /* double, by lk_key_pair(job, id); see lk_file_weight. */
    struct lk_variables variables;
    struct lk_sites *sites; /* NULL if the log has none. */
    struct lk_excluded {
        double calls, bytes[LK_DIRECTIONS];
        double scratch_bytes; /* Those written to the MPI library's own files; 0 if unknown. */
    } excluded;               /* I/O on excluded paths, which no other figure includes. */

    /* What the above and the findings are made from; summary/aggregates.h has the types. */
    struct lk_records records;
    struct lk_map files, ranks, rank_parts;
    struct lk_buffer file_uses;
    struct lk_map process_times; /* This and the next two are explained in summary/elapsed.h. */
    struct lk_buffer samples, file_spans;
    struct lk_groups job_items[LK_ITEM_KINDS];
    struct lk_renames renames;
    struct lk_layouts layouts;
    double tau_adios_bytes; /* That TAU's profiles say were given to ADIOS. */
    struct lk_arena texts;
};

/* Reads no table of events. Free the summary whether or not this fails, and before the log. */
enum lekha_status lk_summary_read(struct lekha_log *log, struct lk_summary *summary);

/*
 * The same without what only a reader of a report needs: the files are in no groups or folders, the items are in no
 * order, and there are no caveats. The findings are the same, but name no groups of files.
 */
enum lekha_status lk_summary_read_totals(struct lekha_log *log, struct lk_summary *summary);

void lk_summary_free(struct lk_summary *summary);

/* The job with this number in the log; NULL if the catalog has none, as after damage. */
struct lk_job_summary *lk_summary_job(const struct lk_summary *summary, int64_t number);

/* Lists the caveats afresh, for the damage that later scans have met; false if memory ran out. */
bool lk_summary_list_caveats(struct lk_summary *summary);

/* Puts the items of each kind in falling order. */
void lk_summary_sort(struct lk_summary *summary, enum lk_item_order order);

#endif
