/* Source lines and inlined functions, through elfutils' libdw, which is loaded on first use. See debug_reader.h. */
#ifndef LK_FORMATS_SPOOL_SYMBOLS_DEBUG_INFO_H
#define LK_FORMATS_SPOOL_SYMBOLS_DEBUG_INFO_H

#include "base/arena.h"
#include "formats/spool/symbols/symbols.h"

struct lk_debug_info;

/* Returns NULL, or the reason why libdw cannot be used. */
const char *lk_debug_info_load(void);

/*
 * Needs libdw loaded, and the descriptor to stay open. Returns NULL if the information cannot be read. The result lasts
 * as long as the process, which ends if libdw runs out of memory.
 */
struct lk_debug_info *lk_debug_info_open(int fd);

/*
 * As lk_symbols_find_inlined, but 0 if the address is not covered, and names are left mangled. `symbol` is the
 * function's name in the symbol table, or NULL.
 */
int lk_debug_info_find(struct lk_debug_info *info, uint64_t address, const char *symbol, struct lk_arena *texts,
                       struct lk_source_location locations[LK_MAX_INLINED]);

#endif
