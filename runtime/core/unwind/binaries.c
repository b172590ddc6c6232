#include "core/unwind/binaries.h"

#include "core/process.h"
#include "format/hash.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>

/* The list may lead in a circle while another thread changes it. */
enum { MAX_LOADED = 1 << 14 };

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

uint32_t lk_find_build_id(uintptr_t base, const ElfW(Phdr) * notes, const uint8_t **bytes)
{
    const uint8_t *at = (const uint8_t *)(base + notes->p_vaddr), *end = at + notes->p_filesz;
    size_t alignment = notes->p_align == 8 ? 8 : 4;
    while (at + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const void *)at;
        const uint8_t *content = at + roundup(sizeof *note + note->n_namesz, alignment);
        at = content + roundup((size_t)note->n_descsz, alignment);
        if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0) {
            *bytes = content;
            return note->n_descsz;
        }
    }
    return 0;
}

struct lk_address_range lk_binary_segment(const struct lk_binary *binary, uintptr_t address, unsigned flags)
{
    for (const ElfW(Phdr) *header = binary->headers; header < binary->headers + binary->header_count; header++) {
        uintptr_t start = binary->base + header->p_vaddr;
        if (header->p_type == PT_LOAD && (header->p_flags & flags) == flags && address - start < header->p_filesz)
            return (struct lk_address_range){start, start + header->p_filesz};
    }
    return (struct lk_address_range){0, 0};
}

static bool is_mapped(const struct lk_binary *binary, const ElfW(Phdr) * header)
{
    uintptr_t start = binary->base + header->p_vaddr;
    return start + header->p_filesz <= lk_binary_segment(binary, start, PF_R).end;
}

static uint64_t content_of(const struct lk_binary *binary)
{
    uint64_t hash = lk_hash(binary->headers, binary->header_count * sizeof *binary->headers, binary->base);
    return lk_hash(binary->build_id ?: (const uint8_t *)"", binary->build_id_size, hash);
}

/* Completes a binary from its program headers. False unless they are those of `loaded`, and cover the address. */
LK_CHECKS_FOR_RACES static bool describe(struct lk_binary *binary, uintptr_t address)
{
    const ElfW(Phdr) *end = binary->headers + binary->header_count;
    bool is_loaded = false;
    binary->span = (struct lk_address_range){UINTPTR_MAX, 0};
    for (const ElfW(Phdr) *header = binary->headers; header < end; header++) {
        uintptr_t start = binary->base + header->p_vaddr;
        is_loaded |= header->p_type == PT_DYNAMIC && start == (uintptr_t)binary->loaded->l_ld;
        if (header->p_type == PT_LOAD)
            binary->span = (struct lk_address_range){MIN(binary->span.start, start),
                                                     MAX(binary->span.end, start + header->p_memsz)};
    }
    if (!is_loaded || !lk_range_holds(binary->span, address))
        return false;
    for (const ElfW(Phdr) *header = binary->headers; header < end; header++) {
        if (header->p_type == PT_GNU_EH_FRAME && is_mapped(binary, header))
            binary->frame_table = (const uint8_t *)(binary->base + header->p_vaddr);
        else if (header->p_type == PT_NOTE && !binary->build_id && is_mapped(binary, header))
            binary->build_id_size = lk_find_build_id(binary->base, header, &binary->build_id);
    }
    binary->content = content_of(binary);
    binary->identity = binary->content ^ lk_name_id(binary->loaded->l_name);
    return true;
}

/* The last library that begins before the address. */
LK_CHECKS_FOR_RACES static const struct link_map *library_before(uintptr_t address)
{
    const struct link_map *best = NULL, *library = _r_debug.r_map->l_next;
    uintptr_t best_base = 0, checked_page = 0;
    for (int i = 0; library && i < MAX_LOADED; i++, library = library->l_next) {
        uintptr_t first = (uintptr_t)library / LK_SMALLEST_PAGE, last = (uintptr_t)(library + 1) / LK_SMALLEST_PAGE;
        if ((first != checked_page || last != first) && !lk_is_readable(library, sizeof *library))
            break;
        checked_page = first;
        uintptr_t base = library->l_addr;
        if (base <= address && base > best_base)
            best = library, best_base = base;
    }
    return best;
}

/* A library begins with its ELF header. */
LK_CHECKS_FOR_RACES static bool find_library(struct lk_binary *binary, uintptr_t address)
{
    const struct link_map *library = library_before(address);
    const ElfW(Ehdr) *start = library ? (const ElfW(Ehdr) *)library->l_addr : NULL;
    bool is_ours = start == &__ehdr_start;
    if (!start || (uintptr_t)start % LK_SMALLEST_PAGE || (!is_ours && !lk_is_readable(start, sizeof *start)) ||
        memcmp(start->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    *binary = (struct lk_binary){library, (uintptr_t)start, .header_count = start->e_phnum, .is_ours = is_ours,
                                 .headers = (const ElfW(Phdr) *)((uintptr_t)start + start->e_phoff)};
    size_t size = binary->header_count * sizeof *binary->headers;
    if ((start->e_phoff > LK_SMALLEST_PAGE - MIN(size, LK_SMALLEST_PAGE) && !lk_is_readable(binary->headers, size)) ||
        !describe(binary, address))
        return false;
    binary->is_libc = strcmp(basename(library->l_name), "libc.so.6") == 0;
    return true;
}

static bool find_program(struct lk_binary *binary, uintptr_t address)
{
    const struct link_map *program = _r_debug.r_map;
    *binary = (struct lk_binary){program, program->l_addr, .headers = (const ElfW(Phdr) *)getauxval(AT_PHDR),
                                 .header_count = (uint32_t)getauxval(AT_PHNUM), .is_program = true};
    return describe(binary, address);
}

static bool is_permanent(const struct lk_binary *binary)
{
    return binary->is_program || binary->is_ours || binary->is_libc;
}

/* libc and libraries with RTLD_DEEPBIND unload others without passing our dlclose. */
static bool is_still_there(const struct lk_binary *binary)
{
    return !binary->may_be_unloaded &&
           lk_is_readable(binary->headers, binary->header_count * sizeof *binary->headers) &&
           lk_is_readable(binary->build_id, binary->build_id_size) && content_of(binary) == binary->content;
}

struct lk_binary *lk_binary_at(struct lk_binary **known, uintptr_t address)
{
    struct lk_binary found, *binary;
    for (binary = *known; binary; binary = binary->next)
        if (lk_range_holds(binary->span, address) && (is_permanent(binary) || is_still_there(binary)))
            return binary;
    if (!_r_debug.r_map || (!find_program(&found, address) && !find_library(&found, address)))
        return NULL;
    for (binary = *known; binary && binary->identity != found.identity;)
        binary = binary->next;
    if (binary) {
        binary->loaded = found.loaded;
        binary->may_be_unloaded = false;
    } else if ((binary = lk_heap_alloc(sizeof *binary))) {
        found.next = *known;
        *(*known = binary) = found;
    }
    return binary;
}
