/*
 * Writing the log in MPI_Finalize. Each node's lekha-pack encodes its ranks as a part, and the log is these parts one
 * after another. The log is cut into a range of bytes for each writer, to which the nodes send their pieces.
 *
 * Whatever fails, every leader takes every step, so that none waits in vain.
 */
#include "base/system.h"
#include "core/lifetime/packer.h"
#include "format/hash.h"
#include "modules/mpi/abi/launch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    FILE_HEADER_SIZE = 32, /* Each part has one, and the log keeps the first. */
    BUFFER_SIZE = 4 << 20, /* Also the largest piece. */
    BYTES_PER_WRITER = 64 << 20,
    MAX_WRITERS = 64,
    RANGE_ALIGNMENT = 64 << 10, /* On NFS, two nodes that write to one page would lose each other's bytes. */
    MAX_NS_BEFORE_START = 1000000000,
};

struct log_writer {
    const struct lk_mpi_leaders *leaders;
    char path[LK_RENDEZVOUS_PATH_SIZE]; /* Of the log while it is incomplete. */
    bool has_failed;

    /* This node's part. */
    char part_path[LK_SPOOL_PATH_MAX + 32];
    char *mapping;
    int64_t mapping_size, part_size;
    MPI_Request *sends;
    int send_count;

    /* The layout, which is the same on all nodes. */
    int64_t *part_sizes;
    int64_t writers, range_size;

    /* On a writer: the bytes that have arrived and are not yet written, and where in the log they belong. */
    char *buffer;
    int64_t buffered, buffer_offset;
};

/* `size` bytes at `part_offset` in a node's part, which belong at `log_offset`. */
struct piece {
    int node, size;
    int64_t part_offset, log_offset;
};

static int64_t minimum_over_nodes(const struct log_writer *writer, int64_t own)
{
    int64_t result = 0;
    LK_PMPI(Allreduce)(&own, &result, 1, MPI_INT64_T, MPI_MIN, writer->leaders->comm);
    return result;
}

/* When the job began on this node. That is when the spool did, unless a script ran long before the launch. */
static int64_t own_start_ns(void)
{
    const struct lk_spool_header *header = lk_run.header;
    uint64_t began = lk_process.image->start.monotonic_ns;
    bool is_recent = began - header->origin.monotonic_ns < MAX_NS_BEFORE_START;
    return lk_clock_aligned_ns(header, is_recent ? header->origin.monotonic_ns : began - MAX_NS_BEFORE_START / 10);
}

static long map_part(void *argument)
{
    struct log_writer *writer = argument;
    struct stat status;
    int fd = lk_sys_open(writer->part_path, O_RDONLY | O_NOFOLLOW);
    if (fd < 0)
        return fd;
    if (LK_SYS(fstat, fd, &status) == 0 && status.st_size > FILE_HEADER_SIZE &&
        (writer->mapping = lk_sys_map(NULL, (size_t)status.st_size, MAP_PRIVATE | MAP_NORESERVE, fd, 0)))
        writer->mapping_size = status.st_size;
    return LK_SYS(close, fd);
}

/* Leaves part_size 0 if it fails. */
static void make_part(struct log_writer *writer, int64_t start_ns, int64_t end_ns)
{
    char plan[80];
    snprintf(writer->part_path, sizeof writer->part_path, "%s.%d.part", lk_run.spool_path, lk_process.pid);
    snprintf(plan, sizeof plan, "%" PRIu64 ":%" PRId64 ":%" PRId64 ":%d", lk_process.image->world, start_ns, end_ns,
             writer->leaders->rank == 0);
    if (lk_run_packer((const char *[]){"part", writer->part_path, plan, NULL}) == 0)
        lk_with_private_descriptors(map_part, writer);
    LK_SYS(unlinkat, AT_FDCWD, writer->part_path, 0);
    size_t max_pieces = (size_t)(writer->mapping_size / BUFFER_SIZE + 2 + writer->leaders->count);
    if (writer->mapping && (writer->sends = calloc(max_pieces, sizeof(MPI_Request))))
        writer->part_size = writer->mapping_size - (writer->leaders->rank ? FILE_HEADER_SIZE : 0);
}

static long create_file(void *path)
{
    int fd = lk_sys_open(path, O_WRONLY | O_CREAT | O_EXCL);
    return fd < 0 ? fd : LK_SYS(close, fd);
}

static long write_buffer(void *argument)
{
    const struct log_writer *writer = argument;
    int fd = lk_sys_open(writer->path, O_WRONLY | O_NOFOLLOW);
    if (fd < 0)
        return fd;
    int64_t done = 0;
    for (long taken = 1; taken > 0 && done < writer->buffered; done += MAX(taken, 0))
        taken = LK_SYS(pwrite64, fd, writer->buffer + done, writer->buffered - done, writer->buffer_offset + done);
    return LK_SYS(close, fd) == 0 && done == writer->buffered ? 0 : -EIO;
}

static void flush_buffer(struct log_writer *writer)
{
    if (writer->buffered && !writer->has_failed)
        writer->has_failed = !lk_may_grow_to((uint64_t)(writer->buffer_offset + writer->buffered)) ||
                             lk_with_private_descriptors(write_buffer, writer) != 0;
    writer->buffered = 0;
}

/* The node that writes this piece. */
static int writer_of(const struct log_writer *writer, const struct piece *piece)
{
    return (int)(piece->log_offset / writer->range_size * writer->leaders->count / writer->writers);
}

