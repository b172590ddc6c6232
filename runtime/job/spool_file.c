#include "job/spool_file.h"

#include "base/system.h"
#include "format/hash.h"
#include "format/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <lekha/tables.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MAX_TRIES = 100,
    AMPLE_ROOM = 64 << 20,
    LONGEST_STEP = 64 << 20,
    COPY_WINDOW = 4 << 20,
    SMALL_MAPPING = 32 << 10
};

int lk_lock_byte(int fd, int command, int type, uint64_t byte)
{
    struct flock lock = {.l_type = (short)type, .l_start = (off_t)byte, .l_len = 1};
    long result;
    while ((result = LK_SYS(fcntl, fd, command, &lock)) == -EINTR)
        continue;
    return result < 0 ? (int)result : lock.l_type;
}

bool lk_may_grow_to(uint64_t size)
{
    struct rlimit limit;
    return LK_SYS(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) == 0 && size <= limit.rlim_cur;
}

long lk_reserve(int fd, uint64_t at, size_t size)
{
    if (!lk_may_grow_to(at + size))
        return -EFBIG;
    long result;
    while ((result = LK_SYS(fallocate, fd, 0, at, size)) == -EINTR)
        continue;
    return result;
}

/* The kernel ORs 0 into a word of each page for us, and where we would get SIGBUS it returns EFAULT. */
bool lk_reserve_mapped(void *address, size_t size)
{
    uintptr_t page_size = (uintptr_t)getpagesize(), end = (uintptr_t)address + size;
    for (uintptr_t page = (uintptr_t)address & -page_size; page < end; page += page_size)
        if (LK_SYS(futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page, FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) < 0)
            return false;
    return true;
}

void lk_spool_file_name(const struct lk_run *run, bool is_copy, char name[LK_SPOOL_NAME_SIZE])
{
    snprintf(name, LK_SPOOL_NAME_SIZE, "/lekha-%ld-%08x-%016" PRIx64 "%s.spool", LK_SYS(geteuid, 0),
             (unsigned)lk_name_id(run->host), run->ancestry.spool_key, is_copy ? "-copy" : "");
}

bool lk_spool_file_is_roots(const char *path)
{
    return strncmp(basename(path), "lekha-0-", strlen("lekha-0-")) == 0;
}

bool lk_spool_file_path(const char *folder, const char *name, char path[LK_SPOOL_PATH_MAX])
{
    bool is_relative = *folder != '/' && LK_SYS(getcwd, path, LK_SPOOL_PATH_MAX) > 0;
    size_t length = is_relative ? strlen(path) : 0, room = LK_SPOOL_PATH_MAX - length;
    return (size_t)snprintf(path + length, room, "%s%s%s", is_relative ? "/" : "", folder, name) < room;
}

/* Writing through a mapping is slow on these, and may fault when a server or a lease goes. */
static bool is_remote(const struct statfs *system)
{
    static const uint32_t types[] = {
        0x6969 /* NFS */,        0x0bd00bd0 /* Lustre */, 0x47504653 /* GPFS */, 0x19830326 /* BeeGFS */,
        0xaad7aaea /* PanFS */,  0x00c36400 /* Ceph */,   0xff534d42 /* CIFS */, 0xfe534d42 /* SMB2 */,
        0x65735546 /* FUSE */,   0x01021997 /* 9P */,     0x5346414f /* AFS */,  0x20030528 /* OrangeFS */,
        0x18031977 /* WekaFS */,
    };
    for (size_t i = 0; i < LK_COUNT_OF(types); i++)
        if ((uint32_t)system->f_type == types[i])
            return true;
    return false;
}

static bool has_free_bytes(const struct statfs *system, uint64_t bytes)
{
    return !system->f_blocks || system->f_bavail * (uint64_t)system->f_bsize >= bytes;
}

/* A disk is preferred, because a spool on tmpfs counts as the job's memory. */
long lk_spool_file_try_folders(const struct lk_run *run, long (*try_folder)(const char *folder, void *context),
                               void *context, long *chosen_error)
{
    const char *const folders[] = LK_SPOOL_FOLDERS(run->settings->spool_root);
    bool is_tried[LK_COUNT_OF(folders)] = {0};
    long result = -ENOENT;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < LK_COUNT_OF(folders); i++) {
            struct statfs system;
            if (!folders[i] || is_tried[i])
                continue;
            long error = LK_SYS(statfs, folders[i], &system) ?: is_remote(&system) ? -EREMOTE : 0;
            if (!error && !pass && i > 0 && (system.f_type == TMPFS_MAGIC || !has_free_bytes(&system, AMPLE_ROOM)))
                continue;
            is_tried[i] = true;
            result = error ?: try_folder(folders[i], context);
            if (i == 0)
                *chosen_error = result;
            if (!result || result == -EEXIST || result == -EMFILE)
                return result;
        }
    }
    return result;
}

