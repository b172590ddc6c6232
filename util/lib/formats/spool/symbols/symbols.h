/* From an address in a program or library to its function, file and line. elfutils is loaded on first use. */
#ifndef LK_FORMATS_SPOOL_SYMBOLS_SYMBOLS_H
#define LK_FORMATS_SPOOL_SYMBOLS_SYMBOLS_H

#include <stdint.h>

struct lk_symbols;

/* The strings are NULL where unknown, and are valid until the next look-up. */
struct lk_source_location {
    const char *function, *file;
    int line;
};

/* `build_id` is in hex, or NULL. Returns NULL, with the reason in *why, if the file is unreadable or has another id. */
struct lk_symbols *lk_symbols_open(const char *path, const char *build_id, const char **why);

/* In inlined code, the function is the innermost one. */
struct lk_source_location lk_symbols_find(struct lk_symbols *symbols, uint64_t address);

/* Accepts NULL. */
void lk_symbols_close(struct lk_symbols *symbols);

#endif
