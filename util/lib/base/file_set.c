#include "base/file_set.h"

#include "base/buffer.h"
#include "base/output.h"
#include "base/temp_cleanup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Files of one stem in one folder. */
struct place {
    const char *folder, *stem;
};

/* What follows the stem in the names of an output's files, each with its NUL. */
struct listing {
    struct lk_buffer parts;
    bool has_anchor;
};

enum lekha_status lk_file_set_fail(const struct lk_file_set *files, const char *reason)
{
    return lk_fail_about(files->error, files->anchor, LEKHA_IO_ERROR, "cannot write: %s", reason);
}

const char *lk_file_set_ending(const struct lk_file_set_format *format, const char *path)
{
    size_t length = strlen(path), ending = strlen(format->anchor);
    return length >= ending && strcmp(path + length - ending, format->anchor) == 0 ? "" : format->anchor;
}

static const char *path_of(char path[2 * PATH_MAX], struct place place, const char *ending)
{
    snprintf(path, 2 * (size_t)PATH_MAX, "%s/%s%s", place.folder, place.stem, ending);
    return path;
}

/* Collects the endings that match, and counts the other names. Returns -1 on failure. */
static ssize_t match_names(struct place place, const char *pattern, struct lk_buffer *endings)
{
    regex_t expression;
    if (regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB))
        return -1;
    DIR *folder = opendir(place.folder);
    ssize_t others = folder ? 0 : -1;
    size_t length = strlen(place.stem);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strncmp(name, place.stem, length) != 0 || regexec(&expression, name + length, 0, NULL, 0))
            others += strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
        else if (endings)
            lk_buffer_add(endings, name + length, strlen(name + length) + 1);
    }
    if (folder)
        closedir(folder);
    regfree(&expression);
    return endings && endings->failed ? -1 : others;
}

#define EACH_PART(part, listing)                            \
    for (const char *part = (char *)(listing)->parts.bytes; \
         part && part < (char *)(listing)->parts.bytes + (listing)->parts.size; part += strlen(part) + 1)

static enum lekha_status refuse(const struct lk_file_set *files, const char *ending)
{
    char reason[PATH_MAX];
    snprintf(reason, sizeof reason,
             "%s%s is in the way, and may hold more than an earlier trace; move it, or choose another name",
             files->stem, ending);
    return lk_file_set_fail(files, reason);
}

/* Whether a path is a regular file, or a folder that holds nothing but files of the format. */
static bool may_replace(const struct lk_file_set_format *format, const char *path, const char *ending, bool is_anchor)
{
    struct stat status;
    if (lstat(path, &status))
        return false;
    if (!format->members || *ending || (is_anchor && S_ISREG(status.st_mode)))
        return S_ISREG(status.st_mode);
    return S_ISDIR(status.st_mode) && match_names((struct place){path, ""}, format->members, NULL) == 0;
}

/* Lists an output's files. It refuses parts without an anchor, since they may be the user's own files. */
static enum lekha_status list(const struct lk_file_set *files, struct place place, struct listing *listing)
{
    const struct lk_file_set_format *format = files->format;
    char path[2 * PATH_MAX];
    listing->has_anchor = lstat(path_of(path, place, format->anchor), &(struct stat){0}) == 0;
    if (listing->has_anchor && !may_replace(format, path, format->anchor, true))
        return refuse(files, format->anchor);
    if (format->parts && match_names(place, format->parts, &listing->parts) < 0)
        return lk_file_set_fail(files, strerror(errno));
    EACH_PART(part, listing)
        if (!listing->has_anchor || !may_replace(format, path_of(path, place, part), part, false))
            return refuse(files, part);
    return LEKHA_OK;
}

