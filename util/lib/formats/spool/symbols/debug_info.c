/*
 * Only the compilation units that hold an address are read, and each of them once. libdwfl is not used, since it may
 * ask debuginfod servers, and a job would end only when they had answered.
 */
#include "formats/spool/symbols/debug_info.h"

#include <stddef.h>

#ifdef LK_WITHOUT_LIBDW

const char *lk_debug_info_load(void)
{
    return "lekha was built without elfutils";
}

struct lk_debug_info *lk_debug_info_open(int fd __attribute__((unused)))
{
    return NULL;
}

int lk_debug_info_find(struct lk_debug_info *info __attribute__((unused)), uint64_t address __attribute__((unused)),
                       const char *symbol __attribute__((unused)), struct lk_arena *texts __attribute__((unused)),
                       struct lk_source_location locations[LK_MAX_INLINED] __attribute__((unused)))
{
    return 0;
}

#else

#include "base/map.h"
#include "base/order.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(dwarf_begin) X(dwarf_new_oom_handler) X(dwarf_addrdie) X(dwarf_get_units) X(dwarf_cu_info) \
    X(dwarf_ranges) X(dwarf_haspc) X(dwarf_child) X(dwarf_siblingof) X(dwarf_tag) X(dwarf_getsrc_die) \
    X(dwarf_linesrc) X(dwarf_lineno) X(dwarf_getsrcfiles) X(dwarf_filesrc) X(dwarf_attr) X(dwarf_attr_integrate) \
    X(dwarf_formstring) X(dwarf_formudata) X(dwarf_dieoffset)
/* clang-format on */
#define FIELD(name) typeof(name) *name;
#define FIND(name) dw.is_loaded &= library && (dw.name = dlsym(library, #name));

enum { MAX_NESTING = 64 };

static struct {
    FUNCTIONS(FIELD)
    bool is_loaded;
} dw;

/* Some of the code of a compilation unit or a function. */
struct code_range {
    Dwarf_Addr start, end;
    Dwarf_Die entry;
};

struct lk_debug_info {
    Dwarf *dwarf;
    bool has_listed_units;
    struct lk_buffer units;  /* struct code_range. */
    struct lk_map functions; /* A buffer of struct code_range, by the offset of a unit. */
};

static void load_libdw(void)
{
    void *library = dlopen(LK_LIBDW_SONAME, RTLD_LAZY);
    dw.is_loaded = true;
    FUNCTIONS(FIND)
}

const char *lk_debug_info_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_libdw);
    return dw.is_loaded ? NULL : LK_LIBDW_SONAME " cannot be loaded";
}

/* libdw's own handler would run the exit handlers. */
static __attribute__((noreturn)) void end_without_memory(void)
{
    _exit(1);
}

struct lk_debug_info *lk_debug_info_open(int fd)
{
    struct lk_debug_info *info = calloc(1, sizeof *info);
    if (info && (info->dwarf = dw.dwarf_begin(fd, DWARF_C_READ))) {
        dw.dwarf_new_oom_handler(info->dwarf, end_without_memory);
        return info;
    }
    free(info);
    return NULL;
}

/* The linker leaves code that it has discarded at address 0. */
static void add_ranges(struct lk_buffer *ranges, Dwarf_Die *entry)
{
    struct code_range range = {.entry = *entry};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dw.dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;)
        if (range.start > 1 && range.start < range.end)
            lk_buffer_add(ranges, &range, sizeof range);
}

static int by_start(const void *left, const void *right)
{
    return LK_COMPARE(((const struct code_range *)left)->start, ((const struct code_range *)right)->start);
}

static bool find_range(const struct lk_buffer *sorted, Dwarf_Addr address, Dwarf_Die *entry)
{
    const struct code_range *ranges = LK_ITEMS(*sorted, struct code_range);
    size_t low = LK_LOWER_BOUND(i, 0, LK_ITEM_COUNT(*sorted, struct code_range), ranges[i].start <= address);
    if (!low || address >= ranges[low - 1].end)
        return false;
    *entry = ranges[low - 1].entry;
    return true;
}

/* Clang writes no .debug_aranges, so the units may have to be asked for their ranges. */
static bool find_unit(struct lk_debug_info *info, Dwarf_Addr address, Dwarf_Die *unit)
{
    if (dw.dwarf_addrdie(info->dwarf, address, unit) && dw.dwarf_haspc(unit, address) > 0)
        return true;
    if (!info->has_listed_units) {
        info->has_listed_units = true;
        for (Dwarf_CU *each = NULL; dw.dwarf_get_units(info->dwarf, each, &each, NULL, NULL, unit, NULL) == 0;)
            add_ranges(&info->units, unit);
        LK_SORT(info->units, struct code_range, by_start);
    }
    return find_range(&info->units, address, unit);
}

