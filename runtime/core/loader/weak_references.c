/*
 * A program may test a weak reference to learn whether there is an MPI or an HDF5, or whether it has some function.
 * The loader binds such a reference to our export. Where no library stands behind that, the reference is set to null,
 * as it would be without us.
 */
#include "base/symbols.h"
#include "core/loader/library_hooks.h"
#include "core/loader/loaded_objects.h"
#include "core/loader/relro.h"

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

static int clear_in_object(struct dl_phdr_info *info, size_t size __attribute__((unused)),
                           void *unused __attribute__((unused)))
{
    struct link_map object = {.l_addr = info->dlpi_addr};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
        if (segment->p_type == PT_DYNAMIC)
            object.l_ld = (ElfW(Dyn) *)(object.l_addr + segment->p_vaddr);
    if (!may_have_such_references(&object))
        return 0;
    for (struct lk_references reference = {.object = &object}; lk_references_next(&reference);)
        if (is_weak_reference_to_wrapper(&reference.symbols[reference.symbol_index], reference.names) &&
            *reference.slot && *reference.slot == lk_symbol_in(lk_own_object(), reference.name) &&
            !lk_find_symbol(reference.name))
            lk_rebind(reference.slot, NULL, object.l_addr, info->dlpi_phdr, info->dlpi_phnum);
    return 0;
}

__attribute__((constructor)) void lk_clear_weak_references(void)
{
    dl_iterate_phdr(clear_in_object, NULL);
}
