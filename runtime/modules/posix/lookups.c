/*
 * A search along a path makes many calls that fail, and fail quickly. So a call's folder is found by a hash of the
 * path as it is spelt, and the kernel is asked nothing but the name of the folder that a new spelling starts from.
 */
#include "modules/posix/lookups.h"

#include "core/files/key_trie.h"
#include "core/files/path_cache.h"
#include "core/hooks.h"

#include <fcntl.h>
#include <string.h>

enum {
    MAX_FOLDERS = 1024,   /* The most folders that get rows of their own in one process. */
    MAX_SPELLINGS = 8192, /* The most folder paths that are cached. Each chdir gives a folder a new one. */
    SOUGHT_NAMES = 3,
    MAX_SAMPLES = 8, /* Failed calls of one spelling that are searched for different names. */
};

struct spelling {
    struct lk_trie_node node;
    struct lk_file_layer *counted_in; /* NULL if the folder is not recorded. */
    uint32_t samples, sought_count;
    const struct lk_file *sought[SOUGHT_NAMES];
};

static struct {
    struct lk_trie_node *spellings;
    uint32_t spelling_count, folder_count;
    struct lk_file_layer *others;
} lookups;

static void forget_folders(void)
{
    if (lookups.spelling_count || lookups.others)
        memset(&lookups, 0, sizeof lookups);
}

LK_HOOKS = {.image_begins = forget_folders};

static struct lk_file_layer *layer_of(struct lk_file *folder)
{
    return lk_file_layer(folder, &(struct lk_layer){LK_LAYER_LOOKUPS, LK_MODULE_POSIX, 0});
}

static struct lk_file_layer *other_folders(struct lk_recorder *recorder)
{
    struct lk_file_layer *layer = __atomic_load_n(&lookups.others, __ATOMIC_ACQUIRE);
    if (!layer) {
        stpcpy(recorder->name, LEKHA_OTHER_FOLDERS);
        __atomic_store_n(&lookups.others, layer = layer_of(lk_file_at(recorder, recorder->name)), __ATOMIC_RELEASE);
    }
    return layer;
}

/* The length of the path without its last component. */
LK_INLINE size_t folder_length(const char *text)
{
    const char *slash = strrchr(text, '/');
    if (LK_LIKELY(!slash || slash[1]))
        return slash ? (size_t)(slash + 1 - text) : 0;
    while (slash > text && slash[-1] == '/')
        slash--;
    while (slash > text && slash[-1] != '/')
        slash--;
    return slash == text ? *text == '/' : (size_t)(slash - text);
}

/* The layer of a spelling that is not known; NULL if its folder is not recorded. */
static struct lk_file_layer *meet_folder(struct lk_recorder *recorder, const struct lk_path *path, size_t length,
                                         uint64_t key)
{
    if (LK_LOAD_RELAXED(lookups.folder_count) >= MAX_FOLDERS || lk_spool_pressure() != LK_ROOM_FOR_FILES)
        return *path->text != '/' || lk_settings_modules_for(&lk_settings, path->text) ? other_folders(recorder) : NULL;
    struct lk_file *folder = lk_file_as_written(recorder, path, length);
    if (folder && folder->modules && !__atomic_load_n(&folder->layers, __ATOMIC_ACQUIRE))
        __atomic_fetch_add(&lookups.folder_count, 1, __ATOMIC_RELAXED);
    struct lk_file_layer *layer = folder ? layer_of(folder) : other_folders(recorder);
    struct spelling *spelling = lk_is_attached() && LK_LOAD_RELAXED(lookups.spelling_count) < MAX_SPELLINGS
                                    ? lk_heap_alloc(sizeof *spelling)
                                    : NULL;
    if (spelling) {
        *spelling = (struct spelling){.node.key = key, .counted_in = layer};
        __atomic_fetch_add(&lookups.spelling_count, 1, __ATOMIC_RELAXED);
        lk_trie_add(&lookups.spellings, &spelling->node);
    }
    return layer;
}

/* Returns the update that keeps the path as an example, if it is one of the folder's first few. */
static struct lk_cell_update take_sample(struct lk_recorder *recorder, struct spelling *spelling,
                                         const struct lk_path *path)
{
    LK_ADD_RELAXED(spelling->samples, 1);
    uint32_t count = LK_LOAD_RELAXED(spelling->sought_count);
    const struct lk_file *file = count < SOUGHT_NAMES && lk_spool_pressure() == LK_ROOM_FOR_FILES
                                     ? lk_file_as_written(recorder, path, strlen(path->text))
                                     : NULL;
    for (uint32_t i = 0; file && i < count; i++)
        file = LK_LOAD_RELAXED(spelling->sought[i]) == file ? NULL : file;
    if (!file || !file->modules)
        return (struct lk_cell_update){0};
    LK_STORE_RELAXED(spelling->sought[count], file);
    LK_STORE_RELAXED(spelling->sought_count, count + 1);
    return (struct lk_cell_update){LK_SET_EMPTY_CELLS, LK_LOOKUP(sought1) + count, file->id};
}

