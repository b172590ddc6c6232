/* Takes the place of archive.c in a build without libarchive, so that logs in an archive are not missed in silence. */
#include "dataset/inputs/walk.h"

#include <string.h>
#include <unistd.h>

/* Of gzip, bzip2, xz, zstd, LZ4, zip and tar. */
static const struct {
    off_t at;
    const char *bytes;
} marks[] = {{0, "\x1f\x8b"},         {0, "BZh"},        {0, "\3757zXZ"}, {0, "\x28\xb5\x2f\xfd"},
             {0, "\x04\x22\x4d\x18"}, {0, "PK\x03\x04"}, {257, "ustar"}};

bool lk_is_packed(const struct lekha_log *log)
{
    for (size_t i = 0; i < LK_COUNT_OF(marks); i++) {
        char found[8];
        size_t size = strlen(marks[i].bytes);
        if (pread(log->fd, found, size, marks[i].at) == (ssize_t)size && memcmp(found, marks[i].bytes, size) == 0)
            return true;
    }
    return false;
}

void lk_walk_archive(struct lk_walk *walk, struct lekha_log *log)
{
    lk_fail(&log->error, LEKHA_IO_ERROR,
            "an archive or compressed file, and lekha was built without libarchive; unpack it first");
    lk_walk_fail(walk, log);
}
