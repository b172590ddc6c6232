/* Communication through MPI. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_MPI_H
#define LEKHA_SCHEMA_MPI_H

#include <lekha/schema/common.h>

/* clang-format off */
#define LEKHA_MPI_RANK_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, app_time, F64, SECONDS, SUM, "From the end of MPI_Init to the start of MPI_Finalize") \
    X(5, mpi_time, F64, SECONDS, SUM, "The part of `app_time` spent in MPI calls, summed over threads")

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
/* clang-format on */

#endif
