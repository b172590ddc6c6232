/* Library calls on streams. In upper case after STDIO_, the names up to id 33 are Darshan's, in its order. */
#ifndef LEKHA_SCHEMA_STDIO_H
#define LEKHA_SCHEMA_STDIO_H

#include <lekha/schema/posix.h>

/* clang-format off */
#define LEKHA_STDIO_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,                      U64, NAME,      KEY,         "The file") \
    X(5,  opens,                   I64, COUNT,     SUM,         "Opens, with `fdopens`") \
    X(6,  fdopens,                 I64, COUNT,     SUM,         "Streams made from a descriptor") \
    X(7,  reads,                   I64, COUNT,     SUM,         "Calls that read something") \
    X(8,  writes,                  I64, COUNT,     SUM,         "Calls that wrote something") \
    X(9,  seeks,                   I64, COUNT,     SUM,         "Calls of fseek, fsetpos and rewind") \
    X(10, flushes,                 I64, COUNT,     SUM,         "Calls of fflush on this stream") \
    X(11, bytes_written,           I64, BYTES,     SUM,         "Bytes that the program gave to the stream") \
    X(12, bytes_read,              I64, BYTES,     SUM,         "Bytes that it took; one pushed back counts once") \
    X(13, max_byte_read,           I64, BYTES,     MAX,         "The highest offset read") \
    X(14, max_byte_written,        I64, BYTES,     MAX,         "The highest offset written") \
    LEKHA_EXTREME_RANK_COLUMNS(X, 15) \
    X(19, f_meta_time,             F64, SECONDS,   SUM,         "Time in opens, seeks and closes, last flush included") \
    X(20, f_write_time,            F64, SECONDS,   SUM,         "Time in writes and flushes") \
    X(21, f_read_time,             F64, SECONDS,   SUM,         "Time in reads") \
    X(22, f_open_start_timestamp,  F64, TIMESTAMP, MIN_NONZERO, "Start of the first open") \
    X(23, f_close_start_timestamp, F64, TIMESTAMP, MIN_NONZERO, "Start of the first close") \
    X(24, f_write_start_timestamp, F64, TIMESTAMP, MIN_NONZERO, "Start of the first write or flush") \
    X(25, f_read_start_timestamp,  F64, TIMESTAMP, MIN_NONZERO, "Start of the first read") \
    X(26, f_open_end_timestamp,    F64, TIMESTAMP, MAX,         "End of the last open") \
    X(27, f_close_end_timestamp,   F64, TIMESTAMP, MAX,         "End of the last close") \
    X(28, f_write_end_timestamp,   F64, TIMESTAMP, MAX,         "End of the last write or flush") \
    X(29, f_read_end_timestamp,    F64, TIMESTAMP, MAX,         "End of the last read") \
    LEKHA_EXTREME_TIME_COLUMNS(X, 30) \
    LEKHA_VARIANCE_COLUMNS(X, 32) \
    X(34, creates,                 I64, COUNT,     SUM,         "Opens that made the file") \
    X(35, temporary,               I64, NUMBER,    OR,          "1 if tmpfile made it") \
    LEKHA_RANK_COUNT_COLUMNS(X, 36) \
    LEKHA_EMPTIED_COLUMNS(X, 39)

#define LEKHA_STDIO_ROLES(R) \
    LEKHA_TRANSFER_ROLES(R) LEKHA_VARIANCE_ROLES(R) \
    R(READS, reads)                   R(WRITES, writes) \
    R(MAX_OFFSET_READ, max_byte_read) R(MAX_OFFSET_WRITTEN, max_byte_written) \
    R(METADATA_CALLS, seeks)          R(OPENS, opens) \
    R(SEEKS, seeks)                   R(CREATES, creates)

/* clang-format on */

#endif
