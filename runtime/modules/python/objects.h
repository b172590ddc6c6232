/* Reading CPython's frames, code objects and texts. A function that returns bool gives false if one is damaged. */
#ifndef LK_MODULES_PYTHON_OBJECTS_H
#define LK_MODULES_PYTHON_OBJECTS_H

#include "modules/python/layout.h"
#include "modules/python/lines.h"
#include "modules/python/memory.h"

/* Frames lie side by side, and code objects need less care than the rest. So each has a memory of its own. */
struct lk_python_reader {
    struct lk_python python;
    struct lk_safe_memory frames, codes, memory;
    struct lk_line_marks line_marks;
};

/* Each of these is read at once, since reading elsewhere in between may cost a system call. */
struct lk_python_frame {
    uintptr_t previous, code;
    uint64_t instruction, tlbc_index;
    bool is_in_c; /* It only marks where C called Python, and has no code. */
};

struct lk_python_code {
    uintptr_t file, name, line_table, tlbc;
    int64_t first_line;
};

/* Begins a walk, and returns the address of the calling thread's innermost frame, or 0. */
uintptr_t lk_python_innermost_frame(struct lk_python_reader *reader, bool is_in_handler);

struct lk_python_frame lk_python_read_frame(struct lk_python_reader *reader, uintptr_t frame);
bool lk_python_read_code(struct lk_python_reader *reader, uintptr_t object, struct lk_python_code *code);

/* Copies a str as UTF-8, as far as it fits. */
bool lk_python_read_text(struct lk_python_reader *reader, uintptr_t object, char *out, size_t size);

/* 0 if it is unknown. */
uint32_t lk_python_current_line(struct lk_python_reader *reader, const struct lk_python_frame *frame,
                                const struct lk_python_code *code);

#endif
