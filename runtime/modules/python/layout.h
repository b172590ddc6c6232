/* Where one build of CPython keeps what a traceback shows. */
#ifndef LK_MODULES_PYTHON_LAYOUT_H
#define LK_MODULES_PYTHON_LAYOUT_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Offsets in bytes, named after CPython's fields. */
struct lk_python_offsets {
    uint16_t cframe; /* In 3.11 and 3.12, the thread's state leads to its frame through this; else 0. */
    uint16_t current_frame;
    uint16_t previous, code, instruction; /* Of a frame. Before 3.11, `instruction` is a number and not a pointer. */
    uint16_t owner, tlbc_index;           /* Likewise; 0 where a version lacks them. */
    uint16_t filename, name, line_table, first_line, bytecode, tlbc; /* Of a code object. */
    uint16_t type, size;                                             /* Of any object, and of one of variable size. */
    uint16_t bytes_data, text_state, ascii_data, compact_data;
    uint16_t text_kind_shift; /* Of the bits `kind`, `compact` and `ascii` in a text's state. */
};

/* A type's address in the interpreter, and that of the copy which a program that embeds it may have. */
struct lk_python_type {
    uintptr_t addresses[2];
};

struct lk_python {
    int minor; /* As in 3.11. */
    bool is_free_threaded;
    struct lk_python_offsets at;
    struct lk_python_type code_type, text_type, bytes_type;

    /* Both only read a variable, and need no GIL. */
    void *(*thread_state)(void);
    int (*is_initialized)(void);
};

/* False unless the binary is a CPython whose layout is known, and agrees with the sizes of its own types. */
bool lk_python_describe(const struct link_map *binary, struct lk_python *python);

#endif
