/* The small tables that say whose the other rows are. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_CATALOG_H
#define LEKHA_SCHEMA_CATALOG_H

#include <lekha/schema/common.h>

/* The key in a job's metadata that tells how many ranks were launched. Those after them are helpers, such as mpirun. */
#define LEKHA_RANKS_KEY "lekha_ranks"

/* Values of jobs.ranking. */
enum lekha_ranking { LEKHA_RANKED_BY_START, LEKHA_RANKED_BY_ENVIRONMENT, LEKHA_RANKED_BY_MPI };

/* Values of processes.ending. */
enum lekha_ending {
    LEKHA_ENDING_UNKNOWN,
    LEKHA_ENDING_EXIT,
    LEKHA_ENDING_SIGNAL,
    LEKHA_ENDING_RUNNING,
    LEKHA_ENDING_FINALIZE
};

/* clang-format off */
#define LEKHA_JOB_COLUMNS(X) \
    X(1,  job,            I64,  NUMBER,  KEY,  "Its number in this log, from 0") \
    X(2,  run,            U64,  NUMBER,  NONE, "Identifies the run; equal in the pieces of one job") \
    X(3,  component,      TEXT, NUMBER,  NONE, "The workflow component it belongs to") \
    X(4,  command,        TEXT, NUMBER,  NONE, "The command line") \
    X(5,  uid,            I64,  NUMBER,  NONE, "The user's id") \
    X(6,  job_id,         I64,  NUMBER,  NONE, "The scheduler's job id, or else the first process's pid") \
    X(7,  start_sec,      I64,  NUMBER,  NONE, "Start, in seconds since 1970; the job's times count from here") \
    X(8,  start_nsec,     I64,  NUMBER,  NONE, "Nanoseconds of the start") \
    X(9,  end_sec,        I64,  NUMBER,  NONE, "End, in seconds since 1970") \
    X(10, end_nsec,       I64,  NUMBER,  NONE, "Nanoseconds of the end") \
    X(11, run_time,       F64,  SECONDS, NONE, "Elapsed time") \
    X(12, nprocs,         I64,  COUNT,   NONE, "Ranks; every rank is below this") \
    X(13, ranking,        I64,  NUMBER,  NONE, "Ranks come from 0: order of start, 1: the environment, 2: MPI") \
    X(14, finalized,      I64,  NUMBER,  NONE, "1 if every process exited by itself or finalized MPI, else 0") \
    X(15, source,         TEXT, NUMBER,  NONE, "The profiler that recorded it: lekha, darshan or tau") \
    X(16, source_version, TEXT, NUMBER,  NONE, "The version of the format in which it was first stored")

