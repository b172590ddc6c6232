/* AutoPerf's table has columns for each MPI function, such as mpi_send_call_count. */
#ifndef LK_QUERY_RECORDS_AUTOPERF_H
#define LK_QUERY_RECORDS_AUTOPERF_H

#include "model/schema.h"

enum lk_mpi_bytes { LK_BYTES_RECEIVED, LK_BYTES_SENT, LK_BYTES_COLLECTIVE, LK_MPI_BYTES_KINDS };

struct lk_autoperf_function {
    char name[48];             /* As in C. */
    int calls, bytes, seconds; /* Columns of `apmpi`; -1 for one that it lacks. */
    enum lk_mpi_bytes kind;    /* What `bytes` counts. A call that sends and receives has one figure, taken as sent. */
};

/* The functions that the table has columns for. */
const struct lk_autoperf_function *lk_autoperf_functions(size_t *count);

#endif
