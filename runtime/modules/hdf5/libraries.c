#include "modules/hdf5/libraries.h"

#include "base/system.h"
#include "core/loaded_objects.h"
#include "core/process.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define MARK "H5get_libversion"

enum { MAX_LIBRARIES = 63, CALLERS = 512, PAGE_BITS = 12, NUMBER_BITS = 8, OLDEST = 1010003, TOO_NEW = 3000000 };

struct search {
    uintptr_t caller;
    const char *symbol;
    struct lk_h5_library *found;
    bool is_certain;
};

static struct lk_h5_library libraries[MAX_LIBRARIES];
static size_t library_count;

/* A page of code, and in the low bits one more than the number of the library that it calls. */
static uint64_t callers[CALLERS];

/* A call whose return address says nothing, as after a jump, is taken to go where the thread's last one went. */
static __thread struct lk_h5_library *latest __attribute__((tls_model("initial-exec")));

static const char *name_of(enum lk_h5_function function)
{
#define NAME(name, action, first) #name,
    /* No pointers, which every process would have to relocate as it starts. */
    static const char names[][sizeof "H5Oopen_by_idx_async"] = {LK_H5_WRAPPED(NAME)};
    return names[function];
}

static const struct link_map *after_us(void)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && object->l_ld != _DYNAMIC)
        object = object->l_next;
    return object ? object->l_next : NULL;
}

/* Another tool that was preloaded after us still gets its turn. */
static void *next_definition(const struct link_map *library, const char *symbol)
{
    for (const struct link_map *object = after_us(); object; object = object->l_next) {
        void *address = lk_symbol_in(object, symbol);
        if (object == library || (address && !lk_symbol_in(object, MARK) && lk_symbol_in(library, MARK)))
            return address;
    }
    return NULL;
}

static void describe(struct lk_h5_library *library, const struct link_map *object)
{
    *library = (struct lk_h5_library){.object = {.l_addr = object->l_addr, .l_ld = object->l_ld}, .version = "?"};
    for (int function = 0; function < LK_H5_FUNCTION_COUNT; function++)
        library->next[function] = next_definition(object, name_of(function));
    bool is_complete = true;
#define FIND(type, name, parameters) library->api.name = lk_symbol_in(object, #name);
#define REQUIRE(type, name, parameters) is_complete &= library->api.name != NULL;
    LK_H5_NEEDED(FIND)
    LK_H5_OPTIONAL(FIND)
    LK_H5_NEEDED(REQUIRE)
    library->is_supported = is_complete && (library->api.H5Oget_info3 || library->api.H5Oget_info2);
}

/* Asking starts HDF5, which must not happen under the loader's lock. */
static void check_version(struct lk_h5_library *library)
{
    int (*get_version)(unsigned *, unsigned *, unsigned *) = lk_symbol_in(&library->object, MARK);
    unsigned major, minor, release;
    if (!get_version || get_version(&major, &minor, &release) < 0) {
        library->is_supported = false;
        return;
    }
    snprintf(library->version, sizeof library->version, "%u.%u.%u", major, minor, release);
    uint64_t number = (major * UINT64_C(1000) + minor) * 1000 + release;
    library->is_supported &= number >= OLDEST && number < TOO_NEW;
}

static struct lk_h5_library *library_of(const struct link_map *object)
{
    struct lk_h5_library *unused = library_count < MAX_LIBRARIES ? &libraries[library_count] : NULL;
    for (struct lk_h5_library *library = libraries; library < libraries + library_count; library++) {
        if (library->object.l_ld == object->l_ld)
            return library;
        unused = library->object.l_ld ? unused : library;
    }
    if (unused)
        describe(unused, object);
    library_count += unused == &libraries[library_count];
    return unused;
}

static const struct link_map *object_at(uintptr_t address)
{
    const ElfW(Dyn) *dynamic = lk_loaded_at(address).dynamic;
    const struct link_map *object = dynamic ? _r_debug.r_map : NULL;
    while (object && object->l_ld != dynamic)
        object = object->l_next;
    return object;
}

