#include "core/paths.h"

#include "base/system.h"
#include "core/descriptors.h"
#include "format/hash.h"
#include "job/launchers.h"

#include <string.h>
#include <sys/param.h>

#define DELETED " (deleted)"
#define UNNAMED "<UNNAMED>"

/* 10 ms of a 2 GHz counter, or 20 ms of nanoseconds. File times lag the clock by up to a kernel tick. */
enum { MEMORY_TICKS = 20000000, FILE_TIME_LAG_NS = 20000000 };

static uint64_t generation;

void lk_paths_forget(void)
{
    __atomic_fetch_add(&generation, 1, __ATOMIC_RELAXED);
}

struct lk_path lk_path(int folder, const char *text)
{
    uint64_t base = LK_LOAD_RELAXED(generation) << 48;
    if (!lk_is_attached()) {
        base ^= lk_now();
    } else if (text && *text != '/' && folder != AT_FDCWD) {
        const struct lk_description *description = lk_description_of(folder);
        base ^= description && description->opened ? description->opened : lk_now();
    }
    return (struct lk_path){text, folder, base};
}

/* Below /proc/thread-self, since /proc/self/fd is empty once the first thread has ended. */
static long read_descriptor_link(int fd, char *name)
{
    char link[48], *digit = link + sizeof link;
    *--digit = '\0';
    do
        *--digit = (char)('0' + fd % 10);
    while (fd /= 10);
    const char *folder = lk_thread.id == lk_process.pid ? "/proc/self/fd/" : "/proc/thread-self/fd/";
    digit = memcpy(digit - strlen(folder), folder, strlen(folder));
    long length = LK_SYS(readlinkat, AT_FDCWD, digit, name, PATH_MAX - 1);
    name[MAX(length, 0)] = '\0';
    return length;
}

bool lk_descriptor_path(int fd, char *name)
{
    return read_descriptor_link(fd, name) > 0 && *name == '/';
}

static bool ends_with(const char *text, const char *ending, size_t ending_length)
{
    size_t length = strlen(text);
    return length >= ending_length && memcmp(text + length - ending_length, ending, ending_length) == 0;
}

/* Whether the kernel's name ends as the first `length` bytes of the path do, so that they hold no link. */
static bool is_direct(const char *name, const char *path, size_t length)
{
    for (; length >= 2 && strncmp(path, "./", 2) == 0; length -= 2)
        path += 2;
    return *path == '/' ? strlen(name) == length && memcmp(name, path, length) == 0 : ends_with(name, path, length);
}

/* Where the kernel gives no name, as without /proc or past PATH_MAX: the path as it stands. */
static void spell_out(const struct lk_path *path, char *name)
{
    long length = 0;
    if (path && path->text && *path->text != '/')
        length = path->folder == AT_FDCWD ? LK_SYS(getcwd, name, PATH_MAX) : -1;
    if (!path || !path->text || length < 0 || (size_t)length + strlen(path->text) >= PATH_MAX) {
        stpcpy(name, UNNAMED);
        return;
    }
    stpcpy(length ? stpcpy(name + length - 1, length > 2 ? "/" : "") : name, path->text);
}

/* What an MPI library opens for itself is no file of the program's. */
static struct lk_file *file_named(struct lk_recorder *recorder, const struct stat *status)
{
    const char *leaf = basename(recorder->name);
    bool is_scratch = lk_thread.mpi_leaf == LK_IN_MPI_INIT ||
                      (lk_thread.mpi_leaf && lk_is_sidecar_name(leaf) && lk_leaf_id(leaf) != lk_thread.mpi_leaf);
    return is_scratch ? &lk_excluded_file : lk_file_at(recorder, recorder->name, status);
}

/* Leaves the name in recorder->name. */
static struct lk_file *identify(struct lk_recorder *recorder, int fd, const struct lk_path *path, struct stat *status)
{
    char *name = recorder->name;
    *name = '\0';
    if (LK_SYS(fstat, fd, status))
        return NULL;
    if (S_ISSOCK(status->st_mode))
        return &lk_nameless_file;
    long length = read_descriptor_link(fd, name);
    if (length <= 0 && (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)))
        spell_out(path, name);
    else if (*name != '/' || (!status->st_nlink && strncmp(name, "/memfd:", strlen("/memfd:")) == 0))
        return &lk_nameless_file;
    else if (!status->st_nlink && ends_with(name, DELETED, strlen(DELETED)))
        name[length - (long)strlen(DELETED)] = '\0';
    return path ? file_named(recorder, status) : lk_file_at(recorder, name, status);
}

struct lk_file *lk_file_of_descriptor(struct lk_recorder *recorder, int fd)
{
    struct stat status;
    return identify(recorder, fd, NULL, &status);
}

static uint64_t key_of(const struct lk_path *path, size_t length)
{
    return lk_hash(path->text, length, path->base);
}

static bool holds(const struct lk_cached_path *entry, uint64_t key, uint64_t now)
{
    return entry->key == key && now < entry->until;
}

