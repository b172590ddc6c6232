#include "formats/spool/symbols/symbols.h"

#include <stddef.h>

#ifdef LK_WITHOUT_LIBDW

struct lk_symbols *lk_symbols_open(const char *path __attribute__((unused)),
                                   const char *build_id __attribute__((unused)), const char **why)
{
    *why = "lekha was built without elfutils";
    return NULL;
}

struct lk_source_location lk_symbols_find(struct lk_symbols *symbols __attribute__((unused)),
                                          uint64_t address __attribute__((unused)))
{
    return (struct lk_source_location){0};
}

void lk_symbols_close(struct lk_symbols *symbols __attribute__((unused)))
{
}

#else

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(dwfl_begin) X(dwfl_end) X(dwfl_report_elf) X(dwfl_report_end) X(dwfl_build_id_find_debuginfo) \
    X(dwfl_module_build_id) X(dwfl_module_addrinfo) X(dwfl_module_addrdie) X(dwfl_module_nextcu) \
    X(dwarf_haspc) X(dwarf_getsrc_die) X(dwarf_linesrc) X(dwarf_lineno) X(dwarf_getscopes) X(dwarf_tag) \
    X(dwarf_attr_integrate) X(dwarf_formstring)
/* clang-format on */
#define FIELD(name) typeof(name) *name;
#define FIND(name) dw.is_loaded &= library && (dw.name = dlsym(library, #name));

static struct {
    FUNCTIONS(FIELD)
    Dwfl_Callbacks callbacks;
    bool is_loaded;
} dw;

static char *(*cxa_demangle)(const char *name, char *buffer, size_t *size, int *status);

struct lk_symbols {
    Dwfl *session;
    Dwfl_Module *module;
    char *demangled, *path;
};

static void load_libdw(void)
{
    void *library = dlopen(LK_LIBDW_SONAME, RTLD_LAZY);
    dw.is_loaded = true;
    FUNCTIONS(FIND)
    /* The standard search would ask debuginfod servers, and a job would end only when they had answered. */
    dw.callbacks.find_debuginfo = dw.dwfl_build_id_find_debuginfo;
}

static void load_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
    cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
}

static bool has_build_id(Dwfl_Module *module, const char *hex)
{
    const unsigned char *bytes;
    GElf_Addr where;
    int size = dw.dwfl_module_build_id(module, &bytes, &where);
    for (int i = 0; i < size; i++, hex += 2) {
        char pair[3];
        snprintf(pair, sizeof pair, "%02x", bytes[i]);
        if (strncmp(pair, hex, 2) != 0)
            return false;
    }
    return !*hex;
}

struct lk_symbols *lk_symbols_open(const char *path, const char *build_id, const char **why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_libdw);
    struct lk_symbols *symbols = dw.is_loaded ? calloc(1, sizeof *symbols) : NULL;
    int fd = symbols ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0) {
        *why = dw.is_loaded ? strerror(errno) : LK_LIBDW_SONAME " cannot be loaded";
    } else if (!(symbols->session = dw.dwfl_begin(&dw.callbacks)) ||
               !(symbols->module = dw.dwfl_report_elf(symbols->session, path, path, fd, 0, true))) {
        close(fd);
        *why = "it is not a program or a library";
    } else if (dw.dwfl_report_end(symbols->session, NULL, NULL) ||
               (build_id && !has_build_id(symbols->module, build_id))) {
        *why = "it has changed since the run";
    } else {
        return symbols;
    }
    lk_symbols_close(symbols);
    return NULL;
}

/* Clang writes no .debug_aranges, so the compilation units may have to be searched one by one. */
static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dw.dwfl_module_addrdie(module, address, bias);
    if (unit && dw.dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dw.dwfl_module_nextcu(module, unit, bias));)
        if (dw.dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

static const char *string_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dw.dwarf_formstring(dw.dwarf_attr_integrate(entry, name, &attribute));
}

static bool is_mangled(const char *name)
{
    return name && strncmp(name, "_Z", 2) == 0;
}

/* Only a mangled name has the classes and parameters; a static function has that in the symbol table alone. */
static const char *function_in(Dwarf_Die *unit, Dwarf_Addr address, const char *symbol)
{
    Dwarf_Die *scopes = NULL;
    const char *name = NULL;
    for (int i = 0, count = dw.dwarf_getscopes(unit, address, &scopes); !name && i < count; i++) {
        int tag = dw.dwarf_tag(&scopes[i]);
        if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
            continue;
        name = string_attribute(&scopes[i], DW_AT_linkage_name);
        if (!is_mangled(name))
            name = tag == DW_TAG_subprogram && is_mangled(symbol) ? symbol : string_attribute(&scopes[i], DW_AT_name);
    }
    free(scopes);
    return name ?: symbol;
}

static void find_line(struct lk_symbols *symbols, Dwarf_Die *unit, Dwarf_Addr address,
                      struct lk_source_location *location)
{
    Dwarf_Line *line = dw.dwarf_getsrc_die(unit, address);
    if (!line || dw.dwarf_lineno(line, &location->line) || location->line <= 0)
        return;
    location->file = dw.dwarf_linesrc(line, NULL, NULL);
    const char *folder = string_attribute(unit, DW_AT_comp_dir);
    char *path;
    if (location->file && *location->file != '/' && folder && *folder == '/' &&
        asprintf(&path, "%s/%s", folder, location->file) > 0)
        location->file = symbols->path = path;
}

static void free_last_result(struct lk_symbols *symbols)
{
    free(symbols->demangled);
    free(symbols->path);
    symbols->demangled = symbols->path = NULL;
}

struct lk_source_location lk_symbols_find(struct lk_symbols *symbols, uint64_t address)
{
    free_last_result(symbols);
    GElf_Off within;
    GElf_Sym symbol;
    const char *name = dw.dwfl_module_addrinfo(symbols->module, address, &within, &symbol, NULL, NULL, NULL);
    /* In a stripped object, the nearest symbol is usually another function's. */
    struct lk_source_location location = {.function = name && within < symbol.st_size ? name : NULL};
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = find_unit(symbols->module, address, &bias);
    if (unit) {
        location.function = function_in(unit, address - bias, location.function);
        find_line(symbols, unit, address - bias, &location);
    }
    if (is_mangled(location.function)) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, load_demangler);
        symbols->demangled = cxa_demangle ? cxa_demangle(location.function, NULL, NULL, NULL) : NULL;
        location.function = symbols->demangled ?: location.function;
    }
    return location;
}

void lk_symbols_close(struct lk_symbols *symbols)
{
    if (!symbols)
        return;
    free_last_result(symbols);
    dw.dwfl_end(symbols->session);
    free(symbols);
}

#endif
