/*
 * What old Darshan logs hold and today's modules have no place for.
 *
 * A record of a 1.x or 2.x log covers every interface. It becomes a row of `posix` and a row of `cp`, and a row of
 * `mpiio`, `stdio`, `h5f` or `pnetcdf_file` if it counts anything there. In upper case after CP_, the names of `cp`
 * before `mount_point` are Darshan's, in its order.
 *
 * Darshan 3.0 counted streams in its POSIX module. Later releases leave out the records of files that fopen opened, and
 * so does `posix`: they are the rows of `posix_streams`.
 */
#ifndef LEKHA_SCHEMA_LEGACY_H
#define LEKHA_SCHEMA_LEGACY_H

#include <lekha/schema/posix.h>

/* clang-format off */

#define LEKHA_CP_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,                        U64,  NAME,   KEY,  "The file; only the end of its name is known") \
    X(5,  indep_nc_opens,            I64,  COUNT,  SUM,  "Independent PnetCDF opens") \
    X(6,  coll_nc_opens,             I64,  COUNT,  SUM,  "Collective PnetCDF opens") \
    X(7,  combiner_named,            I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind named") \
    X(8,  combiner_dup,              I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind dup") \
    X(9,  combiner_contiguous,       I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind contiguous") \
    X(10, combiner_vector,           I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind vector") \
    X(11, combiner_hvector_integer,  I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind hvector_integer") \
    X(12, combiner_hvector,          I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind hvector") \
    X(13, combiner_indexed,          I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind indexed") \
    X(14, combiner_hindexed_integer, I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind hindexed_integer") \
    X(15, combiner_hindexed,         I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind hindexed") \
    X(16, combiner_indexed_block,    I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind indexed_block") \
    X(17, combiner_struct_integer,   I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind struct_integer") \
    X(18, combiner_struct,           I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind struct") \
    X(19, combiner_subarray,         I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind subarray") \
    X(20, combiner_darray,           I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind darray") \
    X(21, combiner_f90_real,         I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind f90_real") \
    X(22, combiner_f90_complex,      I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind f90_complex") \
    X(23, combiner_f90_integer,      I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind f90_integer") \
    X(24, combiner_resized,          I64,  COUNT,  SUM,  "MPI-IO uses of a datatype of kind resized") \
    LEKHA_SIZE_BIN_COLUMNS(X, 25, extent_read, "MPI-IO reads with a datatype extent") \
    LEKHA_SIZE_BIN_COLUMNS(X, 35, extent_write, "MPI-IO writes with a datatype extent") \
    X(45, device,                    I64,  SIGNED, SAME, "The device that holds the file") \
    X(46, size_at_open,              I64,  BYTES,  SAME, "Its size at the first open") \
    X(47, mount_point,               TEXT, NUMBER, SAME, "Where that device is mounted") \
    X(48, fs_type,                   TEXT, NUMBER, SAME, "The type of its file system")

#define LEKHA_POSIX_STREAM_COLUMNS(X) \
    LEKHA_POSIX_COLUMNS(X) \
    X(200, fopens,  I64, COUNT, SUM, "Calls of fopen") \
    X(201, freads,  I64, COUNT, SUM, "Calls of fread") \
    X(202, fwrites, I64, COUNT, SUM, "Calls of fwrite") \
    X(203, fseeks,  I64, COUNT, SUM, "Calls of fseek")

#define LEKHA_POSIX_STREAM_ROLES(R) \
    LEKHA_POSIX_ROLES(R) R(OPENS, fopens) R(READS, freads) R(WRITES, fwrites) R(METADATA_CALLS, fseeks)

/* clang-format on */

#endif
