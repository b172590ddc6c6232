/* The headers and the symbol table of a program or library. It needs no libdw, so a stripped binary costs little. */
#ifndef LK_FORMATS_SPOOL_SYMBOLS_ELF_FILE_H
#define LK_FORMATS_SPOOL_SYMBOLS_ELF_FILE_H

#include "base/arena.h"
#include "base/buffer.h"
#include "format/sites.h"

#include <elf.h>

struct lk_elf_file {
    int fd;
    char build_id[4 * LK_MAX_BUILD_ID + 1]; /* In hex; empty if it has none. */
    uint64_t fingerprint;                   /* See lk_binary_fingerprint. */
    bool has_debug_info, has_all_symbols;
    Elf64_Shdr debug_link; /* Its size is 0 if there is none. */

    Elf64_Shdr symbol_table, symbol_names;
    struct lk_buffer functions; /* Elf64_Sym, read at the first look-up. */
    size_t lookups;
};

/* Returns NULL, or why the file cannot be read. Close it in either case. */
const char *lk_elf_open(struct lk_elf_file *file, const char *path);
void lk_elf_close(struct lk_elf_file *file);

/* The string at an offset of a section; NULL if there is none. */
char *lk_elf_string(const struct lk_elf_file *file, const Elf64_Shdr *section, uint64_t offset, struct lk_arena *texts);

/* The symbol of the function that holds an address, without the suffixes of the compiler's copies; or NULL. */
const char *lk_elf_function_at(struct lk_elf_file *file, uint64_t address, struct lk_arena *texts);

#endif
