/* Collective calls. ../functions.h explains the lists. */
#ifndef LK_MODULES_MPI_FUNCTIONS_COLLECTIVES_H
#define LK_MODULES_MPI_FUNCTIONS_COLLECTIVES_H

/* clang-format off */

/* A collective is listed once, with its three names. FORMS is one of these two macros, which make its list entries. */
#define LK_MPI_BLOCKING_AND_NOT(X, blocking, nonblocking, persistent, params, args, ...) \
    X(blocking, params, args, lk_mpi_await_comm(call, comm), \
      LK_IF_OK(lk_mpi_collective(call, LK_COLLECTIVE(__VA_ARGS__)))) \
    X(nonblocking, (LK_UNWRAP params, MPI_Request *request), (LK_UNWRAP args, request), , \
      LK_IF_OK((lk_mpi_collective(call, LK_COLLECTIVE(__VA_ARGS__)), lk_mpi_request_of_group(*request, comm))))
#define LK_MPI_PERSISTENT(X, blocking, nonblocking, persistent, params, args, ...) \
    X(persistent, (LK_UNWRAP params, MPI_Info info, MPI_Request *request), (LK_UNWRAP args, info, request), , \
      LK_IF_OK(lk_mpi_collective_later(call, LK_COLLECTIVE(__VA_ARGS__), *request)))

