/* MPI-IO calls, a row for each record. In upper case after MPIIO_, the names are Darshan's, in its order. */
#ifndef LEKHA_SCHEMA_MPIIO_H
#define LEKHA_SCHEMA_MPIIO_H

#include <lekha/schema/common.h>

/* clang-format off */

#define LEKHA_MPIIO_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,                  U64, NAME,    KEY,      "The file") \
    X(5,  indep_opens,         I64, COUNT,   SUM,      "Opens on a communicator of one process") \
    X(6,  coll_opens,          I64, COUNT,   SUM,      "Opens on a larger communicator") \
    X(7,  indep_reads,         I64, COUNT,   SUM,      "Independent reads") \
    X(8,  indep_writes,        I64, COUNT,   SUM,      "Independent writes") \
    X(9,  coll_reads,          I64, COUNT,   SUM,      "Collective reads") \
    X(10, coll_writes,         I64, COUNT,   SUM,      "Collective writes") \
    X(11, split_reads,         I64, COUNT,   SUM,      "Split collective reads") \
    X(12, split_writes,        I64, COUNT,   SUM,      "Split collective writes") \
    X(13, nb_reads,            I64, COUNT,   SUM,      "Nonblocking reads") \
    X(14, nb_writes,           I64, COUNT,   SUM,      "Nonblocking writes") \
    X(15, syncs,               I64, COUNT,   SUM,      "Calls of MPI_File_sync") \
    X(16, hints,               I64, COUNT,   SUM,      "Calls that passed hints") \
    X(17, views,               I64, COUNT,   SUM,      "Calls of MPI_File_set_view") \
    X(18, mode,                I64, NUMBER,  SAME,     "The access mode of the open") \
    X(19, bytes_read,          I64, BYTES,   SUM,      "Bytes read") \
    X(20, bytes_written,       I64, BYTES,   SUM,      "Bytes written") \
    X(21, rw_switches,         I64, COUNT,   SUM,      "Changes between reading and writing") \
    X(22, max_read_time_size,  I64, BYTES,   WITH(67), "Size of the slowest read") \
    X(23, max_write_time_size, I64, BYTES,   WITH(68), "Size of the slowest write") \
    LEKHA_SIZE_BIN_COLUMNS(X, 24, size_read_agg, "Reads") \
    LEKHA_SIZE_BIN_COLUMNS(X, 34, size_write_agg, "Writes") \
    LEKHA_TOP_FOUR_COLUMNS(X, 44, 0, access, "access size") \
    LEKHA_EXTREME_RANK_COLUMNS(X, 52) \
    LEKHA_TIMESTAMP_COLUMNS(X, 56) \
    X(64, f_read_time,         F64, SECONDS, SUM,      "Time in reads") \
    X(65, f_write_time,        F64, SECONDS, SUM,      "Time in writes") \
    X(66, f_meta_time,         F64, SECONDS, SUM,      "Time in other calls") \
    X(67, f_max_read_time,     F64, SECONDS, MAX,      "Duration of the slowest read") \
    X(68, f_max_write_time,    F64, SECONDS, MAX,      "Duration of the slowest write") \
    LEKHA_EXTREME_TIME_COLUMNS(X, 69) \
    LEKHA_VARIANCE_COLUMNS(X, 71) \
    X(73, top_four_inexact,    I64, NUMBER,  OR,       "1 if the counts of top sizes are lower bounds") \
    LEKHA_RANK_COUNT_COLUMNS(X, 74)

#define LEKHA_MPIIO_ROLES(R) \
    LEKHA_TRANSFER_ROLES(R) LEKHA_VARIANCE_ROLES(R) \
    R(READS, indep_reads)       R(WRITES, indep_writes) R(INDEPENDENT, indep_reads) R(INDEPENDENT, indep_writes) \
    R(READS, coll_reads)        R(WRITES, coll_writes)  R(COLLECTIVE, coll_reads)   R(COLLECTIVE, coll_writes) \
    R(READS, split_reads)       R(WRITES, split_writes) R(COLLECTIVE, split_reads)  R(COLLECTIVE, split_writes) \
    R(READS, nb_reads)          R(WRITES, nb_writes)    R(NONBLOCKING, nb_reads)    R(NONBLOCKING, nb_writes) \
    R(METADATA_CALLS, views)    R(OPENS, indep_opens)   R(OPENS, coll_opens) \
    R(READ_SIZES, size_read_agg_0_100) R(WRITE_SIZES, size_write_agg_0_100)

/* clang-format on */

#endif
