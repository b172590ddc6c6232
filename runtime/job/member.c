/* Joining and leaving the spool of a run. */
#include "base/clock.h"
#include "base/system.h"
#include "format/hash.h"
#include "format/rows.h"
#include "job/run.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { MAX_TRIES = 100, MAX_MOUNT_TEXT = 1 << 20 };

int lk_lock_byte(int fd, int command, int type, int byte)
{
    struct flock lock = {.l_type = (short)type, .l_start = byte, .l_len = 1};
    long result;
    while ((result = LK_SYS(fcntl, fd, command, &lock)) == -EINTR)
        continue;
    return result < 0 ? (int)result : lock.l_type;
}

void lk_run_warn(struct lk_run *run, const char *text)
{
    uint64_t hash = lk_name_id(text) | 1;
    for (size_t i = 0; i < LK_COUNT_OF(run->header->warnings); i++) {
        uint64_t found = __sync_val_compare_and_swap(&run->header->warnings[i], 0, hash);
        if (!found)
            lk_say(text);
        if (!found || found == hash)
            return;
    }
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

static uint64_t copy_mounts(struct lk_run *run, int fd, uint64_t at)
{
    int source = lk_sys_open("/proc/self/mounts", O_RDONLY);
    uint64_t size = 0;
    for (long got; size < MAX_MOUNT_TEXT && (got = LK_SYS(read, source, run->scratch, sizeof run->scratch)) > 0;
         size += (uint64_t)got)
        if (!lk_may_grow_to(at + size + (uint64_t)got) || LK_SYS(pwrite64, fd, run->scratch, got, at + size) != got)
            break;
    if (source >= 0)
        LK_SYS(close, source);
    return size;
}

static uint64_t resolution_ns(const char *text)
{
    char *unit;
    uint64_t count = strtoull(text, &unit, 10);
    return count * (strchr("nN", *unit) ? 1 : strchr("uU", *unit) ? 1000 : 1000000);
}

static void fill_header(struct lk_run *run, const struct lk_settings *settings, int fd)
{
    struct lk_spool_header *header = run->header;
    bool uses_tsc = !(settings->clock && strcasecmp(settings->clock, "monotonic") == 0) && lk_clock_tsc_is_trusted();
    header->version = LK_SPOOL_VERSION;
    header->flags = (uses_tsc ? LK_SPOOL_TSC : 0) | (settings->has_no_reduction ? LK_SPOOL_NO_REDUCTION : 0) |
                    (settings->darshan_log_file && !settings->log_file ? LK_SPOOL_KEEP_OLD_LOG : 0);
    /* Such a tree is a site's, with the logs of all its users. */
    if (!settings->log_file && !settings->darshan_log_file && !settings->log_folder && settings->dated_log_root)
        header->flags |= LK_SPOOL_PRIVATE_LOG;
    if (run->is_inherited || run->identity.rank < 0)
        header->flags |= run->is_inherited ? LK_SPOOL_AWAY : LK_SPOOL_HOME | LK_SPOOL_WATCHED;
    header->run = run->id;
    header->mounts_at = sizeof *header;
    header->mounts_size = copy_mounts(run, fd, header->mounts_at);
    header->end = roundup(header->mounts_at + header->mounts_size, (uint64_t)getpagesize());
    header->creator_pid = LK_SYS(getpid, 0);
    header->uid = LK_SYS(getuid, 0);
    header->job_id = run->identity.job_id;
    header->resolution_ns = resolution_ns(settings->resolution ?: "100ns");
    header->small_io_trigger = settings->small_io_trigger;
    header->unaligned_io_trigger = settings->unaligned_io_trigger;
    snprintf(header->codec, sizeof header->codec, "%s", settings->codec ?: "");
    lk_read_text("/proc/sys/kernel/random/boot_id", header->boot_id, sizeof header->boot_id);
    memcpy(header->host, run->host, sizeof header->host);
    stpcpy(header->log_path, run->log_path);
    header->origin = lk_clock_anchor(uses_tsc);
    header->origin_realtime_ns = (int64_t)lk_clock_ns(CLOCK_REALTIME);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(header->magic, LK_SPOOL_MAGIC, sizeof header->magic);
}

/* Maps the header, after making it if this process is the first. Returns 0 or -errno. */
static long map_header(struct lk_run *run, const struct lk_settings *settings, int fd, bool *is_first)
{
    char magic[sizeof run->header->magic] = {0};
    LK_SYS(pread64, fd, magic, sizeof magic, 0);
    bool is_unmade = memcmp(magic, LK_SPOOL_MAGIC, sizeof magic) != 0;
    long result = 0;
    if (is_unmade) {
        result = MIN(lk_lock_byte(fd, F_OFD_SETLKW, F_WRLCK, LK_CREATION_BYTE), 0);
        result = result ?: lk_reserve(fd, 0, sizeof *run->header);
    }
    if (!result && !(run->header = lk_sys_map(NULL, sizeof *run->header, MAP_SHARED, fd, 0)))
        result = -ENOMEM;
    *is_first = !result && memcmp(run->header->magic, LK_SPOOL_MAGIC, sizeof magic) != 0;
    if (*is_first)
        fill_header(run, settings, fd);
    if (is_unmade)
        lk_lock_byte(fd, F_OFD_SETLK, F_UNLCK, LK_CREATION_BYTE);
    if (is_unmade && result)
        LK_SYS(unlinkat, AT_FDCWD, run->spool_path, 0);
    if (!result && run->header->version != LK_SPOOL_VERSION) {
        LK_SYS(munmap, run->header, sizeof *run->header);
        result = -EPROTO;
    }
    return result;
}

/* The folder may be shared with other users, who must neither read the spool nor lead us to another file. */
static bool is_ours_alone(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == LK_SYS(geteuid, 0) && status->st_nlink <= 1 &&
           !(status->st_mode & (S_IRWXG | S_IRWXO));
}

static long join_at_path(struct lk_run *run, const struct lk_settings *settings, int flags, bool *is_first)
{
    long result = -EAGAIN;
    /* While we wait for the lock, a packer may finish and remove the file. */
    for (int try = 0; try < MAX_TRIES && result == -EAGAIN; try++) {
        struct stat status;
        int fd = lk_sys_open(run->spool_path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | flags);
        if (fd < 0)
            return fd;
        result = LK_SYS(fstat, fd, &status) ?: is_ours_alone(&status) ? 0 : -EPERM;
        result = result ?: MIN(lk_lock_byte(fd, F_OFD_SETLKW, F_RDLCK, LK_MEMBERS_BYTE), 0);
        result = result ?: LK_SYS(fstat, fd, &status);
        result = result ?: status.st_nlink ? map_header(run, settings, fd, is_first) : -EAGAIN;
        run->spool_inode = result ? 0 : status.st_ino;
        LK_SYS(close, fd);
    }
    return result;
}

static long join_in_folder(struct lk_run *run, const struct lk_settings *settings, const char *folder, const char *name,
                           bool *is_first)
{
    struct statfs system;
    char *cwd = run->scratch;
    long result = LK_SYS(statfs, folder, &system);
    if (result || is_remote(&system))
        return result ?: -EREMOTE;
    if (*folder == '/' || LK_SYS(getcwd, cwd, LK_SPOOL_PATH_MAX) < 0)
        *cwd = '\0';
    if (snprintf(run->spool_path, LK_SPOOL_PATH_MAX, "%s%s%s%s", cwd, *cwd ? "/" : "", folder, name) >=
        LK_SPOOL_PATH_MAX)
        return -ENAMETOOLONG;
    return join_at_path(run, settings, O_CREAT, is_first);
}

static void give_warnings(struct lk_run *run, const struct lk_settings *settings, long spool_error, bool is_first)
{
    char *text = run->scratch;
    for (size_t i = 0; i < settings->complaint_count; i++)
        lk_run_warn(run, settings->complaints[i]);
    if (is_first && settings->dumps_config)
        lk_settings_dump(settings);
    if (spool_error) {
        snprintf(text, sizeof run->scratch,
                 "ignoring LEKHA_SPOOL (or DARSHAN_MMAP_LOGPATH) '%.200s': %s; the spool is %s", settings->spool_root,
                 spool_error == -EREMOTE ? "not a local file system" : lk_error_text((int)-spool_error),
                 run->spool_path);
        lk_run_warn(run, text);
    }
    /* Now rather than at the end, when many programs have closed their standard error. */
    int log_error = is_first ? lk_run_check_log(run) : 0;
    if (is_first && run->identity.rank < 0 && (run->header->flags & LK_SPOOL_KEEP_OLD_LOG) &&
        LK_SYS(faccessat, AT_FDCWD, run->log_path, F_OK) == 0) {
        run->header->flags |= LK_SPOOL_WARNED_OF_OLD_LOG;
        sprintf(text, "DARSHAN_LOGFILE exists already, so the new log gets .%016" PRIx64 " before its suffix", run->id);
        lk_say(text);
    }
    if (log_error) {
        __atomic_fetch_or(&run->header->flags, LK_SPOOL_WARNED_OF_LOG, __ATOMIC_RELAXED);
        snprintf(text, sizeof run->scratch, "cannot write the log %s: %s; " LK_KEPT_SPOOL_FORMAT, run->log_path,
                 lk_error_text(log_error), run->spool_path);
        lk_say(text);
    }
}

bool lk_run_join(struct lk_run *run, const struct lk_settings *settings)
{
    char name[80];
    snprintf(name, sizeof name, "/lekha-%ld-%08x-%016" PRIx64 ".spool", LK_SYS(geteuid, 0),
             (unsigned)lk_name_id(run->host), run->id);
    bool is_first = false;
    const char *inherited_name = strrchr(run->spool_path, '/');
    long result =
        inherited_name && strcmp(inherited_name, name) == 0 ? join_at_path(run, settings, 0, &is_first) : -ENOENT;

    const char *const folders[] = LK_SPOOL_FOLDERS(settings);
    long spool_error = 0;
    for (size_t i = 0; result && i < LK_COUNT_OF(folders); i++) {
        result = folders[i] ? join_in_folder(run, settings, folders[i], name, &is_first) : result;
        spool_error = i == 0 && folders[i] ? result : spool_error;
    }
    if (result) {
        run->header = NULL;
        snprintf(run->scratch, sizeof run->scratch,
                 "this process is not recorded: no folder can hold a spool (%s); set LEKHA_SPOOL",
                 lk_error_text((int)-result));
        lk_say(run->scratch);
        return false;
    }
    snprintf(run->variable, sizeof run->variable, "LEKHA_RUN=%" PRIx64 ":%" PRIx64 ":%zx:%s%s", run->id,
             run->destination, strlen(run->spool_path), run->spool_path, run->log_path);
    give_warnings(run, settings, spool_error, is_first);
    return true;
}

bool lk_run_leave(struct lk_run *run)
{
    /* Replaced and not unmapped, as other threads may still use it. */
    lk_sys_map(run->header, sizeof *run->header, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    int fd = lk_sys_open(run->spool_path, O_RDWR | O_NOFOLLOW);
    if (fd < 0)
        return fd == -EMFILE;
    int holder = lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE);
    LK_SYS(close, fd);
    return holder != F_RDLCK;
}
