/*
 * DAOS files and objects, a row for each record. In upper case after DFS_ or DAOS_, the names before `pool_uuid` are
 * Darshan's counters, in its order.
 */
#ifndef LEKHA_SCHEMA_DAOS_H
#define LEKHA_SCHEMA_DAOS_H

#include <lekha/schema/common.h>

/* clang-format off */

#define LEKHA_DFS_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,                  U64,  NAME,    KEY,      "The file") \
    X(5,  opens,               I64,  COUNT,   SUM,      "Opens") \
    X(6,  global_opens,        I64,  COUNT,   SUM,      "Opens from another process's handle") \
    X(7,  lookups,             I64,  COUNT,   SUM,      "Look-ups") \
    X(8,  dups,                I64,  COUNT,   SUM,      "Duplications of a handle") \
    X(9,  reads,               I64,  COUNT,   SUM,      "Contiguous reads") \
    X(10, readxs,              I64,  COUNT,   SUM,      "Reads of a list of ranges") \
    X(11, writes,              I64,  COUNT,   SUM,      "Contiguous writes") \
    X(12, writexs,             I64,  COUNT,   SUM,      "Writes of a list of ranges") \
    X(13, nb_reads,            I64,  COUNT,   SUM,      "Nonblocking reads") \
    X(14, nb_writes,           I64,  COUNT,   SUM,      "Nonblocking writes") \
    X(15, get_sizes,           I64,  COUNT,   SUM,      "Queries of the size") \
    X(16, punches,             I64,  COUNT,   SUM,      "Punches") \
    X(17, removes,             I64,  COUNT,   SUM,      "Removals") \
    X(18, stats,               I64,  COUNT,   SUM,      "Stats") \
    X(19, bytes_read,          I64,  BYTES,   SUM,      "Bytes read") \
    X(20, bytes_written,       I64,  BYTES,   SUM,      "Bytes written") \
    X(21, rw_switches,         I64,  COUNT,   SUM,      "Changes between reading and writing") \
    X(22, max_read_time_size,  I64,  BYTES,   WITH(68), "Size of the slowest read") \
    X(23, max_write_time_size, I64,  BYTES,   WITH(69), "Size of the slowest write") \
    LEKHA_SIZE_BIN_COLUMNS(X, 24, size_read, "Reads") \
    LEKHA_SIZE_BIN_COLUMNS(X, 34, size_write, "Writes") \
    LEKHA_TOP_FOUR_COLUMNS(X, 44, 0, access, "access size") \
    X(52, chunk_size,          I64,  BYTES,   SAME,     "The file's chunk size") \
    LEKHA_EXTREME_RANK_COLUMNS(X, 53) \
    LEKHA_TIMESTAMP_COLUMNS(X, 57) \
    X(65, f_read_time,         F64,  SECONDS, SUM,      "Time in reads") \
    X(66, f_write_time,        F64,  SECONDS, SUM,      "Time in writes") \
    X(67, f_meta_time,         F64,  SECONDS, SUM,      "Time in other calls") \
    X(68, f_max_read_time,     F64,  SECONDS, MAX,      "Duration of the slowest read") \
    X(69, f_max_write_time,    F64,  SECONDS, MAX,      "Duration of the slowest write") \
    LEKHA_EXTREME_TIME_COLUMNS(X, 70) \
    X(72, pool_uuid,           TEXT, NUMBER,  SAME,     "The pool, as 8-4-4-4-12 lower-case digits") \
    X(73, cont_uuid,           TEXT, NUMBER,  SAME,     "The container, likewise")

