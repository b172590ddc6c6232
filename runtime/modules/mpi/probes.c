/*
 * A program may ask through a weak reference whether there is an MPI, or whether it has a function; and would find our
 * export. Where nothing stands behind that, the reference is set to null, as it would be without us.
 */
#include "base/system.h"
#include "core/loaded_objects.h"
#include "modules/mpi/call.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

struct tables {
    const ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash;
    const ElfW(Rela) * relocations;
    size_t relocation_count;
    uintptr_t guarded_start, guarded_end; /* The pages that the loader made read-only after relocating them. */
};

static void read_dynamic(struct tables *tables, uintptr_t base, const ElfW(Dyn) * entry)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        const void *at = lk_dynamic_address(base, entry->d_un.d_ptr);
        switch (entry->d_tag) {
        case DT_SYMTAB: tables->symbols = at; break;
        case DT_STRTAB: tables->names = at; break;
        case DT_GNU_HASH: tables->gnu_hash = at; break;
        case DT_RELA: tables->relocations = at; break;
        case DT_RELASZ: tables->relocation_count = entry->d_un.d_val / sizeof *tables->relocations; break;
        default: break;
        }
    }
}

static bool is_probe(const struct tables *tables, size_t index)
{
    const ElfW(Sym) *symbol = &tables->symbols[index];
    if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF)
        return false;
    const char *name = tables->names + symbol->st_name, *stem = name + (*name == 'P');
    return stem[0] == 'M' && stem[1] == 'P' && stem[2] == 'I' && stem[3] == '_' && !lk_find_symbol(name);
}

static void withdraw(const struct tables *tables, uintptr_t base, size_t index, uintptr_t page_size)
{
    const char *name = tables->names + tables->symbols[index].st_name;
    void *ours = lk_is_defined_before_us(name) ? NULL : lk_find_first_symbol(name);
    for (size_t i = 0; ours && i < tables->relocation_count; i++) {
        void **slot = (void **)(base + tables->relocations[i].r_offset);
        if (ELF64_R_SYM(tables->relocations[i].r_info) != index || *slot != ours)
            continue;
        uintptr_t page = (uintptr_t)slot & -page_size;
        bool is_guarded = page >= tables->guarded_start && page < tables->guarded_end;
        if (is_guarded && LK_SYS(mprotect, page, page_size, PROT_READ | PROT_WRITE) < 0)
            continue;
        *slot = NULL;
        if (is_guarded)
            LK_SYS(mprotect, page, page_size, PROT_READ);
    }
}

static int visit(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *unused __attribute__((unused)))
{
    struct tables tables = {0};
    uintptr_t base = info->dlpi_addr, page_size = (uintptr_t)getpagesize();
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        if (segment->p_type == PT_DYNAMIC) {
            read_dynamic(&tables, base, (const void *)(base + segment->p_vaddr));
        } else if (segment->p_type == PT_GNU_RELRO) {
            tables.guarded_start = (base + segment->p_vaddr) & -page_size;
            tables.guarded_end = (base + segment->p_vaddr + segment->p_memsz) & -page_size;
        }
    }
    /* Undefined symbols come before the hashed ones, but the linker does not count them if there are none of those. */
    if (!tables.gnu_hash || !tables.symbols || !tables.names || !tables.relocations)
        return 0;
    size_t count = tables.gnu_hash[1];
    for (size_t i = 0; tables.gnu_hash[1] == 1 && i < tables.relocation_count; i++)
        count = MAX(count, ELF64_R_SYM(tables.relocations[i].r_info) + 1);
    for (size_t index = 1; index < count; index++)
        if (is_probe(&tables, index))
            withdraw(&tables, base, index, page_size);
    return 0;
}

__attribute__((constructor)) void lk_mpi_answer_probes(void)
{
    dl_iterate_phdr(visit, NULL);
}