static void remember(struct lk_recorder *recorder, const struct lk_path *path, uint64_t key, struct lk_file *file,
                     uint64_t now)
{
    if (file != &lk_nameless_file && lk_thread.mpi_leaf != LK_IN_MPI_INIT &&
        is_direct(recorder->name, path->text, strlen(path->text)))
        recorder->paths[key % LK_PATH_CACHE] = (struct lk_cached_path){key, now + MEMORY_TICKS, file};
}

/* No call tells whether O_CREAT made the file; but only a new one is empty with all its times equal and recent. */
static bool looks_new(const struct stat *status, const struct lk_span *span)
{
    uint64_t changed = (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
    uint64_t lag = status->st_ctim.tv_nsec ? FILE_TIME_LAG_NS : 1000000000;
    return !status->st_size && memcmp(&status->st_atim, &status->st_ctim, sizeof status->st_ctim) == 0 &&
           changed + lag + (span->end - span->start) >= lk_clock_ns(CLOCK_REALTIME);
}

struct lk_file *lk_file_opened(struct lk_recorder *recorder, int fd, const struct lk_path *path, int flags,
                               const struct lk_span *span, bool *is_new)
{
    bool is_tmpfile = (flags & O_TMPFILE) == O_TMPFILE, is_cacheable = path->text && !is_tmpfile && !(flags & O_PATH);
    uint64_t key = is_cacheable ? key_of(path, strlen(path->text)) : 0;
    const struct lk_cached_path *entry = &recorder->paths[key % LK_PATH_CACHE];
    *is_new = is_tmpfile || ((flags & O_CREAT) && (flags & O_EXCL));
    if (is_cacheable && holds(entry, key, span->end) && (LK_LOAD_RELAXED(entry->file->exists) || !entry->file->modules))
        return entry->file;

    struct stat status;
    struct lk_file *file = identify(recorder, fd, path, &status);
    if (!file)
        return &lk_nameless_file;
    if (file->modules) {
        *is_new |= (flags & O_CREAT) && (!LK_LOAD_RELAXED(file->exists) || LK_LOAD_RELAXED(file->is_folded)) &&
                   looks_new(&status, span);
        LK_STORE_RELAXED(file->exists, true);
    }
    if (is_cacheable)
        remember(recorder, path, key, file, span->end);
    return file;
}

/* Resolves the first `length` bytes of the path into `name`, following every link. */
static bool resolve(const struct lk_path *path, size_t length, char *name)
{
    if (!length)
        return path->folder == AT_FDCWD ? LK_SYS(getcwd, name, PATH_MAX) > 0 && *name == '/'
                                        : lk_descriptor_path(path->folder, name);
    *(char *)mempcpy(name, path->text, length) = '\0';
    int fd = (int)LK_SYS(openat, path->folder, name, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_named = lk_descriptor_path(fd, name);
    LK_SYS(close, fd);
    return is_named;
}

/* Resolves the folder, which ends where the leaf begins, and appends the leaf. */
static bool resolve_leaf(struct lk_recorder *recorder, const struct lk_path *path, size_t leaf, size_t end,
                         uint64_t now)
{
    uint64_t key = key_of(path, leaf);
    if (!holds(&recorder->folder, key, now)) {
        recorder->folder.until = 0;
        if (!resolve(path, leaf, recorder->folder_name))
            return false;
        if (!leaf || is_direct(recorder->folder_name, path->text, leaf - 1))
            recorder->folder = (struct lk_cached_path){key, now + MEMORY_TICKS, NULL};
    }
    if (strlen(recorder->folder_name) + 1 + end - leaf >= PATH_MAX)
        return false;
    char *at = stpcpy(stpcpy(recorder->name, recorder->folder_name), recorder->folder_name[1] ? "/" : "");
    *(char *)mempcpy(at, path->text + leaf, end - leaf) = '\0';
    return true;
}

struct lk_file *lk_file_of_path(struct lk_recorder *recorder, const struct lk_path *path, bool follows,
                                const struct stat *status, uint64_t now)
{
    size_t length = strlen(path->text), end = length;
    uint64_t key = key_of(path, length);
    const struct lk_cached_path *entry = &recorder->paths[key % LK_PATH_CACHE];
    if (follows && holds(entry, key, now))
        return entry->file;

    while (end > 1 && path->text[end - 1] == '/')
        end--;
    const char *slash = memrchr(path->text, '/', end);
    size_t leaf = slash ? (size_t)(slash + 1 - path->text) : 0;
    bool is_dots = end - leaf <= 2 && strspn(path->text + leaf, ".") >= end - leaf;
    bool is_link = follows && !is_dots && LK_SYS(readlinkat, path->folder, path->text, recorder->name, 1) > 0;
    if (length >= PATH_MAX ||
        !(is_dots || is_link ? resolve(path, length, recorder->name) : resolve_leaf(recorder, path, leaf, end, now))) {
        if (is_link)
            return &lk_nameless_file;
        spell_out(path, recorder->name);
    }
    struct lk_file *file = file_named(recorder, status);
    if (follows && !is_link)
        remember(recorder, path, key, file, now);
    return file;
}