#define LEKHA_DAOS_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,                  U64,  NAME,    KEY,      "The object") \
    X(5,  obj_opens,           I64,  COUNT,   SUM,      "Opens as an object") \
    X(6,  obj_fetches,         I64,  COUNT,   SUM,      "Fetches") \
    X(7,  obj_updates,         I64,  COUNT,   SUM,      "Updates") \
    X(8,  obj_punches,         I64,  COUNT,   SUM,      "Punches of the object") \
    X(9,  obj_dkey_punches,    I64,  COUNT,   SUM,      "Punches of distribution keys") \
    X(10, obj_akey_punches,    I64,  COUNT,   SUM,      "Punches of attribute keys") \
    X(11, obj_dkey_lists,      I64,  COUNT,   SUM,      "Listings of distribution keys") \
    X(12, obj_akey_lists,      I64,  COUNT,   SUM,      "Listings of attribute keys") \
    X(13, obj_recx_lists,      I64,  COUNT,   SUM,      "Listings of record extents") \
    X(14, array_opens,         I64,  COUNT,   SUM,      "Opens as an array") \
    X(15, array_reads,         I64,  COUNT,   SUM,      "Reads of the array") \
    X(16, array_writes,        I64,  COUNT,   SUM,      "Writes to it") \
    X(17, array_get_sizes,     I64,  COUNT,   SUM,      "Queries of its size") \
    X(18, array_set_sizes,     I64,  COUNT,   SUM,      "Changes of its size") \
    X(19, array_stats,         I64,  COUNT,   SUM,      "Stats of it") \
    X(20, array_punches,       I64,  COUNT,   SUM,      "Punches in it") \
    X(21, array_destroys,      I64,  COUNT,   SUM,      "Its removals") \
    X(22, kv_opens,            I64,  COUNT,   SUM,      "Opens as a key-value store") \
    X(23, kv_gets,             I64,  COUNT,   SUM,      "Gets") \
    X(24, kv_puts,             I64,  COUNT,   SUM,      "Puts") \
    X(25, kv_removes,          I64,  COUNT,   SUM,      "Removals of keys") \
    X(26, kv_lists,            I64,  COUNT,   SUM,      "Listings of keys") \
    X(27, kv_destroys,         I64,  COUNT,   SUM,      "Removals of the store") \
    X(28, nb_ops,              I64,  COUNT,   SUM,      "Nonblocking operations") \
    X(29, bytes_read,          I64,  BYTES,   SUM,      "Bytes read") \
    X(30, bytes_written,       I64,  BYTES,   SUM,      "Bytes written") \
    X(31, rw_switches,         I64,  COUNT,   SUM,      "Changes between reading and writing") \
    X(32, max_read_time_size,  I64,  BYTES,   WITH(80), "Size of the slowest read") \
    X(33, max_write_time_size, I64,  BYTES,   WITH(81), "Size of the slowest write") \
    LEKHA_SIZE_BIN_COLUMNS(X, 34, size_read, "Reads") \
    LEKHA_SIZE_BIN_COLUMNS(X, 44, size_write, "Writes") \
    LEKHA_TOP_FOUR_COLUMNS(X, 54, 0, access, "access size") \
    X(62, obj_otype,           I64,  NUMBER,  SAME,     "The object's type") \
    X(63, array_cell_size,     I64,  BYTES,   SAME,     "Size of an array's cell") \
    X(64, array_chunk_size,    I64,  NUMBER,  SAME,     "Size of an array's chunk") \
    LEKHA_EXTREME_RANK_COLUMNS(X, 65) \
    LEKHA_TIMESTAMP_COLUMNS(X, 69) \
    X(77, f_read_time,         F64,  SECONDS, SUM,      "Time in reads") \
    X(78, f_write_time,        F64,  SECONDS, SUM,      "Time in writes") \
    X(79, f_meta_time,         F64,  SECONDS, SUM,      "Time in other calls") \
    X(80, f_max_read_time,     F64,  SECONDS, MAX,      "Duration of the slowest read") \
    X(81, f_max_write_time,    F64,  SECONDS, MAX,      "Duration of the slowest write") \
    LEKHA_EXTREME_TIME_COLUMNS(X, 82) \
    X(84, pool_uuid,           TEXT, NUMBER,  SAME,     "The pool, as 8-4-4-4-12 lower-case digits") \
    X(85, cont_uuid,           TEXT, NUMBER,  SAME,     "The container, likewise") \
    X(86, oid_hi,              U64,  NUMBER,  SAME,     "The high half of the object's id") \
    X(87, oid_lo,              U64,  NUMBER,  SAME,     "The low half")

/* DFS counts its nonblocking calls among its other reads and writes too. */
#define LEKHA_DFS_ROLES(R) \
    LEKHA_TRANSFER_ROLES(R) \
    R(READS, reads)                R(WRITES, writes) \
    R(READS, readxs)               R(WRITES, writexs) \
    R(READ_SIZES, size_read_0_100) R(WRITE_SIZES, size_write_0_100) \
    R(NONBLOCKING, nb_reads)       R(NONBLOCKING, nb_writes) \
    R(METADATA_CALLS, stats)       R(METADATA_CALLS, lookups) \
    R(METADATA_CALLS, removes)     R(METADATA_CALLS, get_sizes) \
    R(OPENS, opens)

#define LEKHA_DAOS_ROLES(R) \
    LEKHA_TRANSFER_ROLES(R) \
    R(READS, obj_fetches)          R(WRITES, obj_updates)  R(OPENS, obj_opens) \
    R(READS, array_reads)          R(WRITES, array_writes) R(OPENS, array_opens) \
    R(READS, kv_gets)              R(WRITES, kv_puts)      R(OPENS, kv_opens) \
    R(READ_SIZES, size_read_0_100) R(WRITE_SIZES, size_write_0_100)

/* clang-format on */

#endif
