/*
 * How a module adds the frames of an interpreted language to a stack.
 *
 * A stack is unwound from the inside out. When that reaches the first frame in an interpreter's binary, the interpreter
 * is asked for the thread's frames. If it adds any, they stand for all frames up to the interpreter's outermost.
 * So a stack holds the frames of extension modules and of the libraries that they call, then those of the script, and
 * then those of a program that embeds the interpreter.
 *
 * The hooks run in the thread that made the call, just before or after it, with or without the interpreter's lock, and
 * maybe in a signal handler. They must not allocate, lock, change errno or call a wrapped function. They are called
 * for a bounded share of the time, and only for outermost calls.
 */
#ifndef LK_CORE_SITES_INTERPRETERS_H
#define LK_CORE_SITES_INTERPRETERS_H

#include "core/unwind/readable.h" /* lk_is_readable, for a doubtful pointer. */

#include <lekha/schema/sites.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lk_binary;
struct lk_stack_builder;

struct lk_interpreter {
    /*
     * Whether this program or library is the interpreter, and one that the module can read; lk_symbol_in helps to tell.
     * Each thread asks once for each binary that occurs in its stacks, and again after a fork.
     */
    bool (*is_in)(const struct link_map *binary);

    /* Calls lk_stack_add_frame for each frame of the calling thread, the innermost first. Returns whether
     * a program of the user's embeds the interpreter, so that the frames beyond it matter. */
    bool (*add_frames)(struct lk_stack_builder *stack, const struct lk_binary *binary);
};

/* Begins the definition of a file's interpreter. The linker gathers them. */
#define LK_INTERPRETER                             \
    static const struct lk_interpreter interpreter \
        __attribute__((used, section("lk_interpreters"), aligned(sizeof(void *))))

/* The texts are UTF-8 and need no NUL. Longer ones than 1,024 bytes are cut. */
struct lk_interpreted_function {
    const char *name, *file;
    size_t name_size, file_size;
    /* LEKHA_FRAME_OF_USER for the user's script, and LEKHA_FRAME_OF_PACKAGE for an installed package. The standard
       library and the bindings of MPI, HDF5 and netCDF are LEKHA_FRAME_OF_RUNTIME. */
    enum lekha_frame_origin origin;
};

/*
 * Returns a number that stands for the function, or 0 if there is no room. It hashes both texts, and copies them the
 * first time. A module may keep the number, for any thread, until its hook `image_begins` is called.
 */
uint32_t lk_stack_function(struct lk_stack_builder *stack, const struct lk_interpreted_function *function);

/* Whether a signal has interrupted the interpreter, whose frames may then be half changed. */
bool lk_stack_is_in_handler(const struct lk_stack_builder *stack);

/* `line` is 0 if it is unknown. Returns false once the stack is full, or if `function` is 0; stop then. */
bool lk_stack_add_frame(struct lk_stack_builder *stack, uint32_t function, uint32_t line);

#endif