#define LEKHA_PROCESS_COLUMNS(X) \
    X(1,  job,                    I64,  NUMBER,  KEY,  "The job, as numbered in `jobs`") \
    X(2,  process,                I64,  NUMBER,  KEY,  "Its number in the job, from 0") \
    X(3,  rank,                   I64,  NUMBER,  NONE, "Its rank, which the children of a ranked process share") \
    X(4,  host,                   TEXT, NUMBER,  NONE, "The host's name") \
    X(5,  pid,                    I64,  NUMBER,  NONE, "The process id") \
    X(6,  parent_pid,             I64,  NUMBER,  NONE, "The parent's process id") \
    X(7,  executable,             TEXT, NUMBER,  NONE, "The last program that it ran") \
    X(8,  command,                TEXT, NUMBER,  NONE, "That program's command line") \
    X(9,  earlier_commands,       TEXT, NUMBER,  NONE, "The command lines it had before its last exec, one a line") \
    X(10, start,                  F64,  TIME,    NONE, "When recording began") \
    X(11, end,                    F64,  TIME,    NONE, "When it ended, or was last known to run") \
    X(12, ending,                 I64,  NUMBER,  NONE, "0: unknown, 1: exited, 2: killed, 3: running, 4: finalized MPI") \
    X(13, ending_code,            I64,  NUMBER,  NONE, "The exit status or the signal's number") \
    X(14, excluded_calls,         I64,  COUNT,   SUM,  "Calls on excluded paths") \
    X(15, excluded_bytes_read,    I64,  BYTES,   SUM,  "Bytes read from excluded paths") \
    X(16, excluded_bytes_written, I64,  BYTES,   SUM,  "Bytes written to excluded paths") \
    X(17, other_bytes_read,       I64,  BYTES,   SUM,  "Bytes read from pipes, sockets and other nameless things") \
    X(18, other_bytes_written,    I64,  BYTES,   SUM,  "Bytes written to them") \
    X(19, kernel_bytes_read,      I64,  BYTES,   SUM,  "Bytes read by the kernel's count, less recorded children") \
    X(20, kernel_bytes_written,   I64,  BYTES,   SUM,  "Bytes written by the kernel's count, likewise") \
    X(21, unseen_bytes_read,      I64,  BYTES,   SUM,  "By how much the kernel's count of bytes read exceeds ours") \
    X(22, unseen_bytes_written,   I64,  BYTES,   SUM,  "By how much its count of bytes written exceeds ours") \
    X(23, dropped_events,         I64,  COUNT,   SUM,  "Trace events for which there was no room") \
    X(24, folded_opens,           I64,  COUNT,   SUM,  "Look-ups of files that were counted with their directory") \
    X(25, lost_calls,             I64,  COUNT,   SUM,  "Calls that could not be counted at all") \
    X(26, folder_stats,           I64,  COUNT,   SUM,  "Calls of the stat family on directories and links") \
    X(27, folder_stat_time,       F64,  SECONDS, SUM,  "Their summed duration") \
    X(28, pid_namespace,          I64,  NUMBER,  NONE, "Inode of its pid namespace; 0 if this row lacks its last program") \
    X(29, scratch_bytes_written,  I64,  BYTES,   SUM,  "The part of `excluded_bytes_written` that went to MPI's own scratch files")

#define LEKHA_NAME_COLUMNS(X) \
    X(1, id,   U64,  NAME,   KEY,  "The id: as a rule the hash of the name that Darshan uses too") \
    X(2, name, TEXT, NUMBER, NONE, "A file's absolute path, or another label")

#define LEKHA_MOUNT_COLUMNS(X) \
    X(1, job,  I64,  NUMBER, KEY,  "The job, as numbered in `jobs`") \
    X(2, path, TEXT, NUMBER, KEY,  "The mount point") \
    X(3, type, TEXT, NUMBER, NONE, "The type of file system")

#define LEKHA_METADATA_COLUMNS(X) \
    X(1, job,     I64,  NUMBER, KEY,  "The job, as numbered in `jobs`") \
    X(2, process, I64,  NUMBER, KEY,  "The process; absent if the entry describes the job") \
    X(3, thread,  I64,  NUMBER, KEY,  "The thread; absent if the entry describes more") \
    X(4, key,     TEXT, NUMBER, KEY,  "The key") \
    X(5, value,   TEXT, NUMBER, NONE, "The value")

#define LEKHA_NOTICE_COLUMNS(X) \
    X(1, job,     I64,  NUMBER, KEY,  "The job, as numbered in `jobs`") \
    X(2, process, I64,  NUMBER, KEY,  "The process; absent if the notice concerns the job") \
    X(3, kind,    TEXT, NUMBER, KEY,  "One word for scripts, such as unseen, dropped, folded or damaged") \
    X(4, text,    TEXT, NUMBER, NONE, "A sentence for people")

#define LEKHA_MODULE_COLUMNS(X) \
    X(1, job,         I64,  NUMBER, KEY,  "The job, as numbered in `jobs`") \
    X(2, module,      TEXT, NUMBER, KEY,  "Darshan's name for the module, such as POSIX or DXT_MPIIO") \
    X(3, incomplete,  I64,  NUMBER, OR,   "1 if rows are missing from it") \
    X(4, version,     I64,  NUMBER, NONE, "The module's version in the Darshan log that it came from") \
    X(5, stored_size, I64,  BYTES,  NONE, "The bytes it took in that log")
/* clang-format on */

#endif
