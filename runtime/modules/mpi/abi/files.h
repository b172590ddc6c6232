/* Open MPI files, their views, and what a read or write of one really moved. */
#ifndef LK_MODULES_MPI_ABI_FILES_H
#define LK_MODULES_MPI_ABI_FILES_H

#include "modules/mpi/abi/requests.h"
#include "modules/mpi/io.h"
#include "modules/mpi/library_files.h"

/* A file view. A position counts elements, which are of the view's elementary type. */
struct lk_mpi_view {
    int64_t start, element_size, filetype_elements;
    enum {
        LK_VIEW_CONTIGUOUS, /* Elements follow each other from `start`. */
        LK_VIEW_STRIDED,    /* The library has to be asked where each element lies. */
        LK_VIEW_CONVERTED,  /* As above, and an element's size in the file may differ from that in memory. */
        LK_VIEW_EMPTY,
    } kind;
    bool has_gaps_in_element;
};

struct lk_mpi_file {
    struct lk_mpi_io_record record;
    MPI_File handle;
    struct lk_mpi_comm *comm; /* Held with lk_mpi_comm_hold; or NULL. */
    struct lk_mpi_view view;
    int64_t known_size; /* The file is at least this long. */
    uint64_t leaf;      /* A hash of the last part of its name. */
    int ranks;
    int ordered_tag;           /* For the messages of ordered.c. */
    bool hides_shared_pointer; /* The library cannot be asked for it. */
};

enum { LK_NO_ORDERED_TAG = -1 };

enum lk_mpi_io_pointer { LK_IO_EXPLICIT, LK_IO_INDIVIDUAL, LK_IO_SHARED, LK_IO_ORDERED };

struct lk_mpi_io_kind {
    uint8_t operation, form, pointer;
};

/* A read or write under way. */
struct lk_mpi_io {
    struct lk_mpi_file *open; /* NULL if it is not to be counted. */
    struct lk_mpi_io_kind kind;
    int64_t position; /* -1 if unknown. */
    MPI_Count count;
    MPI_Datatype type;
    MPI_Status *status, own_status;
};

/*
 * files.c. Returns the open file, or NULL for an unknown handle. Until lk_mpi_io_leave, the lock and pointer files that
 * the library opens beside it are not recorded. `control` has bits of enum lk_mpi_io_control.
 */
struct lk_mpi_file *lk_mpi_io_enter(struct lk_mpi_call *call, MPI_File handle, unsigned control);

LK_INLINE void lk_mpi_io_leave(void)
{
    lk_mpi_leaf = 0;
}

/* `comm` is MPI_COMM_NULL for MPI_File_delete. */
void lk_mpi_io_before_open(struct lk_mpi_call *call, MPI_Comm comm, const char *name);
void lk_mpi_io_opened(const struct lk_mpi_call *call, MPI_Comm comm, const char *name, int mode, MPI_Info info,
                      MPI_File handle);
struct lk_mpi_file *lk_mpi_io_before_close(struct lk_mpi_call *call, const MPI_File *handle);
void lk_mpi_io_closed(const struct lk_mpi_call *call, struct lk_mpi_file *open, int result);

void lk_mpi_io_begin(struct lk_mpi_io *io, struct lk_mpi_call *call, MPI_File handle, struct lk_mpi_io_kind kind,
                     MPI_Offset position, MPI_Count count, MPI_Datatype type);
void lk_mpi_io_end(struct lk_mpi_io *io, struct lk_mpi_call *call, int result);

/* Follows the request of a nonblocking read or write, so that waiting for it counts as I/O on its file. */
void lk_mpi_io_follow(const struct lk_mpi_io *io, const struct lk_mpi_call *call, MPI_Request made);

/* The status to pass to the library. */
LK_INLINE MPI_Status *lk_mpi_io_status(struct lk_mpi_io *io, MPI_Status *status)
{
    io->status = status == MPI_STATUS_IGNORE ? &io->own_status : status;
    return io->open ? io->status : status;
}

/* views.c. Offsets and positions are -1 where they cannot be had safely. */
void lk_mpi_view_set(struct lk_mpi_file *open, MPI_Offset start, MPI_Datatype element, MPI_Datatype filetype,
                     const char *representation);
bool lk_mpi_type_is_dense(MPI_Datatype type);

/* Sets access->offset and access->noncontiguous. */
void lk_mpi_view_locate(const struct lk_mpi_file *open, int64_t position, struct lk_access *access);

/* Splits a located access with gaps into blocks, which the caller frees. NULL if finding them would take too long. */
struct lk_access *lk_mpi_view_blocks(const struct lk_mpi_file *open, int64_t position, const struct lk_access *access,
                                     size_t *count);

/* How many of `bytes` from that position lie before the end of the file. */
uint64_t lk_mpi_view_readable(struct lk_mpi_file *open, int64_t position, uint64_t bytes);

int64_t lk_mpi_individual_position(const struct lk_mpi_file *open);
int64_t lk_mpi_shared_position(struct lk_mpi_file *open);

#endif
