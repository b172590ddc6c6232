/* Uses MPI without MPI_Init. */
#include <mpi.h>

int main(void)
{
    MPI_Session session;
    return MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) || MPI_Session_finalize(&session);
}
