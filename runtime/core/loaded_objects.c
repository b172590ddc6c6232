#include "core/loaded_objects.h"

#include "base/symbols.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

struct search {
    uintptr_t address;
    struct lk_loaded found;
};

static void read_build_id(struct lk_loaded *object, const ElfW(Phdr) * segment)
{
    const char *at = (const char *)(object->base + segment->p_vaddr), *end = at + segment->p_filesz;
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    while (at + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const void *)at;
        const char *bytes = at + roundup(sizeof *note + note->n_namesz, alignment);
        at = bytes + roundup((size_t)note->n_descsz, alignment);
        if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0 && note->n_descsz <= sizeof object->build_id / 2)
            for (size_t i = 0; i < note->n_descsz; i++)
                sprintf(object->build_id + 2 * i, "%02hhx", bytes[i]);
    }
}

static int visit(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *argument)
{
    struct search *search = argument;
    const ElfW(Phdr) *end = info->dlpi_phdr + info->dlpi_phnum, *segment = info->dlpi_phdr;
    while (segment < end &&
           (segment->p_type != PT_LOAD || search->address - info->dlpi_addr - segment->p_vaddr >= segment->p_memsz))
        segment++;
    if (segment == end)
        return 0;
    struct lk_loaded *object = &search->found;
    *object = (struct lk_loaded){info->dlpi_name, info->dlpi_addr, .is_program = !*info->dlpi_name};
    for (segment = info->dlpi_phdr; segment < end; segment++) {
        if (segment->p_type == PT_DYNAMIC)
            object->dynamic = (const void *)(object->base + segment->p_vaddr);
        else if (segment->p_type == PT_NOTE)
            read_build_id(object, segment);
    }
    object->is_ours = object->dynamic == _DYNAMIC;
    return 1;
}

struct lk_loaded lk_loaded_at(uintptr_t address)
{
    struct search search = {address, {.name = "<ANONYMOUS>"}};
    dl_iterate_phdr(visit, &search);
    return search.found;
}

bool lk_loaded_defines(const struct lk_loaded *object, const char *symbol)
{
    return lk_symbol_in(&(struct link_map){.l_addr = object->base, .l_ld = (ElfW(Dyn) *)object->dynamic}, symbol);
}

static const struct link_map *first_definer(const char *symbol)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && !lk_symbol_in(object, symbol))
        object = object->l_next;
    return object;
}

void *lk_find_first_symbol(const char *symbol)
{
    const struct link_map *object = first_definer(symbol);
    return object ? lk_symbol_in(object, symbol) : NULL;
}

bool lk_is_defined_before_us(const char *symbol)
{
    const struct link_map *object = first_definer(symbol);
    return object && object->l_ld != _DYNAMIC;
}
