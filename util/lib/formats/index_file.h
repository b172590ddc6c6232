/* How an index is told from other files. database/ reads and writes it. */
#ifndef LK_FORMATS_INDEX_FILE_H
#define LK_FORMATS_INDEX_FILE_H

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* "LKIX", which SQLite stores at byte 68 of the file. */
enum { LK_INDEX_APPLICATION_ID = 0x4c4b4958 };

static inline bool lk_is_index(int fd)
{
    char head[72];
    return pread(fd, head, sizeof head, 0) == sizeof head && memcmp(head, "SQLite format 3", 16) == 0 &&
           memcmp(head + 68, "LKIX", 4) == 0;
}

#endif
