/*
 * Each rank sends its size to the file's first rank. Once that has all sizes, every rank has entered the call and none
 * has gone on, so the shared pointer stands still. The first rank reads it and answers each rank with its position.
 */
#include "modules/mpi/abi/ordered.h"

#include <stdlib.h>

/* A file has two tags, for sizes and for answers. MPI guarantees tags up to 32,767. */
enum { TAG_PAIRS = 16384 };

static MPI_Comm private_world;
static bool has_private_world;
static int is_any_rank_threaded;

void lk_mpi_ordered_start(void)
{
    int is_threaded = lk_mpi.is_threaded;
    LK_PMPI(Comm_dup)(MPI_COMM_WORLD, &private_world);
    LK_PMPI(Allreduce)(&is_threaded, &is_any_rank_threaded, 1, MPI_INT, MPI_MAX, private_world);
    has_private_world = true;
}

int lk_mpi_ordered_choose_tag(MPI_Comm comm)
{
    static unsigned files_opened;
    int ranks = 1;
    LK_PMPI(Comm_size)(comm, &ranks);
    /* Ranks of another world, such as spawned ones, are not in our communicator, and may run without lekha. */
    if (!has_private_world || ranks == 1 || !lk_mpi_is_within_world(comm))
        return LK_NO_ORDERED_TAG;
    /* Without threads, any two ranks make their ordered calls in the same order, so all files can share their tags. */
    if (!is_any_rank_threaded)
        return 0;
    /* MPI_File_open is collective, so the program cannot be in another collective on `comm` now. */
    int tag = 2 * (int)(__atomic_fetch_add(&files_opened, 1, __ATOMIC_RELAXED) % TAG_PAIRS);
    LK_PMPI(Bcast)(&tag, 1, MPI_INT, 0, comm);
    return tag;
}

static int64_t ask_first_rank(MPI_Group group, int tag, int64_t elements)
{
    int first = lk_mpi_world_rank_in(group, 0);
    int64_t position = -1;
    LK_PMPI(Send)(&elements, 1, MPI_INT64_T, first, tag, private_world);
    LK_PMPI(Recv)(&position, 1, MPI_INT64_T, first, tag + 1, private_world, MPI_STATUS_IGNORE);
    return position;
}

/* Without memory for the sizes it still answers every rank, with -1. */
static int64_t answer_other_ranks(struct lk_mpi_file *open, MPI_Group group, int64_t own_elements)
{
    int64_t *sizes = calloc((size_t)open->ranks, sizeof *sizes), unwanted;
    for (int rank = 1; rank < open->ranks; rank++) {
        int64_t *size = sizes ? &sizes[rank] : &unwanted;
        int peer = lk_mpi_world_rank_in(group, rank);
        LK_PMPI(Recv)(size, 1, MPI_INT64_T, peer, open->ordered_tag, private_world, MPI_STATUS_IGNORE);
    }
    int64_t first = sizes ? lk_mpi_shared_position(open) : -1, position = first < 0 ? -1 : first + own_elements;
    for (int rank = 1; rank < open->ranks; rank++) {
        int peer = lk_mpi_world_rank_in(group, rank);
        LK_PMPI(Send)(&position, 1, MPI_INT64_T, peer, open->ordered_tag + 1, private_world);
        position += first < 0 ? 0 : sizes[rank];
    }
    free(sizes);
    return first;
}

int64_t lk_mpi_ordered_position(struct lk_mpi_file *open, uint64_t bytes)
{
    MPI_Group group;
    int rank = 0;
    if (open->ordered_tag == LK_NO_ORDERED_TAG || LK_PMPI(File_get_group)(open->handle, &group) != MPI_SUCCESS)
        return -1;
    int64_t elements = open->view.element_size ? (int64_t)bytes / open->view.element_size : 0;
    LK_PMPI(Group_rank)(group, &rank);
    int64_t position =
        rank ? ask_first_rank(group, open->ordered_tag, elements) : answer_other_ranks(open, group, elements);
    LK_PMPI(Group_free)(&group);
    return position;
}
