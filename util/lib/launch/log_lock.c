/*
 * A process bids for the lock by making the folder OWNER.bid, with a marker file OWNER in it, and renaming that folder
 * to `lock`. A folder can be renamed over an empty folder but not over one with content, so the lock is held exactly
 * while `lock` has entries. Breaking it means removing the entries by name, which cannot harm a later holder.
 *
 * The holder's draft lies in `lock` too. If the marker is still there after the draft has been written, and the draft
 * is still there to be renamed, then `lock` was never empty, and nobody else can have changed the log.
 */
#include "launch/log_lock.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/output.h"
#include "base/system.h"
#include "base/temp_cleanup.h"
#include "format/delivery.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The holder touches its marker once a second. One on another node counts as dead after this long without that. */
#define FIRST_PATIENCE_NS UINT64_C(5000000000)

enum { ABANDONED_SECONDS = 24 * 3600, MAX_BID_ATTEMPTS = 100 };

static char *path_in(const struct lk_log_lock *lock, const char *first, const char *second, const char *third,
                     char path[LK_LOCK_PATH_SIZE])
{
    snprintf(path, LK_LOCK_PATH_SIZE, "%s/%.255s%.80s%.80s", lock->folder, first, second, third);
    return path;
}

char *lk_log_lock_own_file(const struct lk_log_lock *lock, const char *suffix, char path[LK_LOCK_PATH_SIZE])
{
    return path_in(lock, lock->owner, suffix, "", path);
}

char *lk_log_lock_draft(const struct lk_log_lock *lock, char path[LK_LOCK_PATH_SIZE])
{
    return path_in(lock, "lock/", lock->owner, ".draft", path);
}

/* Names this boot of the kernel and this pid namespace, provided that /proc shows the namespace's pids. */
static uint64_t this_machine(uint64_t birth)
{
    char boot[48];
    struct stat pids;
    bool is_known = birth && lk_process_birth(getpid()) == birth && stat("/proc/self/ns/pid", &pids) == 0 &&
                    lk_read_text("/proc/sys/kernel/random/boot_id", boot, sizeof boot) > 0;
    return is_known ? lk_key_pair(lk_name_id(boot), pids.st_ino) : 0;
}

void lk_log_lock_init(struct lk_log_lock *lock, const char *log_path)
{
    uint64_t birth = lk_process_birth(0);
    int folder_length = lk_folder_length(log_path);
    *lock = (struct lk_log_lock){.machine = this_machine(birth), .patience_ns = FIRST_PATIENCE_NS};
    snprintf(lock->folder, sizeof lock->folder, "%.*s.lekha-%016" PRIx64 ".work", folder_length, log_path,
             lk_key_pair(lk_name_id(log_path + folder_length), geteuid()));
    snprintf(lock->owner, sizeof lock->owner, "%" PRIx64 "-%x-%" PRIx64, lock->machine, (unsigned)getpid(),
             lock->machine ? birth : lk_key_pair((uintptr_t)lock, lk_clock_ns(CLOCK_REALTIME)));
}

/* Whether a name begins with that of a process on this machine that has ended. */
static bool is_of_dead_process(const struct lk_log_lock *lock, const char *name)
{
    char *at;
    if (!lock->machine || strtoull(name, &at, 16) != lock->machine || *at != '-')
        return false;
    int64_t pid = strtoll(at + 1, &at, 16);
    return *at == '-' && lk_process_birth(pid) != strtoull(at + 1, NULL, 16);
}

/* A change of its times must go to the file's server, so unlike stat it cannot be answered from a cache. */
static bool touch_marker(const struct lk_log_lock *lock)
{
    char path[LK_LOCK_PATH_SIZE];
    return utimensat(AT_FDCWD, path_in(lock, "lock/", lock->owner, "", path), NULL, 0) == 0 ||
           (errno != ENOENT && errno != ESTALE && access(path, F_OK) == 0);
}

bool lk_log_lock_is_broken(const struct lk_log_lock *lock)
{
    return !touch_marker(lock);
}

static void *send_heartbeats(void *context)
{
    struct lk_log_lock *lock = context;
    for (struct timespec next;;) {
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec++;
        if (sem_timedwait(&lock->released, &next) == 0)
            return NULL;
        touch_marker(lock);
    }
}

