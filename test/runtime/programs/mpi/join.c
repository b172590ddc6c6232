/* Spawns one process, and joins it through a socket in the working directory. */
#include "check.h"

#include <mpi.h>
#include <sys/socket.h>
#include <sys/un.h>

int main(int argc, char **argv)
{
    struct sockaddr_un address = {AF_UNIX, "socket"};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    MPI_Comm other, joined;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        CHECK(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 1) == 0);
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
        fd = accept(fd, NULL, NULL);
    } else {
        CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    }
    MPI_Comm_join(fd, &joined);
    MPI_Barrier(joined);
    MPI_Comm_disconnect(&joined);
    MPI_Comm_disconnect(&other);
    return MPI_Finalize();
}