enum lekha_status lk_file_set_open(struct lk_file_set *files, const struct lk_file_set_format *format, const char *path,
                                   bool is_private, struct lk_error *error)
{
    *files = (struct lk_file_set){format, error, .is_private = is_private};
    int length = lk_folder_length(path);
    struct lk_arena *paths = &files->paths;
    if (!(files->anchor = lk_arena_format(paths, "%s%s", path, lk_file_set_ending(format, path))))
        return lk_no_memory(error);
    files->folder = lk_arena_text(paths, length ? path : ".", length ?: 1);
    files->stem = lk_arena_text(paths, files->anchor + length, strlen(files->anchor + length) - strlen(format->anchor));
    char *hidden = lk_arena_format(paths, "%.*s.lekha-partial-XXXXXX", length, path);
    if (!files->folder || !files->stem || !hidden)
        return lk_no_memory(error);
    if (!mkdtemp(hidden))
        return lk_file_set_fail(files, strerror(errno));
    lk_temp_register(files->hidden = hidden);
    if (!(files->staging_dir = lk_arena_format(paths, "%s/new", hidden)))
        return lk_no_memory(error);
    struct listing old = {0};
    enum lekha_status status = mkdir(files->staging_dir, 0777)
                                   ? lk_file_set_fail(files, strerror(errno))
                                   : list(files, (struct place){files->folder, files->stem}, &old);
    lk_buffer_free(&old.parts);
    return status;
}

static bool move_one(struct place from, struct place to, const char *ending)
{
    char source[2 * PATH_MAX], target[2 * PATH_MAX];
    return rename(path_of(source, from, ending), path_of(target, to, ending)) == 0;
}

/* Moves all files or none. The anchor leaves first and arrives last, so that no reader finds it without its parts. */
static bool move(const struct lk_file_set *files, const struct listing *listing, struct place from, struct place to)
{
    const char *anchor = files->format->anchor, *stopped = NULL;
    bool is_leaving = from.folder == files->folder;
    if (!listing->has_anchor)
        return true;
    if (is_leaving && !move_one(from, to, anchor))
        return false;
    EACH_PART(part, listing)
        if (!stopped && !move_one(from, to, part))
            stopped = part;
    if (!stopped && (is_leaving || move_one(from, to, anchor)))
        return true;
    int cause = errno;
    EACH_PART(part, listing)
        if (!stopped || part < stopped)
            move_one(to, from, part);
    if (is_leaving)
        move_one(to, from, anchor);
    errno = cause;
    return false;
}

static bool make_private(struct place place, const char *ending)
{
    char path[2 * PATH_MAX];
    struct stat status;
    return stat(path_of(path, place, ending), &status) == 0 && chmod(path, status.st_mode & S_IRWXU) == 0;
}

static enum lekha_status replace(const struct lk_file_set *files)
{
    const struct place target = {files->folder, files->stem}, made = {files->staging_dir, LK_STAGING_STEM},
                       aside = {files->hidden, "old"};
    struct listing old = {0}, fresh = {0};
    enum lekha_status status = list(files, target, &old) ?: list(files, made, &fresh);
    bool is_ready = !files->is_private || !fresh.has_anchor || make_private(made, files->format->anchor);
    EACH_PART(part, &fresh)
        is_ready = is_ready && (!files->is_private || make_private(made, part));
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    if (status == LEKHA_OK && !(is_ready && move(files, &old, target, aside)))
        status = lk_file_set_fail(files, strerror(errno));
    if (status == LEKHA_OK && !move(files, &fresh, made, target)) {
        status = lk_file_set_fail(files, strerror(errno));
        move(files, &old, aside, target);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    lk_buffer_free(&old.parts);
    lk_buffer_free(&fresh.parts);
    return status;
}

enum lekha_status lk_file_set_publish(struct lk_file_set *files)
{
    char target[2 * PATH_MAX], link[2 * PATH_MAX];
    files->is_published = true;
    enum lekha_status status = replace(files);
    path_of(target, (struct place){"../..", files->stem}, files->format->anchor);
    path_of(link, (struct place){files->staging_dir, LK_STAGING_STEM}, files->format->anchor);
    return status == LEKHA_OK && symlink(target, link) ? lk_file_set_fail(files, strerror(errno)) : status;
}

enum lekha_status lk_file_set_close(struct lk_file_set *files, enum lekha_status status)
{
    if (status == LEKHA_OK && !files->is_published)
        status = replace(files);
    if (files->hidden)
        lk_temp_remove(files->hidden);
    lk_arena_free(&files->paths);
    *files = (struct lk_file_set){0};
    return status;
}