/* lk_start_thread will not do, as this thread is needed even in a rank that is bound to one processor. */
void lk_log_lock_start_heartbeat(struct lk_log_lock *lock)
{
    sigset_t all, before;
    if (lock->has_heartbeat)
        return;
    sigfillset(&all);
    sem_init(&lock->released, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    lock->has_heartbeat = pthread_create(&lock->heartbeat, NULL, send_heartbeats, lock) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Returns 0 or an errno. It is ENOENT if another process has just removed the empty work folder. */
static int try_to_bid(struct lk_log_lock *lock)
{
    char path[LK_LOCK_PATH_SIZE];
    struct stat folder = {0}, marker = {0};
    if (mkdir(lk_log_lock_own_file(lock, ".bid", path), S_IRWXU) && errno != EEXIST)
        return errno;
    int fd = open(path_in(lock, lock->owner, ".bid/", lock->owner, path), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                  S_IRUSR | S_IWUSR);
    int error = fd < 0 || fstat(fd, &marker) || lstat(lock->folder, &folder) ? errno : 0;
    if (fd >= 0)
        close(fd);
    /* Another user could have made the folder. Our own uid may be mapped, so the marker's owner stands for it. */
    return error ?: S_ISDIR(folder.st_mode) && folder.st_uid == marker.st_uid ? 0 : EPERM;
}

static int make_bid(struct lk_log_lock *lock)
{
    int error = ENOENT;
    for (int attempt = 0; attempt < MAX_BID_ATTEMPTS && (error == ENOENT || error == ESTALE); attempt++) {
        if (mkdir(lock->folder, S_IRWXU) && errno != EEXIST)
            return errno;
        error = try_to_bid(lock);
    }
    lock->has_bid = !error;
    return error;
}

static int is_not_dots(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Opening a file makes NFS fetch its attributes anew. */
static uint64_t version_of(int folder, const char *name)
{
    struct stat status;
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    uint64_t version = fd >= 0 && fstat(fd, &status) == 0 ? lk_file_version(&status) : 0;
    if (fd >= 0)
        close(fd);
    return lk_key_pair(lk_name_id(name), version);
}

/* Only this process's own clock is used, since those of the nodes and the file server may differ. */
static bool has_stalled(struct lk_log_lock *lock, uint64_t state)
{
    uint64_t now = lk_clock_ns(CLOCK_MONOTONIC);
    if (state != lock->holder_state) {
        lock->holder_state = state;
        lock->holder_state_since_ns = now;
    }
    if (now - lock->holder_state_since_ns < lock->patience_ns)
        return false;
    /* On a very slow file system, processes could otherwise break each other's locks for ever. */
    lock->patience_ns *= 2;
    return true;
}

/* Returns whether the lock is free, after breaking it if its holder is dead or has stalled. */
static bool free_if_abandoned(struct lk_log_lock *lock, const char *path)
{
    struct dirent **entries = NULL;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return true;
    int count = scandirat(folder, ".", &entries, is_not_dots, NULL);
    bool is_dead = false;
    uint64_t state = 0;
    for (int i = 0; i < count; i++) {
        is_dead |= !strchr(entries[i]->d_name, '.') && is_of_dead_process(lock, entries[i]->d_name);
        state += version_of(folder, entries[i]->d_name);
    }
    bool is_free = count <= 0 || is_dead || has_stalled(lock, state);
    for (int i = 0; i < count; i++) {
        if (is_free)
            unlinkat(folder, entries[i]->d_name, 0);
        free(entries[i]);
    }
    free(entries);
    close(folder);
    /* Some file systems cannot rename a folder even over an empty one. */
    if (is_free)
        rmdir(path);
    return is_free;
}

int lk_log_lock_try(struct lk_log_lock *lock)
{
    char bid[LK_LOCK_PATH_SIZE], path[LK_LOCK_PATH_SIZE];
    int error = lock->has_bid ? 0 : make_bid(lock);
    if (error)
        return error;
    /* Waiting processes only read, since renaming a folder is very slow on a parallel file system. */
    if (!free_if_abandoned(lock, path_in(lock, "lock", "", "", path)))
        return EWOULDBLOCK;
    error = rename(lk_log_lock_own_file(lock, ".bid", bid), path) ? errno : 0;
    /* NFS may report the failure of a repeated request whose first copy succeeded. */
    if (error && !touch_marker(lock)) {
        lock->has_bid = error != ENOENT && error != ESTALE;
        return !lock->has_bid || error == ENOTEMPTY || error == EEXIST || error == EBUSY ? EWOULDBLOCK : error;
    }
    lock->has_bid = false;
    lock->is_held = true;
    if (lock->holder_state)
        lk_log_lock_start_heartbeat(lock);
    return 0;
}

int lk_log_lock_commit(const struct lk_log_lock *lock, const char *target, bool replaces)
{
    char draft[LK_LOCK_PATH_SIZE];
    lk_log_lock_draft(lock, draft);
    if (lk_log_lock_is_broken(lock))
        return ENOLCK;
    /* A new log may also be linked into place without the lock. Where there are no hard links, that cannot happen. */
    if (!replaces && link(draft, target) == 0)
        return unlink(draft), 0;
    if (!replaces && errno == EEXIST)
        return EEXIST;
    return rename(draft, target) ? errno : 0;
}

void lk_log_lock_release(struct lk_log_lock *lock)
{
    char path[LK_LOCK_PATH_SIZE];
    if (!lock->is_held)
        return;
    if (lock->has_heartbeat) {
        sem_post(&lock->released);
        pthread_join(lock->heartbeat, NULL);
        sem_destroy(&lock->released);
    }
    unlink(lk_log_lock_draft(lock, path));
    unlink(path_in(lock, "lock/", lock->owner, "", path));
    rmdir(path_in(lock, "lock", "", "", path));
    lock->is_held = lock->has_heartbeat = false;
}

/* Nothing that is removed here is the only copy: a spool stays until its packer has seen its data reach the log. */
static void remove_abandoned_files(const struct lk_log_lock *lock)
{
    char path[LK_LOCK_PATH_SIZE];
    struct stat status;
    int fd = open(lock->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() ? fdopendir(fd) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!is_not_dots(entry) || strcmp(entry->d_name, "lock") == 0)
            continue;
        path_in(lock, entry->d_name, "", "", path);
        if (is_of_dead_process(lock, entry->d_name) ||
            (lstat(path, &status) == 0 && status.st_mtime < time(NULL) - ABANDONED_SECONDS))
            lk_temp_remove(path);
    }
    if (folder)
        closedir(folder);
    else if (fd >= 0)
        close(fd);
}

void lk_log_lock_close(struct lk_log_lock *lock)
{
    char path[LK_LOCK_PATH_SIZE];
    bool was_held = lock->is_held;
    lk_log_lock_release(lock);
    if (lock->has_bid)
        lk_temp_remove(lk_log_lock_own_file(lock, ".bid", path));
    /* Only holders look through the folder, so that thousands of waiting nodes do not each list it. */
    if (rmdir(lock->folder) && was_held) {
        remove_abandoned_files(lock);
        rmdir(lock->folder);
    }
}
