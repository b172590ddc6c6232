/* Maps the files of a spool, and finds the extents in them. */
#include "base/order.h"
#include "formats/spool/annexes.h"
#include "formats/spool/spool.h"
#include "job/run.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCK_TRIES = 2000, LOCK_PAUSE_US = 100 };

/* One file while it is searched. */
struct search {
    struct lekha_log *log;
    int fd;
    const struct lk_spool_header *header;
    struct lk_mapped_file file;
    bool is_protected;           /* By our lock, against the reuse of its extents. */
    struct lk_index unprotected; /* Offsets of the extents that may be reused all the same. */
    struct lk_buffer *archives;
};

enum lekha_status lk_spool_read_header(struct lekha_log *log, int fd, struct lk_spool_header *header)
{
    *header = (struct lk_spool_header){0};
    ssize_t got = pread(fd, header, sizeof *header, 0);
    if (got < 0)
        return lk_fail(&log->error, LEKHA_IO_ERROR, "cannot read the spool: %m");
    if ((size_t)got < offsetof(struct lk_spool_header, clock_samples))
        return lk_fail(&log->error, LEKHA_DAMAGED, "the spool is cut short at byte %zd", got);
    if (header->version - 1 >= LK_SPOOL_VERSION)
        return lk_fail(
            &log->error, LEKHA_TOO_NEW,
            "the spool has version %u, and this release reads up to version %d on hosts of its own byte order",
            header->version, LK_SPOOL_VERSION);
    /* An older header is shorter. */
    uint64_t size = header->version == 1 ? header->mounts_at : header->slots_at;
    if (size < sizeof *header)
        memset((char *)header + size, 0, sizeof *header - size);
    if (header->resolution_ns - 1 >= 1000000000)
        return lk_fail(&log->error, LEKHA_DAMAGED, "the spool's header is damaged");
    header->host[sizeof header->host - 1] = header->boot_id[sizeof header->boot_id - 1] = '\0';
    return LEKHA_OK;
}

