/*
 * The wrappers of MPI_Init and MPI_Finalize. They run even in a process that does not record, since the other ranks
 * expect it to take part in lekha's collectives.
 */
#include "core/lifetime/image.h"
#include "modules/mpi/abi/comms.h"
#include "modules/mpi/abi/launch.h"
#include "modules/mpi/library_files.h"

#include <errno.h>

static struct lk_mpi_call *finalizing;

static void count_now(struct lk_mpi_call *call)
{
    lk_span_end(&call->span);
    if (call->site)
        lk_mpi_count_call(call);
}

/* Called when MPI_Finalize has returned, or earlier if the log is about to be written from within it. */
static void stop_recording(void)
{
    lk_mpi_set_wrappers(false);
    lk_mpi.app_time = NULL;
    if (finalizing)
        count_now(finalizing);
    finalizing = NULL;
}

/* The time that this takes belongs to MPI_Init, not to the application. */
static void after_init(void)
{
    int level = MPI_THREAD_SINGLE;
    LK_PMPI(Query_thread)(&level);
    LK_PMPI(Comm_rank)(MPI_COMM_WORLD, &lk_mpi.rank);
    LK_PMPI(Comm_size)(MPI_COMM_WORLD, &lk_mpi.ranks);
    lk_mpi.is_threaded = level == MPI_THREAD_MULTIPLE;
    if (lk_is_recording())
        lk_take_mpi_rank(lk_mpi.rank, lk_mpi.ranks);
    lk_mpi_launch_start(stop_recording);
    if (!lk_is_recording())
        return;
    lk_mpi_comms_start();
    lk_mpi_set_wrappers(true);
}

static void begin_init(struct lk_mpi_call *call)
{
    int saved_errno = errno;
    lk_mpi_call_begin(call)->span.start = lk_now();
    lk_mpi_launch_arrive();
    lk_mpi_leaf = LK_IN_MPI_INIT;
    errno = saved_errno;
}

/* A stub or a tool may report success without having started the library. */
static bool is_initialised(void)
{
    int is_started = false;
    return LK_PMPI(Initialized)(&is_started) == MPI_SUCCESS && is_started;
}

static int end_init(struct lk_mpi_call *call, int result)
{
    int saved_errno = errno;
    if (result == MPI_SUCCESS && !lk_mpi.ranks && is_initialised()) {
        after_init();
        struct lk_mpi_ranks_cells *cells = lk_mpi.counts ? LK_MPI_ROW_ADD(mpi_ranks, 0) : NULL;
        count_now(call);
        lk_mpi.began = lk_now();
        lk_mpi.app_time = cells ? &cells->app_time : NULL;
        if (cells)
            cells->world_size = (uint64_t)lk_mpi.ranks;
    }
    lk_mpi_leaf = 0;
    errno = saved_errno;
    return lk_mpi_call_end(result);
}

static int wrap_Init(int *argc, char ***argv)
{
    struct lk_mpi_call call;
    begin_init(&call);
    return end_init(&call, ((typeof(&MPI_Init))call.next)(argc, argv));
}

static int wrap_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    struct lk_mpi_call call;
    begin_init(&call);
    return end_init(&call, ((typeof(&MPI_Init_thread))call.next)(argc, argv, required, provided));
}

static int wrap_Finalize(void)
{
    struct lk_mpi_call own_call, *call = lk_mpi_call_begin(&own_call);
    call->span.start = lk_now();
    lk_mpi.wrappers[LK_MPI_Finalize] = NULL;
    if (lk_mpi.app_time)
        *lk_mpi.app_time = call->span.start - lk_mpi.began;
    /* Libraries close their files in callbacks of MPI_Finalize. Those calls count, as application time too. */
    lk_mpi_current = NULL;
    finalizing = call;
    int result = ((typeof(&MPI_Finalize))call->next)();
    stop_recording();
    return lk_mpi_call_end(result);
}

void LK_MPI_INSTALL(void)
{
    lk_mpi.counts = lk_is_recording() && (lk_settings.modules & LK_MODULE_APMPI);
    lk_mpi.traces = lk_mpi.counts && lk_settings.traces;
    lk_mpi.wrappers[LK_MPI_Init] = wrap_Init;
    lk_mpi.wrappers[LK_MPI_Init_thread] = wrap_Init_thread;
    lk_mpi.wrappers[LK_MPI_Finalize] = wrap_Finalize;
}
