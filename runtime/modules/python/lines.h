/* Decoding the table by which a code object leads from its instructions to their lines. */
#ifndef LK_MODULES_PYTHON_LINES_H
#define LK_MODULES_PYTHON_LINES_H

#include "modules/python/memory.h"

struct lk_line_table {
    struct lk_safe_memory *memory;
    uintptr_t start, size;
    int minor; /* Of the Python 3 that made it. */
};

/* The state of decoding between two entries of a table. */
struct lk_line_position {
    uintptr_t used; /* Bytes of the table. */
    int64_t offset; /* In the bytecode. */
    int64_t line;   /* Counted from the code's first line. */
};

/*
 * Where the latest searches of long tables ended, so that a search for a later instruction can go on from there.
 * Another table may have come to the same address, so a mark counts only while the bytes before it have its checksum.
 * It starts as zeros.
 */
struct lk_line_marks {
    struct lk_line_mark {
        uintptr_t table;
        uint64_t checksum;
        struct lk_line_position position;
    } of_tables[16];
};

/* The line of the instruction at a byte offset; 0 if it has none. */
int64_t lk_python_line(const struct lk_line_table *table, struct lk_line_marks *marks, int64_t first_line,
                       int64_t offset);

#endif
