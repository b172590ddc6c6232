/*
 * The loader searches the global scope first: the program, the libraries that it started with, and those opened with
 * RTLD_GLOBAL. Then it searches the local scope: the library whose dlopen brought the caller in, and that library's
 * dependencies, breadth first. dlsym tells us the first; the second is worked out from the DT_NEEDED entries.
 */
#include "core/loader/binding.h"

#include "core/loader/loaded_objects.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SCOPE = 256, VERSION_INDEX_MASK = 0x7fff };

/* A candidate is a library behind us that defines the query's symbol and its marker. */
struct search {
    const struct lk_binding_query *query;
    size_t candidates;
    const struct link_map *global; /* The first candidate in the global scope, or NULL. */
    struct lk_binding found;
};

__thread const void *lk_last_searched_handle;

static bool is_behind_us(const struct link_map *object)
{
    const struct link_map *own = lk_own_object();
    while ((object = object->l_prev) && object != own)
        continue;
    return object;
}

static bool is_candidate(const struct lk_binding_query *query, const struct link_map *object)
{
    return object && lk_symbol_in(object, query->symbol) && (!query->marker || lk_symbol_in(object, query->marker)) &&
           is_behind_us(object);
}

/* The first candidate that was loaded after `object`, or NULL. */
static const struct link_map *next_candidate(const struct lk_binding_query *query, const struct link_map *object)
{
    while (object && (object = object->l_next) && !is_candidate(query, object))
        continue;
    return object;
}

static const struct link_map *candidate_with(const struct lk_binding_query *query, const ElfW(Dyn) * dynamic)
{
    const struct link_map *object = dynamic ? lk_own_object() : NULL;
    while ((object = next_candidate(query, object)) && object->l_ld != dynamic)
        continue;
    return object;
}

static const char *soname_of(const struct link_map *object)
{
    uintptr_t offset = lk_dynamic_value(object, DT_SONAME);
    return offset ? (const char *)lk_dynamic_pointer(object, DT_STRTAB) + offset : object->l_name;
}

/* Whether a name from a DT_NEEDED entry refers to this object. */
static bool has_name(const struct link_map *object, const char *name)
{
    return strcmp(name, soname_of(object)) == 0 || strcmp(name, object->l_name) == 0 ||
           strcmp(name, basename(object->l_name)) == 0;
}

static const struct link_map *object_named(const char *name)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && !has_name(object, name))
        object = object->l_next;
    return object;
}

static bool needs(const struct link_map *user, const struct link_map *library)
{
    const char *names = lk_dynamic_pointer(user, DT_STRTAB);
    for (const ElfW(Dyn) *entry = user->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && has_name(library, names + entry->d_un.d_val))
            return true;
    return false;
}

/* The program or the library named in the dlopen that loaded an object. A dependency is loaded after its first user. */
static const struct link_map *root_of(const struct link_map *object)
{
    for (const struct link_map *user = _r_debug.r_map; user && user != object;) {
        bool has_loaded_it = needs(user, object);
        object = has_loaded_it ? user : object;
        user = has_loaded_it ? _r_debug.r_map : user->l_next;
    }
    return object;
}

/* The first candidate among `root` and its dependencies, or NULL. */
static const struct link_map *search_dependencies(const struct lk_binding_query *query, const struct link_map *root)
{
    const struct link_map *queue[MAX_SCOPE] = {root};
    if (is_candidate(query, root))
        return root;
    for (size_t head = 0, count = 1; head < count; head++) {
        const char *names = lk_dynamic_pointer(queue[head], DT_STRTAB);
        for (const ElfW(Dyn) *entry = queue[head]->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
            const struct link_map *needed = entry->d_tag == DT_NEEDED ? object_named(names + entry->d_un.d_val) : NULL;
            size_t place = 0;
            while (needed && place < count && queue[place] != needed)
                place++;
            if (place == count && is_candidate(query, needed))
                return needed;
            if (place == count && count < MAX_SCOPE)
                queue[count++] = needed;
        }
    }
    return NULL;
}

/* If the caller asks for a version of the symbol: the library that it was linked with for that version. */
static const struct link_map *library_by_version(const struct link_map *caller, size_t symbol_index)
{
    const uint16_t *versions = lk_dynamic_pointer(caller, DT_VERSYM);
    const ElfW(Verneed) *file = versions && symbol_index ? lk_dynamic_pointer(caller, DT_VERNEED) : NULL;
    for (; file; file = file->vn_next ? (const void *)((const char *)file + file->vn_next) : NULL) {
        const ElfW(Vernaux) *version = (const void *)((const char *)file + file->vn_aux);
        for (int i = 0; i < file->vn_cnt; i++, version = (const void *)((const char *)version + version->vna_next))
            if (version->vna_other == (versions[symbol_index] & VERSION_INDEX_MASK))
                return object_named((const char *)lk_dynamic_pointer(caller, DT_STRTAB) + file->vn_file);
    }
    return NULL;
}

/*
 * Whether the loader has bound some reference of the caller's to `library` although `rival` defines that name too.
 * That happens if `rival` entered the global scope only after the caller was loaded.
 */
