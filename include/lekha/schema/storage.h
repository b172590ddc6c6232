/* The tables with which a native log describes itself. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_STORAGE_H
#define LEKHA_SCHEMA_STORAGE_H

/* clang-format off */
#define LEKHA_CHUNK_COLUMNS(X) \
    X(1, at,    I64, BYTES,  KEY,  "Offset of the chunk in the file") \
    X(2, size,  I64, BYTES,  NONE, "Its stored size, header included") \
    X(3, table, I64, NUMBER, NONE, "The id of its table") \
    X(4, rows,  I64, COUNT,  NONE, "Its rows")

#define LEKHA_COLUMN_COLUMNS(X) \
    X(1, table,         I64,  NUMBER, KEY,  "The table's id") \
    X(2, table_name,    TEXT, NUMBER, NONE, "The table's name") \
    X(3, table_version, I64,  NUMBER, NONE, "The version of the table that the writer knew") \
    X(4, column,        I64,  NUMBER, KEY,  "The column's id") \
    X(5, name,          TEXT, NUMBER, NONE, "The column's name") \
    X(6, type,          TEXT, NUMBER, NONE, "Its type") \
    X(7, unit,          TEXT, NUMBER, NONE, "Its unit") \
    X(8, rule,          TEXT, NUMBER, NONE, "How rows combine in it")
/* clang-format on */

#endif
