/* Which lines of the program took the time: the call sites of a summary. docs/call-sites.md explains them. */
#ifndef LK_REPORT_SUMMARY_SITES_H
#define LK_REPORT_SUMMARY_SITES_H

#include "base/map.h"
#include "model/frames.h"
#include "report/summary/item_order.h"

struct lk_job_summary;
struct lk_summary;

/* Calls of one kind from one place, over all ranks of a job, or all jobs of a component. Text and frames last as long
 * as the summary. */
struct lk_site {
    size_t job; /* In summary->jobs; of several, the one with the most time in one stack. */
    enum lekha_site_operation operation;
    bool is_known;        /* Whether `place` is. */
    bool has_more_files;  /* There are others beside `file_count`, which the log does not name. */
    bool is_estimate;     /* The figures come from samples, and reports mark them with ~. */
    const char *action;   /* For people: "write", "open", "failed stat", "MPI_Allreduce". Never NULL. */
    const char *function; /* The library's function or the kind of call; NULL if unknown. */

    /* "checkpoint (io.f90:212) <- main (run.f90:88)", or "unknown". Never NULL. */
    const char *place;
    const struct lk_frame *frame, *caller; /* The two frames of `place`. Either may be NULL. */
    const struct lk_frame *stack;          /* Of the whole stacks that lead there, the one with the most time. */

    /* "/pressure in /out/a.h5", "/data/img_*.jpg (4,000 files)" and so on; NULL if the calls are on no file. */
    const char *target, *short_target; /* The second is without the file's folder. */
    uint64_t id;                       /* Of the file or dataset, if there is just one; else 0. */
    double file_count;                 /* The files or datasets that are known. */

    double seconds;       /* Elapsed, as lk_io_at_stake and lk_mpi_at_stake give it. */
    double total_seconds; /* Summed over threads, processes and ranks. */
    double calls, bytes;
};

#define LK_SITE_BIT(operation) (1U << LEKHA_SITE_##operation)
#define LK_IO_SITES (LK_SITE_BIT(MPI) - 1)

/* What else tells two results apart, beside their component, place and action. */
enum lk_site_detail {
    LK_SITES_BY_PLACE,
    LK_SITES_BY_TARGET, /* A file, a dataset, or a group of files. A site's minor ones share a result. */
    LK_SITES_BY_STACK,  /* For a flame graph. */
    LK_SITES_BY_FILE,   /* Each single file or dataset. */
};

/* A zeroed one asks for all sites, by place and by falling time. */
struct lk_site_query {
    const struct lk_job_summary *job; /* NULL for all. */
    unsigned operations;              /* Of LK_SITE_BIT; 0 for all. */
    const char *function;             /* As in struct lk_site, such as "seek" or "MPI_Allreduce"; NULL for all. */

    /*
     * Only the calls on these files, datasets or folders of failed look-ups. A file includes its datasets. A stack's
     * calls on files that the log does not name count too, if most of its named files are among these.
     */
    const uint64_t *ids;
    size_t id_count;

    enum lk_site_detail detail;
    enum lk_item_order order;
};

/*
 * Replaces the contents of `sites` with a struct lk_site for each result; the caller frees the buffer. It takes one
 * pass over the job's part of what lk_read_sites has kept. Returns false if memory ran out.
 */
bool lk_sites_find(const struct lk_summary *summary, const struct lk_site_query *query, struct lk_buffer *sites);

/* The reads and writes that a program made on a file itself, by system calls or streams and outside any library. */
struct lk_direct_use {
    double calls[LEKHA_SITE_WRITE + 1], bytes[LEKHA_SITE_WRITE + 1];
};

/* All 0 if the log has no sites, or they do not name the file. */
struct lk_direct_use lk_direct_use_of(const struct lk_summary *summary, size_t job, uint64_t id);

/* Whether every job that used MPI has its stacks, so that these sites can replace those of `mpi_calls`. */
bool lk_sites_cover_mpi(const struct lk_summary *summary);

/* The summary's part. Only sites.c looks inside; NULL for a log without sites. */
struct lk_sites;

void lk_read_sites(struct lk_summary *summary);
void lk_sites_free(struct lk_sites *sites);

#endif
