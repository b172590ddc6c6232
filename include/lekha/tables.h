/*
 * Every table of the model. Structs, codecs, merging, exports and docs/tables.md all derive from these lists.
 *
 * A table:  T(id, name, COLUMNS, version, kind, module, meaning)
 * A column: X(id, name, type, unit, combine rule, meaning)
 *
 * Logs store the ids: append, never renumber, and never change what an id means. Raise a table's version when a
 * release adds columns to it. `module` is Darshan's name for the same data, or "". A table of files is also listed,
 * with its interface and the roles of its columns, in <lekha/schema/roles.h>.
 */
#ifndef LEKHA_TABLES_H
#define LEKHA_TABLES_H

#include <lekha/schema/apmpi.h>
#include <lekha/schema/apxc.h>
#include <lekha/schema/bgq.h>
#include <lekha/schema/catalog.h>
#include <lekha/schema/daos.h>
#include <lekha/schema/derived.h>
#include <lekha/schema/dxt.h>
#include <lekha/schema/elapsed.h>
#include <lekha/schema/hdf5.h>
#include <lekha/schema/legacy.h>
#include <lekha/schema/libraries.h>
#include <lekha/schema/lustre.h>
#include <lekha/schema/mappings.h>
#include <lekha/schema/mdhim.h>
#include <lekha/schema/mpi.h>
#include <lekha/schema/mpiio.h>
#include <lekha/schema/paths.h>
#include <lekha/schema/pnetcdf.h>
#include <lekha/schema/posix.h>
#include <lekha/schema/regions.h>
#include <lekha/schema/sites.h>
#include <lekha/schema/stdio.h>
#include <lekha/schema/storage.h>
#include <lekha/schema/tau.h>
#include <lekha/schema/timeline.h>

