/* With LIBRARY, an MPI of an ABI of its own; else a program that uses it. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l);

#ifdef LIBRARY
int MPI_Init(int *argc, char ***argv)
{
    return (*argv)[(*argc)--] ? 1 : 0;
}

int PMPI_Init(int *argc, char ***argv) __attribute__((alias("MPI_Init")));

int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l)
{
    printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld\n", a, b, c, d, e, f, g, h, i, j, k, l);
    return 42;
}
#else
int main(int argc, char **argv)
{
    return MPI_Init(&argc, &argv) || MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1L << 40, -12) != 42;
}
#endif
