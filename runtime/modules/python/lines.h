/* Decoding the table by which a code object leads from its instructions to their lines. */
#ifndef LK_MODULES_PYTHON_LINES_H
#define LK_MODULES_PYTHON_LINES_H

#include "modules/python/memory.h"

struct lk_line_table {
    struct lk_safe_memory *memory;
    uintptr_t next, end;
};

/* The line of the instruction at a byte offset, in Python 3.`minor`; 0 if it has none. */
int64_t lk_python_line(struct lk_line_table table, int minor, int64_t first_line, int64_t offset);

#endif
