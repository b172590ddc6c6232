/* Calls that make and free communicators. ../functions.h explains the lists. */
#ifndef LK_MODULES_MPI_FUNCTIONS_COMMUNICATORS_H
#define LK_MODULES_MPI_FUNCTIONS_COMMUNICATORS_H

/* clang-format off */

/* A deriving function is called by all members of `comm`; a joining one only by those of the new communicator. */
#define LK_MPI_DERIVING(X, name, params, args) \
    X(name, (MPI_Comm comm, LK_UNWRAP params, MPI_Comm *made), (comm, LK_UNWRAP args, made), \
      lk_mpi_await_comm(call, comm), LK_IF_OK(lk_mpi_comm_derived(comm, *made)))
#define LK_MPI_JOINING(X, name, params, args) \
    X(name, (LK_UNWRAP params, MPI_Comm *made), (LK_UNWRAP args, made), , LK_IF_OK(lk_mpi_comm_joined(*made)))

#define LK_MPI_COMMUNICATORS(X) \
    X(Comm_dup, (MPI_Comm comm, MPI_Comm *made), (comm, made), lk_mpi_await_comm(call, comm), \
      LK_IF_OK(lk_mpi_comm_copied(comm, *made))) \
    X(Comm_idup, (MPI_Comm comm, MPI_Comm *made, MPI_Request *request), (comm, made, request), , \
      LK_IF_OK((lk_mpi_comm_being_copied(comm, *made), lk_mpi_request_of_group(*request, comm)))) \
    X(Comm_free, (MPI_Comm *comm), (comm), , ) \
    X(Comm_disconnect, (MPI_Comm *comm), (comm), if (comm) lk_mpi_await_comm(call, *comm), ) \
    LK_MPI_DERIVING(X, Comm_dup_with_info, (MPI_Info info), (info)) \
    LK_MPI_DERIVING(X, Comm_create, (MPI_Group group), (group)) \
    LK_MPI_DERIVING(X, Comm_split, (int color, int key), (color, key)) \
    LK_MPI_DERIVING(X, Comm_split_type, (int kind, int key, MPI_Info info), (kind, key, info)) \
    LK_MPI_DERIVING(X, Intercomm_merge, (int high), (high)) \
    LK_MPI_DERIVING(X, Cart_create, (int rank, const int *sizes, const int *periods, int reorder), \
                    (rank, sizes, periods, reorder)) \
    LK_MPI_DERIVING(X, Cart_sub, (const int *kept), (kept)) \
    LK_MPI_DERIVING(X, Graph_create, (int nodes, const int *index, const int *edges, int reorder), \
                    (nodes, index, edges, reorder)) \
    LK_MPI_DERIVING(X, Dist_graph_create, (int count, const int *nodes, const int *degrees, const int *targets, \
                                           const int *weights, MPI_Info info, int reorder), \
                    (count, nodes, degrees, targets, weights, info, reorder)) \
    LK_MPI_DERIVING(X, Dist_graph_create_adjacent, (int ins, const int *sources, const int *in_weights, int outs, \
                                                    const int *targets, const int *out_weights, MPI_Info info, int reorder), \
                    (ins, sources, in_weights, outs, targets, out_weights, info, reorder)) \
    LK_MPI_JOINING(X, Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag), (comm, group, tag)) \
    LK_MPI_JOINING(X, Intercomm_create, (MPI_Comm comm, int leader, MPI_Comm bridge, int remote_leader, int tag), \
                   (comm, leader, bridge, remote_leader, tag)) \
    LK_MPI_JOINING(X, Comm_accept, (const char *port, MPI_Info info, int root, MPI_Comm comm), (port, info, root, comm)) \
    LK_MPI_JOINING(X, Comm_connect, (const char *port, MPI_Info info, int root, MPI_Comm comm), (port, info, root, comm)) \
    LK_MPI_JOINING(X, Comm_join, (int descriptor), (descriptor))

#define LK_MPI_VERSION_4_COMMUNICATORS(X) \
    X(Comm_idup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *made, MPI_Request *request), \
      (comm, info, made, request), , \
      LK_IF_OK((lk_mpi_comm_being_copied(comm, *made), lk_mpi_request_of_group(*request, comm)))) \
    LK_MPI_JOINING(X, Comm_create_from_group, (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler), \
                   (group, tag, info, handler)) \
    LK_MPI_JOINING(X, Intercomm_create_from_groups, (MPI_Group group, int leader, MPI_Group remote, int remote_leader, \
                                                     const char *tag, MPI_Info info, MPI_Errhandler handler), \
                   (group, leader, remote, remote_leader, tag, info, handler))

/* clang-format on */

#endif
