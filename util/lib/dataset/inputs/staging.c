/*
 * A TAU run is a folder of files, which may lie anywhere in an archive. They are collected in a private scratch folder
 * until the archive ends. Of a stored path, only the last parts are used, and only if they match the patterns here.
 */
#include "base/order.h"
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

#define RUN_FILES "@(profile.+([-0-9]).+([0-9]).+([0-9])|tauprofile.xml)"

/* Folders that are part of the log in the folder above. */
#define INNER_FOLDER "MULTI__*"

/* The last part of the first `length` bytes of `path`. */
static const char *last_part(const char *path, size_t length)
{
    const char *slash = memrchr(path, '/', length);
    return slash ? slash + 1 : path;
}

bool lk_is_staged_member(const char *member)
{
    return fnmatch(RUN_FILES, last_part(member, strlen(member)), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* The part of a member's path below the folder that is its log. */
static const char *inner_path(const char *member)
{
    const char *file = last_part(member, strlen(member));
    const char *folder = file == member ? member : last_part(member, (size_t)(file - 1 - member));
    return fnmatch(INNER_FOLDER "/*", folder, FNM_PATHNAME | FNM_CASEFOLD) == 0 ? folder : file;
}

/* The number of the folder whose path in the archive is the first `length` bytes of `member`; -1 without memory. */
static ssize_t folder_number(struct lk_staging_dir *staging, const char *member, size_t length)
{
    char **name = LK_MAP_ENTRY(staging->folders, char *, lk_hash(member, length, 0));
    return name && (*name || (*name = strndup(member, length))) ? name - LK_MAP_ITEMS(staging->folders, char *) : -1;
}

enum lekha_status lk_staging_add(struct lk_staging_dir *staging, const char *member, struct lekha_log *log)
{
    if (!staging->root && !(staging->root = lk_scratch_folder(&log->error)))
        return log->error.status;
    const char *inner = inner_path(member);
    ssize_t number = folder_number(staging, member, inner == member ? 0 : (size_t)(inner - member - 1));
    char *path;
    if (number < 0 || asprintf(&path, "%s/%zd/%s", staging->root, number, inner) < 0)
        return lk_no_memory(&log->error);
    for (char *slash = path + strlen(staging->root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    /* As in tar, the last member of one name counts. The root hides the file; mode 0600 would mark its log private. */
    log->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (log->fd < 0)
        lk_fail(&log->error, LEKHA_IO_ERROR, "cannot make a scratch file in %s (set TMPDIR): %m", staging->root);
    free(path);
    return log->fd < 0 ? LEKHA_IO_ERROR : LEKHA_OK;
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left ?: "", *(const char *const *)right ?: "");
}

static void visit_folder(const struct lk_staging_dir *staging, struct lk_walk *walk, const struct lekha_log *archive,
                         const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%zd", staging->root, lk_index_find(&staging->folders.keys, lk_name_id(name)));
    struct lekha_log *log = lk_walk_child(walk, archive, name);
    if (log && (log->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
        lk_fail(&log->error, LEKHA_IO_ERROR, "cannot open the scratch folder %s: %m", path);
        lk_walk_fail(walk, log);
    } else if (log) {
        lk_walk_file(walk, log, true);
    }
}

void lk_staging_finish(struct lk_staging_dir *staging, struct lk_walk *walk, const struct lekha_log *archive)
{
    LK_SORT(staging->folders.items, char *, compare_names);
    for (size_t i = 0; i < staging->folders.keys.count; i++) {
        char *name = LK_MAP_ITEMS(staging->folders, char *)[i];
        if (name && walk->status == LEKHA_OK)
            visit_folder(staging, walk, archive, name);
        free(name);
    }
    if (staging->root)
        lk_temp_remove(staging->root);
    free(staging->root);
    lk_map_free(&staging->folders);
}
