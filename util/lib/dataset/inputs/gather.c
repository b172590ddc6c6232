/*
 * Some logs are folders, whose members lie anywhere in an archive. They wait for its end in a private scratch folder.
 * Of a stored path only the last parts are kept, which readers go by, and only if they have a form listed here.
 */
#include "base/scratch.h"
#include "base/temp_cleanup.h"
#include "dataset/inputs/walk.h"
#include "format/hash.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const files[] = {"profile.+([-0-9]).+([0-9]).+([0-9])", "tauprofile.xml"};

/* Folders that are part of the log in the folder above. */
#define INNER_FOLDER "MULTI__*"

/* The last part of the first `length` bytes of `path`. */
static const char *last_part(const char *path, size_t length)
{
    const char *slash = memrchr(path, '/', length);
    return slash ? slash + 1 : path;
}

bool lk_is_gathered(const char *member)
{
    for (size_t i = 0; i < LK_COUNT_OF(files); i++)
        if (fnmatch(files[i], last_part(member, strlen(member)), FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* The part of a member's path below the folder that is its log. */
static const char *inner_path(const char *member)
{
    const char *file = last_part(member, strlen(member));
    const char *folder = file == member ? member : last_part(member, (size_t)(file - 1 - member));
    return fnmatch(INNER_FOLDER "/*", folder, FNM_PATHNAME | FNM_CASEFOLD) == 0 ? folder : file;
}

static ssize_t folder_number(struct lk_gathering *gathering, const char *member, size_t length)
{
    size_t known = gathering->stored.count;
    const char *name = lk_arena_text(&gathering->texts, member, length ? length - 1 : 0);
    bool has_room = name && lk_buffer_room(&gathering->names, sizeof name);
    ssize_t number = has_room ? lk_index_add(&gathering->stored, lk_name_id(name)) : -1;
    if (number == (ssize_t)known)
        lk_buffer_add(&gathering->names, &name, sizeof name);
    return number;
}

enum lekha_status lk_gather(struct lk_gathering *gathering, const char *member, struct lekha_log *log)
{
    if (!gathering->root && !(gathering->root = lk_scratch_folder(&log->error)))
        return log->error.status;
    const char *inner = inner_path(member);
    ssize_t number = folder_number(gathering, member, (size_t)(inner - member));
    char *path;
    if (number < 0 || asprintf(&path, "%s/%zd/%s", gathering->root, number, inner) < 0)
        return lk_no_memory(&log->error);
    for (char *slash = path + strlen(gathering->root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    /* As in tar, the last member of one name counts. */
    log->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (log->fd < 0)
        lk_fail(&log->error, LEKHA_IO_ERROR, "cannot make a scratch file in %s (set TMPDIR): %m", gathering->root);
    free(path);
    return log->fd < 0 ? LEKHA_IO_ERROR : LEKHA_OK;
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

static void visit_folder(const struct lk_gathering *gathering, struct lk_walk *walk, const char *archive,
                         const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%zd", gathering->root, lk_index_find(&gathering->stored, lk_name_id(name)));
    struct lekha_log *log = lk_walk_child(walk, archive, name, -1);
    if (log && (log->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
        lk_fail(&log->error, LEKHA_IO_ERROR, "cannot open the scratch folder %s: %m", path);
        lk_walk_fail(walk, log);
    } else if (log) {
        lk_walk_file(walk, log, true);
    }
}

void lk_gathering_finish(struct lk_gathering *gathering, struct lk_walk *walk, const char *archive)
{
    size_t count = LK_ITEM_COUNT(gathering->names, const char *);
    if (count)
        qsort(gathering->names.bytes, count, sizeof(const char *), compare_names);
    for (size_t i = 0; i < count && walk->status == LEKHA_OK; i++)
        visit_folder(gathering, walk, archive, LK_ITEMS(gathering->names, const char *)[i]);
    if (gathering->root)
        lk_leftover_remove(gathering->root);
    free(gathering->root);
    lk_index_free(&gathering->stored);
    lk_buffer_free(&gathering->names);
    lk_arena_free(&gathering->texts);
}
