/*
 * The one list of the MPI functions that are wrapped. The exported names, the wrappers of each ABI and the table of
 * names all come from it.
 *
 *     X(name, (parameters), (arguments), before, after)
 *
 * `before` and `after` are statements around the real call. They see the parameters and `call`, and `after` sees
 * `result` too. The call itself has been counted by then, unless `before` has set call->is_counted_later.
 * Only abi/ expands them and the parameters' types.
 */
#ifndef LK_MODULES_MPI_FUNCTIONS_H
#define LK_MODULES_MPI_FUNCTIONS_H

#include "modules/mpi/functions/collectives.h"
#include "modules/mpi/functions/communicators.h"
#include "modules/mpi/functions/io.h"
#include "modules/mpi/functions/messages.h"
#include "modules/mpi/functions/windows.h"

#define LK_UNWRAP(...) __VA_ARGS__
#define LK_IF_OK(statement)               \
    if (LK_LIKELY(result == MPI_SUCCESS)) \
    statement

/* clang-format off */

/*
 * These two lists have wrappers of their own, in abi/lifecycle.c and abi/spawn.c. The wrappers run even for calls that
 * are not counted, such as a direct call of PMPI_Init.
 */
#define LK_MPI_LIFECYCLE(X) \
    X(Init, (int *argc, char ***argv), (argc, argv), , ) \
    X(Init_thread, (int *argc, char ***argv, int required, int *provided), (argc, argv, required, provided), , ) \
    X(Finalize, (void), (unused), , ) /* Its entry passes on a word that nothing reads. */ \
    X(Abort, (MPI_Comm comm, int status), (comm, status), , )
#define LK_MPI_SPAWNING(X) \
    X(Comm_spawn, (const char *command, char **argv, int count, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *made, \
                   int *errors), (command, argv, count, info, root, comm, made, errors), , ) \
    X(Comm_spawn_multiple, (int count, char **commands, char ***argvs, const int *counts, const MPI_Info *infos, int root, \
                            MPI_Comm comm, MPI_Comm *made, int *errors), \
      (count, commands, argvs, counts, infos, root, comm, made, errors), , )

/* Functions that take counts have a large-count form too. `c` is the name's suffix; COUNT and DISPLACEMENT are types. */
#define LK_MPI_WITH_COUNTS(X, c, COUNT, DISPLACEMENT) \
    LK_MPI_MESSAGES(X, c, COUNT) \
    LK_MPI_COLLECTIVES(X, LK_MPI_BLOCKING_AND_NOT, c, COUNT, DISPLACEMENT) \
    LK_MPI_WINDOW_TRANSFERS(X, c, COUNT, DISPLACEMENT) \
    LK_MPI_IO_TRANSFERS(X, c, COUNT)

#define LK_MPI_VERSION_3(X) \
    LK_MPI_WITH_COUNTS(X, , int, int) \
    LK_MPI_REQUESTS(X) \
    LK_MPI_BARRIER(X, LK_MPI_BLOCKING_AND_NOT) \
    LK_MPI_COMMUNICATORS(X) \
    LK_MPI_WINDOWS(X) \
    LK_MPI_IO(X)

/* Wrapped even if the headers lack them: the library met at run time may be a later one. */
#define LK_MPI_VERSION_4(X) \
    LK_MPI_WITH_COUNTS(X, _c, MPI_Count, MPI_Aint) \
    LK_MPI_ISENDRECV(X, , int) \
    LK_MPI_ISENDRECV(X, _c, MPI_Count) \
    LK_MPI_PARTITIONED(X) \
    LK_MPI_BARRIER(X, LK_MPI_PERSISTENT) \
    LK_MPI_COLLECTIVES(X, LK_MPI_PERSISTENT, , int, int) \
    LK_MPI_COLLECTIVES(X, LK_MPI_PERSISTENT, _c, MPI_Count, MPI_Aint) \
    LK_MPI_VERSION_4_COMMUNICATORS(X)

#define LK_MPI_FUNCTIONS(X) LK_MPI_LIFECYCLE(X) LK_MPI_SPAWNING(X) LK_MPI_VERSION_3(X) LK_MPI_VERSION_4(X)

/* clang-format on */

#define LK_MPI_NUMBER(name, ...) LK_MPI_##name,

enum lk_mpi_function { LK_MPI_FUNCTIONS(LK_MPI_NUMBER) LK_MPI_FUNCTION_COUNT };

#define LK_MPI_LAST_ALWAYS_WRAPPED LK_MPI_Comm_spawn_multiple

#endif
