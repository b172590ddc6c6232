/*
 * PnetCDF files and variables, a row for each record. In upper case after PNETCDF_FILE_ or PNETCDF_VAR_, the names
 * are Darshan's, in the order in which it prints them; the columns after `f_wait_time` and after `file_rec_id` are our
 * own.
 */
#ifndef LEKHA_SCHEMA_PNETCDF_H
#define LEKHA_SCHEMA_PNETCDF_H

#include <lekha/schema/hdf5.h>

/* clang-format off */

/* Six ids from `first`. */
#define LEKHA_PNETCDF_FORM_COLUMNS(X, first, verb) \
    X(first + 0, verb##_var,  I64, COUNT, SUM, "Calls of the " #verb "_var family") \
    X(first + 1, verb##_var1, I64, COUNT, SUM, "Calls of the " #verb "_var1 family") \
    X(first + 2, verb##_vara, I64, COUNT, SUM, "Calls of the " #verb "_vara family") \
    X(first + 3, verb##_vars, I64, COUNT, SUM, "Calls of the " #verb "_vars family") \
    X(first + 4, verb##_varm, I64, COUNT, SUM, "Calls of the " #verb "_varm family") \
    X(first + 5, verb##_varn, I64, COUNT, SUM, "Calls of the " #verb "_varn family")

#define LEKHA_PNETCDF_FILE_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,                      U64, NAME,      KEY,         "The file") \
    X(5,  creates,                 I64, COUNT,     SUM,         "Creations") \
    X(6,  opens,                   I64, COUNT,     SUM,         "Opens") \
    X(7,  redefs,                  I64, COUNT,     SUM,         "Returns to define mode") \
    X(8,  indep_waits,             I64, COUNT,     SUM,         "Independent waits for nonblocking requests") \
    X(9,  coll_waits,              I64, COUNT,     SUM,         "Collective waits") \
    X(10, syncs,                   I64, COUNT,     SUM,         "Syncs") \
    X(11, bytes_read,              I64, BYTES,     SUM,         "Bytes read, the header included") \
    X(12, bytes_written,           I64, BYTES,     SUM,         "Bytes written, likewise") \
    X(13, wait_failures,           I64, COUNT,     SUM,         "Waits that failed") \
    X(14, f_open_start_timestamp,  F64, TIMESTAMP, MIN_NONZERO, "Start of the first open") \
    X(15, f_close_start_timestamp, F64, TIMESTAMP, MIN_NONZERO, "Start of the first close") \
    X(16, f_wait_start_timestamp,  F64, TIMESTAMP, MIN_NONZERO, "Start of the first wait") \
    X(17, f_open_end_timestamp,    F64, TIMESTAMP, MAX,         "End of the last open") \
    X(18, f_close_end_timestamp,   F64, TIMESTAMP, MAX,         "End of the last close") \
    X(19, f_wait_end_timestamp,    F64, TIMESTAMP, MAX,         "End of the last wait") \
    X(20, f_meta_time,             F64, SECONDS,   SUM,         "Time in opens, syncs and closes") \
    X(21, f_wait_time,             F64, SECONDS,   SUM,         "Time in waits") \
    X(22, f_wait_read_time,        F64, SECONDS,   SUM,         "Of that, the share of reads, by bytes") \
    X(23, f_wait_write_time,       F64, SECONDS,   SUM,         "The rest of it") \
    LEKHA_FILE_STORAGE_COLUMN(X, 24)

#define LEKHA_PNETCDF_VAR_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,   id,                  U64, NAME,    KEY,       "The variable, named file:variable") \
    X(5,   opens,               I64, COUNT,   SUM,       "Definitions and look-ups") \
    X(6,   indep_reads,         I64, COUNT,   SUM,       "Independent reads") \
    X(7,   indep_writes,        I64, COUNT,   SUM,       "Independent writes") \
    X(8,   coll_reads,          I64, COUNT,   SUM,       "Collective reads") \
    X(9,   coll_writes,         I64, COUNT,   SUM,       "Collective writes") \
    X(10,  nb_reads,            I64, COUNT,   SUM,       "Nonblocking reads") \
    X(11,  nb_writes,           I64, COUNT,   SUM,       "Nonblocking writes") \
    X(12,  bytes_read,          I64, BYTES,   SUM,       "Bytes read") \
    X(13,  bytes_written,       I64, BYTES,   SUM,       "Bytes written") \
    X(14,  rw_switches,         I64, COUNT,   SUM,       "Changes between reading and writing") \
    LEKHA_PNETCDF_FORM_COLUMNS(X, 15, put) \
    X(21,  put_vard,            I64, COUNT,   SUM,       "Calls of the put_vard family") \
    LEKHA_PNETCDF_FORM_COLUMNS(X, 22, get) \
    X(28,  get_vard,            I64, COUNT,   SUM,       "Calls of the get_vard family") \
    LEKHA_PNETCDF_FORM_COLUMNS(X, 29, iput) \
    LEKHA_PNETCDF_FORM_COLUMNS(X, 35, iget) \
    LEKHA_PNETCDF_FORM_COLUMNS(X, 41, bput) \
    X(47,  max_read_time_size,  I64, BYTES,   WITH(136), "Size of the slowest read") \
    X(48,  max_write_time_size, I64, BYTES,   WITH(137), "Size of the slowest write") \
    LEKHA_SIZE_BIN_COLUMNS(X, 49, size_read_agg, "Reads") \
    LEKHA_SIZE_BIN_COLUMNS(X, 59, size_write_agg, "Writes") \
    LEKHA_TOP_SHAPE_COLUMNS(X, 69) \
    X(117, ndims,               I64, COUNT,   SAME,      "Dimensions of the variable") \
    X(118, npoints,             I64, COUNT,   SAME,      "Its elements") \
    X(119, datatype_size,       I64, BYTES,   SAME,      "Size of an element") \
    X(120, is_record_var,       I64, NUMBER,  OR,        "1 if it has the unlimited dimension") \
    LEKHA_EXTREME_RANK_COLUMNS(X, 121) \
    LEKHA_TIMESTAMP_COLUMNS(X, 125) \
    X(133, f_read_time,         F64, SECONDS, SUM,       "Time in reads") \
    X(134, f_write_time,        F64, SECONDS, SUM,       "Time in writes") \
    X(135, f_meta_time,         F64, SECONDS, SUM,       "Time in other calls") \
    X(136, f_max_read_time,     F64, SECONDS, MAX,       "Duration of the slowest read") \
    X(137, f_max_write_time,    F64, SECONDS, MAX,       "Duration of the slowest write") \
    LEKHA_EXTREME_TIME_COLUMNS(X, 138) \
    LEKHA_VARIANCE_COLUMNS(X, 140) \
    X(142, file_rec_id,         U64, NAME,    SAME,      "The file that holds it") \
    X(143, top_four_inexact,    I64, NUMBER,  OR,        "1 if the counts of common accesses are lower bounds") \
    LEKHA_VARIABLE_TIME_COLUMNS(X, 144) \
    LEKHA_PREFILL_COLUMNS(X, 146)

/* A file's bytes have no role, since they repeat those of its variables. */
#define LEKHA_PNETCDF_FILE_ROLES(R) \
    R(ID, id) R(OPENS, creates) R(OPENS, opens) R(METADATA_TIME, f_meta_time) R(STORAGE_TIME, f_storage_time) \
    R(READ_TIME, f_wait_read_time) R(WRITE_TIME, f_wait_write_time)

#define LEKHA_PNETCDF_VAR_ROLES(R) \
    LEKHA_TRANSFER_ROLES(R) LEKHA_VARIANCE_ROLES(R) LEKHA_VARIABLE_TIME_ROLES(R) LEKHA_PREFILL_ROLES(R) \
    R(READS, indep_reads) R(WRITES, indep_writes) R(INDEPENDENT, indep_reads) R(INDEPENDENT, indep_writes) \
    R(READS, coll_reads)  R(WRITES, coll_writes)  R(COLLECTIVE, coll_reads)   R(COLLECTIVE, coll_writes) \
    R(READS, nb_reads)    R(WRITES, nb_writes)    R(NONBLOCKING, nb_reads)    R(NONBLOCKING, nb_writes) \
    R(OPENS, opens)       R(PARENT_FILE, file_rec_id) \
    R(READ_SIZES, size_read_agg_0_100) R(WRITE_SIZES, size_write_agg_0_100)

/* clang-format on */

#endif
