/* A Blue Gene/Q partition, a row for each record. In upper case after BGQ_, the names are Darshan's, in its order. */
#ifndef LEKHA_SCHEMA_BGQ_H
#define LEKHA_SCHEMA_BGQ_H

#include <lekha/schema/common.h>

/* clang-format off */

#define LEKHA_BGQ_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  id,           U64, NAME,      KEY,  "The record: darshan-bgq-record") \
    X(5,  csjobid,      I64, NUMBER,    SAME, "The control system's job id") \
    X(6,  nnodes,       I64, COUNT,     SAME, "Compute nodes") \
    X(7,  rankspernode, I64, COUNT,     SAME, "Ranks on each") \
    X(8,  ddrpernode,   I64, NUMBER,    SAME, "Memory of each, in MiB") \
    X(9,  inodes,       I64, COUNT,     SAME, "I/O nodes") \
    X(10, anodes,       I64, COUNT,     SAME, "Extent of the torus in dimension A") \
    X(11, bnodes,       I64, COUNT,     SAME, "Extent of the torus in dimension B") \
    X(12, cnodes,       I64, COUNT,     SAME, "Extent of the torus in dimension C") \
    X(13, dnodes,       I64, COUNT,     SAME, "Extent of the torus in dimension D") \
    X(14, enodes,       I64, COUNT,     SAME, "Extent of the torus in dimension E") \
    X(15, torusenabled, I64, NUMBER,    SAME, "A bit for each dimension that wraps around") \
    X(16, f_timestamp,  F64, TIMESTAMP, SAME, "When this was recorded")

/* clang-format on */

#endif
