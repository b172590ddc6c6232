/* Communication through MPI. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_MPI_H
#define LEKHA_SCHEMA_MPI_H

#include <lekha/schema/common.h>

/*
 * A key in a job's metadata. Jobs with the same value are the components of one MPI_COMM_WORLD. Each keeps the world's
 * numbers for its ranks, and so has only some of the ranks below its `nprocs`.
 */
#define LEKHA_WORLD_KEY "lekha_world"

/* Values of mpi_transfers.operation. */
enum lekha_mpi_operation { LEKHA_MPI_SEND, LEKHA_MPI_RECEIVE, LEKHA_MPI_PUT, LEKHA_MPI_GET };

/* clang-format off */
#define LEKHA_MPI_RANK_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, app_time, F64, SECONDS, SUM, "From the end of MPI_Init to the start of MPI_Finalize") \
    X(5, mpi_time, F64, SECONDS, SUM, "The part of `app_time` spent in MPI calls, summed over threads") \
    X(6, world_size, I64, COUNT, MAX, "The size of MPI_COMM_WORLD; the job's other processes have higher ranks") \
    LEKHA_SIZE_BIN_COLUMNS(X, 7, sends, "Messages sent") \
    LEKHA_SIZE_BIN_COLUMNS(X, 17, collectives, "Collective calls with a part of this rank's")

#define LEKHA_MPI_CALL_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  function,         U64, NAME,    KEY, "The function, by its name in C, such as MPI_Send") \
    X(5,  site,             U64, NAME,    KEY, "The place that called it; 0 if unknown") \
    X(6,  calls,            I64, COUNT,   SUM, "Calls") \
    X(7,  time,             F64, SECONDS, SUM, "Their summed duration") \
    X(8,  bytes_sent,       I64, BYTES,   SUM, "Bytes sent to one peer at a time") \
    X(9,  bytes_received,   I64, BYTES,   SUM, "Bytes that arrived for the receives posted here") \
    X(10, bytes_collective, I64, BYTES,   SUM, "Bytes of this rank's part in collective operations")

#define LEKHA_MPI_MESSAGE_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, site,        U64, NAME,   KEY, "The place that sent them; 0 if unknown") \
    X(5, destination, I64, NUMBER, KEY, "The receiver's rank in MPI_COMM_WORLD") \
    X(6, messages,    I64, COUNT,  SUM, "Messages sent") \
    X(7, bytes,       I64, BYTES,  SUM, "Their bytes")

/*
 * Whom the time of MPI calls depended on. A blocking collective counts exactly. The time of other calls is gathered
 * for each site until it reaches some microseconds, and then goes to what the latest call was waiting for.
 */
#define LEKHA_MPI_WAIT_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, function,    U64, NAME,    KEY, "The function, by its name in C") \
    X(5, site,        U64, NAME,    KEY, "The place that called it; 0 if unknown") \
    X(6, peer,        I64, NUMBER,  KEY, "The other side's rank in MPI_COMM_WORLD; absent for a group") \
    X(7, members,     I64, NUMBER,  KEY, "For a group: a hash of its members, the same in each; 0 is the whole world") \
    X(8, collectives, I64, COUNT,   SUM, "Blocking collective calls") \
    X(9, time,        F64, SECONDS, SUM, "The time in these calls; one with several peers divides it among them")

/* The name of a site reads "function (file:line)", "function (object+0xOFFSET)" or "object+0xOFFSET". */
#define LEKHA_MPI_SITE_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  site,     U64, NAME,   KEY,  "The call site") \
    X(5,  object,   U64, NAME,   NONE, "The program or library that holds it") \
    X(6,  build_id, U64, NAME,   NONE, "That object's GNU build id, in hex; absent if it has none") \
    X(7,  offset,   I64, NUMBER, NONE, "The return address, as the object's own symbols count") \
    X(8,  caller,   U64, NAME,   NONE, "The calling function, demangled; absent without symbols") \
    X(9,  file,     U64, NAME,   NONE, "Its source file; absent without debug information") \
    X(10, line,     I64, NUMBER, NONE, "The line of the call")

/*
 * Each member has a row, so the `rank` columns of one communicator's rows are its members in world ranks. In a run
 * without a trace, the row of a communicator that was freed may be missing.
 */
#define LEKHA_MPI_COMMUNICATOR_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, communicator, I64, NUMBER, KEY,  "Its number, the same in all members; 0 is MPI_COMM_WORLD") \
    X(5, local_rank,   I64, NUMBER, NONE, "The rank of this process in it") \
    X(6, size,         I64, COUNT,  NONE, "Processes in this one's group") \
    X(7, remote_size,  I64, COUNT,  NONE, "Processes in the other group of an intercommunicator; else 0") \
    X(8, side,         I64, NUMBER, NONE, "0 or 1: tells the two groups of an intercommunicator apart") \
    X(9, is_window,    I64, NUMBER, NONE, "1 if it is a window of one-sided calls") \
    X(10, collectives, I64, COUNT,  SUM,  "Collective calls that this process has begun on it")

/* Calls of one thread never overlap, except that MPI_Finalize encloses those of the callbacks that it runs. */
#define LEKHA_MPI_TRACE_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7, function, U64, NAME, NONE, "The function, by its name in C") \
    X(8, site,     U64, NAME, NONE, "The place that called it")

/*
 * The thread and times are those of a row of `mpi_trace`: the call that completed a receive, or that began anything
 * else. Among the rows of one job, communicator, sender, receiver and tag, the n-th send by `sequence` matches the n-th
 * receive by `sequence`. Puts and gets have no row at their target.
 */
#define LEKHA_MPI_TRANSFER_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7,  operation,    I64, NUMBER, NONE, "0: send, 1: receive, 2: put or accumulate, 3: get") \
    X(8,  communicator, I64, NUMBER, NONE, "As numbered in `mpi_communicators`") \
    X(9,  peer,         I64, NUMBER, NONE, "The other side's rank in MPI_COMM_WORLD; absent if it has none") \
    X(10, tag,          I64, NUMBER, NONE, "The message's tag; absent in a put or get") \
    X(11, bytes,        I64, BYTES,  NONE, "Bytes sent, or bytes that arrived") \
    X(12, sequence,     I64, NUMBER, NONE, "Rises in the order in which the process posted its operations")

/* The thread and times are those of the call that began it. In one communicator, all members' n-th rows match. */
#define LEKHA_MPI_COLLECTIVE_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7,  function,       U64, NAME,   NONE, "The function that describes it, such as MPI_Ibcast or MPI_Bcast_init") \
    X(8,  communicator,   I64, NUMBER, NONE, "As numbered in `mpi_communicators`") \
    X(9,  root,           I64, NUMBER, NONE, "The root's rank in MPI_COMM_WORLD; absent if there is none") \
    X(10, bytes_sent,     I64, BYTES,  NONE, "Bytes that this rank supplied") \
    X(11, bytes_received, I64, BYTES,  NONE, "Bytes delivered to it") \
    X(12, sequence,       I64, NUMBER, NONE, "Rises in the order in which the process posted its operations")
/* clang-format on */

#endif
