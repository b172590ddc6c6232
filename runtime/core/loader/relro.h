/* Changing what the loader has bound a reference to. */
#ifndef LK_CORE_LOADER_RELRO_H
#define LK_CORE_LOADER_RELRO_H

#include "base/system.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* `base` and the program headers are those of the slot's object. The loader may have made the slot read-only. */
static inline void lk_rebind(void **slot, void *value, uintptr_t base, const ElfW(Phdr) * headers, size_t count)
{
    uintptr_t page_size = (uintptr_t)getpagesize(), page = (uintptr_t)slot & -page_size;
    bool is_read_only = false;
    for (const ElfW(Phdr) *segment = headers; segment < headers + count; segment++) {
        uintptr_t start = base + segment->p_vaddr;
        is_read_only |= segment->p_type == PT_GNU_RELRO && page >= (start & -page_size) &&
                        page < ((start + segment->p_memsz) & -page_size);
    }
    if (is_read_only && LK_SYS(mprotect, page, page_size, PROT_READ | PROT_WRITE) < 0)
        return;
    *slot = value;
    if (is_read_only)
        LK_SYS(mprotect, page, page_size, PROT_READ);
}

#endif
