/* Where each process's lifetime went, and what it was doing at its end. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_ELAPSED_H
#define LEKHA_SCHEMA_ELAPSED_H

#include <lekha/schema/common.h>

/* The samples in one row of `activity`. */
enum { LEKHA_ACTIVITY_SAMPLES = 32 };

/* Values of calls_in_flight.waits_to. */
enum lekha_wait { LEKHA_WAITS_FOR_FILE, LEKHA_WAITS_TO_SEND, LEKHA_WAITS_TO_RECEIVE, LEKHA_WAITS_FOR_GROUP };

/* clang-format off */

/*
 * A thread is in the class of its outermost recorded call, and a process in a class while any of its threads is.
 * Where threads differ, the earlier column wins. The nine classes add up to the process's lifetime, and include a call
 * that never returned.
 */
#define LEKHA_ELAPSED_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  write_time,      F64, SECONDS, SUM, "Time in calls that write") \
    X(5,  read_time,       F64, SECONDS, SUM, "Time in calls that read") \
    X(6,  sync_time,       F64, SECONDS, SUM, "Time in calls that force data to storage") \
    X(7,  metadata_time,   F64, SECONDS, SUM, "Time in other calls on files, failed ones too") \
    X(8,  mpi_time,        F64, SECONDS, SUM, "Time in MPI calls, except those that work on files or wait for them") \
    X(9,  startup_time,    F64, SECONDS, SUM, "Time in loading programs, and in MPI_Init") \
    X(10, cpu_time,        F64, SECONDS, SUM, "Of the rest, the time on a CPU; absent if unknown") \
    X(11, cpu_wait_time,   F64, SECONDS, SUM, "Of the rest, the time spent waiting for a CPU; absent if unknown") \
    X(12, other_time,      F64, SECONDS, SUM, "What is left: sleeping, and waiting for children, pipes and locks") \
    X(13, summed_io_time,  F64, SECONDS, SUM, "The first four classes, summed over threads") \
    X(14, summed_mpi_time, F64, SECONDS, SUM, "The time in MPI, summed over threads")

/*
 * The class of a process at evenly spaced moments, which tells how far the times of several processes overlap. Bit n
 * of a mask stands for the moment `start` + n * `step`, and at most one mask has it. The processes of one node have
 * the same moments. A row without any bit is left out.
 */
#define LEKHA_ACTIVITY_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  start,    F64, TIME,    KEY,  "The first of the row's 32 moments") \
    X(5,  step,     F64, SECONDS, SAME, "The time from one moment to the next") \
    X(6,  writing,  I64, NUMBER,  OR,   "A bit for each moment at which the process was writing") \
    X(7,  reading,  I64, NUMBER,  OR,   "The same for reading") \
    X(8,  syncing,  I64, NUMBER,  OR,   "The same for forcing data to storage") \
    X(9,  metadata, I64, NUMBER,  OR,   "The same for other calls on files") \
    X(10, mpi,      I64, NUMBER,  OR,   "The same for MPI")

/* A call that waits for several things, such as MPI_Waitall, has a row for each of the first few. */
#define LEKHA_CALL_IN_FLIGHT_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  thread,       I64, NUMBER, KEY,  "The kernel's id of the thread") \
    X(5,  number,       I64, NUMBER, KEY,  "Counts the thread's rows from 0, with its outermost call first") \
    X(6,  function,     U64, NAME,   NONE, "The function, such as MPI_Recv, or the kind of call, such as read") \
    X(7,  start,        F64, TIME,   NONE, "When the call began") \
    X(8,  end,          F64, TIME,   NONE, "When the process ended, or was last known to run") \
    X(9,  site,         U64, NAME,   NONE, "The place that made the call; absent if unknown") \
    X(10, waits_to,     I64, NUMBER, NONE, "0: use a file, 1: send, 2: receive, 3: meet a group of ranks; else absent") \
    X(11, id,           U64, NAME,   NONE, "The file or dataset; absent if there is none") \
    X(12, peer,         I64, NUMBER, NONE, "The other side's rank in MPI_COMM_WORLD; absent if any will do") \
    X(13, tag,          I64, NUMBER, NONE, "The message's tag; absent if any will do") \
    X(14, communicator, I64, NUMBER, NONE, "Its number, the same in all members; 0 is MPI_COMM_WORLD") \
    X(15, polls,        I64, COUNT,  NONE, "If the row stands for a loop of unanswered polls, their number; else absent")

/* clang-format on */

#endif
