/*
 * The MPI library that is profiled, and where each call must go. A process may hold several MPI libraries, stubs such
 * as those of serial builds, and other PMPI tools. Each call goes where the loader would have sent it. Only calls to
 * the first library that is initialised, and whose ABI we know, are recorded.
 */
#ifndef LK_MODULES_MPI_LIBRARY_H
#define LK_MODULES_MPI_LIBRARY_H

#include "base/relaxed.h"
#include "base/symbols.h"
#include "modules/mpi/functions.h"

#include <stdbool.h>
#include <stdint.h>

/* Flags in a destination. No address of a process has these bits. */
#define LK_MPI_UNPROFILED ((uintptr_t)1 << 63) /* The call does not reach the profiled library. */
#define LK_MPI_GUESSED ((uintptr_t)1 << 62)    /* The next call from that place may have to go elsewhere. */

#pragma GCC visibility push(hidden)
/* By entry: the destination that holds for every caller, or 0. */
extern uintptr_t lk_mpi_destinations[2 * LK_MPI_FUNCTION_COUNT];
#pragma GCC visibility pop

uintptr_t lk_mpi_find_destination(unsigned entry, uintptr_t caller);

/* The address of the function that a call of `entry` from `caller` must reach, with those flags. */
LK_INLINE uintptr_t lk_mpi_destination(unsigned entry, uintptr_t caller)
{
    uintptr_t destination = LK_LOAD_RELAXED(lk_mpi_destinations[entry]);
    return LK_LIKELY(destination) ? destination : lk_mpi_find_destination(entry, caller);
}

/* Call it before MPI_Init or MPI_Init_thread. Installs the adapter for the caller's library, or adds a notice. */
void lk_mpi_choose_library(unsigned entry, uintptr_t caller);

/*
 * A function of the profiled library, or a variable that it uses; stored in `*cache`. In place of a missing symbol it
 * returns a function that fails.
 */
void *lk_mpi_resolve(void **cache, const char *symbol, bool is_variable);

#endif
