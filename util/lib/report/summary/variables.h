/*
 * The datasets of HDF5 and the variables of PnetCDF, netCDF and ADIOS2; all are called variables here. One that passed
 * through two libraries, such as netCDF-4 and HDF5, appears once, under the library that the program called.
 *
 * Times are seconds, and a number that the log does not record is LK_UNKNOWN.
 */
#ifndef LK_REPORT_SUMMARY_VARIABLES_H
#define LK_REPORT_SUMMARY_VARIABLES_H

#include "query/records/files.h"
#include "report/summary/item_order.h"

struct lk_summary;

struct lk_variable {
    size_t job, component; /* Numbers in the summary. */
    enum lk_interface_id interface;
    uint64_t id, file;            /* `id` is that of "file:name", as in the tables and in the trace. */
    const char *name, *file_name; /* Such as "/pressure" and "/scratch/out.h5". The second is NULL if unknown. */
    double files; /* Above 1 in a total over files, whose ids and `file_name` are the costliest one's. */

    double seconds;            /* On its slowest rank. */
    double total_seconds;      /* Summed over the ranks, like all that follows. */
    double storage_seconds;    /* The part of that in MPI and system calls. The rest was spent inside the library. */
    double deferred_seconds;   /* The part of that which is its estimated share of flushes, waits and the like. */
    bool is_storage_estimated; /* The log has that time only for the whole file, as Darshan's do. */

    double calls[LK_DIRECTIONS], bytes[LK_DIRECTIONS];
    double ranks;                    /* That used it. */
    double fill_bytes, fill_seconds; /* Prefill, which `bytes` leaves out and `total_seconds` includes. */
    double filters, chunk_bytes;     /* 0 if it is stored without filters, or without chunks. */
};

struct lk_variables {
    struct lk_buffer in_files; /* struct lk_variable: one for each job, file and variable, in no order. */
    struct lk_buffer totals;   /* The same for each component and name, as a series of checkpoints repeats its names. */
};

/* Fills summary->variables, once the files are counted and the components are formed. */
void lk_read_variables(struct lk_summary *summary);

/* Puts the totals in falling order. */
void lk_variables_sort(struct lk_variables *variables, enum lk_item_order order);

void lk_variables_free(struct lk_variables *variables);

#endif
