/*
 * Each node's lekha-pack encodes its ranks as a part. The parts lie one after another in the log, which is cut into a
 * stretch for each writer. Whatever fails, every leader takes every step, so that none waits in vain.
 */
#include "base/system.h"
#include "core/finish.h"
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
    MESSAGE_SIZE = 4 << 20,
    BYTES_PER_WRITER = 64 << 20,
    MAX_WRITERS = 64,
    STRETCH_ALIGNMENT = 64 << 10, /* No page has two writers, which NFS would not stand. */
    LONGEST_PRELUDE_NS = 1000000000,
};

struct writing {
    const struct lk_mpi_leaders *leaders;
    char path[LK_RENDEZVOUS_PATH_SIZE];
    char *part, *buffer;
    int64_t part_size, skipped;
    int64_t *sizes; /* Of each node's part. */
    int64_t total, writers, stretch;
    MPI_Request *sends;
    int send_count, fd;
    bool has_failed;
};

static int64_t least(const struct writing *writing, int64_t own)
{
    int64_t result = 0;
    LK_PMPI(Allreduce)(&own, &result, 1, MPI_INT64_T, MPI_MIN, writing->leaders->comm);
    return result;
}

/* The spool may be far older than the launch, if a script ran first. */
static int64_t own_start_ns(void)
{
    const struct lk_spool_header *header = lk_run.header;
    uint64_t began = lk_process.image->start.monotonic_ns;
    bool is_recent = began - header->origin.monotonic_ns < LONGEST_PRELUDE_NS;
    return lk_clock_aligned_ns(header, is_recent ? header->origin.monotonic_ns : began - LONGEST_PRELUDE_NS / 10);
}

static void make_part(struct writing *writing, int64_t start_ns, int64_t end_ns)
{
    char path[LK_SPOOL_PATH_MAX + 32], plan[80];
    struct stat status;
    snprintf(path, sizeof path, "%s.%d.part", lk_run.spool_path, lk_process.pid);
    snprintf(plan, sizeof plan, "%" PRIu64 ":%" PRId64 ":%" PRId64 ":%d", lk_process.image->world, start_ns, end_ns,
             writing->leaders->rank == 0);
    int fd = lk_run_packer((const char *[]){"part", path, plan, NULL}) ? -1 : lk_sys_open(path, O_RDONLY | O_NOFOLLOW);
    LK_SYS(unlinkat, AT_FDCWD, path, 0);
    if (fd < 0)
        return;
    if (LK_SYS(fstat, fd, &status) == 0 && status.st_size > FILE_HEADER_SIZE &&
        (writing->sends =
             calloc((size_t)(status.st_size / MESSAGE_SIZE + 2 + writing->leaders->count), sizeof(MPI_Request))) &&
        (writing->part = lk_sys_map(NULL, (size_t)status.st_size, MAP_PRIVATE | MAP_NORESERVE, fd, 0))) {
        writing->skipped = writing->leaders->rank ? FILE_HEADER_SIZE : 0;
        writing->part_size = status.st_size - writing->skipped;
    }
    LK_SYS(close, fd);
}

static int writer_of(const struct writing *writing, int64_t at)
{
    return (int)(at / writing->stretch * writing->leaders->count / writing->writers);
}

static void send_piece(struct writing *writing, int node, int64_t at, int64_t within, int size)
{
    if (node == writing->leaders->rank)
        LK_PMPI(Issend)
    (writing->part + writing->skipped + within, size, MPI_BYTE, writer_of(writing, at), 0, writing->leaders->comm,
     &writing->sends[writing->send_count++]);
}

static void write_piece(struct writing *writing, int node, int64_t at, int64_t within __attribute__((unused)), int size)
{
    if (writer_of(writing, at) != writing->leaders->rank)
        return;
    LK_PMPI(Recv)(writing->buffer, size, MPI_BYTE, node, 0, writing->leaders->comm, MPI_STATUS_IGNORE);
    if (writing->fd < 0 && !writing->has_failed)
        writing->fd = lk_sys_open(writing->path, O_WRONLY | O_NOFOLLOW);
    writing->has_failed |= writing->fd < 0 || !lk_may_grow_to((uint64_t)(at + size));
    for (long done = 0, taken; !writing->has_failed && done < size; done += MAX(taken, 0)) {
        taken = LK_SYS(pwrite64, writing->fd, writing->buffer + done, size - done, at + done);
        writing->has_failed = taken <= 0 && taken != -EINTR;
    }
}

