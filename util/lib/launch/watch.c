#include "launch/watch.h"

#include "formats/readers.h"
#include "job/spool_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct watch_search {
    const char *log_path; /* Resolved; NULL if any spool will do. */
    int fd;
    bool skips_annexes, is_ambiguous;
};

/* The file need not exist, but its folder must. */
static bool resolve(const char *path, char resolved[2 * PATH_MAX])
{
    char folder[PATH_MAX], name[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    snprintf(name, sizeof name, "%s", path);
    if (!realpath(dirname(folder), resolved))
        return false;
    stpcpy(stpcpy(resolved + strlen(resolved), "/"), basename(name));
    return true;
}

static bool is_wanted(const struct watch_search *search, int fd)
{
    struct lk_spool_header header;
    char log_path[2 * PATH_MAX];
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.magic, LK_SPOOL_MAGIC, sizeof header.magic) != 0)
        return false;
    header.log_path[sizeof header.log_path - 1] = '\0';
    if (search->skips_annexes && (header.flags & (LK_SPOOL_ANNEX | LK_SPOOL_SUPERSEDED)))
        return false;
    return !search->log_path ||
           (lk_watch_is_running(fd) && resolve(header.log_path, log_path) && strcmp(log_path, search->log_path) == 0);
}

static void try_file(struct watch_search *search, int folder, const char *name)
{
    struct stat status;
    int fd = fstatat(folder, name, &status, 0) == 0 && S_ISREG(status.st_mode)
                 ? openat(folder, name, O_RDONLY | O_CLOEXEC)
                 : -1;
    if (fd < 0)
        return;
    bool fits = is_wanted(search, fd);
    search->is_ambiguous |= fits && search->fd >= 0;
    if (fits && search->fd < 0)
        search->fd = fd;
    else
        close(fd);
}

static void try_folder(struct watch_search *search, const char *path)
{
    DIR *folder = path && search->fd < 0 ? opendir(path) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strcmp(strrchr(entry->d_name, '.') ?: "", ".spool") == 0)
            try_file(search, dirfd(folder), entry->d_name);
    if (folder)
        closedir(folder);
}

enum lekha_status lk_watch_find(const char *path, int *fd, struct lk_error *error)
{
    static struct lk_settings settings;
    char log_path[2 * PATH_MAX];
    struct watch_search search = {.fd = -1};
    try_file(&search, AT_FDCWD, path);
    search.skips_annexes = true;
    try_folder(&search, path);
    if (search.fd < 0 && resolve(path, log_path)) {
        memset(&settings, 0, sizeof settings);
        lk_settings_load(&settings);
        search.log_path = log_path;
        const char *const folders[] = LK_SPOOL_FOLDERS(settings.spool_root);
        for (size_t i = 0; i < LK_COUNT_OF(folders); i++)
            try_folder(&search, folders[i]);
    }
    *fd = search.is_ambiguous ? -1 : search.fd;
    if (!search.is_ambiguous)
        return LEKHA_OK;
    close(search.fd);
    return lk_fail(error, LEKHA_INVALID, "%s: several runs have spools; name one of those files", path);
}

bool lk_watch_is_running(int fd)
{
    return lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE) == F_RDLCK;
}

enum lekha_status lk_watch_open(int fd, const char *path, struct lekha_log **log)
{
    return lk_log_open_fd(&lk_spool_reader, path, fcntl(fd, F_DUPFD_CLOEXEC, 0), log);
}
