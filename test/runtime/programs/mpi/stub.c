/* The functions of plugin.c, with the stub of MPI that the serial build of a numerical library has. */
#include "check.h"

int MPI_Init(int *argc, char ***argv), MPI_Barrier(int comm), MPI_Finalize(void);
int start(void), meet(void), stop(void);

static int calls;

int MPI_Init(UNUSED int *argc, UNUSED char ***argv)
{
    return ++calls;
}

int MPI_Barrier(UNUSED int comm)
{
    return ++calls;
}

int MPI_Finalize(void)
{
    return ++calls;
}

int start(void)
{
    return MPI_Init(0, 0) != 1 || MPI_Barrier(-1) != 2;
}

int meet(void)
{
    return MPI_Barrier(-1) != 3;
}

int stop(void)
{
    return MPI_Finalize() != 4;
}
