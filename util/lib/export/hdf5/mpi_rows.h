/* What a log knows of MPI, from our own tables or from AutoPerf's, in the terms of Loupe's datasets. */
#ifndef LK_EXPORT_HDF5_MPI_ROWS_H
#define LK_EXPORT_HDF5_MPI_ROWS_H

#include "model/log.h"

enum lk_mpi_row_kind { LK_MPI_TIMES, LK_MPI_CALLS, LK_MPI_MESSAGES };

/* An absent count, size or duration is 0. */
struct lk_mpi_row {
    enum lk_mpi_row_kind kind;
    int64_t job, rank;
    bool is_autoperf;
    uint64_t function, site; /* Ids of names; in AutoPerf's data, a number for `function_name`, and no site. */
    const char *function_name;
    int64_t world_size, destination, count, bytes;
    bool sends;
    double seconds, app_seconds; /* Time in MPI, and the rank's whole time. */
};

typedef void lk_mpi_visitor(void *context, const struct lk_mpi_row *mpi);

enum lekha_status lk_visit_mpi_rows(struct lekha_log *log, enum lk_mpi_row_kind kind, lk_mpi_visitor *visit,
                                    void *context);

/* A sum that stops at the largest value. Neither term is negative. */
static inline int64_t lk_capped_sum(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

#endif
