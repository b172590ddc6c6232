/*
 * Files that were mapped into memory. The program reads and writes them without any call, so these figures are no part
 * of any count of bytes read or written. <lekha/tables.h> explains the lists.
 */
#ifndef LEKHA_SCHEMA_MAPPINGS_H
#define LEKHA_SCHEMA_MAPPINGS_H

#include <lekha/schema/common.h>

/* clang-format off */

/* It covers the mappings that are large or can change the file. posix.bytes_mapped covers all. */
#define LEKHA_MAPPING_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,              U64, NAME,      KEY,         "The file") \
    X(5,  mappings,        I64, COUNT,     SUM,         "Mappings that were made") \
    X(6,  bytes_writable,  I64, BYTES,     SUM,         "Length of those through which the file could be changed") \
    X(7,  ended,           I64, COUNT,     SUM,         "Mappings whose end was seen, at munmap or at exit") \
    X(8,  bytes_examined,  I64, BYTES,     SUM,         "Length of those whose pages were looked at as they ended") \
    X(9,  bytes_touched,   I64, BYTES,     SUM,         "Estimate: how much of that the process had in its page tables") \
    X(10, major_faults,    I64, COUNT,     SUM,         "Estimate: the process's faults that read from storage meanwhile") \
    X(11, minor_faults,    I64, COUNT,     SUM,         "Estimate: its other page faults while the file was mapped") \
    X(12, first_timestamp, F64, TIMESTAMP, MIN_NONZERO, "When the first mapping was made") \
    X(13, last_timestamp,  F64, TIMESTAMP, MAX,         "When the last one ended")

/* clang-format on */

#endif
