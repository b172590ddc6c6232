#include "modules/hdf5/libraries.h"

#include "base/system.h"
#include "core/loader/binding.h"
#include "core/loader/library_hooks.h"
#include "core/loader/loaded_objects.h"
#include "core/process.h"

#include <errno.h>
#include <stdio.h>

/* HDF5 defines this, and tools that wrap HDF5 do not. */
#define MARKER "H5get_libversion"

/* A version is written as a number with three digits each for its minor and release parts. */
enum { MAX_LIBRARIES = 63, OLDEST_VERSION = 1010003, FIRST_UNKNOWN_VERSION = 3000000 };

/* The argument and result of find_or_add_library. */
struct library_search {
    const struct link_map *object;
    struct lk_h5_library *found;
};

/* The loader's lock guards these two. */
static struct lk_h5_library libraries[MAX_LIBRARIES];
static size_t library_count;

/* From a page of code to the library that it calls. */
static struct lk_binding_cache libraries_by_caller;

/* If a call's return address says nothing, as after a tail call, it goes where the thread's last call went. */
static __thread struct lk_h5_library *last_called __attribute__((tls_model("initial-exec")));

static const char *name_of(enum lk_h5_function function)
{
#define NAME(name, action, first) #name,
    /* No pointers, which every process would have to relocate as it starts. */
    static const char names[][sizeof "H5Oopen_by_idx_async"] = {LK_H5_WRAPPED(NAME)};
    return names[function];
}

/* A plugin can take its HDF5 away with it, and the next can be loaded at the same address. */
static void forget_unloaded(void *unused __attribute__((unused)))
{
    lk_binding_cache_clear(&libraries_by_caller);
    for (struct lk_h5_library *library = libraries; library < libraries + library_count; library++)
        if (!lk_is_loaded(library->object.l_ld))
            library->object.l_ld = NULL;
}

static void forget_bindings(void)
{
    lk_with_objects_locked(forget_unloaded, NULL);
}

static struct lk_library_hooks hooks = {
    .name = "HDF5",
    .prefixes = {"H5"},
    .marker = MARKER,
    .start_variables = {"HDF5_DEBUG"},
    .forget_bindings = forget_bindings,
};

LK_REGISTERS_HOOKS static void register_hooks(void)
{
    lk_library_hooks_register(&hooks);
}

/* Another tool that was preloaded after us still gets its turn. */
static void *next_definition(const struct link_map *library, const char *symbol)
{
    for (const struct link_map *object = lk_own_object()->l_next; object; object = object->l_next) {
        void *address = lk_symbol_in(object, symbol);
        if (object == library || (address && !lk_symbol_in(object, MARKER) && lk_symbol_in(library, MARKER)))
            return address;
    }
    return NULL;
}

static void find_functions(struct lk_h5_library *library, const struct link_map *object)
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

/* Asking for the version starts HDF5, which must not happen under the loader's lock. */
static void check_version(struct lk_h5_library *library)
{
    int (*get_version)(unsigned *, unsigned *, unsigned *) = lk_symbol_in(&library->object, MARKER);
    unsigned major, minor, release;
    if (!get_version || get_version(&major, &minor, &release) < 0) {
        library->is_supported = false;
        return;
    }
    snprintf(library->version, sizeof library->version, "%u.%u.%u", major, minor, release);
    uint64_t number = (major * UINT64_C(1000) + minor) * 1000 + release;
    library->is_supported &= number >= OLDEST_VERSION && number < FIRST_UNKNOWN_VERSION;
}

static void find_or_add_library(void *argument)
{
    struct library_search *search = argument;
    struct lk_h5_library *unused = library_count < MAX_LIBRARIES ? &libraries[library_count] : NULL;
    for (search->found = libraries; search->found < libraries + library_count; search->found++) {
        if (search->found->object.l_ld == search->object->l_ld)
            return;
        unused = search->found->object.l_ld ? unused : search->found;
    }
    if ((search->found = unused))
        find_functions(unused, search->object);
    library_count += unused == &libraries[library_count];
}

static __attribute__((noinline)) struct lk_h5_library *find_library(uintptr_t caller, enum lk_h5_function function)
{
    int saved_errno = errno;
    LK_STORE_RELAXED(hooks.has_bindings, true);
    struct lk_binding_query query = {caller, name_of(function), MARKER, LK_LOAD_RELAXED(hooks.by_handle),
                                     last_called ? last_called->object.l_ld : NULL};
    struct lk_binding binding = lk_binding_of(&query);
    bool holds_for_page = binding.library && binding.reason != LK_BINDING_GUESS;
    /* A library that is no HDF5 may use one of the names. */
    query.marker = NULL;
    struct library_search search = {binding.library ?: lk_binding_of(&query).library, NULL};
    if (search.object)
        lk_with_objects_locked(find_or_add_library, &search);
    if (search.found && *search.found->version == '?')
        check_version(search.found);
    if (search.found && holds_for_page)
        lk_binding_cache_put(&libraries_by_caller, caller >> LK_CODE_PAGE_BITS, (uintptr_t)search.found);
    errno = saved_errno;
    return search.found;
}

struct lk_h5_library *lk_h5_library_for(uintptr_t caller, enum lk_h5_function function)
{
    struct lk_h5_library *library = (void *)lk_binding_cache_get(&libraries_by_caller, caller >> LK_CODE_PAGE_BITS);
    last_called = LK_LIKELY(library) ? library : find_library(caller, function);
    lk_last_searched_handle = NULL;
    return last_called;
}

struct lk_h5_tables *lk_h5_lock(struct lk_h5_library *library)
{
    uint64_t epoch = lk_process.unforked->epoch;
    while (__atomic_exchange_n(&library->lock, epoch, __ATOMIC_ACQUIRE) == epoch)
        LK_SYS(sched_yield, 0);
    /* The parent's maps may have been in the middle of a change, so they are not even freed. */
    if (LK_UNLIKELY(library->tables.epoch != epoch))
        library->tables = (struct lk_h5_tables){.epoch = epoch};
    return &library->tables;
}

struct lk_h5_error_state lk_h5_suppress_errors(const struct lk_h5_api *api)
{
    struct lk_h5_error_state errors = {.is_v2 = true};
    if (api->H5Eget_num(LK_H5_DEFAULT) > 0)
        errors.stack = api->H5Eget_current_stack();
    api->H5Eauto_is_v2(LK_H5_DEFAULT, &errors.is_v2);
    if (errors.is_v2) {
        api->H5Eget_auto2(LK_H5_DEFAULT, &errors.handler, &errors.context);
        api->H5Eset_auto2(LK_H5_DEFAULT, NULL, NULL);
    } else {
        api->H5Eget_auto1(&errors.handler, &errors.context);
        api->H5Eset_auto1(NULL, NULL);
    }
    return errors;
}

void lk_h5_restore_errors(const struct lk_h5_api *api, const struct lk_h5_error_state *errors)
{
    if (errors->is_v2)
        api->H5Eset_auto2(LK_H5_DEFAULT, errors->handler, errors->context);
    else
        api->H5Eset_auto1(errors->handler, errors->context);
    if (errors->stack > 0)
        api->H5Eset_current_stack(errors->stack);
    else
        api->H5Eclear2(LK_H5_DEFAULT);
}
