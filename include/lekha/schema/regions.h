/* What a program says of itself: regions and counters. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_REGIONS_H
#define LEKHA_SCHEMA_REGIONS_H

#include <lekha/schema/common.h>

/* clang-format off */
#define LEKHA_REGION_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  thread,         I64, NUMBER,  KEY, "The thread's id") \
    X(5,  id,             U64, NAME,    KEY, "The region") \
    X(6,  calls,          I64, COUNT,   SUM, "Entries") \
    X(7,  inclusive_time, F64, SECONDS, SUM, "Time inside it; in a recursion, only the outermost level counts") \
    X(8,  exclusive_time, F64, SECONDS, SUM, "Time during which it was the innermost region") \
    X(9,  bytes_read,     I64, BYTES,   SUM, "Bytes read from files while it was the innermost region") \
    X(10, bytes_written,  I64, BYTES,   SUM, "Bytes written to files, likewise") \
    X(11, io_time,        F64, SECONDS, SUM, "The part of `exclusive_time` spent in I/O calls outside MPI") \
    X(12, mpi_time,       F64, SECONDS, SUM, "The part of `exclusive_time` spent in MPI calls")

/* The values are SIGNED because -1 is a value like any other. */
#define LEKHA_COUNTER_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  thread,         I64, NUMBER, KEY, "The thread's id") \
    X(5,  id,             U64, NAME,   KEY, "The counter") \
    X(6,  samples,        I64, COUNT,  SUM, "Values given") \
    X(7,  minimum,        F64, SIGNED, MIN, "The least of them") \
    X(8,  maximum,        F64, SIGNED, MAX, "The greatest") \
    X(9,  sum,            F64, SIGNED, SUM, "Their sum") \
    X(10, sum_of_squares, F64, NUMBER, SUM, "The sum of their squares")
/* clang-format on */

#endif
