/* One-sided calls. ../functions.h explains the lists. */
#ifndef LK_MODULES_MPI_FUNCTIONS_WINDOWS_H
#define LK_MODULES_MPI_FUNCTIONS_WINDOWS_H

/* clang-format off */

#define LK_MPI_ACCESS(X, plain, with_request, params, args, accounting) \
    X(plain, params, args, , LK_IF_OK(accounting)) \
    X(with_request, (LK_UNWRAP params, MPI_Request *request), (LK_UNWRAP args, request), , \
      LK_IF_OK((accounting, lk_mpi_request_forget(*request))))

#define LK_PUT(count, type) lk_mpi_access(call, LEKHA_MPI_PUT, count, type, target, win)
#define LK_GET(count, type) lk_mpi_access(call, LEKHA_MPI_GET, count, type, target, win)

#define LK_AWAIT_TARGET(target) lk_mpi_await_target(call, target, win)

#define LK_MPI_WINDOW_MAKING(X, name, params, args) \
    X(name, params, args, lk_mpi_await_comm(call, comm), LK_IF_OK(lk_mpi_window_made(comm, *win)))

#define LK_MPI_WINDOW_TRANSFERS(X, c, COUNT, UNIT) \
    LK_MPI_WINDOW_MAKING(X, Win_create##c, (void *base, MPI_Aint size, UNIT unit, MPI_Info info, MPI_Comm comm, MPI_Win *win), \
                         (base, size, unit, info, comm, win)) \
    LK_MPI_WINDOW_MAKING(X, Win_allocate##c, (MPI_Aint size, UNIT unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win), \
                         (size, unit, info, comm, base, win)) \
    LK_MPI_WINDOW_MAKING(X, Win_allocate_shared##c, \
                         (MPI_Aint size, UNIT unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win), \
                         (size, unit, info, comm, base, win)) \
    LK_MPI_ACCESS(X, Put##c, Rput##c, (const void *buf, COUNT count, MPI_Datatype type, int target, MPI_Aint at, \
                                       COUNT target_count, MPI_Datatype target_type, MPI_Win win), \
                  (buf, count, type, target, at, target_count, target_type, win), LK_PUT(count, type)) \
    LK_MPI_ACCESS(X, Get##c, Rget##c, (void *buf, COUNT count, MPI_Datatype type, int target, MPI_Aint at, \
                                       COUNT target_count, MPI_Datatype target_type, MPI_Win win), \
                  (buf, count, type, target, at, target_count, target_type, win), LK_GET(target_count, target_type)) \
    LK_MPI_ACCESS(X, Accumulate##c, Raccumulate##c, \
                  (const void *buf, COUNT count, MPI_Datatype type, int target, MPI_Aint at, COUNT target_count, \
                   MPI_Datatype target_type, MPI_Op op, MPI_Win win), \
                  (buf, count, type, target, at, target_count, target_type, op, win), LK_PUT(count, type)) \
    LK_MPI_ACCESS(X, Get_accumulate##c, Rget_accumulate##c, \
                  (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT in_count, MPI_Datatype in_type, \
                   int target, MPI_Aint at, COUNT target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win), \
                  (out, out_count, out_type, in, in_count, in_type, target, at, target_count, target_type, op, win), \
                  (LK_GET(target_count, target_type), op == MPI_NO_OP ? (void)0 : LK_PUT(out_count, out_type)))

#define LK_MPI_WINDOWS(X) \
    LK_MPI_WINDOW_MAKING(X, Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *win), (info, comm, win)) \
    X(Fetch_and_op, (const void *out, void *in, MPI_Datatype type, int target, MPI_Aint at, MPI_Op op, MPI_Win win), \
      (out, in, type, target, at, op, win), , LK_IF_OK((LK_GET(1, type), op == MPI_NO_OP ? (void)0 : LK_PUT(1, type)))) \
    X(Compare_and_swap, (const void *out, const void *expected, void *in, MPI_Datatype type, int target, MPI_Aint at, \
                         MPI_Win win), (out, expected, in, type, target, at, win), , \
      LK_IF_OK((LK_GET(1, type), LK_PUT(2, type)))) \
    X(Win_free, (MPI_Win *win), (win), if (win) lk_mpi_await_group(call, lk_mpi_known_window(*win)), ) \
    X(Win_attach, (MPI_Win win, void *base, MPI_Aint size), (win, base, size), , ) \
    X(Win_detach, (MPI_Win win, const void *base), (win, base), , ) \
    X(Win_fence, (int assertion, MPI_Win win), (assertion, win), lk_mpi_await_group(call, lk_mpi_known_window(win)), ) \
    X(Win_start, (MPI_Group group, int assertion, MPI_Win win), (group, assertion, win), \
      lk_mpi_epoch_begins(LEKHA_WAITS_TO_SEND, group, win); lk_mpi_await_epoch(call, LEKHA_WAITS_TO_SEND, win), ) \
    X(Win_post, (MPI_Group group, int assertion, MPI_Win win), (group, assertion, win), \
      lk_mpi_epoch_begins(LEKHA_WAITS_TO_RECEIVE, group, win), ) \
    X(Win_complete, (MPI_Win win), (win), lk_mpi_await_epoch(call, LEKHA_WAITS_TO_SEND, win), ) \
    X(Win_wait, (MPI_Win win), (win), lk_mpi_await_epoch(call, LEKHA_WAITS_TO_RECEIVE, win), ) \
    X(Win_test, (MPI_Win win, int *flag), (win, flag), lk_mpi_await_epoch(call, LEKHA_WAITS_TO_RECEIVE, win), ) \
    X(Win_lock, (int kind, int target, int assertion, MPI_Win win), (kind, target, assertion, win), \
      LK_AWAIT_TARGET(target), ) \
    X(Win_unlock, (int target, MPI_Win win), (target, win), LK_AWAIT_TARGET(target), ) \
    X(Win_lock_all, (int assertion, MPI_Win win), (assertion, win), LK_AWAIT_TARGET(MPI_ANY_SOURCE), ) \
    X(Win_unlock_all, (MPI_Win win), (win), LK_AWAIT_TARGET(MPI_ANY_SOURCE), ) \
    X(Win_flush, (int target, MPI_Win win), (target, win), LK_AWAIT_TARGET(target), ) \
    X(Win_flush_all, (MPI_Win win), (win), LK_AWAIT_TARGET(MPI_ANY_SOURCE), ) \
    X(Win_flush_local, (int target, MPI_Win win), (target, win), LK_AWAIT_TARGET(target), ) \
    X(Win_flush_local_all, (MPI_Win win), (win), LK_AWAIT_TARGET(MPI_ANY_SOURCE), ) \
    X(Win_sync, (MPI_Win win), (win), , )

/* clang-format on */

#endif
