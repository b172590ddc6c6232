/* Makes one barrier. With the argument `idle` it never initialises MPI, and with `kill` it dies before the end. */
#include <mpi.h>
#include <signal.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    if (strcmp(how, "idle") == 0)
        return 0;
    if (MPI_Init(&argc, &argv) || MPI_Barrier(MPI_COMM_WORLD))
        return 1;
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    return MPI_Finalize();
}
