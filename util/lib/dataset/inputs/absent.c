/* Takes the place of archive.c in a build without libarchive, so that logs in an archive are not missed in silence. */
#include "dataset/inputs/walk.h"

bool lk_is_archive(const struct lekha_log *log)
{
    return lk_has_archive_magic(log);
}

void lk_walk_archive(struct lk_walk *walk, struct lekha_log *log)
{
    lk_fail(&log->error, LEKHA_IO_ERROR,
            "an archive or compressed file, and lekha was built without libarchive; unpack it first");
    lk_walk_fail(walk, log);
}
