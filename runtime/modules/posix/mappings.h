/*
 * The mappings of recorded files that are large, or through which the file can be changed. They are kept so that msync
 * finds its file, and so that their pages can be looked at as they end. The child of a fork keeps its parent's.
 */
#ifndef LK_MODULES_POSIX_MAPPINGS_H
#define LK_MODULES_POSIX_MAPPINGS_H

#include "modules/posix/account.h"

#pragma GCC visibility push(hidden)
extern uint32_t lk_live_mappings;
#pragma GCC visibility pop

/* If this is false, no address needs a look-up. Allocators may ask while they start. */
LK_INLINE bool lk_has_mappings(void)
{
    return LK_UNLIKELY(LK_LOAD_RELAXED(lk_live_mappings));
}

void lk_mapping_made(struct lk_file *file, uintptr_t address, size_t length, bool is_writable);

/* Call it while the range is still mapped. */
void lk_mappings_end(uintptr_t address, size_t length);

/* Call it after mremap has succeeded. */
void lk_mapping_moved(uintptr_t old_address, uintptr_t address, size_t length);

/* The file that is mapped at an address; NULL if that is not known. */
struct lk_file *lk_file_mapped_at(uintptr_t address);

#endif
