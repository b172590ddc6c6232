/* The wrappers that are generated from the lists in functions.h. */
#include "modules/mpi/abi/collectives.h"
#include "modules/mpi/abi/files.h"
#include "modules/mpi/abi/messages.h"
#include "modules/mpi/abi/spawn.h"
#include "modules/mpi/polls.h"

#define WRAPPER(name, params, args, before, after)                         \
    static int wrap_##name params                                          \
    {                                                                      \
        struct lk_mpi_call own_call, *call = lk_mpi_call_begin(&own_call); \
        before;                                                            \
        lk_mpi_call_start(call);                                           \
        int result = ((int(*) params)call->next)args;                      \
        lk_span_end(&call->span);                                          \
        if (LK_LIKELY(!call->is_counted_later))                            \
            lk_mpi_count_call(call, 0);                                    \
        after;                                                             \
        return lk_mpi_call_end(result);                                    \
    }

LK_MPI_VERSION_3(WRAPPER)
LK_MPI_VERSION_4(WRAPPER)

#define CHECK(name, params, ...) \
    _Static_assert(__builtin_types_compatible_p(typeof(MPI_##name), int params), "MPI_" #name " differs from mpi.h");

LK_MPI_LIFECYCLE(CHECK)
LK_MPI_SPAWNING(CHECK)
LK_MPI_VERSION_3(CHECK)

#define SET(name, ...) lk_mpi.wrappers[LK_MPI_##name] = wrap_##name;

void lk_mpi_set_wrappers(bool is_on)
{
    if (is_on) {
        lk_mpi.wrappers[LK_MPI_Comm_spawn] = lk_mpi_wrap_spawn;
        lk_mpi.wrappers[LK_MPI_Comm_spawn_multiple] = lk_mpi_wrap_spawn_multiple;
        LK_MPI_VERSION_3(SET)
        LK_MPI_VERSION_4(SET)
    }
    for (int function = LK_MPI_Finalize + 1; !is_on && function < LK_MPI_FUNCTION_COUNT; function++)
        lk_mpi.wrappers[function] = NULL;
}