/* clang-format off */
#define LEKHA_TABLES(T) \
    T(1,  chunks,    LEKHA_CHUNK_COLUMNS,    1, STORAGE, "", "The index of a native log") \
    T(2,  columns,   LEKHA_COLUMN_COLUMNS,   1, STORAGE, "", "The schemas of the tables that a native log holds") \
    T(3,  jobs,      LEKHA_JOB_COLUMNS,      1, CATALOG, "", "One row for each job") \
    T(4,  processes, LEKHA_PROCESS_COLUMNS,  2, CATALOG, "", "One row for each process, through all its execs") \
    T(5,  names,     LEKHA_NAME_COLUMNS,     1, CATALOG, "", "The text behind each id") \
    T(6,  mounts,    LEKHA_MOUNT_COLUMNS,    1, CATALOG, "", "The file systems that a job could see") \
    T(7,  metadata,  LEKHA_METADATA_COLUMNS, 1, CATALOG, "", "Keys and values that describe a job or a process") \
    T(8,  notices,   LEKHA_NOTICE_COLUMNS,   1, CATALOG, "", "What could not be seen or had to be dropped") \
    T(9,  modules,   LEKHA_MODULE_COLUMNS,   1, CATALOG, "", "The state of each of a job's modules") \
    \
    T(16, posix,     LEKHA_POSIX_COLUMNS,    2, RECORDS, "POSIX",   "System calls, for each process and file") \
    T(17, stdio,     LEKHA_STDIO_COLUMNS,    2, RECORDS, "STDIO",   "Stream calls, for each process and file") \
    T(18, heatmap,   LEKHA_HEATMAP_COLUMNS,  1, RECORDS, "HEATMAP", "Bytes moved over time; a bin left out holds 0") \
    T(19, trace,     LEKHA_TRACE_COLUMNS,    1, EVENTS,  "",        "Each I/O operation of a traced run") \
    \
    T(20, mpiio,         LEKHA_MPIIO_COLUMNS,        1, RECORDS, "MPI-IO", "MPI-IO calls, for each process and file") \
    T(21, h5f,           LEKHA_H5F_COLUMNS,          2, RECORDS, "H5F", "HDF5 calls, for each process and file") \
    T(22, h5d,           LEKHA_H5D_COLUMNS,          2, RECORDS, "H5D", "HDF5 calls, for each process and dataset") \
    T(23, pnetcdf_file,  LEKHA_PNETCDF_FILE_COLUMNS, 2, RECORDS, "PNETCDF_FILE", "PnetCDF calls on files") \
    T(24, pnetcdf_var,   LEKHA_PNETCDF_VAR_COLUMNS,  2, RECORDS, "PNETCDF_VAR", "PnetCDF calls on variables") \
    T(25, bgq,           LEKHA_BGQ_COLUMNS,          1, RECORDS, "BG/Q", "The Blue Gene/Q partition") \
    T(26, lustre,        LEKHA_LUSTRE_COLUMNS,       1, RECORDS, "LUSTRE", "Each stripe of each file on Lustre") \
    T(27, dxt_records,   LEKHA_DXT_RECORD_COLUMNS,   1, RECORDS, "", "The heads of Darshan's trace records") \
    T(28, mdhim,         LEKHA_MDHIM_COLUMNS,        1, RECORDS, "MDHIM", "MDHIM calls, for each process") \
    T(29, mdhim_servers, LEKHA_MDHIM_SERVER_COLUMNS, 1, RECORDS, "MDHIM", "MDHIM calls, for each server") \
    T(30, apxc_job,      LEKHA_APXC_JOB_COLUMNS,     1, RECORDS, "APXC", "The part of a Cray XC that a job used") \
    T(31, apxc,          LEKHA_APXC_COLUMNS,         1, RECORDS, "APXC", "Traffic through each Cray XC router") \
    T(32, apmpi_job,     LEKHA_APMPI_JOB_COLUMNS,    1, RECORDS, "APMPI", "AutoPerf's MPI summary of a job") \
    T(33, apmpi,         LEKHA_APMPI_COLUMNS,        1, RECORDS, "APMPI", "AutoPerf's MPI counters of each rank") \
    T(34, dfs,           LEKHA_DFS_COLUMNS,          1, RECORDS, "DFS", "DAOS file system calls, for each file") \
    T(35, daos,          LEKHA_DAOS_COLUMNS,         1, RECORDS, "DAOS", "DAOS calls, for each object") \
    T(36, cp,            LEKHA_CP_COLUMNS,           1, RECORDS, "CP", "Counters that only Darshan 1 and 2 had") \
    T(37, posix_streams, LEKHA_POSIX_STREAM_COLUMNS, 2, RECORDS, "", "Darshan 3.0's records of streams") \
    T(38, lookups,       LEKHA_LOOKUP_COLUMNS,       1, RECORDS, "", "Failed and other calls by path, for each folder") \
    T(39, renames,       LEKHA_RENAME_COLUMNS,       1, RECORDS, "", "Renames and links, for each pair of names") \
    T(40, mappings,      LEKHA_MAPPING_COLUMNS,      1, RECORDS, "", "Estimates for files that were mapped into memory") \
    \
    T(42, netcdf_file,  LEKHA_NETCDF_FILE_COLUMNS,  1, RECORDS, "", "netCDF calls on files") \
    T(43, netcdf_var,   LEKHA_NETCDF_VAR_COLUMNS,   1, RECORDS, "", "netCDF calls on variables") \
    T(44, adios_stream, LEKHA_ADIOS_STREAM_COLUMNS, 1, RECORDS, "", "ADIOS2 calls on files and streams") \
    T(45, adios_var,    LEKHA_VARIABLE_COLUMNS,     1, RECORDS, "", "ADIOS2 calls on variables") \
    \
    T(48, mpi_ranks,    LEKHA_MPI_RANK_COLUMNS,    2, RECORDS, "", "The time and the message sizes of each rank") \
    T(49, mpi_calls,    LEKHA_MPI_CALL_COLUMNS,    1, RECORDS, "", "MPI calls, by process, function and call site") \
    T(50, mpi_messages, LEKHA_MPI_MESSAGE_COLUMNS, 1, RECORDS, "", "Messages, by process, call site and destination") \
    T(51, mpi_sites,    LEKHA_MPI_SITE_COLUMNS,    1, RECORDS, "", "Where each call site lies in the program") \
    T(52, mpi_communicators, LEKHA_MPI_COMMUNICATOR_COLUMNS, 2, RECORDS, "", "The members of communicators") \
    T(53, mpi_trace,         LEKHA_MPI_TRACE_COLUMNS,        1, EVENTS,  "", "Each MPI call of a traced run") \
    T(54, mpi_transfers,     LEKHA_MPI_TRANSFER_COLUMNS,     1, EVENTS,  "", "Each send, receive, put and get") \
    T(55, mpi_collectives,   LEKHA_MPI_COLLECTIVE_COLUMNS,   1, EVENTS,  "", "Each rank's part in each collective") \
    T(56, mpi_waits,         LEKHA_MPI_WAIT_COLUMNS,         1, RECORDS, "", "MPI time, by the rank or group awaited") \
    \
    T(64, regions,  LEKHA_REGION_COLUMNS,  1, RECORDS, "", "A program's own regions, for each thread") \
    T(65, counters, LEKHA_COUNTER_COLUMNS, 1, RECORDS, "", "A program's own counters, for each thread") \
    T(66, region_definitions,  LEKHA_REGION_DEFINITION_COLUMNS,  1, RECORDS, "", "Groups and sources of regions") \
    T(67, counter_definitions, LEKHA_COUNTER_DEFINITION_COLUMNS, 1, RECORDS, "", "Groups and units of counters") \
    T(68, region_faults,  LEKHA_REGION_FAULT_COLUMNS,  1, RECORDS, "", "Mistakes in a program's annotations") \
    T(69, region_events,  LEKHA_REGION_EVENT_COLUMNS,  1, EVENTS,  "", "Each visit to a region in a traced run") \
    T(70, counter_events, LEKHA_COUNTER_EVENT_COLUMNS, 1, EVENTS,  "", "Each value of a counter in a traced run") \
    T(71, comments,       LEKHA_COMMENT_COLUMNS,       1, EVENTS,  "", "Moments that a program marked with a text") \
    T(72, frames,         LEKHA_FRAME_COLUMNS,         1, EVENTS,  "", "The steps of each process, and its memory") \
    T(73, frame_regions,  LEKHA_FRAME_REGION_COLUMNS,  1, EVENTS,  "", "The totals of regions as each frame ended") \
    T(74, frame_counters, LEKHA_FRAME_COUNTER_COLUMNS, 1, EVENTS,  "", "The totals of counters as each frame ended") \
    \
    T(80, tau_timers, LEKHA_TAU_TIMER_COLUMNS, 1, RECORDS, "", "Each timer line of a TAU profile") \
    T(81, tau_events, LEKHA_TAU_EVENT_COLUMNS, 1, RECORDS, "", "Each user event of a TAU profile") \
    \
    T(96, elapsed,         LEKHA_ELAPSED_COLUMNS,        1, RECORDS, "", "Where each process's lifetime went") \
    T(97, activity,        LEKHA_ACTIVITY_COLUMNS,       1, RECORDS, "", "Samples of what each process was doing") \
    T(98, calls_in_flight, LEKHA_CALL_IN_FLIGHT_COLUMNS, 1, RECORDS, "", "The calls that had not returned at the end") \
    \
    T(104, site_calls,   LEKHA_SITE_CALL_COLUMNS,   1, RECORDS, "", "Calls, by process, call stack and file") \
    T(105, stack_frames, LEKHA_STACK_FRAME_COLUMNS, 1, RECORDS, "", "The frames of each job's call stacks") \
    T(106, site_trace,   LEKHA_SITE_TRACE_COLUMNS,  1, EVENTS,  "", "The calls of a traced run whose stack was taken") \
    \
    T(120, job_totals,      LEKHA_JOB_TOTAL_COLUMNS,      1, DERIVED, "", "The times and bytes of each job") \
    T(121, job_filesystems, LEKHA_JOB_FILESYSTEM_COLUMNS, 1, DERIVED, "", "What each job did on each file system") \
    T(122, job_files,       LEKHA_JOB_FILE_COLUMNS,       1, DERIVED, "", "What each job did to its files and folders") \
    T(123, job_findings,    LEKHA_JOB_FINDING_COLUMNS,    1, DERIVED, "", "What is worth changing in each job")
/* clang-format on */

#endif
