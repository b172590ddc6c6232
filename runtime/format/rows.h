/* Table ids and row layouts, derived from the schema lists. */
#ifndef LK_FORMAT_ROWS_H
#define LK_FORMAT_ROWS_H

#include <lekha/tables.h>
#include <stddef.h>
#include <stdint.h>

#define LK_CELL_FIELD(id, name, type, unit, rule, meaning) uint64_t name;
#define LK_CELL_STRUCT(id, name, COLUMNS, version, kind, module, meaning) \
    struct lk_##name##_cells {                                            \
        COLUMNS(LK_CELL_FIELD)                                            \
    };
#define LK_TABLE_ID_ENTRY(id, name, COLUMNS, version, kind, module, meaning) LK_TABLE_ID_##name = id,

/* struct lk_posix_cells and its like: a row as the runtime counts it, with times in clock ticks. */
LEKHA_TABLES(LK_CELL_STRUCT)

enum lk_table_id { LEKHA_TABLES(LK_TABLE_ID_ENTRY) };

/* The position of a column in its table, and the number of columns. */
#define LK_COL(table, column) ((int)(offsetof(struct lk_##table##_cells, column) / sizeof(uint64_t)))
#define LK_COLUMNS(table) ((int)(sizeof(struct lk_##table##_cells) / sizeof(uint64_t)))

/* The positions that all tables of records and of events share. */
enum { LK_COL_JOB, LK_COL_PROCESS, LK_COL_RANK, LK_OWNER_COLUMNS };
enum { LK_COL_THREAD = LK_OWNER_COLUMNS, LK_COL_START, LK_COL_END, LK_EVENT_COLUMNS };

#define LK_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
