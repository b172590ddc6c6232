/*
 * Each process appends 100 bytes to a file that is named after its role: parent, or its first argument if it was
 * spawned. A spawned process also sends its parent 8 bytes, and prints its arguments. The parent's argument picks a
 * case.
 */
#include "check.h"

#include <fcntl.h>
#include <mpi.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, ranks;

static void append(const char *name)
{
    static const char bytes[100];
    int fd = open(name, O_WRONLY | O_CREAT | O_APPEND, 0644);
    CHECK(write(fd, bytes, sizeof bytes) == sizeof bytes && close(fd) == 0);
}

static void hear_from(MPI_Comm children)
{
    char bytes[8];
    int count;
    MPI_Comm_remote_size(children, &count);
    for (int i = 0; rank == 0 && i < count; i++)
        MPI_Recv(bytes, sizeof bytes, MPI_CHAR, i, 0, children, MPI_STATUS_IGNORE);
}

/* The last rank is the root, and the others pass arguments that nothing may read. */
static MPI_Comm spawn(char *program, char **arguments, int count, MPI_Info info)
{
    MPI_Comm children;
    int root = ranks - 1;
    MPI_Comm_spawn(rank == root ? program : NULL, rank == root ? arguments : (char **)1, count, info, root, WORLD,
                   &children, MPI_ERRCODES_IGNORE);
    hear_from(children);
    return children;
}

/* A file and a second connection across both worlds. */
static void work_together(MPI_Comm other, int is_child)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm merged, connected;
    MPI_File file;
    MPI_Intercomm_merge(other, is_child, &merged);
    CHECK(MPI_File_open(merged, "together", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    CHECK(MPI_File_write_ordered(file, "12345", 5, MPI_CHAR, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    MPI_File_close(&file);
    if (!is_child && rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, merged);
    MPI_Comm_free(&merged);
    (is_child ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, WORLD, &connected);
    MPI_Comm_disconnect(&connected);
}

/* One command has a working directory and an odd name, and the other is found in the way that only this MPI has. */
static MPI_Comm spawn_two_commands(char *program)
{
    char folder[4000], path[4096];
    MPI_Comm children;
    MPI_Info infos[2];
    CHECK(getcwd(folder, sizeof folder) && mkdir("work", 0755) == 0);
    CHECK(symlink(program, "work/a=b") == 0 && symlink(program, "bare") == 0);
    MPI_Info_create(&infos[0]);
    MPI_Info_create(&infos[1]);
    sprintf(path, "%s/work", folder);
    MPI_Info_set(infos[0], "wdir", path);
    MPI_Info_set(infos[1], "path", folder);
    MPI_Comm_spawn_multiple(2, (char *[]){"./a=b", "bare"},
                            (char **[]){(char *[]){"first", "--", "%41 b", NULL}, (char *[]){"nested", NULL}},
                            (int[]){1, 1}, infos, 0, WORLD, &children, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&infos[0]);
    MPI_Info_free(&infos[1]);
    hear_from(children);
    return children;
}

static void be_child(MPI_Comm parent, int argc, char **argv)
{
    char line[4096] = "", program[4096] = "";
    for (int i = 1; i < argc; i++)
        sprintf(line + strlen(line), "[%s]", argv[i]);
    printf("%s %s\n", basename(argv[0]), line);
    append(argc > 1 ? argv[1] : "unnamed");
    MPI_Send(line, 8, MPI_CHAR, 0, 0, parent);
    if (argc > 1 && strcmp(argv[1], "child") == 0)
        work_together(parent, 1);
    if (argc > 1 && (strcmp(argv[1], "first") == 0 || strcmp(argv[1], "nested") == 0)) {
        CHECK(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
        MPI_Comm grandchildren = spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL);
        MPI_Comm_disconnect(&grandchildren);
    }
}

int main(int argc, char **argv)
{
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        be_child(other, argc, argv);
    } else if (strcmp(argv[1], "multiple") == 0) {
        other = spawn_two_commands(argv[0]);
        append("parent");
    } else {
        other = spawn(argc > 2 ? argv[2] : argv[0], (char *[]){"child", NULL}, 2, MPI_INFO_NULL);
        work_together(other, 0);
        append("parent");
    }
    MPI_Comm_disconnect(&other);
    return MPI_Finalize();
}
