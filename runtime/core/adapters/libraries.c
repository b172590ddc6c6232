#include "core/adapters/libraries.h"

#include "base/system.h"
#include "core/loader/binding.h"
#include "core/loader/loaded_objects.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ADAPTERS = 4 };

/* The argument and result of the functions that run under the loader's lock. */
struct library_search {
    struct lk_adapter *adapter;
    const struct link_map *object;
    struct lk_library *found;
};

struct definition_search {
    const struct link_map *library;
    const char *symbol, *marker;
    const struct link_map *found;
};

static struct lk_adapter *adapters[MAX_ADAPTERS];
static unsigned adapter_count;

/* From a page of code to the library that it calls. */
static struct lk_binding_cache libraries_by_caller[MAX_ADAPTERS] LK_LARGE;

/* If a call's return address says nothing, as after a tail call, it goes where the thread's last call went. */
static __thread struct lk_library *last_called[MAX_ADAPTERS] __attribute__((tls_model("initial-exec")));

/* A plugin can take its library away with it, and the next can be loaded at the same address. */
static void forget_unloaded(void *unused __attribute__((unused)))
{
    for (unsigned i = 0; i < adapter_count; i++) {
        if (adapters[i]->libraries)
            lk_binding_cache_clear(&libraries_by_caller[i]);
        for (struct lk_library *library = adapters[i]->libraries; library; library = library->next)
            if (!lk_is_loaded(library->object.l_ld))
                library->object.l_ld = NULL;
    }
}

static void forget_bindings(void)
{
    lk_with_objects_locked(forget_unloaded, NULL);
}

void lk_adapter_register(struct lk_adapter *adapter)
{
    if (adapter_count == MAX_ADAPTERS)
        __builtin_trap();
    adapter->number = adapter_count;
    adapters[adapter_count++] = adapter;
    adapter->hooks.forget_bindings = forget_bindings;
    lk_library_hooks_register(&adapter->hooks);
}

/* Of the objects that define a wrapped name but not the marker, a tool is global, and a plugin's library is not. */
static bool is_tool(const struct link_map *object, const char *symbol)
{
    return object == lk_library_in_scope(0, symbol);
}

static void find_earlier_definition(void *argument)
{
    struct definition_search *search = argument;
    for (const struct link_map *object = lk_own_object()->l_next;
         object && object->l_ld != search->library->l_ld && !search->found; object = object->l_next)
        if (lk_symbol_in(object, search->symbol) && !lk_symbol_in(object, search->marker))
            search->found = object;
}

/* Another tool that was preloaded after us still gets its turn. */
void *lk_library_next(const struct lk_adapter *adapter, const struct lk_library *library, uintptr_t caller,
                      const char *symbol)
{
    struct definition_search search = {library ? &library->object : NULL, symbol, adapter->hooks.marker, NULL};
    if (library && lk_symbol_in(search.library, search.marker))
        lk_with_objects_locked(find_earlier_definition, &search);
    if (search.found && is_tool(search.found, symbol))
        return lk_symbol_in(search.found, symbol);
    void *own = library ? lk_symbol_in(search.library, symbol) : NULL;
    if (own)
        return own;
    struct lk_binding other = lk_binding_of(&(struct lk_binding_query){.caller = caller, .symbol = symbol});
    return other.library ? lk_symbol_in(other.library, symbol) : NULL;
}

static void find_or_add_library(void *argument)
{
    struct library_search *search = argument;
    struct lk_adapter *adapter = search->adapter;
    struct lk_library *unused = NULL;
    for (search->found = adapter->libraries; search->found; search->found = search->found->next) {
        if (search->found->object.l_ld == search->object->l_ld)
            return;
        unused = search->found->object.l_ld ? unused : search->found;
    }
    struct lk_library *next = unused ? unused->next : adapter->libraries;
    search->found = unused ? memset(unused, 0, adapter->library_size) : calloc(1, adapter->library_size);
    if (!search->found)
        return;
    search->found->object = (struct link_map){.l_addr = search->object->l_addr, .l_ld = search->object->l_ld};
    search->found->next = next;
    adapter->libraries = unused ? adapter->libraries : search->found;
}

/* Asking for the version may start the library, which must not happen under the loader's lock. */
static void check_version(const struct lk_adapter *adapter, struct lk_library *library)
{
    if (__atomic_load_n(&library->has_checked_version, __ATOMIC_ACQUIRE))
        return;
    library->is_known = lk_symbol_in(&library->object, adapter->hooks.marker) && adapter->examine(library);
    __atomic_store_n(&library->has_checked_version, true, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) struct lk_library *find_library(struct lk_adapter *adapter, uintptr_t caller,
                                                                 const char *symbol)
{
    int saved_errno = errno;
    const struct lk_library *latest = last_called[adapter->number];
    LK_STORE_RELAXED(adapter->hooks.has_bindings, true);
    struct lk_binding_query query = {caller, symbol, adapter->hooks.marker, LK_LOAD_RELAXED(adapter->hooks.by_handle),
                                     latest ? latest->object.l_ld : NULL};
    struct lk_binding binding = lk_binding_of(&query);
    if (!binding.library && adapter->spans_objects) {
        query.symbol = adapter->hooks.marker;
        binding = lk_binding_of(&query);
    }
    /* A library of another kind may use one of the names. */
    query.symbol = symbol;
    query.marker = NULL;
    struct lk_binding any = lk_binding_of(&query);
    bool is_other_kind =
        !binding.library || (!adapter->spans_objects && any.reason == LK_BINDING_SCOPE &&
                             !lk_symbol_in(any.library, adapter->hooks.marker) && !is_tool(any.library, symbol));
    bool holds_for_page = !is_other_kind && binding.reason != LK_BINDING_GUESS;
    struct library_search search = {adapter, is_other_kind ? any.library : binding.library, NULL};
    if (search.object)
        lk_with_objects_locked(find_or_add_library, &search);
    if (search.found)
        check_version(adapter, search.found);
    if (search.found && holds_for_page)
        lk_binding_cache_put(&libraries_by_caller[adapter->number], caller >> LK_CODE_PAGE_BITS,
                             (uintptr_t)search.found);
    errno = saved_errno;
    return search.found;
}

struct lk_library *lk_library_for(struct lk_adapter *adapter, uintptr_t caller, const char *symbol)
{
    struct lk_library *library =
        (void *)lk_binding_cache_get(&libraries_by_caller[adapter->number], caller >> LK_CODE_PAGE_BITS);
    if (LK_UNLIKELY(!library))
        library = find_library(adapter, caller, symbol);
    lk_last_searched_handle = NULL;
    return last_called[adapter->number] = library;
}

uint64_t lk_library_lock(struct lk_library *library)
{
    uint64_t epoch = lk_process.unforked->epoch;
    while (__atomic_exchange_n(&library->lock, epoch, __ATOMIC_ACQUIRE) == epoch)
        LK_SYS(sched_yield, 0);
    return epoch;
}

uint64_t lk_library_set_version(struct lk_library *library, unsigned major, unsigned minor, unsigned release)
{
    snprintf(library->version, sizeof library->version, "%u.%u.%u", major, minor, release);
    return LK_VERSION(major, minor, release);
}
