/* MPI-IO. ../functions.h explains the lists. */
#ifndef LK_MODULES_MPI_FUNCTIONS_IO_H
#define LK_MODULES_MPI_FUNCTIONS_IO_H

/* clang-format off */

/* A read or write takes a status, a request or neither last. These give that parameter, and the wrapper's work for it. */
#define LK_IO_PARAMS_STATUS , MPI_Status *status
#define LK_IO_PARAMS_REQUEST , MPI_Request *request
#define LK_IO_PARAMS_NOTHING
#define LK_IO_ARGS_STATUS , status
#define LK_IO_ARGS_REQUEST , request
#define LK_IO_ARGS_NOTHING
#define LK_IO_BEFORE_STATUS status = lk_mpi_io_status(&io, status)
#define LK_IO_BEFORE_REQUEST
#define LK_IO_BEFORE_NOTHING
#define LK_IO_AFTER_STATUS
#define LK_IO_AFTER_REQUEST LK_IF_OK(lk_mpi_io_follow(&io, call, *request))
#define LK_IO_AFTER_NOTHING

/* Only the calls with an explicit offset have a parameter for it. */
#define LK_IO_PARAMS_EXPLICIT MPI_Offset offset,
#define LK_IO_PARAMS_INDIVIDUAL
#define LK_IO_PARAMS_SHARED
#define LK_IO_PARAMS_ORDERED
#define LK_IO_ARGS_EXPLICIT offset,
#define LK_IO_ARGS_INDIVIDUAL
#define LK_IO_ARGS_SHARED
#define LK_IO_ARGS_ORDERED
#define LK_IO_OFFSET_EXPLICIT offset
#define LK_IO_OFFSET_INDIVIDUAL (-1)
#define LK_IO_OFFSET_SHARED (-1)
#define LK_IO_OFFSET_ORDERED (-1)