/* A length of 0 reaches to the end. */
static bool lock_for_reading(int fd, int type, uint64_t from, uint64_t length)
{
    struct flock lock = {.l_type = (short)type, .l_start = (off_t)(LK_READERS_OFFSET + from), .l_len = (off_t)length};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

/* Keeps the extents that exist now from being reused, and returns where they end. Later ones are left to the job. */
static uint64_t protect_extents(struct search *search)
{
    uint64_t end = 0;
    for (int try = 0; try < LOCK_TRIES; try++) {
        if ((search->is_protected = lock_for_reading(search->fd, F_RDLCK, 0, 0)) || errno != EAGAIN)
            break;
        usleep(LOCK_PAUSE_US);
    }
    if (pread(search->fd, &end, sizeof end, offsetof(struct lk_spool_header, end)) == sizeof end &&
        end < LK_READERS_OFFSET)
        lock_for_reading(search->fd, F_UNLCK, end, 0);
    return end;
}

/* A process that cannot open the spool cannot see our lock either, but reuses only the extents of its like. */
static bool find_unprotected(struct search *search)
{
    struct lk_spool_slot *slots = malloc(LK_SPOOL_SLOTS * sizeof *slots);
    ssize_t got = slots ? pread(search->fd, slots, LK_SPOOL_SLOTS * sizeof *slots, (off_t)search->header->slots_at) : 0;
    bool has_memory = slots;
    for (ssize_t i = 0; has_memory && i < got / (ssize_t)sizeof *slots; i++)
        if (slots[i].place && (!search->is_protected || !slots[i].owner || (slots[i].owner & LK_SLOT_UNLOCKED)))
            has_memory = lk_index_add(&search->unprotected, lk_place_offset(slots[i].place)) >= 0;
    free(slots);
    return has_memory;
}

static bool is_extent(const struct lk_spool *spool, const struct lk_spool_extent *head)
{
    return (head->magic == LK_EXTENT_MAGIC || head->magic == LK_ARCHIVE_MAGIC || head->magic == LK_VACANT_MAGIC) &&
           head->run == spool->header.run && head->size >= LK_SPOOL_GRANULE && head->size % LK_SPOOL_GRANULE == 0;
}

static bool read_head(const struct search *search, uint64_t at, struct lk_spool_extent *head)
{
    return at < search->file.size && search->file.size - at >= sizeof *head &&
           pread(search->fd, head, sizeof *head, (off_t)at) == sizeof *head;
}

static struct lk_held_extent hold(const struct lk_spool_extent *head, uint8_t *bytes, uint64_t room)
{
    return (struct lk_held_extent){bytes,       MIN(head->size, room), head->address,
                                   head->image, head->sequence,        .storage = LK_EXTENT_MAPPED};
}

/* If the extent was archived meanwhile, the copy is dropped. */
static bool add_copy(const struct search *search, uint64_t at, struct lk_held_extent extent)
{
    struct lk_spool *spool = search->log->state;
    struct lk_spool_extent after;
    extent.storage = LK_EXTENT_COPIED;
    if (!(extent.bytes = malloc(extent.size)))
        return false;
    bool is_same = pread(search->fd, extent.bytes, extent.size, (off_t)at) == (ssize_t)extent.size &&
                   read_head(search, at, &after) && after.magic == LK_EXTENT_MAGIC && after.image == extent.image &&
                   after.sequence == extent.sequence;
    if (!is_same || !lk_buffer_add(&spool->extents, &extent, sizeof extent))
        free(extent.bytes);
    return !spool->extents.failed;
}

static bool add_extent(const struct search *search, uint64_t at, const struct lk_spool_extent *head)
{
    struct lk_spool *spool = search->log->state;
    struct lk_held_extent extent = hold(head, search->file.bytes + at, search->file.size - at);
    extent.may_grow = search->file.has_members;
    if (head->magic == LK_ARCHIVE_MAGIC)
        return spool->is_live || lk_buffer_add(search->archives, &extent, sizeof extent);
    bool is_unprotected = lk_index_find(&search->unprotected, at) >= 0;
    extent.is_mapped = extent.may_grow && !extent.sequence &&
                       (is_unprotected || lk_lock_byte(search->fd, F_OFD_GETLK, F_WRLCK, at) == F_WRLCK);
    if (is_unprotected)
        return add_copy(search, at, extent);
    return lk_buffer_add(&spool->extents, &extent, sizeof extent);
}

/* A process that was killed while it made an extent leaves zeros, which are stepped over. */
static bool find_in_file(const struct search *search)
{
    const struct lk_spool *spool = search->log->state;
    uint64_t at = roundup(search->header->mounts_at + search->header->mounts_size, LK_SPOOL_GRANULE);
    for (struct lk_spool_extent head; read_head(search, at, &head);) {
        uint64_t room = search->file.size - at;
        if (!is_extent(spool, &head)) {
            /* In a running spool, we may be in the middle of an extent that was published after we passed its head. */
            if (head.magic && !search->file.has_members)
                lk_log_damage(search->log, "parts of the spool belong to no process, and are left out");
            at += LK_SPOOL_GRANULE;
            continue;
        }
        if (head.size > room)
            lk_log_damage(search->log, "the spool is cut short at byte %zu", search->file.size);
        if (head.magic != LK_VACANT_MAGIC && !add_extent(search, at, &head))
            return false;
        at += MIN(head.size, room);
    }
    return true;
}

static enum lekha_status add_file(struct lekha_log *log, int fd, const struct lk_spool_header *header,
                                  struct lk_buffer *archives)
{
    struct lk_spool *spool = log->state;
    struct search search = {log, fd, header, .archives = archives};
    struct stat status;
    uint64_t end = header->version > 1 ? protect_extents(&search) : UINT64_MAX;
    search.file.has_members = lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE) == F_RDLCK;
    if (fstat(fd, &status))
        return lk_fail(&log->error, LEKHA_IO_ERROR, "cannot read the spool: %m");
    search.file.size = MIN(end, (uint64_t)status.st_size);
    if (header->mounts_at > search.file.size || header->mounts_size > search.file.size - header->mounts_at)
        return lk_fail(&log->error, LEKHA_DAMAGED, "the spool's header is damaged, or the spool is cut short");
    if (header->version > 1 && end > search.file.size)
        lk_log_damage(log, "the spool is cut short at byte %zu", search.file.size);
    search.file.bytes = mmap(NULL, search.file.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (search.file.bytes == MAP_FAILED)
        return lk_fail(&log->error, LEKHA_IO_ERROR, "cannot map the spool: %m");
    if (!lk_buffer_add(&spool->files, &search.file, sizeof search.file)) {
        munmap(search.file.bytes, search.file.size);
        return lk_no_memory(&log->error);
    }
    bool may_be_reused = header->version > 1 && search.file.has_members;
    bool has_memory = (!may_be_reused || find_unprotected(&search)) && find_in_file(&search);
    lk_index_free(&search.unprotected);
    return has_memory ? LEKHA_OK : lk_no_memory(&log->error);
}

/* Version 1 kept the extents for which the file had no room in System V shared memory. */
static bool add_segment(struct lekha_log *log, int id)
{
    struct lk_spool *spool = log->state;
    struct shmid_ds status;
    const struct lk_spool_extent *head = shmctl(id, IPC_STAT, &status) == 0 ? shmat(id, NULL, SHM_RDONLY) : MAP_FAILED;
    bool has_memory = true;
    if (head == MAP_FAILED || status.shm_segsz < sizeof *head || head->run != spool->header.run) {
        lk_log_damage(log,
                      "part of the spool was kept in the shared memory of %s, and is missing here; convert the spool "
                      "on that node",
                      spool->header.host);
    } else if (is_extent(spool, head)) {
        struct lk_held_extent extent = hold(head, malloc(status.shm_segsz), status.shm_segsz);
        extent.storage = LK_EXTENT_COPIED;
        if ((has_memory = extent.bytes && lk_buffer_add(&spool->extents, &extent, sizeof extent)))
            memcpy(extent.bytes, head, extent.size);
        else
            free(extent.bytes);
    }
    if (head != MAP_FAILED)
        shmdt(head);
    return has_memory;
}

/* An annex that cannot be read is damage, since the rest of the run is still worth having. */
static enum lekha_status add_annex(struct lekha_log *log, const char *path, struct lk_buffer *archives)
{
    struct lk_spool *spool = log->state;
    struct lk_spool_header header;
    int fd = lk_annex_open(path, O_RDONLY, &spool->header, &header);
    if (fd < 0)
        return LEKHA_OK;
    enum lekha_status status = lk_spool_read_header(log, fd, &header);
    if (header.flags & LK_SPOOL_PACKS_ITSELF) {
        spool->has_receipts = true;
    } else if ((status = status ?: add_file(log, fd, &header, archives)) == LEKHA_OK) {
        spool->header.unrecorded_processes += header.unrecorded_processes;
        spool->header.stale_generations |= header.stale_generations;
        spool->header.flags |= header.flags & (LK_SPOOL_SANDBOXED | LK_SPOOL_LOST_FILE);
    }
    close(fd);
    if (status == LEKHA_OK || status == LEKHA_NO_MEMORY)
        return status;
    lk_log_damage(log, "%s, which holds part of the run, cannot be read", path);
    log->error = (struct lk_error){.subject = log->error.subject};
    return LEKHA_OK;
}

/* Of two copies of an extent, the archived one comes first: it was made after the last change. */
static int by_image_and_sequence(const void *left, const void *right)
{
    const struct lk_held_extent *a = left, *b = right;
    return LK_COMPARE(a->image, b->image)
               ?: LK_COMPARE(a->sequence, b->sequence)
                      ?: LK_COMPARE(b->storage == LK_EXTENT_UNPACKED, a->storage == LK_EXTENT_UNPACKED);
}

static void sort_extents(struct lk_spool *spool)
{
    struct lk_held_extent *kept = LK_ITEMS(spool->extents, struct lk_held_extent);
    size_t count = 0;
    LK_SORT(spool->extents, struct lk_held_extent, by_image_and_sequence);
    LK_EACH(struct lk_held_extent, extent, spool->extents) {
        if (!count || extent->image != kept[count - 1].image || extent->sequence != kept[count - 1].sequence)
            kept[count++] = *extent;
        else if (extent->storage == LK_EXTENT_COPIED)
            free(extent->bytes);
    }
    spool->extents.size = count * sizeof *kept;
}

enum lekha_status lk_spool_find_extents(struct lekha_log *log, const struct lk_buffer *annexes)
{
    struct lk_spool *spool = log->state;
    struct lk_buffer archives = {0};
    enum lekha_status status = add_file(log, log->fd, &spool->header, &archives);
    uint32_t segments = spool->header.version == 1 ? MIN(spool->header.segment_count, LK_SPOOL_SEGMENTS) : 0;
    for (uint32_t i = 0; status == LEKHA_OK && i < segments; i++)
        if (spool->header.segments[i] > 0 && !add_segment(log, spool->header.segments[i] - 1))
            status = lk_no_memory(&log->error);
    LK_EACH(struct lk_annex, annex, *annexes)
        status = status ?: add_annex(log, annex->path, &archives);
    /* Last, so that an extent that was archived while we searched is found in one place or the other. */
    if (status == LEKHA_OK && !lk_spool_unpack(log, &archives))
        status = lk_no_memory(&log->error);
    lk_buffer_free(&archives);
    sort_extents(spool);
    return status;
}

void lk_spool_close_files(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    LK_EACH(struct lk_held_extent, extent, spool->extents)
        if (extent->storage == LK_EXTENT_COPIED)
            free(extent->bytes);
    LK_EACH(struct lk_mapped_file, file, spool->files)
        munmap(file->bytes, file->size);
    if (spool->unpacked)
        munmap(spool->unpacked, spool->unpacked_size);
    /* The descriptor may be the duplicate of one that stays open. */
    lock_for_reading(log->fd, F_UNLCK, 0, 0);
    lk_buffer_free(&spool->extents);
    lk_buffer_free(&spool->files);
}