/* The send is synchronous, so that pieces do not pile up at a writer. */
static void send_piece(struct log_writer *writer, const struct piece *piece)
{
    if (piece->node != writer->leaders->rank)
        return;
    const char *bytes = writer->mapping + writer->mapping_size - writer->part_size + piece->part_offset;
    MPI_Request *request = &writer->sends[writer->send_count++];
    LK_PMPI(Issend)(bytes, piece->size, MPI_BYTE, writer_of(writer, piece), 0, writer->leaders->comm, request);
}

/* A writer's pieces follow each other in the log, so small ones are written together. */
static void receive_piece(struct log_writer *writer, const struct piece *piece)
{
    if (writer_of(writer, piece) != writer->leaders->rank)
        return;
    if (writer->buffered + piece->size > BUFFER_SIZE)
        flush_buffer(writer);
    char *bytes = writer->buffer + writer->buffered;
    LK_PMPI(Recv)(bytes, piece->size, MPI_BYTE, piece->node, 0, writer->leaders->comm, MPI_STATUS_IGNORE);
    writer->buffer_offset = piece->log_offset - writer->buffered;
    writer->buffered += piece->size;
}

static void for_each_piece(struct log_writer *writer, void (*visit)(struct log_writer *, const struct piece *))
{
    for (struct piece piece = {0}; piece.node < writer->leaders->count; piece.node++) {
        int64_t part_size = writer->part_sizes[piece.node];
        for (piece.part_offset = 0; piece.part_offset < part_size; piece.part_offset += piece.size) {
            int64_t left_in_range = writer->range_size - piece.log_offset % writer->range_size;
            piece.size = (int)MIN(MIN(part_size - piece.part_offset, BUFFER_SIZE), left_in_range);
            visit(writer, &piece);
            piece.log_offset += piece.size;
        }
    }
}

static void move_parts(struct log_writer *writer)
{
    int64_t total = 0;
    for (int node = 0; node < writer->leaders->count; node++)
        total += writer->part_sizes[node];
    writer->writers = lk_settings.mpi_writers ?: MIN(1 + total / BYTES_PER_WRITER, MAX_WRITERS);
    writer->writers = minimum_over_nodes(writer, MIN(writer->writers, writer->leaders->count));
    writer->range_size = roundup(howmany(total, writer->writers), RANGE_ALIGNMENT);
    for_each_piece(writer, send_piece);
    for_each_piece(writer, receive_piece);
    flush_buffer(writer);
    for (int i = 0; i < writer->send_count; i++)
        LK_PMPI(Wait)(&writer->sends[i], MPI_STATUS_IGNORE);
}

/* Returns whether the log is in place. The first node's part has the job's row, so there is no log without it. */
static bool write_parts(struct log_writer *writer)
{
    bool is_first = writer->leaders->rank == 0;
    if (is_first && writer->part_size && lk_with_private_descriptors(create_file, writer->path) != 0)
        writer->part_size = 0;
    LK_PMPI(Allgather)(&writer->part_size, 1, MPI_INT64_T, writer->part_sizes, 1, MPI_INT64_T, writer->leaders->comm);
    if (!writer->part_sizes[0])
        return false;
    move_parts(writer);
    bool is_whole = minimum_over_nodes(writer, !writer->has_failed);
    if (is_first) {
        is_whole = is_whole && lk_run_packer((const char *[]){"seal", writer->path, NULL}) == 0;
        LK_SYS(unlinkat, AT_FDCWD, writer->path, 0);
    }
    return minimum_over_nodes(writer, is_whole);
}

void lk_mpi_write_log(const struct lk_mpi_leaders *leaders, const struct lk_rendezvous *rendezvous)
{
    enum { CAN_WRITE, START_NS, NEGATED_END_NS, COMPONENT, NEGATED_COMPONENT, FACTS };
    struct log_writer writer = {leaders, .buffer = malloc(BUFFER_SIZE),
                                .part_sizes = calloc((size_t)leaders->count, sizeof *writer.part_sizes)};
    lk_rendezvous_path(rendezvous, &lk_run, "partial", writer.path);
    /* Darshan's format needs the ranks reduced, which is done as the nodes end. */
    bool is_native = strcasecmp(strrchr(lk_run.log_path, '.') ?: "", ".darshan") != 0, has_spool = lk_is_recording();
    int64_t own[FACTS] = {is_native && writer.buffer && writer.part_sizes, INT64_MAX, 0}, least[FACTS] = {0};
    own[COMPONENT] = (int64_t)(lk_name_id(lk_settings.component ?: program_invocation_short_name) >> 1);
    own[NEGATED_COMPONENT] = -own[COMPONENT];
    if (has_spool) {
        own[START_NS] = own_start_ns();
        own[NEGATED_END_NS] = -lk_clock_aligned_ns(lk_run.header, lk_clock_ns(CLOCK_MONOTONIC));
    }
    LK_PMPI(Allreduce)(own, least, FACTS, MPI_INT64_T, MPI_MIN, leaders->comm);
    /* Coupled components are several jobs, which are put together as the nodes end. */
    least[CAN_WRITE] &= least[COMPONENT] == -least[NEGATED_COMPONENT];
    if (least[CAN_WRITE] && has_spool)
        make_part(&writer, least[START_NS], -least[NEGATED_END_NS]);
    if (least[CAN_WRITE] && writer.part_sizes && write_parts(&writer) && writer.part_size)
        __atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_DELIVERED, __ATOMIC_RELAXED);
    if (writer.mapping)
        LK_SYS(munmap, writer.mapping, writer.mapping_size);
    free(writer.sends);
    free(writer.part_sizes);
    free(writer.buffer);
}
