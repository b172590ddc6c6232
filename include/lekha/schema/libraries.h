/*
 * netCDF and ADIOS2, and the columns that the tables of all I/O libraries share. Darshan has none of these.
 * <lekha/tables.h> explains the lists.
 */
#ifndef LEKHA_SCHEMA_LIBRARIES_H
#define LEKHA_SCHEMA_LIBRARIES_H

#include <lekha/schema/common.h>

/* clang-format off */

/* In a table of files. A file's time in storage is the sum of this column and that of its variables. */
#define LEKHA_FILE_STORAGE_COLUMN(X, id) \
    X(id, f_storage_time, F64, SECONDS, SUM, "Time in MPI and system calls within these calls, less what its variables were given")

/* Two ids from `first`, in a table of variables. */
#define LEKHA_VARIABLE_TIME_COLUMNS(X, first) \
    X(first + 0, f_deferred_time, F64, SECONDS, SUM, "Its estimated share of calls on the whole file that did its work") \
    X(first + 1, f_storage_time,  F64, SECONDS, SUM, "Of all its time, that in MPI and system calls")

#define LEKHA_VARIABLE_TIME_ROLES(R) R(DEFERRED_TIME, f_deferred_time) R(STORAGE_TIME, f_storage_time)

/* Two ids from `first`. */
#define LEKHA_PREFILL_COLUMNS(X, first) \
    X(first + 0, fill_bytes,  I64, BYTES,   SUM, "Bytes of fill values that the library wrote before any data") \
    X(first + 1, f_fill_time, F64, SECONDS, SUM, "The time that this took, estimated by bytes; other columns include it")

#define LEKHA_PREFILL_ROLES(R) R(FILL_BYTES, fill_bytes) R(FILL_TIME, f_fill_time)

/* Four ids from `first`. */
#define LEKHA_OPEN_CLOSE_COLUMNS(X, first) \
    X(first + 0, f_open_start_timestamp,  F64, TIMESTAMP, MIN_NONZERO, "Start of the first open") \
    X(first + 1, f_close_start_timestamp, F64, TIMESTAMP, MIN_NONZERO, "Start of the first close") \
    X(first + 2, f_open_end_timestamp,    F64, TIMESTAMP, MAX,         "End of the last open") \
    X(first + 3, f_close_end_timestamp,   F64, TIMESTAMP, MAX,         "End of the last close")

/* Ids 1 to 48. */
#define LEKHA_VARIABLE_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,                  U64, NAME,    KEY,      "The variable, named file:variable") \
    X(5,  file_rec_id,         U64, NAME,    SAME,     "The file or stream that holds it") \
    X(6,  datatype_size,       I64, BYTES,   SAME,     "Size of an element") \
    X(7,  reads,               I64, COUNT,   SUM,      "Reads") \
    X(8,  writes,              I64, COUNT,   SUM,      "Writes") \
    X(9,  bytes_read,          I64, BYTES,   SUM,      "Elements read, times their stored size before any compression") \
    X(10, bytes_written,       I64, BYTES,   SUM,      "The same for elements written") \
    X(11, rw_switches,         I64, COUNT,   SUM,      "Changes between reading and writing") \
    X(12, max_read_time_size,  I64, BYTES,   WITH(45), "Size of the slowest read") \
    X(13, max_write_time_size, I64, BYTES,   WITH(46), "Size of the slowest write") \
    LEKHA_SIZE_BIN_COLUMNS(X, 14, size_read_agg, "Reads") \
    LEKHA_SIZE_BIN_COLUMNS(X, 24, size_write_agg, "Writes") \
    LEKHA_TIMESTAMP_COLUMNS(X, 34) \
    X(42, f_read_time,         F64, SECONDS, SUM,      "Time in reads") \
    X(43, f_write_time,        F64, SECONDS, SUM,      "Time in writes") \
    X(44, f_meta_time,         F64, SECONDS, SUM,      "Time in other calls") \
    X(45, f_max_read_time,     F64, SECONDS, MAX,      "Duration of the slowest read") \
    X(46, f_max_write_time,    F64, SECONDS, MAX,      "Duration of the slowest write") \
    LEKHA_VARIABLE_TIME_COLUMNS(X, 47)

