/*
 * hide-wrappers LIBRARY: hides the runtime's wrappers from linkers, but not from the loader.
 * runtime/core/lifetime/linked_start.c gives the reason.
 *
 * A library has a table with the version of each symbol, in which one bit says "do not link new programs to this".
 * The loader finds that table through the dynamic segment, and linkers find it by the type of its section. This writes
 * a second table, with the bit set for the wrappers, and moves the type to that one. The loader's tables stay as they
 * are.
 *
 * It runs on the machine that builds, and reads libraries for any 64-bit processor of the same byte order.
 */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HIDDEN = 0x8000, FIRST_VERSION = 2 };

static const char *path;
static FILE *file;
static char *library;
static size_t library_size;

static void require(int condition, const char *problem)
{
    if (condition)
        return;
    fprintf(stderr, "hide-wrappers: %s: %s\n", path, problem);
    exit(1);
}

static void read_library(void)
{
    require((file = fopen(path, "r+b")) && fseek(file, 0, SEEK_END) == 0, "cannot open it");
    library_size = (size_t)ftell(file);
    rewind(file);
    require((library = malloc(library_size)) && fread(library, library_size, 1, file) == 1, "cannot read it");
}

static void *bytes_at(size_t offset, size_t size)
{
    require(offset <= library_size && size <= library_size - offset, "it is cut short");
    return library + offset;
}

static void write_at(size_t offset, const void *bytes, size_t size)
{
    require(fseek(file, (long)offset, SEEK_SET) == 0 && fwrite(bytes, size, 1, file) == 1, "cannot write to it");
}

static void *contents(const Elf64_Shdr *section)
{
    return bytes_at(section->sh_offset, section->sh_size);
}

static Elf64_Half version_for_linkers(const Elf64_Sym *symbol, const char *name, Elf64_Half version)
{
    if (symbol->st_shndx == SHN_UNDEF || strncmp(name, "lekha_", strlen("lekha_")) == 0)
        return version;
    if (strcmp(name, "__libc_start_main") == 0)
        return VER_NDX_GLOBAL;
    return version == VER_NDX_GLOBAL ? HIDDEN | FIRST_VERSION : version;
}

int main(int argc, char **argv)
{
    path = argc == 2 ? argv[1] : "usage";
    require(argc == 2, "hide-wrappers LIBRARY");
    read_library();
    const Elf64_Ehdr *header = bytes_at(0, sizeof *header);
    require(memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_shentsize == sizeof(Elf64_Shdr) &&
                header->e_shstrndx < header->e_shnum,
            "not a 64-bit library of this machine's byte order");

    Elf64_Shdr *for_loader = NULL, *for_linkers = NULL;
    Elf64_Shdr *sections = bytes_at(header->e_shoff, header->e_shnum * sizeof *sections);
    const char *section_names = contents(&sections[header->e_shstrndx]);
    for (Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        if (strcmp(section_names + section->sh_name, ".gnu.version") == 0)
            for_loader = section;
        else if (strcmp(section_names + section->sh_name, ".lekha.link_versions") == 0)
            for_linkers = section;
    }
    require(for_loader && for_linkers, "it lacks the section .gnu.version or .lekha.link_versions");

    const Elf64_Shdr *symbol_table = &sections[for_loader->sh_link];
    const Elf64_Sym *symbols = contents(symbol_table);
    const char *names = contents(&sections[symbol_table->sh_link]);
    Elf64_Half *versions = contents(for_loader);
    for (size_t i = 0; i < for_loader->sh_size / sizeof *versions; i++)
        versions[i] = version_for_linkers(&symbols[i], names + symbols[i].st_name, versions[i]);

    require(for_linkers->sh_size >= for_loader->sh_size, "lk_link_versions has too little room for its symbols");
    for_linkers->sh_type = SHT_GNU_versym;
    for_linkers->sh_size = for_loader->sh_size;
    for_linkers->sh_link = for_loader->sh_link;
    for_linkers->sh_entsize = sizeof *versions;
    for_loader->sh_type = SHT_PROGBITS;
    write_at(for_linkers->sh_offset, versions, for_linkers->sh_size);
    write_at(header->e_shoff, sections, header->e_shnum * sizeof *sections);
    require(fclose(file) == 0, "cannot write to it");
    return 0;
}
