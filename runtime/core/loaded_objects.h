/* The program and the libraries that are loaded. */
#ifndef LK_CORE_LOADED_OBJECTS_H
#define LK_CORE_LOADED_OBJECTS_H

#include <link.h>
#include <stdbool.h>

struct lk_loaded {
    const char *name;
    uintptr_t base;
    const ElfW(Dyn) * dynamic;
    bool is_program, is_ours;
    char build_id[129]; /* In hex; empty if it has none. */
};

/* The object that holds an address; for code that lies in none, one named <ANONYMOUS> with a base of 0. */
struct lk_loaded lk_loaded_at(uintptr_t address);

bool lk_loaded_defines(const struct lk_loaded *object, const char *symbol);

/* The definition that the loader prefers, which may be the program's; or NULL. */
void *lk_find_first_symbol(const char *symbol);

/* For a symbol that this library exports. */
bool lk_is_defined_before_us(const char *symbol);

#endif
