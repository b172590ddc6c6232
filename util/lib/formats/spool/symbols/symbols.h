/* From an address in a program or library to its function, file and line. elfutils is loaded on first use. */
#ifndef LK_FORMATS_SPOOL_SYMBOLS_SYMBOLS_H
#define LK_FORMATS_SPOOL_SYMBOLS_SYMBOLS_H

#include <stdint.h>

struct lk_symbols;

/* Text is NULL where unknown, and lasts until the next look-up. */
struct lk_place {
    const char *function, *file;
    int line;
};

/* NULL, with the reason in *why, if the file cannot be read or lacks `build_id`, which is hex or NULL. */
struct lk_symbols *lk_symbols_open(const char *path, const char *build_id, const char **why);

/* The innermost function, if it was inlined. */
struct lk_place lk_symbols_find(struct lk_symbols *symbols, uint64_t address);

/* Accepts NULL. */
void lk_symbols_close(struct lk_symbols *symbols);

#endif
