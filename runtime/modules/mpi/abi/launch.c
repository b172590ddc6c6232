#include "modules/mpi/abi/launch.h"

#include "base/float_state.h"
#include "base/system.h"
#include "core/lifetime/image.h"
#include "core/lifetime/packer.h"
#include "core/spool/spool.h"
#include "modules/mpi/abi/comms.h"
#include "modules/mpi/abi/ordered.h"

#include <stdio.h>
#include <string.h>

/* A bit beside the modules that a rank reports. It says that the rank records nothing and has no MPI wrappers. */
#define NOT_RECORDING (UINT32_C(1) << 31)

static struct {
    bool has_arrived;
    struct lk_rendezvous rendezvous;
    struct lk_mpi_leaders leaders;
    uint32_t modules; /* Those that any rank records; 0 unless all ranks came to the rendezvous. */
    void (*stop_recording)(void);
} launch;

/* A launcher ends a failed job with SIGKILL. The watcher outlives the ranks, and then writes their node's part. */
static void start_watcher(void)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", lk_process.pid);
    if (!(__atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_WATCHED, __ATOMIC_RELAXED) & LK_SPOOL_WATCHED))
        lk_run_packer((const char *[]){"watch", pid, NULL});
}

void lk_mpi_launch_arrive(void)
{
    if (launch.has_arrived)
        return;
    bool is_recording = lk_is_recording();
    if (is_recording)
        start_watcher();
    launch.has_arrived = lk_run.destination && lk_settings.uses_collectives;
    if (launch.has_arrived)
        lk_rendezvous_arrive(&launch.rendezvous, &lk_run, is_recording ? lk_settings.modules : NOT_RECORDING);
}

/* It runs after the callbacks in which libraries close their files. */
static int write_log_in_finalize(MPI_Comm comm __attribute__((unused)), int key __attribute__((unused)),
                                 void *value __attribute__((unused)), void *state __attribute__((unused)))
{
    LK_KEEP_FLOAT_STATE();
    struct lk_mpi_call call = {.canary = ~(uintptr_t)&call.canary};
    lk_mpi_current = &call;
    launch.stop_recording();
    LK_PMPI(Barrier)(MPI_COMM_WORLD);
    if (launch.rendezvous.is_leader) {
        lk_own_io_begin();
        lk_mpi_align_clocks(&launch.leaders, 1);
        lk_mpi_write_log(&launch.leaders, &launch.rendezvous);
        lk_own_io_end();
        LK_PMPI(Comm_free)(&launch.leaders.comm);
    }
    lk_mpi_current = NULL;
    return MPI_SUCCESS;
}

/* If only a folder was given for the log, ranks that run different programs have chosen different names. */
static void agree_on_log_name(void)
{
    char path[LK_SPOOL_PATH_MAX];
    LK_PMPI(Bcast)(memcpy(path, lk_run.log_path, sizeof path), sizeof path, MPI_CHAR, 0, launch.leaders.comm);
    size_t folder = (size_t)(basename(lk_run.log_path) - lk_run.log_path);
    if (lk_run.header && folder + strlen(basename(path)) < sizeof path)
        stpcpy(lk_run.header->log_path + folder, basename(path));
}

static void gather_leaders(void)
{
    LK_KEEP_FLOAT_STATE();
    struct lk_mpi_leaders *leaders = &launch.leaders;
    LK_PMPI(Allreduce)(&launch.rendezvous.node_modules, &launch.modules, 1, MPI_UINT32_T, MPI_BOR, MPI_COMM_WORLD);
    LK_PMPI(Comm_split)(MPI_COMM_WORLD, launch.rendezvous.is_leader ? 0 : MPI_UNDEFINED, lk_mpi.rank, &leaders->comm);
    lk_mpi_call_in_finalize(write_log_in_finalize);
    if (!launch.rendezvous.is_leader)
        return;
    LK_PMPI(Comm_rank)(leaders->comm, &leaders->rank);
    LK_PMPI(Comm_size)(leaders->comm, &leaders->count);
    if (leaders->rank == 0)
        lk_rendezvous_clean_up(&launch.rendezvous, &lk_run);
    agree_on_log_name();
    lk_mpi_align_clocks(leaders, 0);
}

/* Without a notice, this rank's empty tables would suggest that it did no I/O. */
static void note_disabled_modules(void)
{
    char names[LK_MODULE_LIST_SIZE] = "", text[sizeof names + 128];
    uint32_t disabled = launch.modules & ~lk_settings.modules & LK_RECORDED_MODULES;
    if (!disabled || !lk_is_recording())
        return;
    lk_list_modules(names, disabled);
    snprintf(text, sizeof text,
             "the settings of rank %d turn off modules that other ranks record, so their totals lack this rank:%s",
             lk_mpi.rank, names);
    lk_spool_notice("disabled", text);
}

void lk_mpi_launch_start(void (*stop_recording)(void))
{
    if (!launch.has_arrived)
        return;
    launch.stop_recording = stop_recording;
    lk_rendezvous_wait(&launch.rendezvous, &lk_run, lk_mpi.rank, lk_mpi.ranks);
    if (launch.rendezvous.outcome == LK_RENDEZVOUS_ONE_NODE)
        launch.modules = launch.rendezvous.node_modules;
    else if (launch.rendezvous.outcome == LK_RENDEZVOUS_COMPLETE)
        gather_leaders();
    if ((launch.modules & LK_MODULE_DXT_MPIIO) && !(launch.modules & NOT_RECORDING) && lk_mpi.ranks > 1)
        lk_mpi_ordered_start();
    note_disabled_modules();
}