/*
 * The folder may be shared with other users, who must neither read the spool nor lead us to another file. A file that
 * is only joined is not written unless it is a spool, so it stays usable after a job's `chmod -R` or `cp -l`.
 */
static bool may_use(const struct lk_spool_file *file, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == LK_SYS(geteuid, 0) &&
           (!file->fill || (status->st_nlink <= 1 && !(status->st_mode & (S_IRWXG | S_IRWXO))));
}

static int open_same_file(const char *path, uint64_t device, uint64_t inode)
{
    struct stat status;
    int fd = lk_sys_open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || (LK_SYS(fstat, fd, &status) == 0 && status.st_dev == device && status.st_ino == inode))
        return fd;
    LK_SYS(close, fd);
    return -ESTALE;
}

int lk_spool_file_open(const struct lk_run *run)
{
    return open_same_file(run->spool_path, run->spool_device, run->spool_inode);
}

/* At the first fault, the kernel would fill up to 512 KiB around it with zeros, which a short process never needs. */
static void *without_readahead(void *mapping, size_t size)
{
    if (mapping)
        LK_SYS(madvise, mapping, size, MADV_RANDOM);
    return mapping;
}

static bool has_magic(int fd)
{
    char magic[sizeof LK_SPOOL_MAGIC - 1];
    return LK_SYS(pread64, fd, magic, sizeof magic, 0) == sizeof magic &&
           memcmp(magic, LK_SPOOL_MAGIC, sizeof magic) == 0;
}

static long map_header(struct lk_spool_file *file, int fd)
{
    file->header = without_readahead(lk_sys_map(NULL, LK_SPOOL_HEAD_SIZE, MAP_SHARED, fd, 0), LK_SPOOL_HEAD_SIZE);
    return file->header ? 0 : -ENOMEM;
}

/* Nothing is mapped beyond the file's end, which QEMU cannot do when it emulates larger pages. */
static long make_spool(struct lk_spool_file *file, int fd)
{
    struct statfs system;
    if (LK_SYS(fstatfs, fd, &system) == 0 && !has_free_bytes(&system, 2 * file->size))
        return -ENOSPC;
    uint64_t length = roundup(LK_SPOOL_HEAD_SIZE, (uint64_t)getpagesize());
    long result = lk_may_grow_to(length) ? LK_SYS(ftruncate, fd, length) : -EFBIG;
    if ((result = result ?: lk_reserve(fd, 0, sizeof *file->header) ?: map_header(file, fd)))
        return result;
    /* A process that was killed while it made the spool may have left something. */
    memset(file->header, 0, sizeof *file->header);
    if ((result = file->fill(file->header, fd, file->context)))
        return result;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(file->header->magic, LK_SPOOL_MAGIC, sizeof file->header->magic);
    file->is_new = true;
    return 0;
}

static long await_or_make_spool(const char *path, struct lk_spool_file *file, int fd)
{
    struct stat status;
    long result = MIN(lk_lock_byte(fd, F_OFD_SETLKW, F_WRLCK, LK_CREATION_BYTE), 0);
    result = result ?: LK_SYS(fstat, fd, &status) ?: status.st_nlink ? 0 : -EAGAIN;
    if (!result && !has_magic(fd))
        result = file->fill ? make_spool(file, fd) : -ENOENT;
    if (result && result != -EAGAIN && file->fill)
        LK_SYS(unlinkat, AT_FDCWD, path, 0);
    lk_lock_byte(fd, F_OFD_SETLK, F_UNLCK, LK_CREATION_BYTE);
    return result;
}

/* The header is mapped through an open file of its own, so that it can stay mapped after the lock is given up. */
static long map_head(const char *path, struct lk_spool_file *file)
{
    int fd = open_same_file(path, file->device, file->inode);
    if (fd < 0)
        return fd == -ENOENT || fd == -ESTALE ? -EAGAIN : fd;
    long result = has_magic(fd) ? 0 : await_or_make_spool(path, file, fd);
    if (!result && !file->header)
        result = map_header(file, fd);
    LK_SYS(close, fd);
    if (!result && (file->header->version != LK_SPOOL_VERSION || file->header->slots_at != sizeof *file->header))
        return -EPROTO;
    return result;
}

static long lock_as_member(struct lk_spool_file *file, int fd)
{
    struct stat status;
    long result = LK_SYS(fstat, fd, &status) ?: may_use(file, &status) ? 0 : -EPERM;
    result = result ?: MIN(lk_lock_byte(fd, F_OFD_SETLKW, F_RDLCK, LK_MEMBERS_BYTE), 0);
    if (result)
        return result;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return 0;
}

