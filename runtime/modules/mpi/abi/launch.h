/* What the ranks of a launch do together: the rendezvous call, the clocks and the log. docs/mpi-io.md explains it. */
#ifndef LK_MODULES_MPI_ABI_LAUNCH_H
#define LK_MODULES_MPI_ABI_LAUNCH_H

#include "job/rendezvous.h"
#include "modules/mpi/abi/abi.h"

/* One rank of each node, in the order of the world. */
struct lk_mpi_leaders {
    MPI_Comm comm;
    int rank, count;
};

/* launch.c. Every rank calls these, whether or not it records. */
void lk_mpi_launch_arrive(void);

/* Once lk_mpi has the rank. On several nodes, MPI_Finalize will call `last_words` and then write the log. */
void lk_mpi_launch_start(void (*last_words)(void));

/* Whether some rank records that module and every rank has our wrappers. The answer is the same in all. */
bool lk_mpi_all_can_help_with(uint32_t module);

/* clocks.c: notes in each node's spool what the first node's clock says now. Sample 0 is taken only once. */
void lk_mpi_align_clocks(const struct lk_mpi_leaders *leaders, int sample);

/* log.c: writes the log from the spools as they stand. After any failure, the nodes do that as they end. */
void lk_mpi_write_log(const struct lk_mpi_leaders *leaders, const struct lk_rendezvous *rendezvous);

#endif