static uintptr_t dynamic_value(const struct link_map *object, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = object->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader relocates these in place, unless the section is read-only. */
static const void *dynamic_address(const struct link_map *object, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(object, tag);
    return (const void *)(value && value < object->l_addr ? value + object->l_addr : value);
}

/* The surest sign: where the loader has bound the caller's other references to HDF5. */
static const struct link_map *bound_library(const struct link_map *caller, ElfW(Sxword) table, ElfW(Sxword) size)
{
    const ElfW(Rela) *entries = dynamic_address(caller, table);
    const ElfW(Sym) *symbols = dynamic_address(caller, DT_SYMTAB);
    const char *names = dynamic_address(caller, DT_STRTAB);
    for (size_t i = 0, count = entries ? dynamic_value(caller, size) / sizeof *entries : 0; i < count; i++) {
        const char *name = names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name;
        if (strncmp(name, "H5", 2) != 0)
            continue;
        uintptr_t target;
        memcpy(&target, (const void *)(caller->l_addr + entries[i].r_offset), sizeof target);
        const struct link_map *object = object_at(target);
        if (object && lk_symbol_in(object, MARK) && (uintptr_t)lk_symbol_in(object, name) == target)
            return object;
    }
    return NULL;
}

static bool is_needed_by(const struct link_map *caller, const struct link_map *library)
{
    const char *names = dynamic_address(caller, DT_STRTAB), *own_names = dynamic_address(library, DT_STRTAB);
    uintptr_t own_name = dynamic_value(library, DT_SONAME);
    const char *name = own_name ? own_names + own_name : basename(library->l_name);
    for (const ElfW(Dyn) *entry = caller->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(basename(names + entry->d_un.d_val), name) == 0)
            return true;
    return false;
}

/* Runs under the loader's lock, which keeps the objects in place and guards `libraries`. */
static int choose(struct dl_phdr_info *info __attribute__((unused)), size_t size __attribute__((unused)), void *context)
{
    struct search *search = context;
    const struct link_map *caller = object_at(search->caller), *chosen = NULL, *first = NULL, *recent = NULL;
    if (caller)
        chosen = bound_library(caller, DT_RELA, DT_RELASZ) ?: bound_library(caller, DT_JMPREL, DT_PLTRELSZ);
    size_t candidates = 0;
    for (const struct link_map *object = after_us(); !chosen && object; object = object->l_next) {
        if (!lk_symbol_in(object, search->symbol))
            continue;
        bool is_hdf5 = lk_symbol_in(object, MARK);
        chosen = object == caller || (caller && is_hdf5 && is_needed_by(caller, object)) ? object : NULL;
        recent = latest && latest->object.l_ld == object->l_ld ? object : recent;
        first = !first || (is_hdf5 && !candidates) ? object : first;
        candidates += is_hdf5;
    }
    search->is_certain = chosen || candidates == 1;
    chosen = chosen ?: recent ?: first;
    search->found = chosen ? library_of(chosen) : NULL;
    return 1;
}

static __attribute__((noinline)) struct lk_h5_library *learn(uintptr_t caller, enum lk_h5_function function)
{
    int saved_errno = errno;
    struct search search = {.caller = caller, .symbol = name_of(function)};
    dl_iterate_phdr(choose, &search);
    if (search.found && *search.found->version == '?')
        check_version(search.found);
    uint64_t page = caller >> PAGE_BITS;
    if (search.found && search.is_certain)
        __atomic_store_n(&callers[page % CALLERS], page << NUMBER_BITS | (uint64_t)(search.found - libraries + 1),
                         __ATOMIC_RELEASE);
    errno = saved_errno;
    return search.found;
}

struct lk_h5_library *lk_h5_library_for(uintptr_t caller, enum lk_h5_function function)
{
    uint64_t page = caller >> PAGE_BITS, entry = __atomic_load_n(&callers[page % CALLERS], __ATOMIC_ACQUIRE);
    return latest = LK_LIKELY(entry >> NUMBER_BITS == page) ? &libraries[(uint8_t)entry - 1] : learn(caller, function);
}

static int forget_unloaded(struct dl_phdr_info *info __attribute__((unused)), size_t size __attribute__((unused)),
                           void *context __attribute__((unused)))
{
    for (size_t i = 0; i < CALLERS; i++)
        __atomic_store_n(&callers[i], 0, __ATOMIC_RELAXED);
    for (struct lk_h5_library *library = libraries; library < libraries + library_count; library++) {
        const struct link_map *object = after_us();
        while (object && object->l_ld != library->object.l_ld)
            object = object->l_next;
        if (!object)
            library->object.l_ld = NULL;
    }
    return 1;
}

/* A plugin can take its HDF5 away with it, and the next can be loaded at the same address. */
LK_WRAPPER(int, dlclose, (void *handle))
{
    int result = LK_REAL(dlclose)(handle);
    if (__atomic_load_n(&library_count, __ATOMIC_RELAXED))
        dl_iterate_phdr(forget_unloaded, NULL);
    return result;
}

struct lk_h5_known *lk_h5_lock(struct lk_h5_library *library)
{
    uint64_t epoch = lk_process.unforked->epoch;
    while (__atomic_exchange_n(&library->lock, epoch, __ATOMIC_ACQUIRE) == epoch)
        LK_SYS(sched_yield, 0);
    /* The parent's maps may have been in the middle of a change, so they are not even freed. */
    if (LK_UNLIKELY(library->known.epoch != epoch))
        library->known = (struct lk_h5_known){.epoch = epoch};
    return &library->known;
}

struct lk_h5_hush lk_h5_hush(const struct lk_h5_api *api)
{
    struct lk_h5_hush hush = {.is_v2 = true};
    if (api->H5Eget_num(LK_H5_DEFAULT) > 0)
        hush.stack = api->H5Eget_current_stack();
    api->H5Eauto_is_v2(LK_H5_DEFAULT, &hush.is_v2);
    if (hush.is_v2) {
        api->H5Eget_auto2(LK_H5_DEFAULT, &hush.handler, &hush.context);
        api->H5Eset_auto2(LK_H5_DEFAULT, NULL, NULL);
    } else {
        api->H5Eget_auto1(&hush.handler, &hush.context);
        api->H5Eset_auto1(NULL, NULL);
    }
    return hush;
}

void lk_h5_unhush(const struct lk_h5_api *api, const struct lk_h5_hush *hush)
{
    if (hush->is_v2)
        api->H5Eset_auto2(LK_H5_DEFAULT, hush->handler, hush->context);
    else
        api->H5Eset_auto1(hush->handler, hush->context);
    if (hush->stack > 0)
        api->H5Eset_current_stack(hush->stack);
    else
        api->H5Eclear2(LK_H5_DEFAULT);
}
