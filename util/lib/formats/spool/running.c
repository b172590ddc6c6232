#include "formats/spool/running.h"

#include "base/clock.h"
#include "base/order.h"
#include "format/rows.h"
#include "job/spool_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* How long lk_open_spool_of_log relies on one search for the inputs that exist. */
#define SEARCH_LIFE_NS 200000000

bool lk_spool_has_members(int fd)
{
    return lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE) == F_RDLCK;
}

/* An annex is read along with its run's first spool, unless it joins the log by itself. */
static bool is_running_spool(int fd, bool of_all_users, struct lk_spool_header *header)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && (of_all_users || status.st_uid == geteuid()) &&
           lk_spool_has_members(fd) && pread(fd, header, sizeof *header, 0) == sizeof *header &&
           memcmp(header->magic, LK_SPOOL_MAGIC, sizeof header->magic) == 0 && !(header->flags & LK_SPOOL_SUPERSEDED) &&
           (!(header->flags & LK_SPOOL_ANNEX) || (header->flags & LK_SPOOL_PACKS_ITSELF));
}

static void search_folder(const char *path, bool of_all_users, struct lk_buffer *spools)
{
    char pattern[40] = "lekha-*.spool";
    if (!of_all_users)
        snprintf(pattern, sizeof pattern, "lekha-%u-*.spool", (unsigned)geteuid());
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct lk_spool_header header;
        int fd = fnmatch(pattern, entry->d_name, 0) == 0 ? openat(dirfd(folder), entry->d_name, OPEN_FLAGS) : -1;
        if (fd < 0)
            continue;
        struct lk_running_spool *spool =
            is_running_spool(fd, of_all_users, &header) ? lk_buffer_add(spools, NULL, sizeof *spool) : NULL;
        close(fd);
        if (!spool)
            continue;
        *spool = (struct lk_running_spool){NULL, strndup(header.log_path, sizeof header.log_path - 1), header.run,
                                           header.origin_realtime_ns};
        if (asprintf(&spool->path, "%s/%s", path, entry->d_name) < 0)
            spool->path = NULL;
        spools->failed |= !spool->path || !spool->log_path;
    }
    if (folder)
        closedir(folder);
}

static int by_start(const void *left, const void *right)
{
    return LK_COMPARE(((const struct lk_running_spool *)left)->start_ns,
                      ((const struct lk_running_spool *)right)->start_ns);
}

bool lk_list_running_spools(struct lk_buffer *spools, bool of_all_users)
{
    struct lk_settings *settings = calloc(1, sizeof *settings);
    if (!settings)
        return false;
    lk_settings_load(settings);
    const char *const folders[] = LK_SPOOL_FOLDERS(settings->spool_root);
    struct stat seen[LK_COUNT_OF(folders)] = {0};
    for (size_t i = 0; i < LK_COUNT_OF(folders); i++) {
        bool is_new = folders[i] && stat(folders[i], &seen[i]) == 0;
        for (size_t j = 0; j < i; j++)
            is_new &= seen[j].st_dev != seen[i].st_dev || seen[j].st_ino != seen[i].st_ino;
        if (is_new)
            search_folder(folders[i], of_all_users, spools);
    }
    free(settings);
    LK_SORT(*spools, struct lk_running_spool, by_start);
    return !spools->failed;
}

void lk_running_spools_free(struct lk_buffer *spools)
{
    LK_EACH(struct lk_running_spool, spool, *spools) {
        free(spool->path);
        free(spool->log_path);
    }
    lk_buffer_free(spools);
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool stat_folder_of(const char *path, struct stat *status)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return stat(dirname(copy), status) == 0;
}

/* The names are compared first, so that the folders of other runs, which may hang, are left alone. */
bool lk_will_write_log(const struct lk_running_spool *spool, const char *path)
{
    struct stat own, given;
    return strcmp(last_part(spool->log_path), last_part(path)) == 0 && stat_folder_of(spool->log_path, &own) &&
           stat_folder_of(path, &given) && own.st_dev == given.st_dev && own.st_ino == given.st_ino;
}

int lk_open_running_spool(const struct lk_running_spool *spool)
{
    return open(spool->path, OPEN_FLAGS);
}

/* A log that is newer than the run may hold what other nodes have added, so it is preferred. */
int lk_open_spool_of_log(const char *path)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct lk_buffer spools;
    static uint64_t expires;
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (exists && !S_ISREG(file.st_mode))
        return -1;
    pthread_mutex_lock(&lock);
    if (!exists || lk_clock_ns(CLOCK_MONOTONIC) >= expires) {
        lk_running_spools_free(&spools);
        if (!lk_list_running_spools(&spools, false))
            lk_running_spools_free(&spools);
        expires = lk_clock_ns(CLOCK_MONOTONIC) + SEARCH_LIFE_NS;
    }
    const struct lk_running_spool *latest = NULL;
    LK_EACH(const struct lk_running_spool, spool, spools)
        if ((!exists || (double)file.st_mtim.tv_sec * 1e9 + (double)file.st_mtim.tv_nsec < (double)spool->start_ns) &&
            lk_will_write_log(spool, path))
            latest = spool;
    struct lk_spool_header header;
    int fd = latest ? lk_open_running_spool(latest) : -1;
    pthread_mutex_unlock(&lock);
    if (fd < 0 || is_running_spool(fd, false, &header))
        return fd;
    close(fd);
    return -1;
}
