/*
 * What the files of this folder share. They are compiled once for each ABI, against its mpi.h, and then joined into one
 * object whose only global symbol is LK_MPI_INSTALL. Nothing links to MPI: its functions and data are looked up.
 */
#ifndef LK_MODULES_MPI_ABI_ABI_H
#define LK_MODULES_MPI_ABI_ABI_H

#include "modules/mpi/call.h"
#include "modules/mpi/library.h"

#include <mpi.h>
#include <pthread.h>

#define LK_MPI_SYMBOL(symbol, is_variable)                                      \
    ({                                                                          \
        static void *cache;                                                     \
        void *found = LK_LOAD_RELAXED(cache);                                   \
        LK_LIKELY(found) ? found : lk_mpi_resolve(&cache, symbol, is_variable); \
    })

/* The library's own function, which bypasses our wrappers and any other tool's: LK_PMPI(Comm_rank)(comm, &rank). */
#define LK_PMPI(name) ((typeof(&PMPI_##name))LK_MPI_SYMBOL("PMPI_" #name, false))

#ifdef OPEN_MPI
/* Open MPI's predefined handles are the addresses of variables, which must be looked up too. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)LK_MPI_SYMBOL(#global, true))
#endif

/* Any handle as a key of a map. */
#define LK_KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* The layout of a status is part of the ABI, and MPI_Get_elements_x would cost as much as all the rest of a wrapper. */
LK_INLINE uint64_t lk_mpi_status_bytes(const MPI_Status *status)
{
#ifdef OPEN_MPI
    return status->_ucount;
#else
    return (uint64_t)((unsigned)status->count_hi_and_cancelled >> 1) << 32 | (unsigned)status->count_lo;
#endif
}

LK_INLINE bool lk_mpi_status_is_cancelled(const MPI_Status *status)
{
#ifdef OPEN_MPI
    return status->_cancelled;
#else
    return status->count_hi_and_cancelled & 1;
#endif
}

/* With a count of 0 the type may be anything, and is not looked at. */
LK_INLINE uint64_t lk_mpi_bytes(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0)
        LK_PMPI(Type_size_x)(type, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

/* Locks a table that threads may share. Never call MPI while holding the lock, as MPI may call us back. */
LK_INLINE void lk_mpi_lock(pthread_mutex_t *lock)
{
    if (LK_UNLIKELY(lk_mpi.is_threaded))
        pthread_mutex_lock(lock);
}

LK_INLINE void lk_mpi_unlock(pthread_mutex_t *lock)
{
    if (LK_UNLIKELY(lk_mpi.is_threaded))
        pthread_mutex_unlock(lock);
}

/* wrappers.c: sets the wrappers of all but LK_MPI_LIFECYCLE, or clears them. */
void lk_mpi_set_wrappers(bool is_on);

#endif
