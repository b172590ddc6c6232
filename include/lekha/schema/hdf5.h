/*
 * HDF5 files and datasets, a row for each record. In upper case after H5F_ or H5D_, the names are Darshan's, in the
 * order in which it prints them; the columns after `f_meta_time` of a file and after `file_rec_id` are our own.
 */
#ifndef LEKHA_SCHEMA_HDF5_H
#define LEKHA_SCHEMA_HDF5_H

#include <lekha/schema/libraries.h>

/* clang-format off */

/* Five ids from `first`. */
#define LEKHA_DIMENSION_COLUMNS(X, first, name, rule, what) \
    X(first + 0, name##_d1, I64, COUNT, rule, what " in the last dimension") \
    X(first + 1, name##_d2, I64, COUNT, rule, what " in the second dimension from the end") \
    X(first + 2, name##_d3, I64, COUNT, rule, what " in the third dimension from the end") \
    X(first + 3, name##_d4, I64, COUNT, rule, what " in the fourth dimension from the end") \
    X(first + 4, name##_d5, I64, COUNT, rule, what " in the fifth dimension from the end")

/* The same for an access, whose dimensions Darshan numbers differently. In PnetCDF, D1 is the slowest. */
#define LEKHA_ACCESS_DIMENSION_COLUMNS(X, first, name, rule, what) \
    X(first + 0, name##_d1, I64, COUNT, rule, what " in D1, which in HDF5 is the fifth dimension") \
    X(first + 1, name##_d2, I64, COUNT, rule, what " in D2, which in HDF5 is the fourth dimension") \
    X(first + 2, name##_d3, I64, COUNT, rule, what " in D3, which in HDF5 is the third dimension") \
    X(first + 3, name##_d4, I64, COUNT, rule, what " in D4, which in HDF5 is the second dimension") \
    X(first + 4, name##_d5, I64, COUNT, rule, what " in D5, which in HDF5 is the first dimension")

/* Eleven ids from `first`: the size and shape of the access in place `n` of the top four, from 1. */
#define LEKHA_SHAPE_COLUMNS(X, first, n) \
    X(first + 0, access##n##_access, I64, BYTES, TOP_VALUE(0, n - 1), "Size of common access " #n "; 0 if none") \
    LEKHA_ACCESS_DIMENSION_COLUMNS(X, first + 1, access##n##_length, TOP_VALUE(0, n - 1), "Its length") \
    LEKHA_ACCESS_DIMENSION_COLUMNS(X, first + 6, access##n##_stride, TOP_VALUE(0, n - 1), "Its stride")

/* 48 ids from `first`. */
#define LEKHA_TOP_SHAPE_COLUMNS(X, first) \
    LEKHA_SHAPE_COLUMNS(X, first + 0, 1) \
    LEKHA_SHAPE_COLUMNS(X, first + 11, 2) \
    LEKHA_SHAPE_COLUMNS(X, first + 22, 3) \
    LEKHA_SHAPE_COLUMNS(X, first + 33, 4) \
    X(first + 44, access1_count, I64, COUNT, TOP_COUNT(0, 0), "How often common access 1 occurred") \
    X(first + 45, access2_count, I64, COUNT, TOP_COUNT(0, 1), "How often common access 2 occurred") \
    X(first + 46, access3_count, I64, COUNT, TOP_COUNT(0, 2), "How often common access 3 occurred") \
    X(first + 47, access4_count, I64, COUNT, TOP_COUNT(0, 3), "How often common access 4 occurred")

#define LEKHA_H5F_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,                      U64, NAME,      KEY,         "The file") \
    X(5,  opens,                   I64, COUNT,     SUM,         "Opens and creations") \
    X(6,  flushes,                 I64, COUNT,     SUM,         "Flushes") \
    X(7,  use_mpiio,               I64, NUMBER,    OR,          "1 if it was opened through MPI-IO") \
    X(8,  f_open_start_timestamp,  F64, TIMESTAMP, MIN_NONZERO, "Start of the first open") \
    X(9,  f_close_start_timestamp, F64, TIMESTAMP, MIN_NONZERO, "Start of the first close") \
    X(10, f_open_end_timestamp,    F64, TIMESTAMP, MAX,         "End of the last open") \
    X(11, f_close_end_timestamp,   F64, TIMESTAMP, MAX,         "End of the last close") \
    X(12, f_meta_time,             F64, SECONDS,   SUM,         "Time in opens, flushes and closes") \
    X(13, attribute_reads,         I64, COUNT,     SUM,         "Reads of attributes") \
    X(14, attribute_writes,        I64, COUNT,     SUM,         "Writes of attributes") \
    X(15, attribute_bytes_read,    I64, BYTES,     SUM,         "Stored size of the attributes that were read") \
    X(16, attribute_bytes_written, I64, BYTES,     SUM,         "Stored size of those that were written") \
    X(17, f_attribute_time,        F64, SECONDS,   SUM,         "Time in those reads and writes") \
    LEKHA_FILE_STORAGE_COLUMN(X, 18)

#define LEKHA_H5D_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,   id,                          U64, NAME,    KEY,       "The dataset, named file:/path") \
    X(5,   opens,                       I64, COUNT,   SUM,       "Opens and creations") \
    X(6,   reads,                       I64, COUNT,   SUM,       "Reads") \
    X(7,   writes,                      I64, COUNT,   SUM,       "Writes") \
    X(8,   flushes,                     I64, COUNT,   SUM,       "Flushes") \
    X(9,   bytes_read,                  I64, BYTES,   SUM,       "Bytes read") \
    X(10,  bytes_written,               I64, BYTES,   SUM,       "Bytes written") \
    X(11,  rw_switches,                 I64, COUNT,   SUM,       "Changes between reading and writing") \
    X(12,  regular_hyperslab_selects,   I64, COUNT,   SUM,       "Accesses to a regular hyperslab") \
    X(13,  irregular_hyperslab_selects, I64, COUNT,   SUM,       "Accesses to an irregular one") \
    X(14,  point_selects,               I64, COUNT,   SUM,       "Accesses to a list of points") \
    X(15,  max_read_time_size,          I64, BYTES,   WITH(110), "Size of the slowest read") \
    X(16,  max_write_time_size,         I64, BYTES,   WITH(111), "Size of the slowest write") \
    LEKHA_SIZE_BIN_COLUMNS(X, 17, size_read_agg, "Reads") \
    LEKHA_SIZE_BIN_COLUMNS(X, 27, size_write_agg, "Writes") \
    LEKHA_TOP_SHAPE_COLUMNS(X, 37) \
    X(85,  dataspace_ndims,             I64, COUNT,   SAME,      "Dimensions of the dataset") \
    X(86,  dataspace_npoints,           I64, COUNT,   SAME,      "Its elements") \
    X(87,  datatype_size,               I64, BYTES,   SAME,      "Size of an element") \
    LEKHA_DIMENSION_COLUMNS(X, 88, chunk_size, SAME, "Size of a chunk") \
    X(93,  use_mpiio_collective,        I64, NUMBER,  OR,        "1 if a transfer asked for collective MPI-IO") \
    X(94,  use_deprecated,              I64, NUMBER,  OR,        "1 if H5Dcreate1 or H5Dopen1 was used") \
    LEKHA_EXTREME_RANK_COLUMNS(X, 95) \
    LEKHA_TIMESTAMP_COLUMNS(X, 99) \
    X(107, f_read_time,                 F64, SECONDS, SUM,       "Time in reads") \
    X(108, f_write_time,                F64, SECONDS, SUM,       "Time in writes") \
    X(109, f_meta_time,                 F64, SECONDS, SUM,       "Time in other calls") \
    X(110, f_max_read_time,             F64, SECONDS, MAX,       "Duration of the slowest read") \
    X(111, f_max_write_time,            F64, SECONDS, MAX,       "Duration of the slowest write") \
    LEKHA_EXTREME_TIME_COLUMNS(X, 112) \
    LEKHA_VARIANCE_COLUMNS(X, 114) \
    X(116, file_rec_id,                 U64, NAME,    SAME,      "The file that holds it; 0 if unknown") \
    X(117, top_four_inexact,            I64, NUMBER,  OR,        "1 if the counts of common accesses are lower bounds") \
    X(118, filters,                     I64, COUNT,   MAX,       "Filters, such as compression, that its chunks pass") \
    LEKHA_VARIABLE_TIME_COLUMNS(X, 119)

#define LEKHA_H5F_ROLES(R) R(ID, id) R(OPENS, opens) R(METADATA_TIME, f_meta_time) R(STORAGE_TIME, f_storage_time)

#define LEKHA_H5D_ROLES(R) \
    LEKHA_TRANSFER_ROLES(R) LEKHA_VARIANCE_ROLES(R) LEKHA_VARIABLE_TIME_ROLES(R) \
    R(READS, reads)                    R(WRITES, writes) \
    R(READ_SIZES, size_read_agg_0_100) R(WRITE_SIZES, size_write_agg_0_100) \
    R(OPENS, opens)                    R(PARENT_FILE, file_rec_id) \
    R(CHUNK_SHAPE, chunk_size_d1)      R(ELEMENT_SIZE, datatype_size)       R(FILTERS, filters)

/* clang-format on */

#endif
