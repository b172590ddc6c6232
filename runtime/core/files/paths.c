#include "core/files/paths.h"

#include "base/system.h"
#include "core/files/descriptors.h"
#include "core/files/path_cache.h"
#include "core/hooks.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#define DELETED " (deleted)"
#define UNNAMED "<UNNAMED>"

enum {
    FOLDER_MEMORY_TICKS = 20000000, /* 10 ms of a 2 GHz counter, or 20 ms of nanoseconds. */
    MAX_LINKS = 40,                 /* As in the kernel. */
};

static uint64_t namespace_changes;
uint64_t lk_base_changes;

void lk_paths_forget(void)
{
    __atomic_fetch_add(&namespace_changes, 1, __ATOMIC_RELAXED);
}

void lk_paths_change_base(void)
{
    __atomic_fetch_add(&lk_base_changes, 1, __ATOMIC_RELAXED);
    lk_paths_forget();
}

uint64_t lk_base_of_folder(int folder)
{
    struct lk_description spare, *description = lk_description_of(folder, &spare);
    return description ? description->file->id ?: description->opened : lk_now();
}

uint64_t lk_path_cache_key(const struct lk_path *path)
{
    return path->text && lk_is_attached() && !lk_thread.library_call
               ? lk_path_key(path->text, strlen(path->text), path->base)
               : 0;
}

