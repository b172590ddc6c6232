/* Source lines and inlined functions, through elfutils' libdw, which is loaded on first use. */
#ifndef LK_FORMATS_SPOOL_SYMBOLS_DEBUG_INFO_H
#define LK_FORMATS_SPOOL_SYMBOLS_DEBUG_INFO_H

#include "base/arena.h"
#include "formats/spool/symbols/symbols.h"

struct lk_debug_info;

/* The descriptor must stay open. Returns NULL, with the reason in *why, if the information cannot be read. */
struct lk_debug_info *lk_debug_info_open(int fd, const char **why);

/*
 * As lk_symbols_find_inlined, but 0 if the address is not covered, and names are left mangled. `symbol` is the
 * function's name in the symbol table, or NULL.
 */
int lk_debug_info_find(struct lk_debug_info *info, uint64_t address, const char *symbol, struct lk_arena *texts,
                       struct lk_source_location locations[LK_MAX_INLINED]);

/* Accepts NULL. */
void lk_debug_info_close(struct lk_debug_info *info);

#endif
