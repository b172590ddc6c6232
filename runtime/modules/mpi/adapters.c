/* Which ABI the MPI library has. An adapter that was not built is a null weak symbol. */
#include "core/spool.h"
#include "modules/mpi/call.h"

__attribute__((weak, visibility("hidden"))) void lk_mpi_install_openmpi(void), lk_mpi_install_mpich(void);

void lk_mpi_choose(void)
{
    static bool has_chosen;
    if (has_chosen || !lk_find_symbol("MPI_Init"))
        return;
    has_chosen = true;
    lk_mpi_answer_probes();
    /* Each ABI's mpi.h names one of these, so every library of that ABI exports it. */
    void (*install)(void) = !lk_find_symbol("PMPI_Init")            ? NULL
                            : lk_find_symbol("ompi_mpi_comm_world") ? lk_mpi_install_openmpi
                            : lk_find_symbol("MPIR_Dup_fn")         ? lk_mpi_install_mpich
                                                                    : NULL;
    if (install) {
        install();
    } else if (lk_is_recording()) {
        static const char text[] =
            "MPI calls are not recorded: this build has no adapter for the program's MPI library";
        lk_run_warn(&lk_run, text);
        lk_spool_notice("unseen", text);
    }
}

/* Without MPI_Init there is no world in which to number the ranks. */
LK_WRAPPER(int, MPI_Session_init, (uintptr_t info, uintptr_t handler, void *session))
{
    if (lk_is_recording() && !lk_mpi.ranks)
        lk_spool_notice("unseen", "the program opened an MPI session: only calls that follow MPI_Init are recorded");
    return LK_REAL(MPI_Session_init)(info, handler, session);
}
