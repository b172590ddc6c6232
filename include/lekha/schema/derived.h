/*
 * The totals of each job, which are computed from the other tables. An index stores them, and a log never does.
 * Their times are those of lekha-report. <lekha/tables.h> explains the lists.
 */
#ifndef LEKHA_SCHEMA_DERIVED_H
#define LEKHA_SCHEMA_DERIVED_H

/* The most rows that one job has in `job_files`. */
enum { LEKHA_MAX_JOB_FILES = 200 };

/* clang-format off */

/* SQLite reads a row from its start, so the columns that most questions need come first, and long texts last. */
#define LEKHA_JOB_TOTAL_COLUMNS(X) \
    X(1,  job,               I64,  NUMBER,  KEY,  "The job's number in this log or index") \
    X(2,  uid,               I64,  NUMBER,  NONE, "The user's id") \
    X(3,  program,           TEXT, NUMBER,  NONE, "The file name of its executable, or of an interpreter's script") \
    X(4,  start,             F64,  NUMBER,  MIN,  "Start, in seconds since 1970") \
    X(5,  ranks,             I64,  COUNT,   SUM,  "Ranks; in a job without ranks, its processes") \
    X(6,  nodes,             I64,  COUNT,   SUM,  "Hosts that it ran on; absent if the log does not name them") \
    X(7,  run_seconds,       F64,  SECONDS, SUM,  "Elapsed time") \
    X(8,  io_seconds,        F64,  SECONDS, SUM,  "Elapsed time in I/O, on the slowest rank") \
    X(9,  mpi_seconds,       F64,  SECONDS, SUM,  "Elapsed time in MPI, on the slowest rank") \
    X(10, bytes_read,        I64,  BYTES,   SUM,  "Bytes read, counted once through the layers") \
    X(11, bytes_written,     I64,  BYTES,   SUM,  "Bytes written, likewise") \
    X(12, node_hours,        F64,  NUMBER,  SUM,  "Run time by its share of nodes; without `nodes`, 64 ranks count as a node") \
    X(13, job_id,            I64,  NUMBER,  NONE, "The scheduler's job id, or else the first process's pid") \
    X(14, files,             I64,  COUNT,   SUM,  "Files and folders that it used") \
    X(15, reads,             I64,  COUNT,   SUM,  "Calls that read, counted once through the layers") \
    X(16, writes,            I64,  COUNT,   SUM,  "Calls that wrote, likewise") \
    X(17, metadata_calls,    I64,  COUNT,   SUM,  "Opens, stats, seeks and the like") \
    X(18, read_seconds,      F64,  SECONDS, SUM,  "The mean rank's elapsed time in reads") \
    X(19, write_seconds,     F64,  SECONDS, SUM,  "Its time in writes") \
    X(20, sync_seconds,      F64,  SECONDS, SUM,  "Its time in syncs; absent where they count as writes") \
    X(21, metadata_seconds,  F64,  SECONDS, SUM,  "Its time in other calls on files") \
    X(22, cpu_seconds,       F64,  SECONDS, SUM,  "Its time on a CPU outside I/O and MPI") \
    X(23, summed_io_seconds, F64,  SECONDS, SUM,  "Time in I/O, summed over all threads, processes and ranks") \
    X(24, is_estimate,       I64,  NUMBER,  OR,   "1 if the elapsed times are estimated from sums") \
    X(25, has_ranks,         I64,  NUMBER,  OR,   "1 if MPI or a launcher gave its processes ranks") \
    X(26, has_shared_files,  I64,  NUMBER,  OR,   "1 if several ranks used one file") \
    X(27, has_own_files,     I64,  NUMBER,  OR,   "1 if some file was used by one rank alone") \
    X(28, finished,          I64,  NUMBER,  MIN,  "1 if every process ended by itself; 0 if one was killed or still ran") \
    X(29, component,         TEXT, NUMBER,  NONE, "The workflow component it belongs to") \
    X(30, interfaces,        TEXT, NUMBER,  NONE, "Those that it used, such as POSIX,MPI-IO") \
    X(31, notices,           TEXT, NUMBER,  NONE, "The kinds of its notices, such as lost,unseen; absent if it has none") \
    X(32, source,            TEXT, NUMBER,  NONE, "The profiler that recorded it: lekha, darshan or tau") \
    X(33, log,               TEXT, NUMBER,  NONE, "The log that it was read from; of several, the earliest") \
    X(34, command,           TEXT, NUMBER,  NONE, "The command line")

