/*
 * The MDHIM key-value store. In upper case after MDHIM_, the names are Darshan's, in its order.
 *
 * A record is one row of `mdhim` and `servers` adjacent rows of `mdhim_servers`. Both tables are in the same order.
 */
#ifndef LEKHA_SCHEMA_MDHIM_H
#define LEKHA_SCHEMA_MDHIM_H

#include <lekha/schema/common.h>

/* clang-format off */

#define LEKHA_MDHIM_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,                 U64, NAME,      KEY,         "The record: total-mdhim-obj-stats") \
    X(5,  puts,               I64, COUNT,     SUM,         "Puts") \
    X(6,  gets,               I64, COUNT,     SUM,         "Gets") \
    X(7,  put_max_size,       I64, BYTES,     MAX,         "Size of the largest put") \
    X(8,  get_max_size,       I64, BYTES,     MAX,         "Size of the largest get") \
    X(9,  servers,            I64, COUNT,     SAME,        "Servers") \
    X(10, f_put_timestamp,    F64, TIMESTAMP, MIN_NONZERO, "Start of the first put") \
    X(11, f_get_timestamp,    F64, TIMESTAMP, MIN_NONZERO, "Start of the first get") \
    X(12, f_put_max_duration, F64, SECONDS,   MAX,         "Duration of the slowest put") \
    X(13, f_get_max_duration, F64, SECONDS,   MAX,         "Duration of the slowest get")

#define LEKHA_MDHIM_SERVER_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, id,         U64, NAME,   KEY, "The record") \
    X(5, server,     I64, NUMBER, KEY, "The server's number, from 0") \
    X(6, operations, I64, COUNT,  SUM, "Puts and gets that went to it")

/* clang-format on */

#endif
