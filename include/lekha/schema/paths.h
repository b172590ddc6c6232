/* Calls that take a path and are no part of a file's row in `posix`. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_PATHS_H
#define LEKHA_SCHEMA_PATHS_H

#include <lekha/schema/common.h>

/* Stands for the folders beyond the bound of a process, and for calls that have no path. */
#define LEKHA_OTHER_FOLDERS "<OTHER FOLDERS>"

/* Values of renames.kind. */
enum lekha_rename_kind { LEKHA_RENAMED_FILE, LEKHA_RENAMED_FOLDER, LEKHA_HARD_LINK, LEKHA_SYMBOLIC_LINK };

/* clang-format off */

/* A call counts under the folder that holds its path's last component. Each count is followed by its time. */
#define LEKHA_LOOKUP_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,                 U64, NAME,    KEY,  "The folder, with a slash at its end") \
    X(5,  failed_opens,       I64, COUNT,   SUM,  "Calls of open, fopen, opendir and the like that failed") \
    X(6,  failed_open_time,   F64, SECONDS, SUM,  "Their summed duration") \
    X(7,  failed_stats,       I64, COUNT,   SUM,  "Calls of stat, access, readlink and other queries that failed") \
    X(8,  failed_stat_time,   F64, SECONDS, SUM,  "Their summed duration") \
    X(9,  failed_changes,     I64, COUNT,   SUM,  "Calls of mkdir, unlink, rename, chmod and the like that failed") \
    X(10, failed_change_time, F64, SECONDS, SUM,  "Their summed duration") \
    X(11, folder_stats,       I64, COUNT,   SUM,  "Stats that found a folder, a link or a special file") \
    X(12, folder_stat_time,   F64, SECONDS, SUM,  "Their summed duration") \
    X(13, accesses,           I64, COUNT,   SUM,  "Calls of access that succeeded") \
    X(14, access_time,        F64, SECONDS, SUM,  "Their summed duration") \
    X(15, readlinks,          I64, COUNT,   SUM,  "Calls of readlink and realpath that found their path") \
    X(16, readlink_time,      F64, SECONDS, SUM,  "Their summed duration") \
    X(17, attribute_calls,    I64, COUNT,   SUM,  "Calls of chmod, chown, utime and statfs, and on extended attributes") \
    X(18, attribute_time,     F64, SECONDS, SUM,  "Their summed duration") \
    X(19, links,              I64, COUNT,   SUM,  "Links, FIFOs and other special files that were made") \
    X(20, link_time,          F64, SECONDS, SUM,  "Their summed duration") \
    X(21, syncs,              I64, COUNT,   SUM,  "Calls of sync, and of msync on a mapping whose file is unknown") \
    X(22, sync_time,          F64, SECONDS, SUM,  "Their summed duration") \
    X(23, sought1,            U64, NAME,    SAME, "The first path that was sought in vain; 0 if none") \
    X(24, sought2,            U64, NAME,    SAME, "The second such path") \
    X(25, sought3,            U64, NAME,    SAME, "The third such path")

#define LEKHA_RENAME_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,              U64, NAME,      KEY,         "The name that the file had; of a symbolic link, where it leads") \
    X(5,  new_name,        U64, NAME,      KEY,         "The name that it was given") \
    X(6,  kind,            I64, NUMBER,    KEY,         "0: rename of a file, 1: of a folder, 2: hard link, 3: symbolic link") \
    X(7,  calls,           I64, COUNT,     SUM,         "How often that was done") \
    X(8,  bytes,           I64, BYTES,     SUM,         "The sizes of the files at those moments") \
    X(9,  first_timestamp, F64, TIMESTAMP, MIN_NONZERO, "Start of the first call") \
    X(10, last_timestamp,  F64, TIMESTAMP, MAX,         "Start of the last call")

/* clang-format on */

#endif
