/* Counting in the `mpiio` table. */
#ifndef LK_MODULES_MPI_IO_H
#define LK_MODULES_MPI_IO_H

#include "core/files/files.h"
#include "modules/mpi/call.h"

/* In the order of their columns. */
enum lk_mpi_io_form { LK_IO_INDEPENDENT, LK_IO_COLLECTIVE, LK_IO_SPLIT, LK_IO_NONBLOCKING };

/* What a call that moves no data counts as, beside its time. */
enum lk_mpi_io_control {
    LK_IO_OPEN_ALONE = 1 << 0,
    LK_IO_OPEN_TOGETHER = 1 << 1,
    LK_IO_CLOSE = 1 << 2,
    LK_IO_SYNC = 1 << 3,
    LK_IO_VIEW = 1 << 4,
    LK_IO_HINT = 1 << 5,
    LK_IO_END_OF_READ = 1 << 6,
    LK_IO_END_OF_WRITE = 1 << 7,
    LK_IO_LOCAL = 1 << 8, /* The other ranks do not make the call. */
};

/* One open of a file. */
struct lk_mpi_io_record {
    struct lk_file *file;
    struct lk_file_layer *counted_in; /* NULL if the file is not recorded. */
    int mode;
};

/* A read or write, or one of its blocks, in the terms of the `trace` table. */
struct lk_access {
    enum lekha_operation operation;
    int64_t offset; /* -1 if unknown. */
    uint64_t length;
    int64_t noncontiguous; /* An enum lekha_contiguity, or -1 if unknown. */
};

/* The record of what MPI_File_open has opened under that name. */
struct lk_mpi_io_record lk_mpi_io_open(const char *name, int mode);

/* Before a call on the file. If the file is not recorded, the call's time is neither I/O nor MPI. */
LK_INLINE void lk_mpi_io_classify(struct lk_mpi_call *call, const struct lk_mpi_io_record *record,
                                  enum lk_time_class time_class)
{
    call->has_file = true;
    call->file = record->counted_in;
    call->posted_at = NULL;
    call->time_class = record->counted_in ? time_class : LK_UNTIMED;
}

void lk_mpi_io_count_control(const struct lk_mpi_io_record *record, const struct lk_mpi_call *call, unsigned control);

/* A read or write of `size` bytes, which the heatmap and the trace get as `count` accesses. */
void lk_mpi_io_count_transfer(const struct lk_mpi_io_record *record, const struct lk_span *span,
                              enum lk_mpi_io_form form, uint64_t size, const struct lk_access *access, size_t count);

#endif
