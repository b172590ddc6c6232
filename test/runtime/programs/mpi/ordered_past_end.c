/* Each rank reads 7 bytes of the file `in` in order, into a buffer with gaps. */
#include <mpi.h>

int main(int argc, char **argv)
{
    char bytes[14];
    MPI_File file;
    MPI_Datatype spread;
    MPI_Init(&argc, &argv);
    MPI_Type_vector(7, 1, 2, MPI_CHAR, &spread);
    MPI_Type_commit(&spread);
    MPI_File_open(MPI_COMM_WORLD, "in", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_read_ordered(file, bytes, 1, spread, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Type_free(&spread);
    return MPI_Finalize();
}