#define EACH_CHILD(child, parent) \
    for (int status = dw.dwarf_child(parent, &(child)); status == 0; status = dw.dwarf_siblingof(&(child), &(child)))

/* A function may lie in a namespace, a module, a class or another function. */
static void list_functions(struct lk_buffer *ranges, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    EACH_CHILD(child, parent)
    {
        int tag = dw.dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            add_ranges(ranges, &child);
        if (depth < MAX_NESTING &&
            (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
             tag == DW_TAG_lexical_block || tag == DW_TAG_class_type || tag == DW_TAG_structure_type))
            list_functions(ranges, &child, depth + 1);
    }
}

/* With -gsplit-dwarf, a unit's entries are in a file of their own. */
static Dwarf_Die entries_of(Dwarf_Die *unit)
{
    Dwarf_Die split = {0};
    uint8_t type = 0;
    dw.dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    return type == DW_UT_skeleton && split.addr ? split : *unit;
}

static bool find_function(struct lk_debug_info *info, Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die *function)
{
    size_t known = info->functions.keys.count;
    struct lk_buffer *ranges = LK_MAP_ENTRY(info->functions, struct lk_buffer, dw.dwarf_dieoffset(unit));
    if (ranges && info->functions.keys.count > known) {
        Dwarf_Die entries = entries_of(unit);
        list_functions(ranges, &entries, 0);
        LK_SORT(*ranges, struct code_range, by_start);
    }
    return ranges && find_range(ranges, address, function);
}

/* Moves a scope to the block or the inlined function directly inside it that holds the address. */
static bool enter_scope(Dwarf_Die *scope, Dwarf_Addr address)
{
    Dwarf_Die child;
    EACH_CHILD(child, scope)
    {
        int tag = dw.dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
             tag == DW_TAG_catch_block) &&
            dw.dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static const char *string_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dw.dwarf_formstring(dw.dwarf_attr_integrate(entry, name, &attribute));
}

/* Only a mangled name has the classes and parameters; a static function has that in the symbol table alone. */
static const char *name_of(Dwarf_Die *function, const char *symbol)
{
    const char *linked = string_attribute(function, DW_AT_linkage_name);
    return lk_is_mangled(linked)   ? linked
           : lk_is_mangled(symbol) ? symbol
                                   : string_attribute(function, DW_AT_name) ?: symbol;
}

static void set_line(struct lk_source_location *location, Dwarf_Die *unit, const char *file, int line,
                     struct lk_arena *texts)
{
    if (!file || line <= 0)
        return;
    const char *folder = *file == '/' ? NULL : string_attribute(unit, DW_AT_comp_dir);
    location->file = folder && *folder == '/' ? lk_arena_format(texts, "%s/%s", folder, file) : file;
    location->line = line;
}

/* Gives the caller of an inlined function the line of that call. */
static void set_call_line(struct lk_source_location *caller, Dwarf_Die *unit, Dwarf_Die *inlined,
                          struct lk_arena *texts)
{
    Dwarf_Die entries = entries_of(unit);
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dw.dwarf_formudata(dw.dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dw.dwarf_formudata(dw.dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
        dw.dwarf_getsrcfiles(&entries, &files, NULL) == 0)
        set_line(caller, unit, dw.dwarf_filesrc(files, file, NULL, NULL), (int)line, texts);
}

int lk_debug_info_find(struct lk_debug_info *info, uint64_t address, const char *symbol, struct lk_arena *texts,
                       struct lk_source_location locations[LK_MAX_INLINED])
{
    Dwarf_Die unit, scope;
    if (!find_unit(info, address, &unit))
        return 0;
    bool has_function = find_function(info, &unit, address, &scope);
    struct lk_source_location *last = locations;
    *last = (struct lk_source_location){.function = has_function ? name_of(&scope, symbol) : symbol};
    while (has_function && enter_scope(&scope, address)) {
        if (dw.dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        /* Past the bound, each function takes the place of the one that it is inlined in. */
        if (last + 1 < locations + LK_MAX_INLINED)
            set_call_line(last++, &unit, &scope, texts);
        *last = (struct lk_source_location){.function = name_of(&scope, NULL)};
    }
    Dwarf_Line *line = dw.dwarf_getsrc_die(&unit, address);
    int number;
    if (line && dw.dwarf_lineno(line, &number) == 0)
        set_line(last, &unit, dw.dwarf_linesrc(line, NULL, NULL), number, texts);
    return (int)(last - locations) + 1;
}

#endif
