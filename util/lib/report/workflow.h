/*
 * A log as a workflow: where each component's time and bytes went. docs/workflows.md gives the formulas.
 * Times are in microseconds, in which TAU's stay exact. Names and rows point into the log's catalog.
 */
#ifndef LK_REPORT_WORKFLOW_H
#define LK_REPORT_WORKFLOW_H

#include "report/file_use.h"

/* Summed over all processes and threads. No time is in two classes; ADIOS's bytes are I/O bytes too. */
struct lk_activity {
    double mpi_time, adios_time, io_time, other_time;
    double mpi_calls, collective_bytes, sent_bytes, received_bytes;
    double adios_steps, adios_bytes;
    double bytes_read, bytes_written;
};

struct lk_workflow_job {
    const struct lk_jobs_row *row;
    const struct lk_processes_row *lead; /* The first process of its lowest rank, or NULL. */
    size_t component;
    int64_t processes;                /* Distinct ranks. */
    int64_t first_rank;               /* Ranks count on through the jobs of a component, from here. */
    int64_t start, end;               /* Since 1970; -1 if unknown. With TAU's timers, those of `lead`. */
    int64_t elapsed;                  /* -1 if unknown. */
    bool has_timers, has_mpi, has_io; /* What was recorded at all. */
    struct lk_activity activity;
};

struct lk_component {
    const char *name;
    const struct lk_workflow_job *first_job; /* The one that started first. */
    size_t jobs;
    int64_t processes, ranks;
    int64_t start, end, elapsed; /* From the first start to the last end of its jobs; each -1 if unknown. */
    bool has_mpi, has_io;
    struct lk_activity activity;
};

/* A zeroed one is empty. */
struct lk_workflow {
    struct lekha_log *log;
    struct lk_workflow_job *jobs;    /* As in the catalog. */
    struct lk_component *components; /* In order of start. */
    size_t job_count, component_count;
    int64_t elapsed; /* From the first start to the last end of the components; -1 if unknown. */
    struct lk_file_uses files;
};

/* Free the workflow whether or not this fails, and before the log. */
enum lekha_status lk_workflow_read(struct lekha_log *log, struct lk_workflow *workflow);
void lk_workflow_free(struct lk_workflow *workflow);

/* NULL if the catalog has no such job, as after damage. */
struct lk_workflow_job *lk_workflow_job(const struct lk_workflow *workflow, int64_t job);

#endif