#define LK_MPI_IO_ONE_WAY(X, name, COUNT, BUFFER, operation, form, pointer, ending) \
    X(name, (MPI_File file, LK_IO_PARAMS_##pointer BUFFER buffer, COUNT count, MPI_Datatype type LK_IO_PARAMS_##ending), \
      (file, LK_IO_ARGS_##pointer buffer, count, type LK_IO_ARGS_##ending), \
      struct lk_mpi_io io; \
      lk_mpi_io_begin(&io, call, file, (struct lk_mpi_io_kind){operation, LK_IO_##form, LK_IO_##pointer}, \
                      LK_IO_OFFSET_##pointer, count, type); \
      LK_IO_BEFORE_##ending, \
      lk_mpi_io_end(&io, call, result); LK_IO_AFTER_##ending)

#define LK_MPI_IO_BOTH_WAYS(X, i, name, c, COUNT, ...) \
    LK_MPI_IO_ONE_WAY(X, File_##i##read##name##c, COUNT, void *, LEKHA_READ, __VA_ARGS__) \
    LK_MPI_IO_ONE_WAY(X, File_##i##write##name##c, COUNT, const void *, LEKHA_WRITE, __VA_ARGS__)

#define LK_MPI_IO_TRANSFERS(X, c, COUNT) \
    LK_MPI_IO_BOTH_WAYS(X,  ,               , c, COUNT, INDEPENDENT, INDIVIDUAL, STATUS) \
    LK_MPI_IO_BOTH_WAYS(X,  , _at           , c, COUNT, INDEPENDENT, EXPLICIT,   STATUS) \
    LK_MPI_IO_BOTH_WAYS(X,  , _shared       , c, COUNT, INDEPENDENT, SHARED,     STATUS) \
    LK_MPI_IO_BOTH_WAYS(X,  , _all          , c, COUNT, COLLECTIVE,  INDIVIDUAL, STATUS) \
    LK_MPI_IO_BOTH_WAYS(X,  , _at_all       , c, COUNT, COLLECTIVE,  EXPLICIT,   STATUS) \
    LK_MPI_IO_BOTH_WAYS(X,  , _ordered      , c, COUNT, COLLECTIVE,  ORDERED,    STATUS) \
    LK_MPI_IO_BOTH_WAYS(X,  , _all_begin    , c, COUNT, SPLIT,       INDIVIDUAL, NOTHING) \
    LK_MPI_IO_BOTH_WAYS(X,  , _at_all_begin , c, COUNT, SPLIT,       EXPLICIT,   NOTHING) \
    LK_MPI_IO_BOTH_WAYS(X,  , _ordered_begin, c, COUNT, SPLIT,       ORDERED,    NOTHING) \
    LK_MPI_IO_BOTH_WAYS(X, i,               , c, COUNT, NONBLOCKING, INDIVIDUAL, REQUEST) \
    LK_MPI_IO_BOTH_WAYS(X, i, _at           , c, COUNT, NONBLOCKING, EXPLICIT,   REQUEST) \
    LK_MPI_IO_BOTH_WAYS(X, i, _shared       , c, COUNT, NONBLOCKING, SHARED,     REQUEST) \
    LK_MPI_IO_BOTH_WAYS(X, i, _all          , c, COUNT, NONBLOCKING, INDIVIDUAL, REQUEST) \
    LK_MPI_IO_BOTH_WAYS(X, i, _at_all       , c, COUNT, NONBLOCKING, EXPLICIT,   REQUEST)

/* A call on an open file that moves no data. */
#define LK_MPI_IO_CONTROL(X, name, params, args, control, statement) \
    X(name, params, args, struct lk_mpi_file *open = lk_mpi_io_enter(call, file, control), \
      lk_mpi_io_leave(); if (open && result == MPI_SUCCESS) { statement; lk_mpi_io_count_control(&open->record, call, control); })

#define LK_MPI_IO_SPLIT_END(X, name) \
    LK_MPI_IO_CONTROL(X, File_read##name, (MPI_File file, void *buffer, MPI_Status *status), (file, buffer, status), \
                      LK_IO_END_OF_READ | LK_IO_LOCAL, ) \
    LK_MPI_IO_CONTROL(X, File_write##name, (MPI_File file, const void *buffer, MPI_Status *status), \
                      (file, buffer, status), LK_IO_END_OF_WRITE | LK_IO_LOCAL, )

#define LK_MPI_IO(X) \
    X(File_open, (MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file), (comm, name, mode, info, file), \
      lk_mpi_io_before_open(call, comm, name), \
      lk_mpi_io_leave(); LK_IF_OK(lk_mpi_io_opened(call, comm, name, mode, info, *file))) \
    X(File_close, (MPI_File *file), (file), \
      struct lk_mpi_file *open = lk_mpi_io_before_close(call, file), lk_mpi_io_closed(call, open, result)) \
    LK_MPI_IO_CONTROL(X, File_set_view, (MPI_File file, MPI_Offset start, MPI_Datatype element, MPI_Datatype filetype, \
                                         const char *representation, MPI_Info info), \
                      (file, start, element, filetype, representation, info), \
                      info == MPI_INFO_NULL ? LK_IO_VIEW : LK_IO_VIEW | LK_IO_HINT, \
                      lk_mpi_view_set(open, start, element, filetype, representation)) \
    LK_MPI_IO_CONTROL(X, File_set_info, (MPI_File file, MPI_Info info), (file, info), \
                      info == MPI_INFO_NULL ? 0 : LK_IO_HINT, ) \
    LK_MPI_IO_CONTROL(X, File_sync, (MPI_File file), (file), LK_IO_SYNC, open->known_size = 0) \
    LK_MPI_IO_CONTROL(X, File_set_size, (MPI_File file, MPI_Offset size), (file, size), 0, open->known_size = 0) \
    LK_MPI_IO_CONTROL(X, File_preallocate, (MPI_File file, MPI_Offset size), (file, size), 0, ) \
    LK_MPI_IO_CONTROL(X, File_get_size, (MPI_File file, MPI_Offset *size), (file, size), LK_IO_LOCAL, ) \
    LK_MPI_IO_CONTROL(X, File_set_atomicity, (MPI_File file, int flag), (file, flag), 0, ) \
    LK_MPI_IO_CONTROL(X, File_seek, (MPI_File file, MPI_Offset offset, int whence), (file, offset, whence), \
                      LK_IO_LOCAL, ) \
    LK_MPI_IO_CONTROL(X, File_seek_shared, (MPI_File file, MPI_Offset offset, int whence), (file, offset, whence), 0, ) \
    LK_MPI_IO_CONTROL(X, File_get_position_shared, (MPI_File file, MPI_Offset *offset), (file, offset), LK_IO_LOCAL, ) \
    LK_MPI_IO_SPLIT_END(X, _all_end) \
    LK_MPI_IO_SPLIT_END(X, _at_all_end) \
    LK_MPI_IO_SPLIT_END(X, _ordered_end) \
    X(File_delete, (const char *name, MPI_Info info), (name, info), \
      lk_mpi_io_before_open(call, MPI_COMM_NULL, NULL), )
/* clang-format on */

#endif