long lk_spool_file_attach(const char *path, struct lk_spool_file *file)
{
    long result = -EAGAIN;
    /* While we wait for the lock, a packer may finish and remove the file. map_head then finds it gone. */
    for (int try = 0; try < MAX_TRIES && result == -EAGAIN; try++) {
        *file = (struct lk_spool_file){.fill = file->fill, .context = file->context, .size = file->size};
        int flags = O_RDWR | O_NOFOLLOW | O_NONBLOCK;
        int fd = file->fill ? lk_sys_open(path, flags | O_CREAT | O_EXCL) : -EEXIST;
        bool is_created = fd >= 0;
        if (fd == -EEXIST && (fd = lk_sys_open(path, flags)) == -ENOENT && file->fill)
            continue;
        if (fd < 0)
            return fd;
        result = lock_as_member(file, fd);
        result = result ?: map_head(path, file);
        if (result && result != -EAGAIN && is_created)
            LK_SYS(unlinkat, AT_FDCWD, path, 0);
        if (!result && !(file->membership = lk_sys_map(NULL, (size_t)getpagesize(), MAP_SHARED, fd, 0)))
            result = -ENOMEM;
        LK_SYS(close, fd);
        if (result)
            lk_spool_file_detach(file);
    }
    return result;
}

void lk_spool_file_detach(const struct lk_spool_file *file)
{
    if (file->header)
        LK_SYS(munmap, file->header, LK_SPOOL_HEAD_SIZE);
    if (file->membership)
        LK_SYS(munmap, file->membership, getpagesize());
}

void lk_spool_file_adopt(struct lk_run *run, const struct lk_spool_file *file)
{
    run->membership = file->membership;
    run->spool_device = file->device;
    run->spool_inode = file->inode;
    __atomic_store_n(&run->header, file->header, __ATOMIC_RELEASE);
}

/* Given an old size of 0, mremap maps `size` bytes of the same file, starting with the page at `page`. */
static char *map_again(void *page, size_t size)
{
    long address = LK_SYS(mremap, page, 0, size, MREMAP_MAYMOVE);
    return address < 0 ? NULL : (char *)address;
}

/* Gets to the offset in steps, keeping only the last page of each, so that it needs little address space. */
static void *map_without_descriptor(struct lk_spool_header *header, uint64_t at, size_t size)
{
    size_t page_size = (size_t)getpagesize();
    char *page = (char *)header;
    uint64_t reached = 0;
    for (uint64_t step = LONGEST_STEP; reached < at && step >= page_size;) {
        step = MIN(step, at - reached);
        char *span = map_again(page, step + page_size);
        if (!span) {
            step = step / 2 / page_size * page_size;
            continue;
        }
        LK_SYS(munmap, span, step);
        if (reached)
            LK_SYS(munmap, page, page_size);
        page = span + step;
        reached += step;
    }
    void *mapping = reached == at ? map_again(page, size) : NULL;
    if (reached)
        LK_SYS(munmap, page, page_size);
    return mapping;
}

void *lk_spool_file_map(struct lk_spool_header *header, int fd, uint64_t at, size_t size)
{
    if (fd < 0)
        return map_without_descriptor(header, at, size);
    void *mapping = lk_sys_map(NULL, size, MAP_SHARED, fd, at);
    return size <= SMALL_MAPPING ? without_readahead(mapping, size) : mapping;
}

static long write_range(int fd, char *bytes, uint64_t at, uint64_t size)
{
    uint64_t page_size = (uint64_t)getpagesize();
    for (uint64_t done = 0; done < size;) {
        long result = LK_SYS(pwritev, fd, (&(struct iovec){bytes + done, size - done}), 1, at + done);
        /* A hole in a full tmpfs cannot be read through a mapping. */
        if (result == -EFAULT)
            result = (long)(page_size - (at + done) % page_size);
        if (result <= 0 && result != -EINTR)
            return result ?: -EIO;
        done += (uint64_t)MAX(result, 0);
    }
    return 0;
}

/*
 * The copy may be the last that is seen of this process's image, so it must include these bytes among the runtime's
 * own. They are counted beforehand, and written with pwritev, which lk_count_own_io does not count.
 */
long lk_spool_file_copy(const struct lk_run *run, struct lk_spool_header *header, uint64_t from, uint64_t to, int fd)
{
    long result = lk_may_grow_to(to) ? 0 : -EFBIG;
    if (!result && run->image && from < to)
        __atomic_fetch_add(&run->image->own_bytes[LEKHA_WRITE], to - from, __ATOMIC_RELAXED);
    for (uint64_t at = from - from % (uint64_t)getpagesize(); !result && at < to; at += COPY_WINDOW) {
        uint64_t size = MIN(to - at, COPY_WINDOW), skipped = MAX(from, at) - at;
        char *window = map_without_descriptor(header, at, size);
        if (!window)
            return -ENOMEM;
        result = write_range(fd, window + skipped, at + skipped, size - skipped);
        LK_SYS(munmap, window, size);
    }
    return result;
}
