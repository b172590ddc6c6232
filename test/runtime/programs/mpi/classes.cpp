// A call from a member of a class template, and one from a function that is inlined.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

namespace solver {

template <typename Number> struct Grid {
    __attribute__((noinline)) Number total(Number own) const
    {
        MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // the reduction
        return own;
    }
};

inline __attribute__((always_inline)) void meet(int)
{
    MPI_Barrier(MPI_COMM_WORLD); // the barrier
}

}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double total = solver::Grid<double>().total(argc);
    solver::meet(argc);
    MPI_Finalize();
    return total < 1;
}