static void each_piece(struct writing *writing, void (*visit)(struct writing *, int, int64_t, int64_t, int))
{
    int64_t at = 0;
    for (int node = 0; node < writing->leaders->count; node++) {
        for (int64_t within = 0, size; within < writing->sizes[node]; within += size, at += size) {
            size = MIN(MIN(writing->sizes[node] - within, MESSAGE_SIZE), writing->stretch - at % writing->stretch);
            visit(writing, node, at, within, (int)size);
        }
    }
}

/* The sends are synchronous, so a writer holds one piece at a time. */
static void move_parts(struct writing *writing)
{
    for (int node = 0; node < writing->leaders->count; node++)
        writing->total += writing->sizes[node];
    writing->writers = lk_settings.mpi_writers ?: MIN(1 + writing->total / BYTES_PER_WRITER, MAX_WRITERS);
    writing->writers = least(writing, MIN(writing->writers, writing->leaders->count));
    writing->stretch = roundup(howmany(writing->total, writing->writers), STRETCH_ALIGNMENT);
    each_piece(writing, send_piece);
    each_piece(writing, write_piece);
    for (int i = 0; i < writing->send_count; i++)
        LK_PMPI(Wait)(&writing->sends[i], MPI_STATUS_IGNORE);
}

/* Returns whether the log is in place. The first node's part has the job's row, so there is none without that. */
static bool write_parts(struct writing *writing)
{
    bool is_first = writing->leaders->rank == 0;
    if (is_first && writing->part_size)
        writing->fd =
            (int)LK_SYS(openat, AT_FDCWD, writing->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (is_first && writing->fd < 0)
        writing->part_size = 0;
    LK_PMPI(Allgather)(&writing->part_size, 1, MPI_INT64_T, writing->sizes, 1, MPI_INT64_T, writing->leaders->comm);
    if (!writing->sizes[0])
        return false;
    move_parts(writing);
    writing->has_failed |= writing->fd >= 0 && LK_SYS(close, writing->fd) != 0;
    bool is_whole = least(writing, !writing->has_failed);
    if (is_first) {
        is_whole = is_whole && lk_run_packer((const char *[]){"seal", writing->path, NULL}) == 0;
        LK_SYS(unlinkat, AT_FDCWD, writing->path, 0);
    }
    return least(writing, is_whole);
}

void lk_mpi_write_log(const struct lk_mpi_leaders *leaders, const struct lk_rendezvous *rendezvous)
{
    struct writing writing = {leaders, .fd = -1, .buffer = malloc(MESSAGE_SIZE),
                              .sizes = calloc((size_t)leaders->count, sizeof *writing.sizes)};
    lk_rendezvous_path(rendezvous, &lk_run, "partial", writing.path);
    /* Darshan's format needs the ranks reduced, which is done as the nodes end. */
    bool is_native = strcasecmp(strrchr(lk_run.log_path, '.') ?: "", ".darshan") != 0, has_spool = lk_is_recording();
    int64_t own[] = {is_native && writing.buffer && writing.sizes, has_spool ? own_start_ns() : INT64_MAX,
                     has_spool ? -lk_clock_aligned_ns(lk_run.header, lk_clock_ns(CLOCK_MONOTONIC)) : 0},
            all[LK_COUNT_OF(own)] = {0};
    LK_PMPI(Allreduce)(own, all, LK_COUNT_OF(own), MPI_INT64_T, MPI_MIN, leaders->comm);
    if (all[0] && has_spool)
        make_part(&writing, all[1], -all[2]);
    if (all[0] && writing.sizes && write_parts(&writing) && writing.part_size)
        __atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_DELIVERED, __ATOMIC_RELAXED);
    if (writing.part)
        LK_SYS(munmap, writing.part, writing.skipped + writing.part_size);
    free(writing.sends);
    free(writing.sizes);
    free(writing.buffer);
}
