/*
 * Libraries that the runtime wraps but does not link, such as MPI and HDF5. A program can reach them in ways that
 * pass our exported names by. For each library that a module registers here,
 * - dlsym on the library's handle returns our wrapper, so that calls through the pointer are recorded;
 * - neither dlsym nor a weak reference finds a wrapper behind which the caller has no such library;
 * - a copy that is linked statically earns a notice when it starts.
 */
#ifndef LK_CORE_LOADER_LIBRARY_HOOKS_H
#define LK_CORE_LOADER_LIBRARY_HOOKS_H

#include <link.h>
#include <stdbool.h>

/* The names are stored in place: every process compares with them, and would else touch a page for each library. */
enum { LK_HOOK_NAMES = 2, LK_HOOK_NAME_SIZE = 32 };

struct lk_library_hooks {
    const char *name;                                /* For notices. */
    char prefixes[LK_HOOK_NAMES][LK_HOOK_NAME_SIZE]; /* Those of the wrapped functions. Unused places are empty. */
    const char *marker;                              /* A symbol that the library defines, and that no tool wraps. */

    /*
     * Environment variables that the library reads as it starts, and that nothing else has a reason to read. In a
     * stripped program, such a read is the only sign of a static copy, and it comes before any crash or kill can.
     */
    char start_variables[LK_HOOK_NAMES][LK_HOOK_NAME_SIZE];

    /* For a library that reads those only within wrapped functions: whether no wrapper saw this call. May be NULL. */
    bool (*has_missed_call)(void);

    /* Once the module has set `has_bindings`, this is called when objects have been loaded or unloaded. */
    void (*forget_bindings)(void);
    bool has_bindings;

    /* Whether a caller that looks this name up in the library's handle means to avoid profilers. May be NULL. */
    bool (*is_unprofiled_name)(const char *name);

    /* Called before each dlclose; may be NULL. */
    void (*before_unloading)(void);

    /* Kept by library_hooks.c. The first is for lk_binding_query.by_handle. */
    const ElfW(Dyn) * by_handle;
    uint64_t known_changes;
    bool has_noted_static_copy, has_noted_lookup;
    struct lk_library_hooks *next;
};

/* Call it from a function with the attribute LK_REGISTERS_HOOKS. `hooks` must stay valid. */
#define LK_REGISTERS_HOOKS __attribute__((constructor(101)))
void lk_library_hooks_register(struct lk_library_hooks *hooks);

/* The hooks of the library whose function of this name we wrap, or NULL. */
struct lk_library_hooks *lk_library_hooks_for(const char *name);

/* weak_references.c. It runs as the process starts; call it again once a library may have arrived by dlopen. */
void lk_clear_weak_references(void);

#endif
