/* Says which MPI functions there are, as programs do that work with and without them. */
#include <stdio.h>

__attribute__((weak)) int MPI_Init(int *argc, char ***argv), MPI_Send_c(void), MPI_Finalize(void);

int main(int argc, char **argv)
{
    if (MPI_Init)
        MPI_Init(&argc, &argv);
    printf("%d %d\n", !!MPI_Init, !!MPI_Send_c);
    return MPI_Finalize ? MPI_Finalize() : 0;
}
