#include "modules/mpi/abi/awaited.h"

#include <sys/param.h>

void lk_mpi_await_group(struct lk_mpi_call *call, struct lk_mpi_comm *comm)
{
    if (!comm)
        return;
    lk_mpi_count_joining(comm);
    call->awaited[call->awaited_count++] = lk_mpi_awaited_group(comm);
    call->is_collective = !comm->is_open_group;
}

void lk_mpi_await_comm(struct lk_mpi_call *call, MPI_Comm handle)
{
    lk_mpi_await_group(call, lk_mpi_known_comm(handle));
}

void lk_mpi_await_target(struct lk_mpi_call *call, int target, MPI_Win handle)
{
    lk_mpi_await_peer(call, lk_mpi_known_window(handle), LEKHA_WAITS_TO_SEND, target, -1);
}

static struct lk_mpi_epoch *epoch_of(struct lk_mpi_comm *window, enum lekha_wait waits_to)
{
    return &window->epochs[waits_to == LEKHA_WAITS_TO_RECEIVE];
}

/* Translating takes time in proportion to the world's size, so it is done only when the program changes the group. */
void lk_mpi_epoch_begins(enum lekha_wait waits_to, MPI_Group group, MPI_Win handle)
{
    struct lk_mpi_comm *window = lk_mpi_known_window(handle);
    int size = 0;
    if (!window || !group || group == MPI_GROUP_NULL || LK_PMPI(Group_size)(group, &size) != MPI_SUCCESS)
        return;
    struct lk_mpi_epoch *epoch = epoch_of(window, waits_to);
    if (epoch->group == group && epoch->size == size)
        return;
    *epoch = (struct lk_mpi_epoch){.group = group, .size = size};
    for (int i = 0; i < MIN(size, LK_MAX_WAITS); i++)
        epoch->world_ranks[i] = lk_mpi_world_rank_in(group, i);
}

void lk_mpi_await_epoch(struct lk_mpi_call *call, enum lekha_wait waits_to, MPI_Win handle)
{
    struct lk_mpi_comm *window = lk_mpi_known_window(handle);
    const struct lk_mpi_epoch *epoch = window ? epoch_of(window, waits_to) : NULL;
    for (int i = 0; epoch && i < MIN(epoch->size, LK_MAX_WAITS); i++)
        lk_mpi_await(call,
                     &(struct lk_mpi_awaited){{waits_to, epoch->world_ranks[i], -1, 0, window->id}, window->members});
}
