/*
 * The wrappers of MPI_Init, MPI_Finalize and MPI_Abort. They run even in a process that does not record, since the
 * other ranks expect it to take part in lekha's collectives.
 */
#include "core/lifetime/image.h"
#include "modules/mpi/abi/awaited.h"
#include "modules/mpi/abi/launch.h"
#include "modules/mpi/library_files.h"

#include <errno.h>

static struct lk_mpi_call *finalizing;

/* Called when MPI_Finalize has returned, or earlier if the log is about to be written from within it. */
static void stop_recording(void)
{
    lk_mpi_set_wrappers(false);
    lk_mpi.app_time = NULL;
    if (finalizing && finalizing->site) {
        lk_span_end(&finalizing->span);
        lk_mpi_add_call_to_rows(finalizing);
    }
    finalizing = NULL;
}

/*
 * MPI_Finalize begins with the callbacks in which libraries close their files, and those calls count as the program's
 * own. This callback comes after them. From here on, the rank only waits for the others and shuts down.
 */
static int begin_shutdown(MPI_Comm comm __attribute__((unused)), int key __attribute__((unused)),
                          void *value __attribute__((unused)), void *state __attribute__((unused)))
{
    struct lk_spool_call *saved = finalizing ? lk_library_call_saved(&finalizing->in_flight) : NULL;
    if (!saved)
        return MPI_SUCCESS;
    lk_call_publish(saved, lk_now());
    lk_library_call_set_class(&finalizing->in_flight, finalizing->time_class = LK_TIME_MPI);
    finalizing->awaited[finalizing->awaited_count++] = lk_mpi_awaited_group(&lk_mpi_world);
    finalizing->is_collective = true;
    lk_library_call_waits(&finalizing->in_flight, finalizing->awaited->wait);
    return MPI_SUCCESS;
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
    if (lk_mpi.counts)
        lk_mpi_call_in_finalize(begin_shutdown);
    lk_mpi_set_wrappers(true);
}

LK_INLINE void begin_init(struct lk_mpi_call *call)
{
    int saved_errno = errno;
    lk_mpi_call_begin(call)->time_class = LK_TIME_STARTUP;
    lk_mpi_await(call, &(struct lk_mpi_awaited){.wait = {LEKHA_WAITS_FOR_GROUP, .peer = -1, .tag = -1}});
    lk_mpi_call_start(call);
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
    bool has_started = result == MPI_SUCCESS && !lk_mpi.ranks && is_initialised();
    if (has_started)
        after_init();
    lk_span_end(&call->span);
    lk_library_call_end(&call->in_flight, call->span.end, 0);
    if (has_started) {
        struct lk_mpi_ranks_cells *cells = lk_mpi.counts ? LK_MPI_ROW_ADD(mpi_ranks, 0) : NULL;
        if (call->site)
            lk_mpi_add_call_to_rows(call);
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
    call->time_class = LK_UNTIMED;
    lk_mpi_call_start(call);
    lk_mpi.wrappers[LK_MPI_Finalize] = NULL;
    if (lk_mpi.app_time)
        *lk_mpi.app_time = call->span.start - lk_mpi.began;
    /* Libraries close their files in callbacks of MPI_Finalize. Those calls count, as application time too. */
    lk_mpi_current = NULL;
    finalizing = call;
    int result = ((typeof(&MPI_Finalize))call->next)();
    lk_library_call_end(&call->in_flight, lk_now(), 0);
    stop_recording();
    return lk_mpi_call_end(result);
}

/* MPICH's launcher kills all ranks alike, this one included, so only this note tells which of them failed. */
static int wrap_Abort(MPI_Comm comm, int status)
{
    typeof(&MPI_Abort) next = lk_mpi_dispatch.target.next;
    lk_image_note_abort(status & 0xff);
    int result = next(comm, status);
    lk_image_note_abort(-1);
    return result;
}

void LK_MPI_INSTALL(void)
{
    lk_mpi.counts = lk_is_recording() && (lk_settings.modules & LK_MODULE_APMPI);
    lk_mpi.traces = lk_mpi.counts && lk_settings.traces;
    lk_mpi.wrappers[LK_MPI_Init] = wrap_Init;
    lk_mpi.wrappers[LK_MPI_Init_thread] = wrap_Init_thread;
    lk_mpi.wrappers[LK_MPI_Finalize] = wrap_Finalize;
    lk_mpi.wrappers[LK_MPI_Abort] = wrap_Abort;
}
