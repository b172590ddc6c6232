/* System calls on files. In upper case after POSIX_, the names up to id 90 are Darshan's, in its order. */
#ifndef LEKHA_SCHEMA_POSIX_H
#define LEKHA_SCHEMA_POSIX_H

#include <lekha/schema/common.h>

/* clang-format off */

/* Two ids from `first`. */
#define LEKHA_EMPTIED_COLUMNS(X, first) \
    X(first + 0, f_first_emptied_timestamp, F64, TIMESTAMP, MIN_NONZERO, "Start of the first call that made the file or cut it to 0 bytes") \
    X(first + 1, f_last_emptied_timestamp,  F64, TIMESTAMP, MAX,         "Start of the last call that cut it to 0 bytes")

#define LEKHA_POSIX_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,   id,                  U64, NAME,    KEY,      "The file") \
    X(5,   opens,               I64, COUNT,   SUM,      "Opens, with `dups`; in a Darshan log with `filenos` too") \
    X(6,   filenos,             I64, COUNT,   SUM,      "Calls of fileno") \
    X(7,   dups,                I64, COUNT,   SUM,      "Duplications of a descriptor") \
    X(8,   reads,               I64, COUNT,   SUM,      "Reads that succeeded, those at the end of the file too") \
    X(9,   writes,              I64, COUNT,   SUM,      "Writes that succeeded") \
    X(10,  seeks,               I64, COUNT,   SUM,      "Seeks, queries of the position included") \
    X(11,  stats,               I64, COUNT,   SUM,      "Calls of the stat family on a regular file") \
    X(12,  mmaps,               I64, COUNT,   SUM,      "Mappings") \
    X(13,  fsyncs,              I64, COUNT,   SUM,      "Calls of fsync") \
    X(14,  fdsyncs,             I64, COUNT,   SUM,      "Calls of fdatasync and sync_file_range") \
    X(15,  rename_sources,      I64, COUNT,   SUM,      "Renames from this name") \
    X(16,  rename_targets,      I64, COUNT,   SUM,      "Renames to this name") \
    X(17,  renamed_from,        U64, NAME,    SAME,     "The source of the first rename to this name; 0 if none") \
    X(18,  mode,                I64, NUMBER,  SAME,     "The mode last asked for at creation, before the umask") \
    X(19,  bytes_read,          I64, BYTES,   SUM,      "Bytes that reads returned") \
    X(20,  bytes_written,       I64, BYTES,   SUM,      "Bytes that writes accepted") \
    X(21,  max_byte_read,       I64, BYTES,   MAX,      "The highest offset read") \
    X(22,  max_byte_written,    I64, BYTES,   MAX,      "The highest offset written") \
    X(23,  consec_reads,        I64, COUNT,   SUM,      "Reads that began right after the last one") \
    X(24,  consec_writes,       I64, COUNT,   SUM,      "Writes that began right after the last one") \
    X(25,  seq_reads,           I64, COUNT,   SUM,      "Reads that began anywhere after the last one") \
    X(26,  seq_writes,          I64, COUNT,   SUM,      "Writes that began anywhere after the last one") \
    X(27,  rw_switches,         I64, COUNT,   SUM,      "Changes between reading and writing") \
    X(28,  mem_not_aligned,     I64, COUNT,   SUM,      "Accesses whose buffer was no multiple of `mem_alignment`") \
    X(29,  mem_alignment,       I64, BYTES,   SAME,     "The alignment expected of buffers") \
    X(30,  file_not_aligned,    I64, COUNT,   SUM,      "Accesses whose offset was no multiple of `file_alignment`") \
    X(31,  file_alignment,      I64, BYTES,   SAME,     "The block size of the file system") \
    X(32,  max_read_time_size,  I64, BYTES,   WITH(85), "Size of the slowest read") \
    X(33,  max_write_time_size, I64, BYTES,   WITH(86), "Size of the slowest write") \
    LEKHA_SIZE_BIN_COLUMNS(X, 34, size_read, "Reads") \
    LEKHA_SIZE_BIN_COLUMNS(X, 44, size_write, "Writes") \
    LEKHA_TOP_FOUR_COLUMNS(X, 54, 1, stride, "gap between accesses") \
    LEKHA_TOP_FOUR_COLUMNS(X, 62, 0, access, "access size") \
    LEKHA_EXTREME_RANK_COLUMNS(X, 70) \
    LEKHA_TIMESTAMP_COLUMNS(X, 74) \
    X(82,  f_read_time,         F64, SECONDS, SUM,      "Time during which a read was under way") \
    X(83,  f_write_time,        F64, SECONDS, SUM,      "Time during which a write or a sync was under way") \
    X(84,  f_meta_time,         F64, SECONDS, SUM,      "Time during which any other call was under way") \
    X(85,  f_max_read_time,     F64, SECONDS, MAX,      "Duration of the slowest read") \
    X(86,  f_max_write_time,    F64, SECONDS, MAX,      "Duration of the slowest write") \
    LEKHA_EXTREME_TIME_COLUMNS(X, 87) \
    LEKHA_VARIANCE_COLUMNS(X, 89) \
    X(91,  closes,              I64, COUNT,   SUM,      "Closes") \
    X(92,  creates,             I64, COUNT,   SUM,      "Opens that made the file") \
    X(93,  unlinks,             I64, COUNT,   SUM,      "Removals of the file or directory") \
    X(94,  truncates,           I64, COUNT,   SUM,      "Calls of truncate and ftruncate") \
    X(95,  fallocates,          I64, COUNT,   SUM,      "Calls of fallocate and posix_fallocate") \
    X(96,  mkdirs,              I64, COUNT,   SUM,      "Creations of the directory") \
    X(97,  directory_reads,     I64, COUNT,   SUM,      "Calls of readdir, getdents and scandir") \
    X(98,  bytes_mapped,        I64, BYTES,   SUM,      "Length of the mappings, however much of it was touched") \
    X(99,  temporary,           I64, NUMBER,  OR,       "1 if the process made the file and removed it again") \
    X(100, top_four_inexact,    I64, NUMBER,  OR,       "1 if the counts of top sizes and gaps are lower bounds") \
    X(101, f_open_time,         F64, SECONDS, SUM,      "Summed duration of the opens") \
    X(102, f_close_time,        F64, SECONDS, SUM,      "Summed duration of the closes") \
    X(103, f_stat_time,         F64, SECONDS, SUM,      "Summed duration of the stats") \
    X(104, f_sync_time,         F64, SECONDS, SUM,      "Summed duration of the syncs") \
    X(105, f_unlink_time,       F64, SECONDS, SUM,      "Summed duration of the removals") \
    X(106, f_truncate_time,     F64, SECONDS, SUM,      "Summed duration of the truncations") \
    X(107, f_fallocate_time,    F64, SECONDS, SUM,      "Summed duration of the allocations") \
    X(108, f_directory_time,    F64, SECONDS, SUM,      "Summed duration of making and reading the directory") \
    X(109, f_mmap_time,         F64, SECONDS, SUM,      "Summed duration of the calls of mmap") \
    LEKHA_RANK_COUNT_COLUMNS(X, 110) \
    X(113, f_seek_time,         F64, SECONDS, SUM,      "Summed duration of the seeks") \
    X(114, locks,               I64, COUNT,   SUM,      "Calls of flock, lockf and fcntl on locks, refused ones too") \
    X(115, f_lock_time,         F64, SECONDS, SUM,      "Their summed duration, which `f_meta_time` leaves out") \
    X(116, attribute_calls,     I64, COUNT,   SUM,      "Calls of fchmod, futimens, fstatfs and the like") \
    X(117, f_attribute_time,    F64, SECONDS, SUM,      "Their summed duration, which `f_meta_time` leaves out") \
    X(118, other_syncs,         I64, COUNT,   SUM,      "Calls of msync and syncfs") \
    X(119, f_other_sync_time,   F64, SECONDS, SUM,      "Their summed duration, which `f_write_time` leaves out") \
    LEKHA_EMPTIED_COLUMNS(X, 120) \
    X(122, f_removed_timestamp, F64, TIMESTAMP, MAX,    "Start of the last removal of this name")

