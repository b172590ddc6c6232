#include "core/loader/loaded_objects.h"

#include "base/relaxed.h"
#include "base/symbols.h"
#include "core/lifetime/packer.h"
#include "core/unwind/binaries.h"

#include <stdio.h>
#include <string.h>

struct address_search {
    uintptr_t address;
    struct lk_loaded *description; /* NULL if it is not wanted. */
    const struct link_map *object;
};

struct locked_work {
    void (*work)(void *);
    void *argument;
};

static void read_build_id(struct lk_loaded *object, const ElfW(Phdr) * segment)
{
    const uint8_t *bytes;
    size_t size = lk_find_build_id(object->base, segment, &bytes);
    for (size_t i = 0; i < size && size <= sizeof object->build_id / 2; i++)
        sprintf(object->build_id + 2 * i, "%02hhx", bytes[i]);
}

static const struct link_map *object_with(const ElfW(Dyn) * dynamic)
{
    const struct link_map *object = dynamic ? _r_debug.r_map : NULL;
    while (object && object->l_ld != dynamic)
        object = object->l_next;
    return object;
}

static int match_address(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *argument)
{
    struct address_search *search = argument;
    const ElfW(Phdr) *end = info->dlpi_phdr + info->dlpi_phnum, *segment = info->dlpi_phdr;
    while (segment < end &&
           (segment->p_type != PT_LOAD || search->address - info->dlpi_addr - segment->p_vaddr >= segment->p_memsz))
        segment++;
    if (segment == end)
        return 0;
    struct lk_loaded found = {info->dlpi_name, info->dlpi_addr, .is_program = !*info->dlpi_name};
    for (segment = info->dlpi_phdr; segment < end; segment++) {
        if (segment->p_type == PT_DYNAMIC)
            found.dynamic = (const void *)(found.base + segment->p_vaddr);
        else if (segment->p_type == PT_NOTE && search->description)
            read_build_id(&found, segment);
    }
    found.is_ours = found.dynamic == lk_own_object()->l_ld;
    if (search->description)
        *search->description = found;
    else
        search->object = object_with(found.dynamic);
    return 1;
}

struct lk_loaded lk_loaded_at(uintptr_t address)
{
    struct lk_loaded description = {.name = "<ANONYMOUS>"};
    lk_packer_note_code_addresses();
    dl_iterate_phdr(match_address, &(struct address_search){address, &description, NULL});
    return description;
}

bool lk_loaded_defines(const struct lk_loaded *object, const char *symbol)
{
    return lk_symbol_in(&(struct link_map){.l_addr = object->base, .l_ld = (ElfW(Dyn) *)object->dynamic}, symbol);
}

const struct link_map *lk_object_at(uintptr_t address)
{
    struct address_search search = {.address = address};
    dl_iterate_phdr(match_address, &search);
    return search.object;
}

/* The start of glibc's struct dl_find_object, and room for the rest. */
struct found_object {
    uint64_t flags;
    void *start, *end;
    const struct link_map *object;
    uint64_t rest[12];
};

/*
 * Another thread may be freeing entries of the loader's list, by dlclose or in a dlopen that fails. Since glibc 2.35,
 * the loader has a search that is safe against that. Before, the walk stops as early as it can: code lies below its
 * object's dynamic section, and the entries that come and go are the last.
 */
const struct link_map *lk_object_holding(uintptr_t address)
{
    static void *cache;
    int (*find)(void *, struct found_object *) = LK_LOAD_RELAXED(cache) ?: lk_find_libc_symbol("_dl_find_object");
    struct found_object found;
    LK_STORE_RELAXED(cache, (void *)find);
    if (find)
        return find((void *)address, &found) == 0 ? found.object : NULL;
    const struct link_map *object = _r_debug.r_map;
    while (object && (address < object->l_addr || address >= (uintptr_t)object->l_ld))
        object = object->l_next;
    return object;
}

bool lk_is_loaded(const ElfW(Dyn) * dynamic)
{
    return object_with(dynamic);
}

static int run_once(struct dl_phdr_info *info __attribute__((unused)), size_t size __attribute__((unused)),
                    void *argument)
{
    const struct locked_work *locked = argument;
    locked->work(locked->argument);
    return 1;
}

/* dl_iterate_phdr holds the loader's lock, which is recursive, while it calls back. */
void lk_with_objects_locked(void (*work)(void *), void *argument)
{
    dl_iterate_phdr(run_once, &(struct locked_work){work, argument});
}

uintptr_t lk_dynamic_value(const struct link_map *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

const void *lk_dynamic_pointer(const struct link_map *object, ElfW(Sxword) tag)
{
    uintptr_t stored = lk_dynamic_value(object, tag);
    return stored ? lk_dynamic_address(object->l_addr, stored) : NULL;
}

/* Moves on to the relocations of data, then to those of calls. Returns false after both. */
static bool begin_next_table(struct lk_references *references)
{
    static const ElfW(Sxword) tags[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    const struct link_map *object = references->object;
    if (references->tables_begun == 2)
        return false;
    const ElfW(Sxword) *table = tags[references->tables_begun++];
    references->symbols = lk_dynamic_pointer(object, DT_SYMTAB);
    references->names = lk_dynamic_pointer(object, DT_STRTAB);
    references->end = references->next = lk_dynamic_pointer(object, table[0]);
    if (references->next)
        references->end += lk_dynamic_value(object, table[1]) / sizeof *references->next;
    return references->symbols && references->names;
}

bool lk_references_next(struct lk_references *references)
{
    do {
        while (references->next < references->end) {
            const ElfW(Rela) *relocation = references->next++;
            if ((references->symbol_index = ELF64_R_SYM(relocation->r_info))) {
                references->name = references->names + references->symbols[references->symbol_index].st_name;
                references->slot = (void **)(references->object->l_addr + relocation->r_offset);
                return true;
            }
        }
    } while (begin_next_table(references));
    return false;
}

size_t lk_reference_to(const struct link_map *object, const char *symbol)
{
    for (struct lk_references references = {.object = object}; lk_references_next(&references);)
        if (strcmp(references.name, symbol) == 0)
            return references.symbol_index;
    return 0;
}

bool lk_is_defined_before_us(const char *symbol)
{
    for (const struct link_map *object = _r_debug.r_map, *own = lk_own_object(); object != own; object = object->l_next)
        if (lk_symbol_in(object, symbol))
            return true;
    return false;
}
