/* What the ranks of a launch do together: meet, align their clocks and write the log. docs/reference/runtime.md
 * explains it. */
#ifndef LK_MODULES_MPI_ABI_LAUNCH_H
#define LK_MODULES_MPI_ABI_LAUNCH_H

#include "job/rendezvous.h"
#include "modules/mpi/abi/abi.h"

/* The leaders are one rank of each node, in the order of their world ranks. */
struct lk_mpi_leaders {
    MPI_Comm comm;
    int rank, count;
};

/* launch.c. Every rank calls these two, whether or not it records: the first before MPI_Init, the second after. */
void lk_mpi_launch_arrive(void);

/* If the job spans several nodes, MPI_Finalize will call `stop_recording` and then write the log. */
void lk_mpi_launch_start(void (*stop_recording)(void));

/* clocks.c: notes in each node's spool what the first node's clock says now. `sample` is 0 at the start, 1 at the end.
 */
void lk_mpi_align_clocks(const struct lk_mpi_leaders *leaders, int sample);

/* log.c: writes the log from the spools as they stand. After any failure, the nodes do that as they end. */
void lk_mpi_write_log(const struct lk_mpi_leaders *leaders, const struct lk_rendezvous *rendezvous);

#endif