#define LEKHA_POSIX_ROLES(R) \
    LEKHA_TRANSFER_ROLES(R) LEKHA_VARIANCE_ROLES(R) \
    R(READS, reads)                        R(WRITES, writes) \
    R(READ_SIZES, size_read_0_100)         R(WRITE_SIZES, size_write_0_100) \
    R(SEQUENTIAL_READS, seq_reads)         R(SEQUENTIAL_WRITES, seq_writes) \
    R(CONSECUTIVE, consec_reads)           R(CONSECUTIVE, consec_writes) \
    R(MAX_OFFSET_READ, max_byte_read)      R(MAX_OFFSET_WRITTEN, max_byte_written) \
    R(METADATA_CALLS, stats)               R(METADATA_CALLS, seeks) \
    R(METADATA_CALLS, unlinks)             R(METADATA_CALLS, truncates) \
    R(METADATA_CALLS, fallocates)          R(METADATA_CALLS, mkdirs) \
    R(METADATA_CALLS, directory_reads)     R(METADATA_CALLS, rename_sources) \
    R(OPENS, opens)                        R(MAPPED, mmaps) \
    R(UNALIGNED_IN_FILE, file_not_aligned) R(UNALIGNED_IN_MEMORY, mem_not_aligned) \
    R(SYNCS, fsyncs)                       R(SYNCS, fdsyncs)                       R(SYNC_TIME, f_sync_time) \
    R(METADATA_CALLS, locks)               R(METADATA_CALLS, attribute_calls)      R(SYNCS, other_syncs) \
    R(METADATA_TIME, f_lock_time)          R(METADATA_TIME, f_attribute_time) \
    R(WRITE_TIME, f_other_sync_time)       R(SYNC_TIME, f_other_sync_time) \
    R(SEEKS, seeks)                        R(STATS, stats)                         R(CREATES, creates) \
    R(UNLINKS, unlinks)                    R(DIRECTORY_READS, directory_reads)     R(LOCKS, locks) \
    R(OPEN_TIME, f_open_time)              R(CLOSE_TIME, f_close_time)             R(SEEK_TIME, f_seek_time) \
    R(STAT_TIME, f_stat_time)              R(UNLINK_TIME, f_unlink_time)           R(LOCK_TIME, f_lock_time) \
    R(DIRECTORY_TIME, f_directory_time)    R(BYTES_MAPPED, bytes_mapped) \
    R(RENAMED_AWAY, rename_sources)        R(RENAMED_FROM, renamed_from)

/* clang-format on */

#endif
