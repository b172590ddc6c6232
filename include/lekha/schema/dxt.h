/*
 * The heads of Darshan's trace records, a row for each, in stored order. Only jobs from Darshan logs have them.
 *
 * A record's segments are rows of `trace` with the same job, rank, id and layer. A Darshan log delivers them in this
 * table's order, DXT_POSIX before DXT_MPIIO and a record's writes before its reads; a view may drop some, so count the
 * rows rather than trust `write_count` and `read_count`. A record may have no segments.
 */
#ifndef LEKHA_SCHEMA_DXT_H
#define LEKHA_SCHEMA_DXT_H

#include <lekha/schema/common.h>

/* clang-format off */

#define LEKHA_DXT_RECORD_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, id,            U64,  NAME,   KEY,  "The file") \
    X(5, layer,         I64,  NUMBER, KEY,  "0: DXT_POSIX, 2: DXT_MPIIO, as in `trace`") \
    X(6, shared_record, I64,  SIGNED, SAME, "Darshan's mark for a file that all ranks opened; 0 as a rule") \
    X(7, hostname,      TEXT, NUMBER, SAME, "The host's name") \
    X(8, write_count,   I64,  COUNT,  SUM,  "Writes that the record held") \
    X(9, read_count,    I64,  COUNT,  SUM,  "Reads that it held")

/* clang-format on */

#endif