LK_INLINE struct lk_file_call describe(unsigned column)
{
    return (struct lk_file_call){LK_OTHER_CALL, column, LK_NO_ACTIVITY, .time_column = column + 1};
}

/* For a folder that is new, is not recorded or still lacks examples. `path` has no text if the call had none. */
__attribute__((noinline)) static void count_slowly(struct lk_recorder *recorder, struct lk_path path, size_t length,
                                                   uint64_t key, struct lk_span span, unsigned column, bool is_missing)
{
    /* Many programs try a URL as a file first. It names no folder, and may hold a password. */
    if (path.text && strstr(path.text, "://"))
        path.text = NULL;
    struct spelling *spelling = path.text ? lk_trie_find(&lookups.spellings, key) : NULL;
    struct lk_file_layer *layer = spelling    ? spelling->counted_in
                                  : path.text ? meet_folder(recorder, &path, length, key)
                                              : other_folders(recorder);
    if (!layer) {
        lk_count_unrecorded(recorder, &lk_excluded_file, LEKHA_READ, 0);
        return;
    }
    if (is_missing && !spelling && LK_LOAD_RELAXED(lookups.others) != layer)
        spelling = lk_trie_find(&lookups.spellings, key);
    struct lk_cell_update sample =
        is_missing && spelling ? take_sample(recorder, spelling, &path) : (struct lk_cell_update){0};
    lk_record_with(recorder, layer, &span, describe(column), &sample, 1);
}

LK_INLINE void count(uint64_t start, int folder, const char *text, unsigned column, bool is_missing)
{
    struct lk_span span = lk_span_since(start);
    struct lk_path path = lk_path(folder, text);
    size_t length = text ? folder_length(text) : 0;
    /* A library may keep a folder for itself, which is then not recorded. */
    uint64_t key = lk_path_key(text ?: "", length, 2 * path.base + !lk_thread.library_call);
    const struct spelling *spelling = text ? lk_trie_find(&lookups.spellings, key) : NULL;
    struct lk_recorder *recorder = lk_enter();
    if (LK_LIKELY(recorder && spelling && spelling->counted_in &&
                  (!is_missing || LK_LOAD_RELAXED(spelling->samples) >= MAX_SAMPLES)))
        lk_record(recorder, spelling->counted_in, &span, describe(column));
    else if (recorder)
        count_slowly(recorder, path, length, key, span, column, is_missing);
    if (LK_LIKELY(recorder))
        lk_leave(recorder);
    /* Stats are the quickest of these calls, and take the inlined way. */
    if (LK_LIKELY(spelling && spelling->counted_in))
        lk_system_call_end_at(LK_CALL_STAT, span.start, span.end, 0);
    else
        lk_call_end_at(span.start, span.end, 0);
}

void lk_count_lookup(uint64_t start, int folder, const char *path, unsigned column)
{
    if (start)
        count(start, folder, path, column, false);
}

/* The kernel or a seccomp filter may give these errors without having read the path. */
static bool may_precede_path(int error)
{
    return error == EFAULT || error == EINVAL || error == EBADF || error == ENAMETOOLONG || error == ENOSYS ||
           error == EPERM || error == ENOMEM || error == E2BIG || error == ERANGE || error == EOPNOTSUPP;
}

void lk_count_failure(uint64_t start, int folder, const char *path, unsigned column)
{
    int error = errno;
    bool is_missing = error == ENOENT || error == ENOTDIR;
    if (LK_UNLIKELY(!start))
        return;
    /* A signal interrupts the open of a FIFO, which waits for a process and not for storage. */
    if (LK_UNLIKELY(!path || error == EINTR)) {
        lk_system_call_is_untimed();
        lk_system_call_end(start, 0);
    } else if (LK_UNLIKELY(!is_missing && may_precede_path(error))) {
        lk_count_lookup(start, AT_FDCWD, NULL, column);
    } else {
        count(start, folder, path, column, is_missing && column != LK_LOOKUP(failed_changes));
    }
}