static bool was_preferred(const struct link_map *caller, const struct link_map *library, const struct link_map *rival)
{
    for (struct lk_references references = {.object = caller}; lk_references_next(&references);) {
        void *target = lk_symbol_in(library, references.name);
        if (target && memcmp(references.slot, &target, sizeof target) == 0 && lk_symbol_in(rival, references.name))
            return true;
    }
    return false;
}

static const struct link_map *search_scopes(const struct search *search, const struct link_map *caller)
{
    const struct lk_binding_query *query = search->query;
    const struct link_map *global = search->global;
    if (!caller)
        return global;
    /* A definition without a version satisfies any reference, but one of another version does not. */
    const struct link_map *versioned = library_by_version(caller, lk_reference_to(caller, query->symbol));
    if (is_candidate(query, versioned) && (!global || lk_dynamic_value(global, DT_VERDEF)))
        return versioned;
    const struct link_map *local = search_dependencies(query, root_of(caller));
    return global && (!local || local == global || !was_preferred(caller, local, global)) ? global : local;
}

/* After a tail call, the true caller is probably the object in which dlsym has just found a function. */
static const struct link_map *guess(const struct search *search)
{
    const struct lk_binding_query *query = search->query;
    /* A handle is the address of the loader's entry, but may have been closed since. */
    const struct link_map *caller = _r_debug.r_map;
    while (caller && caller != lk_last_searched_handle)
        caller = caller->l_next;
    return search_scopes(search, caller) ?: candidate_with(query, query->likely) ?: next_candidate(query, lk_own_object());
}

static void count_candidates(void *argument)
{
    struct search *search = argument;
    for (const struct link_map *object = lk_own_object(); (object = next_candidate(search->query, object));)
        if (!search->candidates++)
            search->found.library = object;
}

static void choose_in_scope(void *argument)
{
    struct search *search = argument;
    search->found = (struct lk_binding){search_scopes(search, lk_object_at(search->query->caller)), LK_BINDING_SCOPE};
}

static void choose(void *argument)
{
    struct search *search = argument;
    const struct lk_binding_query *query = search->query;
    const struct link_map *caller = lk_object_at(query->caller), *by_handle = candidate_with(query, query->by_handle);
    bool is_linked = caller && (lk_reference_to(caller, query->symbol) || search_dependencies(query, caller));
    /* Code that was linked with none of the libraries has used a pointer, or called a plugin that made a tail call. */
    search->found = (struct lk_binding){is_linked ? search_scopes(search, caller) : by_handle, LK_BINDING_SCOPE};
    if (!search->found.library)
        search->found = (struct lk_binding){guess(search), LK_BINDING_GUESS};
}

/* Only the loader knows which objects are global. Asking it costs the program a pending message of dlerror's. */
static void find_global(struct search *search)
{
    int saved_errno = errno;
    void *address = LK_LIBC(dlsym)(RTLD_NEXT, search->query->marker ?: search->query->symbol);
    const struct link_map *object = address ? lk_object_at((uintptr_t)address) : NULL;
    if (!address)
        dlerror();
    search->global = is_candidate(search->query, object) ? object : NULL;
    errno = saved_errno;
}

struct lk_binding lk_binding_of(const struct lk_binding_query *query)
{
    struct search search = {query, .found.reason = LK_BINDING_ONLY};
    lk_with_objects_locked(count_candidates, &search);
    if (search.candidates > 1) {
        find_global(&search);
        lk_with_objects_locked(choose, &search);
    }
    return search.found;
}

const struct link_map *lk_library_in_scope(uintptr_t caller, const char *symbol)
{
    struct search search = {.query = &(struct lk_binding_query){.caller = caller, .symbol = symbol}};
    find_global(&search);
    lk_with_objects_locked(choose_in_scope, &search);
    return search.found.library;
}

/* Entries are never removed, so a reader needs no lock. Two threads may add one key; the later entry hides the other.
 */
void lk_binding_cache_put(struct lk_binding_cache *cache, uint64_t key, uintptr_t value)
{
    int saved_errno = errno;
    struct lk_cached_binding *entry = lk_binding_cache_find(cache, key), **bucket = lk_binding_bucket(cache, key);
    if (entry) {
        __atomic_store_n(&entry->value, value, __ATOMIC_RELEASE);
    } else if ((entry = malloc(sizeof *entry))) {
        *entry = (struct lk_cached_binding){key, value, __atomic_load_n(bucket, __ATOMIC_ACQUIRE)};
        while (!__atomic_compare_exchange_n(bucket, &entry->next, entry, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            continue;
    }
    errno = saved_errno;
}

void lk_binding_cache_clear(struct lk_binding_cache *cache)
{
    for (size_t i = 0; i < LK_BINDING_BUCKETS; i++)
        for (struct lk_cached_binding *entry = __atomic_load_n(&cache->buckets[i], __ATOMIC_ACQUIRE); entry;
             entry = entry->next)
            __atomic_store_n(&entry->value, 0, __ATOMIC_RELAXED);
}
