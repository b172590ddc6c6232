/* Arguments that the standard calls insignificant on this rank may be garbage, and are never looked at. */
#include "modules/mpi/abi/collectives.h"

static MPI_Count count_of(const struct lk_mpi_blocks *blocks, int peer)
{
    return !blocks->count_size                 ? blocks->count
           : blocks->count_size == sizeof(int) ? ((const int *)blocks->counts)[peer]
                                               : ((const MPI_Count *)blocks->counts)[peer];
}

static uint64_t block_bytes(const struct lk_mpi_blocks *blocks, int peer)
{
    return lk_mpi_bytes(count_of(blocks, peer), blocks->types ? blocks->types[peer] : blocks->type);
}

static uint64_t total_bytes(const struct lk_mpi_blocks *blocks, int peers)
{
    if (!blocks->count_size)
        return lk_mpi_bytes(blocks->count * peers, blocks->type);
    uint64_t total = 0;
    for (int peer = 0; peer < peers; peer++)
        total += blocks->types ? block_bytes(blocks, peer) : (uint64_t)count_of(blocks, peer);
    return blocks->types ? total : lk_mpi_bytes((MPI_Count)total, blocks->type);
}

/* The size of the one block that is this rank's. With MPI_IN_PLACE, it is described among the other buffer's blocks. */
static uint64_t own_block_bytes(const struct lk_mpi_blocks *own, const struct lk_mpi_blocks *others, int rank)
{
    return own->buffer == MPI_IN_PLACE ? block_bytes(others, rank) : block_bytes(own, 0);
}

static void measure_rooted(const struct lk_mpi_collective *call, struct lk_mpi_comm *comm, struct lk_mpi_transfer *part)
{
    bool is_root = call->root == (comm->remote_size ? MPI_ROOT : comm->rank), is_leaf = call->root >= 0;
    int peers = comm->remote_size ?: comm->size;
    part->peer = is_root ? lk_mpi.rank : is_leaf ? lk_mpi_world_rank(comm, call->root) : -1;
    if (call->pattern == LK_PATTERN_BROADCAST) {
        *(is_root ? &part->sent : &part->received) = is_root || is_leaf ? block_bytes(&call->in, 0) : 0;
    } else if (call->pattern == LK_PATTERN_REDUCE) {
        part->sent = is_leaf ? block_bytes(&call->in, 0) : 0;
        part->received = is_root ? block_bytes(&call->in, 0) : 0;
    } else if (call->pattern == LK_PATTERN_GATHER) {
        part->sent = is_leaf ? own_block_bytes(&call->out, &call->in, comm->rank) : 0;
        part->received = is_root ? total_bytes(&call->in, peers) : 0;
    } else {
        part->sent = is_root ? total_bytes(&call->out, peers) : 0;
        part->received = is_leaf ? own_block_bytes(&call->in, &call->out, comm->rank) : 0;
    }
}

/* A rank of a grid has two neighbours in each dimension. No data goes to or comes from beyond an edge. */
static void measure_grid(const struct lk_mpi_collective *call, struct lk_mpi_transfer *part)
{
    int dimensions = 0;
    LK_PMPI(Cartdim_get)(call->comm, &dimensions);
    for (int dimension = 0; dimension < dimensions; dimension++) {
        int neighbors[2];
        LK_PMPI(Cart_shift)(call->comm, dimension, 1, &neighbors[0], &neighbors[1]);
        for (int i = 0; i < 2; i++) {
            part->sent += neighbors[i] == MPI_PROC_NULL ? 0 : block_bytes(&call->out, 2 * dimension + i);
            part->received += neighbors[i] == MPI_PROC_NULL ? 0 : block_bytes(&call->in, 2 * dimension + i);
        }
    }
}

static void measure_neighbors(const struct lk_mpi_collective *call, int rank, struct lk_mpi_transfer *part)
{
    int topology = MPI_UNDEFINED, sources = 0, targets = 0, is_weighted;
    LK_PMPI(Topo_test)(call->comm, &topology);
    if (topology == MPI_CART) {
        measure_grid(call, part);
    } else {
        if (topology == MPI_DIST_GRAPH)
            LK_PMPI(Dist_graph_neighbors_count)(call->comm, &sources, &targets, &is_weighted);
        else if (LK_PMPI(Graph_neighbors_count)(call->comm, rank, &sources) == MPI_SUCCESS)
            targets = sources;
        part->sent = total_bytes(&call->out, targets);
        part->received = total_bytes(&call->in, sources);
    }
    if (call->pattern == LK_PATTERN_NEIGHBOR_ALLGATHER && part->sent)
        part->sent = block_bytes(&call->out, 0);
}

static bool measure(const struct lk_mpi_collective *call, struct lk_mpi_transfer *part)
{
    struct lk_mpi_comm *comm = lk_mpi_comm(call->comm);
    if (!comm)
        return false;
    int peers = comm->remote_size ?: comm->size;
    *part = (struct lk_mpi_transfer){.communicator = comm->id, .peer = -1};
    switch (call->pattern) {
    case LK_PATTERN_BARRIER: break;
    case LK_PATTERN_ALLREDUCE:
    case LK_PATTERN_EXSCAN:
        part->sent = block_bytes(&call->in, 0);
        part->received = call->pattern == LK_PATTERN_EXSCAN && !comm->rank ? 0 : part->sent;
        break;
    case LK_PATTERN_REDUCE_SCATTER:
        part->sent = total_bytes(&call->in, comm->size);
        part->received = block_bytes(&call->in, comm->rank);
        break;
    case LK_PATTERN_ALLGATHER:
        part->sent = own_block_bytes(&call->out, &call->in, comm->rank);
        part->received = total_bytes(&call->in, peers);
        break;
    case LK_PATTERN_ALLTOALL:
        part->received = total_bytes(&call->in, peers);
        part->sent = call->out.buffer == MPI_IN_PLACE ? part->received : total_bytes(&call->out, peers);
        break;
    case LK_PATTERN_NEIGHBOR_ALLGATHER:
    case LK_PATTERN_NEIGHBOR_ALLTOALL: measure_neighbors(call, comm->rank, part); break;
    default: measure_rooted(call, comm, part);
    }
    return true;
}

void lk_mpi_collective(const struct lk_mpi_call *call, const struct lk_mpi_collective *collective)
{
    struct lk_mpi_transfer part;
    if (measure(collective, &part))
        lk_mpi_count_collective(call, call->site, &part);
}

static void start_collective(const struct lk_mpi_call *call, struct lk_mpi_request *request)
{
    lk_mpi_count_collective(call, request->site, &request->transfer);
}

void lk_mpi_collective_later(const struct lk_mpi_call *call, const struct lk_mpi_collective *collective,
                             MPI_Request made)
{
    struct lk_mpi_request *request = lk_mpi_request_follow(LK_KEY(made));
    if (request && measure(collective, &request->transfer)) {
        request->site = call->site;
        request->start = start_collective;
        request->awaited = lk_mpi_awaited_group(lk_mpi_comm(collective->comm));
        request->is_active = false;
    }
}
