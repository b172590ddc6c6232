/* MPI-IO: the first argument names a case. Whatever is written, byte for byte, is the length of its own write. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int rank, ranks, length;
static char buffer[8192];
static MPI_Request request;

static MPI_File open_file(const char *name, int mode, MPI_Comm comm)
{
    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file);
    return file;
}

/* Each call of each rank has a length of its own. */
static int next_length(void)
{
    length += ranks;
    memset(buffer, length + rank, sizeof buffer);
    return length + rank;
}

#define DATA buffer, next_length(), MPI_BYTE
#define AWAIT(call) (call, MPI_Wait(&request, MPI_STATUS_IGNORE))
#define AT(slot) (MPI_Offset)(20000 + 1000 * rank + 100 * (slot))

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know the requests of MPI-IO. */
#define EVERY_FORM(op, c)                                             \
    length = 0;                                                       \
    MPI_File_seek(file, 10000 + 1000 * rank, MPI_SEEK_SET);           \
    MPI_File_seek_shared(file, 7, MPI_SEEK_SET);                      \
    MPI_File_##op##c(file, DATA, MPI_STATUS_IGNORE);                  \
    MPI_File_##op##_at##c(file, AT(0), DATA, MPI_STATUS_IGNORE);      \
    MPI_File_##op##_all##c(file, DATA, MPI_STATUS_IGNORE);            \
    MPI_File_##op##_at_all##c(file, AT(1), DATA, MPI_STATUS_IGNORE);  \
    MPI_File_##op##_ordered##c(file, DATA, MPI_STATUS_IGNORE);        \
    MPI_File_##op##_all_begin##c(file, DATA);                         \
    MPI_File_##op##_all_end(file, buffer, MPI_STATUS_IGNORE);         \
    MPI_File_##op##_at_all_begin##c(file, AT(2), DATA);               \
    MPI_File_##op##_at_all_end(file, buffer, MPI_STATUS_IGNORE);      \
    MPI_File_##op##_ordered_begin##c(file, DATA);                     \
    MPI_File_##op##_ordered_end(file, buffer, MPI_STATUS_IGNORE);     \
    AWAIT(MPI_File_i##op##c(file, DATA, &request));                   \
    AWAIT(MPI_File_i##op##_at##c(file, AT(3), DATA, &request));       \
    AWAIT(MPI_File_i##op##_all##c(file, DATA, &request));             \
    AWAIT(MPI_File_i##op##_at_all##c(file, AT(4), DATA, &request));   \
    for (int turn = 0; turn < ranks; turn++) {                        \
        MPI_Barrier(MPI_COMM_WORLD);                                  \
        if (turn == rank) {                                           \
            MPI_File_##op##_shared##c(file, DATA, MPI_STATUS_IGNORE); \
            AWAIT(MPI_File_i##op##_shared##c(file, DATA, &request));  \
        }                                                             \
    }                                                                 \
    MPI_File_sync(file);                                              \
    MPI_Barrier(MPI_COMM_WORLD)

static void forms(void)
{
    MPI_Info info;
    MPI_File file = open_file("forms", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_COMM_WORLD);
    MPI_Info_create(&info);
    MPI_File_set_info(file, info);
    MPI_File_set_view(file, 500, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    EVERY_FORM(write, );
#if MPI_VERSION >= 4
    EVERY_FORM(read, _c);
#else
    EVERY_FORM(read, );
#endif
    MPI_File_close(&file);
}

/* The file has 1000 bytes. */
static void past_the_end(void)
{
    MPI_Status status;
    MPI_File file = open_file("in", MPI_MODE_RDONLY, MPI_COMM_WORLD);
    MPI_File_read(file, buffer, 5000, MPI_BYTE, &status);
    MPI_File_read_at_all(file, 100, buffer, 5000, MPI_BYTE, &status);
#ifdef OPEN_MPI
    /* Its nonblocking and split reads never complete if they pass the end. */
    MPI_File_read_at(file, 300, buffer, 500, MPI_DOUBLE, &status);
#else
    AWAIT(MPI_File_iread_at(file, 300, buffer, 500, MPI_DOUBLE, &request));
    MPI_File_read_at_all_begin(file, 2000, buffer, 50, MPI_BYTE);
    MPI_File_read_at_all_end(file, buffer, &status);
#endif
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    if (MPI_File_write_at(file, 0, buffer, 10, MPI_BYTE, &status) == MPI_SUCCESS)
        abort();
    MPI_File_close(&file);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Rank 0 sees 4 blocks of 10 bytes, 100 apart, from byte 1000; the others see nothing. */
static void views(void)
{
    MPI_Datatype tile;
    MPI_File file = open_file("views", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_COMM_WORLD);
    MPI_Type_vector(rank ? 0 : 4, 5, 50, MPI_SHORT, &tile);
    MPI_Type_commit(&tile);
    MPI_File_set_view(file, 1000, MPI_SHORT, tile, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, buffer, rank ? 0 : 20, MPI_SHORT, MPI_STATUS_IGNORE);
    if (rank == 0) {
        MPI_File_write_at(file, 6, buffer, 3, MPI_SHORT, MPI_STATUS_IGNORE);
        MPI_File_seek(file, 10, MPI_SEEK_SET);
        MPI_File_read(file, buffer, 5, MPI_SHORT, MPI_STATUS_IGNORE);
        MPI_File_read(file, buffer, 100, MPI_SHORT, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
}

/* Blocks of 1 to 9 bytes at the multiples of 10. Writes begin within a block: a short one, and one of 2,000 blocks. */
static void ragged(void)
{
    static char ones[10000];
    MPI_Datatype blocks, tile;
    MPI_File file = open_file("ragged", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_COMM_SELF);
    MPI_Type_indexed(9, (int[]){3, 9, 1, 1, 8, 2, 7, 7, 5}, (int[]){0, 10, 20, 30, 40, 50, 60, 70, 80}, MPI_BYTE,
                     &blocks);
    MPI_Type_create_resized(blocks, 0, 90, &tile);
    MPI_Type_commit(&tile);
    MPI_File_set_view(file, 0, MPI_BYTE, tile, "native", MPI_INFO_NULL);
    memset(ones, 1, sizeof ones);
    MPI_File_write_at(file, 4, ones, 500, MPI_BYTE, MPI_STATUS_IGNORE);
    memset(ones, 2, sizeof ones);
    MPI_File_write_at(file, 1000, ones, sizeof ones, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* Long runs of like calls, each changed in one respect from the last, and a kill in the midst of one. */
static void runs(void)
{
    MPI_File file = open_file("runs", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_COMM_SELF);
    for (int i = 0; i < 2000; i++)
        MPI_File_write(file, buffer, 100, MPI_BYTE, MPI_STATUS_IGNORE);
    for (int i = 0; i < 3000; i++)
        MPI_File_write_all(file, buffer, i < 700 ? 100 : 200, MPI_BYTE, MPI_STATUS_IGNORE);
    for (int i = 0; i < 1500; i++)
        MPI_File_read_at(file, 0, buffer, 200, MPI_BYTE, MPI_STATUS_IGNORE);
    for (int i = 0; i < 300; i++)
        MPI_File_write(file, buffer, 200, MPI_BYTE, MPI_STATUS_IGNORE);
    raise(SIGKILL);
}

static void huge(void)
{
    MPI_Datatype type;
    MPI_File file = open_file("/dev/null", MPI_MODE_WRONLY, MPI_COMM_SELF);
    void *zeros = mmap(NULL, 3ULL << 30, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    MPI_Type_contiguous(3 << 27, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    MPI_File_write(file, zeros, 1, type, MPI_STATUS_IGNORE);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    MPI_File_close(&file);
}

static void race(void)
{
    MPI_File file = open_file("race", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_COMM_WORLD);
    while (length < 250)
        MPI_File_write_shared(file, DATA, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* All open it, and ranks 0 and 1 write, as the Fortran program does. */
static void two_write(const char *name)
{
    MPI_File file = open_file(name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_COMM_WORLD);
    if (rank < 2)
        MPI_File_write_at(file, 1000 + 100 * rank, buffer, 100, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_write_ordered(file, buffer, rank < 2 ? 100 : 0, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"forms", forms}, {"past_the_end", past_the_end},
                 {"views", views}, {"ragged", ragged},
                 {"runs", runs},   {"huge", huge},
                 {"race", race}};
    int level;
    MPI_Init_thread(&argc, &argv, getenv("THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    if (argc > 2)
        two_write(argv[2]);
    return MPI_Finalize();
}