/* Below /proc/thread-self, since /proc/self/fd is empty once the first thread has ended. */
static long read_descriptor_link(int fd, char *name)
{
    char link[48], *digit = link + sizeof link;
    *--digit = '\0';
    do
        *--digit = (char)('0' + fd % 10);
    while (fd /= 10);
    const char *folder =
        lk_is_attached() && lk_thread.id == lk_process.pid ? "/proc/self/fd/" : "/proc/thread-self/fd/";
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

/* A file that has lost one of its names may still have others. */
static bool leads_to(const char *name, const struct stat *file)
{
    struct stat found;
    return LK_SYS(newfstatat, AT_FDCWD, name, &found, AT_SYMLINK_NOFOLLOW) == 0 && found.st_ino == file->st_ino &&
           found.st_dev == file->st_dev;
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

/* The file of recorder->name, which a path has just led to. */
static struct lk_file *file_named(struct lk_recorder *recorder)
{
    if (lk_thread.library_call)
        LK_EACH_HOOK(module, is_library_file)
            if (module->is_library_file(recorder->name))
                return &lk_scratch_file;
    return lk_file_at(recorder, recorder->name);
}

struct lk_file *lk_file_as_spelt(struct lk_recorder *recorder, const struct lk_path *path)
{
    spell_out(path, recorder->name);
    return file_named(recorder);
}

struct lk_file *lk_file_of_descriptor(struct lk_recorder *recorder, int fd, const struct lk_path *path)
{
    char *name = recorder->name;
    struct stat status;
    long length = read_descriptor_link(fd, name);
    if (length > 0 && *name != '/')
        return &lk_nameless_file;
    /* Only the status tells a deleted file from one whose name ends so. */
    if (length <= 0 || ends_with(name, DELETED, strlen(DELETED))) {
        if (LK_SYS(fstat, fd, &status))
            return NULL;
        if (length <= 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
            spell_out(path, name);
        else if (length <= 0 || (!status.st_nlink && strncmp(name, "/memfd:", strlen("/memfd:")) == 0))
            return &lk_nameless_file;
        else if (!status.st_nlink || !leads_to(name, &status))
            name[length - (long)strlen(DELETED)] = '\0';
    }
    return path ? file_named(recorder) : lk_file_at(recorder, name);
}

/* The true name of the folder that a path starts from, without a slash at its end: the root's is empty. */
static bool begin_resolving(const struct lk_path *path, char *name)
{
    *name = '\0';
    bool is_named = *path->text == '/' || (path->folder == AT_FDCWD ? LK_SYS(getcwd, name, PATH_MAX) > 0 && *name == '/'
                                                                    : lk_descriptor_path(path->folder, name));
    if (*name && !name[1])
        *name = '\0';
    return is_named;
}

struct lk_file *lk_file_as_written(struct lk_recorder *recorder, const struct lk_path *path, size_t length)
{
    char *name = recorder->name;
    if (!begin_resolving(path, name) || strlen(name) + length + 2 >= PATH_MAX)
        return NULL;
    char *end = name + strlen(name);
    const char *rest = path->text, *last = rest + length;
    for (size_t size; rest < last; rest += size + 1) {
        size = MIN(strcspn(rest, "/"), (size_t)(last - rest));
        if (size > 2 || strspn(rest, ".") < size)
            end = mempcpy(stpcpy(end, "/"), rest, size);
        else if (size == 2)
            end = memrchr(name, '/', (size_t)(end - name)) ?: name;
    }
    stpcpy(end, !length || last[-1] == '/' || end == name ? "/" : "");
    return file_named(recorder);
}

/*
 * Resolves the first `length` bytes of the path into `name`, as realpath does. It opens nothing, so it takes no
 * descriptor from the program. Returns the number of links that it followed, or -1 if the path leads nowhere.
 */
static int resolve(struct lk_recorder *recorder, const struct lk_path *path, size_t length, char *name)
{
    /* What is yet to be resolved lies at the end of its buffer, so that a link's target can be put before it. */
    char *buffer = recorder->unresolved, *rest = memcpy(buffer + PATH_MAX - 1 - length, path->text, length);
    rest[length] = '\0';
    if (!begin_resolving(path, name))
        return -1;
    char *end = name + strlen(name);
    int links = 0;
    for (size_t size; *(rest += strspn(rest, "/")); *end = '\0') {
        size = strcspn(rest, "/");
        const char *component = rest;
        rest += size;
        if (size <= 2 && strspn(component, ".") == size) {
            end = size == 2 ? (char *)memrchr(name, '/', (size_t)(end - name)) ?: name : end;
            continue;
        }
        if (end + 1 + size >= name + PATH_MAX)
            return -1;
        *(char *)mempcpy(stpcpy(end, "/"), component, size) = '\0';
        long target = LK_SYS(readlinkat, AT_FDCWD, name, buffer, rest - buffer);
        if (target == -EINVAL) {
            end += 1 + size;
            continue;
        }
        if (target <= 0 || target == rest - buffer || ++links > MAX_LINKS)
            return -1;
        rest = memmove(rest - target, buffer, (size_t)target);
        end = *rest == '/' ? name : end;
    }
    stpcpy(end, end == name ? "/" : "");
    return links;
}

/*
 * Resolves the folder, which ends where the leaf begins, and appends the leaf. A folder that was reached without links
 * is remembered, until this process changes the namespace or some milliseconds pass.
 */
static bool resolve_leaf(struct lk_recorder *recorder, const struct lk_path *path, size_t leaf, size_t end,
                         uint64_t now)
{
    uint64_t key = lk_path_key(path->text, leaf, path->base + (LK_LOAD_RELAXED(namespace_changes) << 32));
    if (recorder->folder_key != key || now >= recorder->folder_expires || !lk_is_attached()) {
        int links = resolve(recorder, path, leaf, recorder->folder_name);
        recorder->folder_key = links == 0 && lk_is_attached() ? key : 0;
        recorder->folder_expires = now + FOLDER_MEMORY_TICKS;
        if (links < 0)
            return false;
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
    uint64_t key = status && status->st_ino ? lk_path_cache_key(path) : 0;
    struct lk_file *file = key ? lk_path_cache_find(key) : NULL;
    if (file && lk_path_cache_confirms(file, status))
        return file;

    size_t length = strlen(path->text), end = length;
    while (end > 1 && path->text[end - 1] == '/')
        end--;
    const char *slash = memrchr(path->text, '/', end);
    size_t leaf = slash ? (size_t)(slash + 1 - path->text) : 0;
    bool is_dots = end - leaf <= 2 && strspn(path->text + leaf, ".") >= end - leaf;
    bool is_link = follows && !is_dots && LK_SYS(readlinkat, path->folder, path->text, recorder->name, 1) > 0;
    if (length >= PATH_MAX || !(is_dots || is_link ? resolve(recorder, path, length, recorder->name) >= 0
                                                   : resolve_leaf(recorder, path, leaf, end, now))) {
        if (is_link)
            return &lk_nameless_file;
        spell_out(path, recorder->name);
    }
    file = file_named(recorder);
    if (status) {
        lk_file_take_status(file, status);
        lk_path_cache_remember(key, file, status);
    }
    return file;
}
