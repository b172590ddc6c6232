/*
 * Where a log's time and bytes went, as plain structs for the reports. docs/report.md gives the formulas.
 *
 * Times are seconds. A number that the log does not record is LK_UNKNOWN, and is never shown as 0. Values that cannot
 * be, such as negative times, are left out and get a caveat. Text is the user's own, so a writer must escape it.
 */
#ifndef LK_REPORT_SUMMARY_H
#define LK_REPORT_SUMMARY_H

#include "report/flow.h"

enum { LK_UNKNOWN = -1, LK_SIDES = LEKHA_WRITE + 1, LK_SIZE_BINS = 10 };

/* A call passes through several of these, so they must not be added up. lk_interface_names has their names. */
enum lk_interface {
    LK_POSIX,
    LK_STDIO,
    LK_MPIIO,
    LK_HDF5,
    LK_PNETCDF,
    LK_DFS,
    LK_DAOS,
    LK_TAU_IO,
    LK_INTERFACES,
};

extern const char *const lk_interface_names[LK_INTERFACES];

/* No second is in two parts, and no byte is counted twice. Arrays of LK_SIDES go by LEKHA_READ and LEKHA_WRITE. */
struct lk_load {
    double transfer[LK_SIDES], metadata, mpi;
    double bytes[LK_SIDES];
};

static inline double lk_io_time(const struct lk_load *load)
{
    return load->transfer[LEKHA_READ] + load->transfer[LEKHA_WRITE] + load->metadata;
}

/* Its load holds 0 for what the job's `has_` flags deny. */
struct lk_rank_load {
    int64_t rank; /* LK_UNKNOWN if it stands for any of the job's other ranks. */
    struct lk_load load;
};

struct lk_interface_use {
    bool is_used;
    double files, metadata_calls;
    double calls[LK_SIDES], bytes[LK_SIDES];
    double seconds;                       /* On its slowest rank, metadata included; summed over jobs. */
    double sizes[LK_SIDES][LK_SIZE_BINS]; /* Calls by the bins of LEKHA_SIZE_BIN_COLUMNS; all 0 if it has none. */
};

struct lk_job_summary {
    const struct lk_jobs_row *row;
    const char *origin; /* The log that it was read from. */
    size_t component;
    int64_t ranks, active_ranks; /* Active: with a hundredth of the most I/O time or bytes that any rank has. */
    double run_time;
    bool has_io_time, has_bytes, has_mpi; /* What was recorded at all. */
    bool is_estimate;                     /* Some records hold only a sum over the ranks, which was shared out. */
    bool has_shared_files, has_own_files; /* Files of all its ranks or of several, and files of one. */
    bool uses[LK_INTERFACES];
    struct lk_load total;                        /* Summed over the ranks and the helpers. */
    struct lk_rank_load slowest_io, slowest_mpi; /* The ranks with the most time in each. */
    struct lk_rank_load *listed;                 /* By rising rank: those of which the log says something. */
    size_t listed_count;
    struct lk_load other; /* The load of each rank that is not listed. */

    /* Processes such as mpirun, numbered from `ranks`. One is `slowest_io` only if it also has the most bytes. */
    size_t helper_count;
    struct lk_load helpers; /* Their sum. */
};

/* Its jobs added up, as if they ran one after another. */
struct lk_component_summary {
    const char *name;
    size_t jobs;
    int64_t ranks;
    double run_time, io_time, mpi_time; /* The last two on each job's slowest rank. */
    double bytes[LK_SIDES];
};

enum lk_item_kind { LK_FILES, LK_SITES, LK_REGIONS, LK_ITEM_KINDS };

/* A file, an MPI call site or a region, over all ranks of one component. */
struct lk_item {
    const char *name;  /* The path, the MPI function or the region. */
    const char *place; /* Of a call site; else, or if unknown, NULL. */
    size_t component;
    double seconds;       /* On its slowest rank. For a region, without the regions inside it. */
    double total_seconds; /* Summed over the ranks. */
    double calls;
    double bytes[LK_SIDES];  /* For a call site: received, and sent or given to a collective. */
    double ranks;            /* That used it. */
    double movers[LK_SIDES]; /* Of a file: the ranks that read, and those that wrote. */
    double metadata_calls;   /* Of a file: opens, stats, seeks and the like, which `calls` leaves out. */
};

/* How the system calls and MPI-IO went about it, in calls of both sides. */
struct lk_habits {
    double calls, sequential, unaligned_in_file, unaligned_in_memory;
    double mpiio_calls, collective, nonblocking;
};

/* What the log could not see, had to drop, or has wrong. */
struct lk_caveat {
    const char *kind; /* One word for scripts: a notice's kind, or damaged, impossible, incomplete or unfinished. */
    const char *text; /* The first of its kind. */
    size_t count;     /* How many there are of that kind. */
};

/* A zeroed one is empty. */
struct lk_summary {
    struct lekha_log *log;
    struct lk_job_summary *jobs;             /* As in the catalog. */
    struct lk_component_summary *components; /* In order of start, and numbered as in `workflow`. */
    size_t job_count, component_count;
    struct lk_component_summary total; /* All jobs; it has no name. */
    struct lk_interface_use interfaces[LK_INTERFACES];
    struct lk_habits habits;
    struct lk_buffer items[LK_ITEM_KINDS]; /* struct lk_item, by falling `seconds` at first. */
    struct lk_buffer caveats;              /* struct lk_caveat. */
    struct lk_workflow workflow;           /* Empty unless there are several jobs. */
    struct lk_buffer flows;                /* struct lk_flow. */
    struct lk_evidence *evidence;          /* What findings are made from. */
    struct lk_arena texts;
};

/* Reads no table of events. Free the summary whether or not this fails, and before the log. */
enum lekha_status lk_summary_read(struct lekha_log *log, struct lk_summary *summary);
void lk_summary_free(struct lk_summary *summary);

/* Lists the caveats afresh, for the damage that later scans have met; false if memory ran out. */
bool lk_summary_list_caveats(struct lk_summary *summary);

enum lk_item_order { LK_BY_TIME, LK_BY_BYTES, LK_BY_CALLS };

void lk_summary_sort(struct lk_summary *summary, enum lk_item_order order);

/* The part of the run that a rank spent in neither I/O nor MPI; LK_UNKNOWN without a run time. */
double lk_rest_time(const struct lk_job_summary *job, const struct lk_load *load);

/* The mean over the job's ranks. */
struct lk_load lk_mean_load(const struct lk_job_summary *job);

#endif
