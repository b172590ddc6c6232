/*
 * For two ranks: uses a file on each kind of communicator. Argument r + 1 is the thread level of rank r, from 0 to 3.
 * Rank r writes and reads 10 + r bytes of that value with ordered calls, twice. Prints how often an attribute was
 * copied.
 */
#include "check.h"

#include <mpi.h>
#include <pthread.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

/* MPICH holds one lock in all MPI-IO calls, so two threads' collective calls can deadlock there. */
#ifdef OPEN_MPI
#define HAS_PARALLEL_IO 1
#else
#define HAS_PARALLEL_IO 0
#endif

static int rank, copies;

static int count_copy(UNUSED MPI_Comm comm, UNUSED int key, UNUSED void *state, UNUSED void *from, UNUSED void *to,
                      int *is_copied)
{
    copies++;
    *is_copied = 0;
    return MPI_SUCCESS;
}

static MPI_File open_file(const char *kind, MPI_Comm comm)
{
    MPI_File file;
    char name[32];
    int size;
    MPI_Comm_size(comm, &size);
    sprintf(name, size == 1 ? "%s%d" : "%s", kind, rank);
    CHECK(MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    return file;
}

static void *write_twice(void *file)
{
    char bytes[11];
    memset(bytes, 10 + rank, sizeof bytes);
    for (int i = 0; i < 2; i++)
        CHECK(MPI_File_write_ordered(file, bytes, 10 + rank, MPI_CHAR, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    return NULL;
}

static void read_back_and_close(MPI_File file)
{
    char bytes[11];
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    CHECK(MPI_File_read_ordered(file, bytes, 10 + rank, MPI_CHAR, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    CHECK(MPI_File_close(&file) == MPI_SUCCESS);
}

static void use(const char *kind, MPI_Comm comm)
{
    MPI_File file = open_file(kind, comm);
    write_twice(file);
    read_back_and_close(file);
}

static void use_freed_communicator(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_File file = open_file("freed", comm);
    MPI_Comm_free(&comm);
    write_twice(file);
    read_back_and_close(file);
}

/* Two files at once, which the ranks begin in opposite orders. */
static void use_from_threads(MPI_Comm other)
{
    MPI_File files[] = {open_file("thread_a", WORLD), open_file("thread_b", other)};
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, write_twice, files[rank]) == 0);
    write_twice(files[!rank]);
    pthread_join(thread, NULL);
    read_back_and_close(files[0]);
    read_back_and_close(files[1]);
}

static int close_at_finalize(UNUSED MPI_Comm comm, UNUSED int key, UNUSED void *value, UNUSED void *state)
{
    MPI_Barrier(MPI_COMM_SELF);
    use("finalize", WORLD);
    return MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    static const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};
    const char *early_rank = getenv("PMI_RANK") ?: getenv("OMPI_COMM_WORLD_RANK") ?: "0";
    int wanted = levels[argv[1 + (*early_rank == '1')][0] - '0'], level, key, word = 0;
    MPI_Comm dup, idup, reversed, alone, cart, inter, merged, attributed;
    MPI_Request request;
    MPI_Status status;
    MPI_File file;
    MPI_Init_thread(&argc, &argv, wanted, &level);
    MPI_Comm_rank(WORLD, &rank);
    CHECK(level >= wanted);

    MPI_Comm_dup(WORLD, &dup);
    MPI_Comm_idup(WORLD, &idup, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm_split(WORLD, rank, 0, &alone);
    MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){1}, 0, &cart);
    MPI_Intercomm_create(alone, 0, WORLD, !rank, 5, &inter);
    MPI_Intercomm_merge(inter, !rank, &merged);
    MPI_Comm_dup(WORLD, &attributed);
    MPI_Comm_create_keyval(count_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(attributed, key, NULL);

    /* This must not match a message of lekha's. */
    MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    use("world", WORLD);
    use("self", MPI_COMM_SELF);
    use("dup", dup);
    use("idup", idup);
    use("reversed", reversed);
    use("alone", alone);
    use("cart", cart);
    use("merged", merged);
    use("attributed", attributed);
    use_freed_communicator();
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    CHECK(MPI_File_open(inter, "inter", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) != MPI_SUCCESS);
    if (HAS_PARALLEL_IO && argv[1][0] == '3' && argv[2][0] == '3')
        use_from_threads(dup);
    MPI_Send(&rank, 1, MPI_INT, !rank, 7, WORLD);
    MPI_Wait(&request, &status);
    CHECK(status.MPI_TAG == 7 && word == !rank);

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    printf("%d\n", copies);
    return MPI_Finalize();
}
