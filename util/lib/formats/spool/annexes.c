#include "formats/spool/annexes.h"

#include "format/rows.h"
#include "job/annex.h"
#include "job/spool_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Other users can put files in these folders, but only the run's processes know the family. */
int lk_annex_open(const char *path, int flags, const struct lk_spool_header *first, struct lk_spool_header *header)
{
    struct stat status;
    int fd = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 ||
        (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && pread(fd, header, sizeof *header, 0) == sizeof *header &&
         memcmp(header->magic, LK_SPOOL_MAGIC, sizeof header->magic) == 0 && (header->flags & LK_SPOOL_ANNEX) &&
         header->family == first->family && header->id != first->id))
        return fd;
    close(fd);
    return -1;
}

static bool find_in_folder(const char *path, const char *pattern, const struct lk_spool_header *first,
                           struct lk_annex annex, struct lk_buffer *annexes)
{
    DIR *folder = opendir(path);
    bool has_memory = true;
    for (const struct dirent *entry; has_memory && folder && (entry = readdir(folder));) {
        struct lk_spool_header header;
        if (fnmatch(pattern, entry->d_name, 0) != 0 ||
            !(has_memory = asprintf(&annex.path, "%s/%s", path, entry->d_name) >= 0))
            continue;
        int fd = lk_annex_open(annex.path, O_RDONLY, first, &header);
        if (fd < 0 || !(has_memory = lk_buffer_add(annexes, &annex, sizeof annex)))
            free(annex.path);
        if (fd >= 0)
            close(fd);
    }
    if (folder)
        closedir(folder);
    return has_memory;
}

static bool may_have_annexes(const struct lk_spool_header *header)
{
    return (header->flags & LK_SPOOL_HAS_ANNEXES) && !(header->flags & LK_SPOOL_ANNEX);
}

bool lk_annexes_find_handed_over(const struct lk_spool_header *header, struct lk_buffer *annexes)
{
    char path[LK_HANDOVER_PATH_SIZE];
    lk_annex_handover_folder(header, path);
    return !may_have_annexes(header) ||
           find_in_folder(path, "*.spool", header, (struct lk_annex){.is_handed_over = true}, annexes);
}

bool lk_annexes_find(const char *path, const struct lk_spool_header *header, struct lk_buffer *annexes)
{
    if (!may_have_annexes(header))
        return true;
    char own_folder[PATH_MAX], pattern[32];
    const char *slash = strrchr(path, '/');
    snprintf(own_folder, sizeof own_folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    snprintf(pattern, sizeof pattern, "lekha-*-%08x-*.spool", (unsigned)lk_name_id(header->host));
    const char *const folders[] = LK_SPOOL_FOLDERS(own_folder);
    struct stat seen[LK_COUNT_OF(folders)] = {0};
    bool has_memory = lk_annexes_find_handed_over(header, annexes);
    for (size_t i = 0; has_memory && i < LK_COUNT_OF(folders); i++) {
        bool is_new = folders[i] && stat(folders[i], &seen[i]) == 0;
        for (size_t j = 0; j < i; j++)
            is_new &= seen[j].st_dev != seen[i].st_dev || seen[j].st_ino != seen[i].st_ino;
        has_memory = !is_new || find_in_folder(folders[i], pattern, header, (struct lk_annex){0}, annexes);
    }
    return has_memory;
}

void lk_annexes_free(struct lk_buffer *annexes)
{
    LK_EACH(struct lk_annex, annex, *annexes)
        free(annex->path);
    lk_buffer_free(annexes);
}