#define LEKHA_VARIABLE_ROLES(R) \
    LEKHA_READ_WRITE_ROLES(R) LEKHA_VARIABLE_TIME_ROLES(R) \
    R(READS, reads)                    R(WRITES, writes) \
    R(READ_SIZES, size_read_agg_0_100) R(WRITE_SIZES, size_write_agg_0_100) \
    R(PARENT_FILE, file_rec_id)

#define LEKHA_NETCDF_FILE_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,             U64, NAME,    KEY,  "The file") \
    X(5,  creates,        I64, COUNT,   SUM,  "Creations") \
    X(6,  opens,          I64, COUNT,   SUM,  "Opens of a file that existed") \
    X(7,  redefs,         I64, COUNT,   SUM,  "Returns to define mode") \
    X(8,  syncs,          I64, COUNT,   SUM,  "Calls of nc_sync") \
    X(9,  format,         I64, NUMBER,  SAME, "1: classic, 2: 64-bit offset, 3: netCDF-4, 4: its classic model, 5: CDF-5") \
    X(10, in_other_files, I64, NUMBER,  OR,   "1 if it is a Zarr store, whose data lie in other files") \
    LEKHA_OPEN_CLOSE_COLUMNS(X, 11) \
    X(15, f_meta_time,    F64, SECONDS, SUM,  "Time in opens, syncs, closes and changes of mode") \
    LEKHA_FILE_STORAGE_COLUMN(X, 16)

#define LEKHA_NETCDF_FILE_ROLES(R) \
    R(ID, id) R(OPENS, creates) R(OPENS, opens) R(METADATA_TIME, f_meta_time) R(STORAGE_TIME, f_storage_time) \
    R(IN_OTHER_FILES, in_other_files)

#define LEKHA_NETCDF_VAR_COLUMNS(X) \
    LEKHA_VARIABLE_COLUMNS(X) \
    LEKHA_PREFILL_COLUMNS(X, 49) \
    X(51, definitions, I64, COUNT, SUM, "Calls that defined it")

#define LEKHA_NETCDF_VAR_ROLES(R) LEKHA_VARIABLE_ROLES(R) LEKHA_PREFILL_ROLES(R)

#define LEKHA_ADIOS_STREAM_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,             U64, NAME,    KEY, "The file or stream, by the name that it was opened under") \
    X(5,  opens,          I64, COUNT,   SUM, "Opens") \
    X(6,  steps_read,     I64, COUNT,   SUM, "Steps that a reader ended") \
    X(7,  steps_written,  I64, COUNT,   SUM, "Steps that a writer ended") \
    X(8,  in_other_files, I64, NUMBER,  OR,  "1 if its data lie in files of a folder, as with the BP engines") \
    LEKHA_OPEN_CLOSE_COLUMNS(X, 9) \
    X(13, f_read_time,    F64, SECONDS, SUM, "Time in a reader's steps and PerformGets, waiting for the writer included") \
    X(14, f_write_time,   F64, SECONDS, SUM, "Time in a writer's steps, PerformPuts and flushes") \
    X(15, f_meta_time,    F64, SECONDS, SUM, "Time in opens and closes") \
    LEKHA_FILE_STORAGE_COLUMN(X, 16)

#define LEKHA_ADIOS_STREAM_ROLES(R) \
    R(ID, id) R(OPENS, opens) R(READ_TIME, f_read_time) R(WRITE_TIME, f_write_time) R(METADATA_TIME, f_meta_time) \
    R(STORAGE_TIME, f_storage_time) R(IN_OTHER_FILES, in_other_files)

/* clang-format on */

#endif