/* Eight ids from `first`. */
#define LEKHA_FILE_TOTAL_COLUMNS(X, first) \
    X(first + 0, bytes_read,        I64, BYTES,   SUM, "Bytes read, counted once through the layers") \
    X(first + 1, bytes_written,     I64, BYTES,   SUM, "Bytes written, likewise") \
    X(first + 2, io_seconds,        F64, SECONDS, SUM, "The part of the job's elapsed time in I/O that went here") \
    X(first + 3, files,             I64, COUNT,   SUM, "The files and folders that the row covers") \
    X(first + 4, reads,             I64, COUNT,   SUM, "Calls that read") \
    X(first + 5, writes,            I64, COUNT,   SUM, "Calls that wrote") \
    X(first + 6, metadata_calls,    I64, COUNT,   SUM, "Opens, stats, seeks and the like") \
    X(first + 7, summed_io_seconds, F64, SECONDS, SUM, "Time summed over all threads, processes and ranks")

#define LEKHA_JOB_FILESYSTEM_COLUMNS(X) \
    X(1, job,   I64,  NUMBER, KEY,  "The job, as numbered in `job_totals`") \
    X(2, mount, TEXT, NUMBER, KEY,  "The mount point; absent for standard streams, and where the log has none") \
    X(3, type,  TEXT, NUMBER, NONE, "The type of file system") \
    LEKHA_FILE_TOTAL_COLUMNS(X, 4)

/* A job with more files than rows has its costliest files listed, and each other file counted in one folder's row. */
#define LEKHA_JOB_FILE_COLUMNS(X) \
    X(1, job,      I64,  NUMBER, KEY,  "The job, as numbered in `job_totals`") \
    X(2, path,     TEXT, NUMBER, KEY,  "The file; or a folder, with a slash at its end") \
    X(3, is_group, I64,  NUMBER, NONE, "1 if the row covers the files below this folder that no longer path covers") \
    LEKHA_FILE_TOTAL_COLUMNS(X, 4)

#define LEKHA_JOB_FINDING_COLUMNS(X) \
    X(1,  job,            I64,  NUMBER,  KEY,  "The job, as numbered in `job_totals`") \
    X(2,  kind,           TEXT, NUMBER,  KEY,  "One word, such as small_writes") \
    X(3,  seconds,        F64,  SECONDS, SUM,  "The elapsed time at stake; the findings of a job may overlap") \
    X(4,  share,          F64,  NUMBER,  MAX,  "That time as a part of the run, from 0 to 1") \
    X(5,  saving_seconds, F64,  SECONDS, SUM,  "What its remedy should save, after those of the job's greater findings") \
    X(6,  node_hours,     F64,  NUMBER,  SUM,  "That saving in node hours, counted as in `job_totals`") \
    X(7,  cause,          TEXT, NUMBER,  NONE, "The kind of the finding that causes this one; absent for a root cause") \
    X(8,  title,          TEXT, NUMBER,  NONE, "A few words") \
    X(9,  culprit,        TEXT, NUMBER,  NONE, "The file, folder or MPI call with the most at stake") \
    X(10, site,           TEXT, NUMBER,  NONE, "The place in the program behind it") \
    X(11, text,           TEXT, NUMBER,  NONE, "A sentence with the numbers") \
    X(12, remedy,         TEXT, NUMBER,  NONE, "What to change")

/* clang-format on */

#endif
