/* What kind of operation an MPI function is. */
#ifndef LK_TRACE_COLLECTIVES_H
#define LK_TRACE_COLLECTIVES_H

enum lk_collective_shape {
    LK_SHAPE_OTHER,
    LK_SHAPE_BARRIER,
    LK_SHAPE_ONE_TO_ALL,
    LK_SHAPE_ALL_TO_ONE,
    LK_SHAPE_ALL_TO_ALL
};

/* clang-format off */
#define LK_COLLECTIVES(X) \
    X(BARRIER, BARRIER) X(BCAST, ONE_TO_ALL) X(SCATTER, ONE_TO_ALL) X(SCATTERV, ONE_TO_ALL) \
    X(GATHER, ALL_TO_ONE) X(GATHERV, ALL_TO_ONE) X(REDUCE, ALL_TO_ONE) \
    X(ALLGATHER, ALL_TO_ALL) X(ALLGATHERV, ALL_TO_ALL) X(ALLREDUCE, ALL_TO_ALL) \
    X(ALLTOALL, ALL_TO_ALL) X(ALLTOALLV, ALL_TO_ALL) X(ALLTOALLW, ALL_TO_ALL) \
    X(REDUCE_SCATTER, ALL_TO_ALL) X(REDUCE_SCATTER_BLOCK, ALL_TO_ALL) X(SCAN, OTHER) X(EXSCAN, OTHER)
/* clang-format on */

#define LK_COLLECTIVE_ENTRY(name, shape) LK_COLLECTIVE_##name,
enum lk_collective { LK_COLLECTIVES(LK_COLLECTIVE_ENTRY) LK_COLLECTIVE_UNKNOWN };

struct lk_collective_kind {
    enum lk_collective operation;
    enum lk_collective_shape shape;
};

/* By its name in C, of which the nonblocking, persistent, large-count and neighbourhood forms count too. */
struct lk_collective_kind lk_collective_named(const char *function);

#endif
