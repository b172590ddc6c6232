#include "launch/watch.h"

#include "format/spool.h"
#include "formats/readers.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct watch_search {
    int fd;
    bool skips_annexes, is_ambiguous;
};

static bool is_wanted(const struct watch_search *search, int fd)
{
    struct lk_spool_header header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.magic, LK_SPOOL_MAGIC, sizeof header.magic) != 0)
        return false;
    return !search->skips_annexes || !(header.flags & (LK_SPOOL_ANNEX | LK_SPOOL_SUPERSEDED));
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
    struct watch_search search = {.fd = -1};
    try_file(&search, AT_FDCWD, path);
    search.skips_annexes = true;
    try_folder(&search, path);
    if (search.fd < 0)
        search.fd = lk_open_spool_of_log(path);
    *fd = search.is_ambiguous ? -1 : search.fd;
    if (!search.is_ambiguous)
        return LEKHA_OK;
    close(search.fd);
    return lk_fail(error, LEKHA_INVALID, "%s: several runs have spools; name one of those files", path);
}

enum lekha_status lk_watch_open(int fd, const char *path, struct lekha_log **log)
{
    return lk_log_open_fd(&lk_spool_reader, path, fcntl(fd, F_DUPFD_CLOEXEC, 0), log);
}