#define LK_COLLECTIVE(pattern, root, sent, received) \
    (&(const struct lk_mpi_collective){LK_PATTERN_##pattern, root, comm, LK_BLOCKS_##sent, LK_BLOCKS_##received})
#define LK_BLOCKS_NONE {0}
#define LK_BLOCKS_EQUAL(b, n, t) {.buffer = b, .count = n, .type = t}
#define LK_BLOCKS_VARIED(b, n, t) {.buffer = b, .counts = n, .count_size = sizeof *n, .type = t}
#define LK_BLOCKS_TYPED(b, n, t) {.buffer = b, .counts = n, .count_size = sizeof *n, .types = t}

#define LK_MPI_BARRIER(X, FORMS) \
    FORMS(X, Barrier, Ibarrier, Barrier_init, (MPI_Comm comm), (comm), BARRIER, 0, NONE, NONE)

#define LK_MPI_EQUAL_BLOCKS(X, FORMS, blocking, nonblocking, persistent, pattern, COUNT) \
    FORMS(X, blocking, nonblocking, persistent, \
          (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT in_count, MPI_Datatype in_type, \
           MPI_Comm comm), (out, out_count, out_type, in, in_count, in_type, comm), \
          pattern, 0, EQUAL(out, out_count, out_type), EQUAL(in, in_count, in_type))

#define LK_MPI_ROOTED_BLOCKS(X, FORMS, blocking, nonblocking, persistent, pattern, COUNT) \
    FORMS(X, blocking, nonblocking, persistent, \
          (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT in_count, MPI_Datatype in_type, \
           int root, MPI_Comm comm), (out, out_count, out_type, in, in_count, in_type, root, comm), \
          pattern, root, EQUAL(out, out_count, out_type), EQUAL(in, in_count, in_type))

#define LK_MPI_GATHERED_BLOCKS(X, FORMS, blocking, nonblocking, persistent, pattern, COUNT, DISPLACEMENT) \
    FORMS(X, blocking, nonblocking, persistent, \
          (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, const COUNT *in_counts, \
           const DISPLACEMENT *in_at, MPI_Datatype in_type, MPI_Comm comm), \
          (out, out_count, out_type, in, in_counts, in_at, in_type, comm), \
          pattern, 0, EQUAL(out, out_count, out_type), VARIED(in, in_counts, in_type))

#define LK_MPI_VARIED_BLOCKS(X, FORMS, blocking, nonblocking, persistent, pattern, COUNT, DISPLACEMENT, TYPES, KIND) \
    FORMS(X, blocking, nonblocking, persistent, \
          (const void *out, const COUNT *out_counts, const DISPLACEMENT *out_at, TYPES out_type, void *in, \
           const COUNT *in_counts, const DISPLACEMENT *in_at, TYPES in_type, MPI_Comm comm), \
          (out, out_counts, out_at, out_type, in, in_counts, in_at, in_type, comm), \
          pattern, 0, KIND(out, out_counts, out_type), KIND(in, in_counts, in_type))

#define LK_MPI_REDUCTION(X, FORMS, blocking, nonblocking, persistent, pattern, COUNTS, KIND) \
    FORMS(X, blocking, nonblocking, persistent, \
          (const void *out, void *in, COUNTS count, MPI_Datatype type, MPI_Op op, MPI_Comm comm), \
          (out, in, count, type, op, comm), pattern, 0, NONE, KIND(in, count, type))

#define LK_MPI_COLLECTIVES(X, FORMS, c, COUNT, DISPLACEMENT) \
    FORMS(X, Bcast##c, Ibcast##c, Bcast_init##c, (void *buf, COUNT count, MPI_Datatype type, int root, MPI_Comm comm), \
          (buf, count, type, root, comm), BROADCAST, root, NONE, EQUAL(buf, count, type)) \
    FORMS(X, Reduce##c, Ireduce##c, Reduce_init##c, \
          (const void *out, void *in, COUNT count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm), \
          (out, in, count, type, op, root, comm), REDUCE, root, NONE, EQUAL(in, count, type)) \
    FORMS(X, Gatherv##c, Igatherv##c, Gatherv_init##c, \
          (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, const COUNT *in_counts, \
           const DISPLACEMENT *in_at, MPI_Datatype in_type, int root, MPI_Comm comm), \
          (out, out_count, out_type, in, in_counts, in_at, in_type, root, comm), \
          GATHER, root, EQUAL(out, out_count, out_type), VARIED(in, in_counts, in_type)) \
    FORMS(X, Scatterv##c, Iscatterv##c, Scatterv_init##c, \
          (const void *out, const COUNT *out_counts, const DISPLACEMENT *out_at, MPI_Datatype out_type, void *in, \
           COUNT in_count, MPI_Datatype in_type, int root, MPI_Comm comm), \
          (out, out_counts, out_at, out_type, in, in_count, in_type, root, comm), \
          SCATTER, root, VARIED(out, out_counts, out_type), EQUAL(in, in_count, in_type)) \
    LK_MPI_ROOTED_BLOCKS(X, FORMS, Gather##c, Igather##c, Gather_init##c, GATHER, COUNT) \
    LK_MPI_ROOTED_BLOCKS(X, FORMS, Scatter##c, Iscatter##c, Scatter_init##c, SCATTER, COUNT) \
    LK_MPI_EQUAL_BLOCKS(X, FORMS, Allgather##c, Iallgather##c, Allgather_init##c, ALLGATHER, COUNT) \
    LK_MPI_EQUAL_BLOCKS(X, FORMS, Alltoall##c, Ialltoall##c, Alltoall_init##c, ALLTOALL, COUNT) \
    LK_MPI_EQUAL_BLOCKS(X, FORMS, Neighbor_allgather##c, Ineighbor_allgather##c, Neighbor_allgather_init##c, \
                        NEIGHBOR_ALLGATHER, COUNT) \
    LK_MPI_EQUAL_BLOCKS(X, FORMS, Neighbor_alltoall##c, Ineighbor_alltoall##c, Neighbor_alltoall_init##c, \
                        NEIGHBOR_ALLTOALL, COUNT) \
    LK_MPI_GATHERED_BLOCKS(X, FORMS, Allgatherv##c, Iallgatherv##c, Allgatherv_init##c, ALLGATHER, COUNT, DISPLACEMENT) \
    LK_MPI_GATHERED_BLOCKS(X, FORMS, Neighbor_allgatherv##c, Ineighbor_allgatherv##c, Neighbor_allgatherv_init##c, \
                           NEIGHBOR_ALLGATHER, COUNT, DISPLACEMENT) \
    LK_MPI_VARIED_BLOCKS(X, FORMS, Alltoallv##c, Ialltoallv##c, Alltoallv_init##c, ALLTOALL, COUNT, DISPLACEMENT, \
                         MPI_Datatype, VARIED) \
    LK_MPI_VARIED_BLOCKS(X, FORMS, Alltoallw##c, Ialltoallw##c, Alltoallw_init##c, ALLTOALL, COUNT, DISPLACEMENT, \
                         const MPI_Datatype *, TYPED) \
    LK_MPI_VARIED_BLOCKS(X, FORMS, Neighbor_alltoallv##c, Ineighbor_alltoallv##c, Neighbor_alltoallv_init##c, \
                         NEIGHBOR_ALLTOALL, COUNT, DISPLACEMENT, MPI_Datatype, VARIED) \
    LK_MPI_VARIED_BLOCKS(X, FORMS, Neighbor_alltoallw##c, Ineighbor_alltoallw##c, Neighbor_alltoallw_init##c, \
                         NEIGHBOR_ALLTOALL, COUNT, MPI_Aint, const MPI_Datatype *, TYPED) \
    LK_MPI_REDUCTION(X, FORMS, Allreduce##c, Iallreduce##c, Allreduce_init##c, ALLREDUCE, COUNT, EQUAL) \
    LK_MPI_REDUCTION(X, FORMS, Scan##c, Iscan##c, Scan_init##c, ALLREDUCE, COUNT, EQUAL) \
    LK_MPI_REDUCTION(X, FORMS, Exscan##c, Iexscan##c, Exscan_init##c, EXSCAN, COUNT, EQUAL) \
    LK_MPI_REDUCTION(X, FORMS, Reduce_scatter_block##c, Ireduce_scatter_block##c, Reduce_scatter_block_init##c, \
                     REDUCE_SCATTER, COUNT, EQUAL) \
    LK_MPI_REDUCTION(X, FORMS, Reduce_scatter##c, Ireduce_scatter##c, Reduce_scatter_init##c, REDUCE_SCATTER, \
                     const COUNT *, VARIED)

/* clang-format on */

#endif
