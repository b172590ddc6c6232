/* The program and the shared libraries that are loaded, read from the dynamic loader's own tables. */
#ifndef LK_CORE_LOADER_LOADED_OBJECTS_H
#define LK_CORE_LOADER_LOADED_OBJECTS_H

#include <link.h>
#include <stdbool.h>

/* What names a place in the code after the run. */
struct lk_loaded {
    const char *name;
    uintptr_t base;
    const ElfW(Dyn) * dynamic;
    bool is_program, is_ours;
    char build_id[129]; /* In hex; empty if it has none. */
};

/*
 * Describes the object that holds an address, and asks for a packer that can name places in it. Generated code lies in
 * no object, and gets the name <ANONYMOUS> and base 0.
 */
struct lk_loaded lk_loaded_at(uintptr_t address);

bool lk_loaded_defines(const struct lk_loaded *object, const char *symbol);

/* The loader's entry for the object that holds an address, or NULL. */
const struct link_map *lk_object_at(uintptr_t address);

/* The same for an address of code, without the loader's lock, so it is safe in a signal handler and after a fork. */
const struct link_map *lk_object_holding(uintptr_t address);

/* Whether an object with this dynamic section is still loaded. */
bool lk_is_loaded(const ElfW(Dyn) * dynamic);

/* Runs `work` while no other thread can load or unload an object. `work` must not call dlopen, dlsym or dladdr. */
void lk_with_objects_locked(void (*work)(void *), void *argument);

/* An entry of an object's dynamic section, as a number or as an address. Both are 0 if there is no such entry. */
uintptr_t lk_dynamic_value(const struct link_map *object, ElfW(Sxword) tag);
const void *lk_dynamic_pointer(const struct link_map *object, ElfW(Sxword) tag);

/* Steps through the relocations of an object that name a symbol. Start with {.object = ...}. */
struct lk_references {
    const struct link_map *object;
    const char *name;
    size_t symbol_index;
    void **slot; /* Where the loader stores the symbol's address. */
    const ElfW(Sym) * symbols;
    const char *names;

    /* Private to lk_references_next. */
    const ElfW(Rela) * next, *end;
    int tables_begun;
};

bool lk_references_next(struct lk_references *references);

/* The index in an object's symbol table of a symbol that the loader must bind for it, or 0. */
size_t lk_reference_to(const struct link_map *object, const char *symbol);

/* Whether the program, or a library that was preloaded ahead of this one, defines a symbol. */
bool lk_is_defined_before_us(const char *symbol);

#endif
