/*
 * A program may test a weak reference to learn whether there is an MPI or an HDF5, or whether it has some function.
 * The loader binds such a reference to our export. Where no library stands behind that, the reference is set to null,
 * as it would be without us.
 */
#include "base/symbols.h"
#include "base/system.h"
#include "core/loader/library_hooks.h"
#include "core/loader/loaded_objects.h"

#include <sys/mman.h>
#include <unistd.h>

/* The pages that the loader made read-only after relocating them. */
struct relro_pages {
    uintptr_t start, end;
};

static bool is_weak_reference_to_wrapper(const ElfW(Sym) * symbol, const char *names)
{
    return ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF &&
           lk_library_hooks_for(names + symbol->st_name);
}

/* This runs for every object in every process, so it avoids the relocations, which are far more numerous. */
static bool may_have_such_references(const struct link_map *object)
{
    const uint32_t *gnu_hash = lk_dynamic_pointer(object, DT_GNU_HASH);
    const ElfW(Sym) *symbols = lk_dynamic_pointer(object, DT_SYMTAB);
    const char *names = lk_dynamic_pointer(object, DT_STRTAB);
    /* Undefined symbols come before the first hashed one, but the linker does not count them if none is hashed. */
    if (!gnu_hash || gnu_hash[1] == 1)
        return true;
    for (size_t index = 1; symbols && names && index < gnu_hash[1]; index++)
        if (is_weak_reference_to_wrapper(&symbols[index], names))
            return true;
    return false;
}

static void clear_slot(void **slot, struct relro_pages relro, uintptr_t page_size)
{
    uintptr_t page = (uintptr_t)slot & -page_size;
    bool is_read_only = page >= relro.start && page < relro.end;
    if (is_read_only && LK_SYS(mprotect, page, page_size, PROT_READ | PROT_WRITE) < 0)
        return;
    *slot = NULL;
    if (is_read_only)
        LK_SYS(mprotect, page, page_size, PROT_READ);
}

static int clear_in_object(struct dl_phdr_info *info, size_t size __attribute__((unused)),
                           void *unused __attribute__((unused)))
{
    struct link_map object = {.l_addr = info->dlpi_addr};
    struct relro_pages relro = {0};
    uintptr_t page_size = (uintptr_t)getpagesize();
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        uintptr_t start = object.l_addr + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            object.l_ld = (ElfW(Dyn) *)start;
        else if (segment->p_type == PT_GNU_RELRO)
            relro = (struct relro_pages){start & -page_size, (start + segment->p_memsz) & -page_size};
    }
    if (!may_have_such_references(&object))
        return 0;
    for (struct lk_references reference = {.object = &object}; lk_references_next(&reference);)
        if (is_weak_reference_to_wrapper(&reference.symbols[reference.symbol_index], reference.names) &&
            *reference.slot && *reference.slot == lk_symbol_in(lk_own_object(), reference.name) &&
            !lk_find_symbol(reference.name))
            clear_slot(reference.slot, relro, page_size);
    return 0;
}

__attribute__((constructor)) void lk_clear_weak_references(void)
{
    dl_iterate_phdr(clear_in_object, NULL);
}
