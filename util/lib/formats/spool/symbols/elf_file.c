/* The file is read and not mapped, since a build may cut it short meanwhile. No size in it is trusted. */
#include "formats/spool/symbols/elf_file.h"

#include "base/order.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* Sorting the symbols costs as much as that many searches through all of them. */
enum { LOOKUPS_BEFORE_SORTING = 64, MAX_ALIASES = 16, MAX_NAME = 1 << 16 };

/* Replaces the contents of `bytes` with a part of the file, or with nothing if it lacks that part. */
static void read_part(const struct lk_elf_file *file, uint64_t offset, uint64_t size, struct lk_buffer *bytes)
{
    struct stat status;
    bytes->size = 0;
    if (!size || fstat(file->fd, &status) || offset > (uint64_t)status.st_size ||
        size > (uint64_t)status.st_size - offset)
        return;
    void *room = lk_buffer_room(bytes, size);
    if (room && pread(file->fd, room, size, (off_t)offset) == (ssize_t)size)
        bytes->size = size;
}

static void read_build_id(struct lk_elf_file *file, const Elf64_Phdr *segment)
{
    struct lk_buffer notes = {0};
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    read_part(file, segment->p_offset, MIN(segment->p_filesz, MAX_NAME), &notes);
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes.size;) {
        const Elf64_Nhdr *note = (const void *)(notes.bytes + at);
        size_t content = at + roundup(sizeof *note + note->n_namesz, alignment);
        at = content + roundup((size_t)note->n_descsz, alignment);
        if (at <= notes.size && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0)
            for (size_t i = 0; i < MIN(note->n_descsz, sizeof file->build_id / 2); i++)
                snprintf(file->build_id + 2 * i, sizeof "00", "%02x", notes.bytes[content + i]);
    }
    lk_buffer_free(&notes);
}

static void read_segments(struct lk_elf_file *file, const Elf64_Ehdr *header, const struct stat *status)
{
    struct lk_buffer segments = {0};
    read_part(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), &segments);
    file->fingerprint =
        lk_binary_fingerprint((uint64_t)status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                              segments.bytes ?: (const uint8_t *)"", segments.size);
    LK_EACH(const Elf64_Phdr, segment, segments)
        if (segment->p_type == PT_NOTE && !*file->build_id)
            read_build_id(file, segment);
    lk_buffer_free(&segments);
}

static void read_sections(struct lk_elf_file *file, const Elf64_Ehdr *header)
{
    struct lk_buffer table = {0}, names = {0};
    read_part(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), &table);
    const Elf64_Shdr *sections = LK_ITEMS(table, Elf64_Shdr);
    size_t count = LK_ITEM_COUNT(table, Elf64_Shdr);
    if (header->e_shstrndx < count)
        read_part(file, sections[header->e_shstrndx].sh_offset, sections[header->e_shstrndx].sh_size, &names);
    bool has_names = lk_buffer_add(&names, "", 1);
    LK_EACH(const Elf64_Shdr, section, table) {
        const char *name = has_names && section->sh_name < names.size ? (char *)names.bytes + section->sh_name : "";
        if (section->sh_link < count && !file->has_all_symbols &&
            (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM)) {
            file->symbol_table = *section;
            file->symbol_names = sections[section->sh_link];
            file->has_all_symbols = section->sh_type == SHT_SYMTAB;
        }
        file->has_debug_info |=
            section->sh_type != SHT_NOBITS && (strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0);
        if (strcmp(name, ".gnu_debuglink") == 0)
            file->debug_link = *section;
    }
    lk_buffer_free(&table);
    lk_buffer_free(&names);
}

const char *lk_elf_open(struct lk_elf_file *file, const char *path)
{
    static const char *const not_a_binary = "it is not a program or a library";
    struct stat status;
    Elf64_Ehdr header;
    *file = (struct lk_elf_file){.fd = -1};
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return not_a_binary;
    if ((file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) < 0 || fstat(file->fd, &status))
        return strerror(errno);
    if (pread(file->fd, &header, sizeof header, 0) != sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return not_a_binary;
    read_segments(file, &header, &status);
    read_sections(file, &header);
    return NULL;
}

void lk_elf_close(struct lk_elf_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    lk_buffer_free(&file->functions);
    *file = (struct lk_elf_file){.fd = -1};
}

char *lk_elf_string(const struct lk_elf_file *file, const Elf64_Shdr *section, uint64_t offset, struct lk_arena *texts)
{
    for (size_t size = 256; size <= MAX_NAME && offset < section->sh_size; size *= 16) {
        char *text = lk_arena_alloc(texts, size);
        ssize_t got =
            text ? pread(file->fd, text, MIN(size, section->sh_size - offset), (off_t)(section->sh_offset + offset))
                 : 0;
        if (got > 0 && memchr(text, '\0', (size_t)got))
            return *text ? text : NULL;
    }
    return NULL;
}

static void read_functions(struct lk_elf_file *file)
{
    size_t kept = 0;
    read_part(file, file->symbol_table.sh_offset, file->symbol_table.sh_size, &file->functions);
    LK_EACH(const Elf64_Sym, symbol, file->functions)
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF && symbol->st_size)
            LK_ITEMS(file->functions, Elf64_Sym)[kept++] = *symbol;
    file->functions.size = kept * sizeof(Elf64_Sym);
}

static int by_address(const void *left, const void *right)
{
    const Elf64_Sym *a = left, *b = right;
    return LK_COMPARE(a->st_value, b->st_value);
}

/* Of the names of one function, a global one is the best known. The order of names settles the rest. */
static bool is_better(const Elf64_Sym *symbol, const Elf64_Sym *best)
{
    bool is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
    return !best || (LK_COMPARE(ELF64_ST_BIND(best->st_info) == STB_LOCAL, is_local)
                         ?: LK_COMPARE(symbol->st_name, best->st_name)) > 0;
}

static const char *without_suffixes(char *name)
{
    static const char *const suffixes[] = {".cold", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", "@"};
    for (size_t i = 0; name && i < sizeof suffixes / sizeof *suffixes; i++) {
        char *suffix = strstr(name + 1, suffixes[i]);
        if (suffix)
            *suffix = '\0';
    }
    return name;
}

const char *lk_elf_function_at(struct lk_elf_file *file, uint64_t address, struct lk_arena *texts)
{
    if (!file->lookups)
        read_functions(file);
    if (++file->lookups == LOOKUPS_BEFORE_SORTING)
        LK_SORT(file->functions, Elf64_Sym, by_address);
    const Elf64_Sym *functions = LK_ITEMS(file->functions, Elf64_Sym), *best = NULL;
    size_t first = 0, end = LK_ITEM_COUNT(file->functions, Elf64_Sym);
    if (file->lookups >= LOOKUPS_BEFORE_SORTING) {
        end = LK_LOWER_BOUND(i, 0, end, functions[i].st_value <= address);
        first = end - MIN(end, MAX_ALIASES);
    }
    /* In a stripped object, the nearest symbol is usually another function's. */
    for (size_t i = first; i < end; i++)
        if (address - functions[i].st_value < functions[i].st_size && is_better(&functions[i], best))
            best = &functions[i];
    return best ? without_suffixes(lk_elf_string(file, &file->symbol_names, best->st_name, texts)) : NULL;
}
