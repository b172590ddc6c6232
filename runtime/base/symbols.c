#include "base/symbols.h"

#include "base/libc/fallbacks.h"

#include <link.h>
#include <stddef.h>
#include <stdint.h>

/* A symbol that only libc defines. */
#define LIBC_MARK "gnu_get_libc_version"

enum { HIDDEN_VERSION = 0x8000 };

/* The tables of one loaded object. */
struct symbol_tables {
    const ElfW(Sym) * table;
    const char *names;
    const uint16_t *versions;
    const uint32_t *gnu_hash, *elf_hash;
};

/* By its load address, since tools such as patchelf move the dynamic section without updating _DYNAMIC. */
const struct link_map *lk_own_object(void)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    const struct link_map *object = _r_debug.r_map;
    while (object && object->l_addr != (uintptr_t)__ehdr_start)
        object = object->l_next;
    return object;
}

const char *lk_library_name(void)
{
    const struct link_map *object = lk_own_object();
    return object ? object->l_name : "";
}

static struct symbol_tables symbols_of(const struct link_map *object)
{
    struct symbol_tables symbols = {0};
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        const void *at = lk_dynamic_address(object->l_addr, entry->d_un.d_ptr);
        switch (entry->d_tag) {
        case DT_SYMTAB: symbols.table = at; break;
        case DT_STRTAB: symbols.names = at; break;
        case DT_VERSYM: symbols.versions = at; break;
        case DT_GNU_HASH: symbols.gnu_hash = at; break;
        case DT_HASH: symbols.elf_hash = at; break;
        default: break;
        }
    }
    return symbols;
}

/* Whether the entry is the default definition of that name. */
static bool defines(const struct symbol_tables *symbols, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &symbols->table[index];
    const char *theirs = symbols->names + symbol->st_name;
    /* By hand: a sanitizer's strcmp cannot be called before the sanitizer has started. */
    while (*name && *name == *theirs)
        name++, theirs++;
    return *name == *theirs && symbol->st_shndx != SHN_UNDEF &&
           !(symbols->versions && (symbols->versions[index] & HIDDEN_VERSION));
}

/* The symbol's index, or 0. */
static uint32_t look_up(const struct symbol_tables *symbols, const char *name)
{
    if (!symbols->gnu_hash) {
        for (uint32_t index = 1; symbols->elf_hash && index < symbols->elf_hash[1]; index++)
            if (defines(symbols, index, name))
                return index;
        return 0;
    }
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint32_t bucket_count = symbols->gnu_hash[0], first_hashed = symbols->gnu_hash[1];
    const uint32_t *buckets = symbols->gnu_hash + 4 + symbols->gnu_hash[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = buckets[bucket_count + index - first_hashed];
        if ((link | 1) == (hash | 1) && defines(symbols, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

void *lk_symbol_in(const struct link_map *object, const char *name)
{
    struct symbol_tables symbols = symbols_of(object);
    uint32_t index = symbols.table && symbols.names ? look_up(&symbols, name) : 0;
    return index ? (void *)(object->l_addr + symbols.table[index].st_value) : NULL;
}

/* The first definition in `object` or a later one. If `companion` is given, the object must define that symbol too. */
static void *find_from(const struct link_map *object, const char *name, const char *companion)
{
    for (; object; object = object->l_next) {
        struct symbol_tables symbols = symbols_of(object);
        uint32_t index = symbols.table && symbols.names ? look_up(&symbols, name) : 0;
        if (!index || (companion && !look_up(&symbols, companion)))
            continue;
        void *address = (void *)(object->l_addr + symbols.table[index].st_value);
        return ELF64_ST_TYPE(symbols.table[index].st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
    }
    return NULL;
}

/* If the runtime was loaded by dlopen or as a library's dependency, libc comes before it, and is searched last. */
static void *find(const char *name, const char *companion)
{
    const struct link_map *own = lk_own_object();
    return find_from(own ? own->l_next : NULL, name, companion) ?: find_from(_r_debug.r_map, name, LIBC_MARK);
}

void *lk_find_symbol(const char *symbol)
{
    return find(symbol, NULL);
}

void *lk_find_libc_symbol(const char *symbol)
{
    return find(symbol, LIBC_MARK);
}

void *lk_find_global_symbol(const char *symbol)
{
    return find_from(_r_debug.r_map, symbol, NULL);
}

void *lk_resolve(void **cache, const char *symbol)
{
    void *address = lk_find_symbol(symbol) ?: lk_fallback_for(symbol);
    __atomic_store_n(cache, address, __ATOMIC_RELAXED);
    return address ?: lk_failing_function(symbol);
}
