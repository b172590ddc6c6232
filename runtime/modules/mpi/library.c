#include "modules/mpi/library.h"

#include "core/loader/binding.h"
#include "core/loader/library_hooks.h"
#include "core/loader/loaded_objects.h"
#include "core/spool/spool.h"
#include "modules/mpi/call.h"

#include <errno.h>
#include <string.h>

/* Tools define PMPI_Init too, and stubs define MPI_Comm_rank, but only a real library defines this. */
#define MARKER "PMPI_Comm_rank"

enum { SOME_ERROR_CLASS = 15 };

/* An adapter that was not built is a null weak symbol. */
__attribute__((weak, visibility("hidden"))) void lk_mpi_install_openmpi(void), lk_mpi_install_mpich(void);

typedef void installer(void);

uintptr_t lk_mpi_destinations[2 * LK_MPI_FUNCTION_COUNT];

/* By page of the caller and entry: the destinations of the names that several libraries define. */
static struct lk_binding_cache destinations_by_caller;

static struct link_map profiled; /* Its l_ld is NULL before one is chosen, and after that one is unloaded. */
static bool has_adapter, has_seen_init;
static const ElfW(Dyn) * last_initialised;

/* Stubs and tools count too. */
static bool has_several_libraries(void)
{
    int count = 0;
    for (const struct link_map *object = lk_own_object()->l_next; object; object = object->l_next)
        count += lk_symbol_in(object, "MPI_Init") != NULL;
    return count > 1;
}

static void forget_destinations(void)
{
    for (size_t entry = 0; entry < LK_COUNT_OF(lk_mpi_destinations); entry++)
        LK_STORE_RELAXED(lk_mpi_destinations[entry], 0);
    lk_binding_cache_clear(&destinations_by_caller);
    if (has_several_libraries())
        lk_mpi_forget_recent_sites();
    if (profiled.l_ld && !lk_is_loaded(profiled.l_ld))
        profiled.l_ld = NULL;
}

/* A direct call of PMPI_Name is not counted, so only the functions that are always wrapped need to reach us. */
static bool is_unprofiled_name(const char *name)
{
    for (unsigned function = 0; function <= LK_MPI_LAST_ALWAYS_WRAPPED; function++)
        if (strcmp(name, lk_mpi_entry_name(2 * function + 1)) == 0)
            return false;
    return *name == 'P';
}

static void check_for_unseen_init(void);

static struct lk_library_hooks hooks = {
    .name = "MPI",
    .prefixes = {"MPI_", "PMPI_"},
    .marker = MARKER,
    /* Outdated spellings of a setting of MPICH's and of Open MPI's, which both still look for. */
    .start_variables = {"MPIR_PARAM_ASYNC_PROGRESS", "OMPI_MCA_ompi_mpi_param_check"},
    .forget_bindings = forget_destinations,
    .is_unprofiled_name = is_unprofiled_name,
    .before_unloading = check_for_unseen_init,
};

LK_REGISTERS_HOOKS static void register_hooks(void)
{
    lk_library_hooks_register(&hooks);
}

static int missing_function(void)
{
    return SOME_ERROR_CLASS;
}

static struct lk_binding binding_of(const char *symbol, uintptr_t caller, const ElfW(Dyn) * likely)
{
    LK_STORE_RELAXED(hooks.has_bindings, true);
    return lk_binding_of(&(struct lk_binding_query){caller, symbol, NULL, LK_LOAD_RELAXED(hooks.by_handle), likely});
}

/* The MPI library that a call ends in, given the object that gets it next; NULL if that is a stub. */
static const struct link_map *library_behind(const struct link_map *next, uintptr_t caller)
{
    if (!next || lk_symbol_in(next, MARKER))
        return next;
    return lk_library_in_scope(caller, MARKER) ?: lk_library_in_scope((uintptr_t)next->l_ld, MARKER);
}

static uintptr_t cache_key(unsigned entry, uintptr_t caller)
{
    return caller >> LK_CODE_PAGE_BITS << LK_CODE_PAGE_BITS | entry;
}

static __attribute__((noinline)) uintptr_t work_out_destination(unsigned entry, uintptr_t caller)
{
    const char *symbol = lk_mpi_entry_name(entry);
    struct lk_binding next = binding_of(symbol, caller, LK_LOAD_RELAXED(last_initialised));
    if (!next.library)
        return (uintptr_t)missing_function | LK_MPI_UNPROFILED;
    const struct link_map *library = library_behind(next.library, caller);
    uintptr_t destination = (uintptr_t)lk_symbol_in(next.library, symbol);
    if (!library || library->l_ld != profiled.l_ld)
        destination |= LK_MPI_UNPROFILED;
    if (next.reason == LK_BINDING_ONLY)
        LK_STORE_RELAXED(lk_mpi_destinations[entry], destination);
    else if (next.reason == LK_BINDING_SCOPE)
        lk_binding_cache_put(&destinations_by_caller, cache_key(entry, caller), destination);
    return next.reason == LK_BINDING_GUESS ? destination | LK_MPI_GUESSED : destination;
}

uintptr_t lk_mpi_find_destination(unsigned entry, uintptr_t caller)
{
    _Static_assert(2 * LK_MPI_FUNCTION_COUNT <= 1 << LK_CODE_PAGE_BITS, "an entry must fit below the page's number");
    return lk_binding_cache_get(&destinations_by_caller, cache_key(entry, caller))
               ?: work_out_destination(entry, caller);
}

void *lk_mpi_resolve(void **cache, const char *symbol, bool is_variable)
{
    /* If the program uses a library's variable, the loader moves it into the program. */
    void *address = is_variable ? lk_symbol_in(_r_debug.r_map, symbol) : NULL;
    address = address ?: lk_symbol_in(&profiled, symbol);
    /* Some MPIs are split over several libraries. */
    const struct link_map *other = address ? NULL : lk_library_in_scope((uintptr_t)profiled.l_ld, symbol);
    address = other ? lk_symbol_in(other, symbol) : address;
    LK_STORE_RELAXED(*cache, address);
    return address ?: (void *)missing_function;
}

/* The standard ABI of MPI 5 has other handles and another status than the library's native one. */
static bool has_standard_abi(const struct link_map *library)
{
    int (*get_version)(int *, int *) = lk_symbol_in(library, "PMPI_Abi_get_version"), major = -1, minor = -1;
    return get_version && get_version(&major, &minor) == 0 && major > 0;
}

/* NULL if this build has no adapter for the library. Each ABI's mpi.h names a symbol that the other lacks. */
static installer *adapter_for(const struct link_map *library)
{
    installer *install = NULL;
    if (lk_symbol_in(library, "MPIR_Dup_fn"))
        install = lk_mpi_install_mpich;
    else if (lk_symbol_in(library, "ompi_mpi_comm_world") || lk_reference_to(library, "ompi_mpi_comm_world"))
        install = lk_mpi_install_openmpi;
    return install && !has_standard_abi(library) ? install : NULL;
}

static void warn(const char *text)
{
    if (lk_is_recording()) {
        lk_run_warn(&lk_run, text);
        lk_spool_notice("unseen", text);
    }
}

void lk_mpi_choose_library(unsigned entry, uintptr_t caller)
{
    int saved_errno = errno;
    forget_destinations();
    const struct link_map *next = binding_of(lk_mpi_entry_name(entry), caller, NULL).library;
    const struct link_map *library = library_behind(next, caller);
    if (library || (next && lk_symbol_in(next, "PMPI_Init"))) {
        installer *install = library ? adapter_for(library) : NULL;
        has_seen_init = true;
        lk_clear_weak_references();
        if (!install) {
            warn("MPI calls are not recorded: this build has no adapter for the program's MPI library; file I/O is "
                 "still recorded. Build lekha with that library's mpicc to record them");
        } else if (!has_adapter) {
            has_adapter = true;
            profiled = (struct link_map){.l_addr = library->l_addr, .l_ld = library->l_ld};
            install();
        } else if (library->l_ld != profiled.l_ld) {
            warn("MPI calls are not recorded in the second MPI library that the program has initialised; lekha follows "
                 "only the first");
        }
    }
    lk_last_searched_handle = NULL;
    LK_STORE_RELAXED(last_initialised, library ? library->l_ld : next ? next->l_ld : NULL);
    errno = saved_errno;
}

static bool has_initialised_library(void)
{
    for (const struct link_map *object = lk_own_object(); object; object = object->l_next) {
        int (*ask)(int *) = lk_symbol_in(object, "PMPI_Initialized"), is_initialised = false;
        if (ask && adapter_for(object) && ask(&is_initialised) == 0 && is_initialised)
            return true;
    }
    return false;
}

/* A plugin that is loaded with RTLD_DEEPBIND, for one, is bound to its MPI library and not to us. */
__attribute__((destructor)) static void check_for_unseen_init(void)
{
    if (has_seen_init || hooks.has_noted_lookup || lk_process.is_off || !has_initialised_library() ||
        !lk_is_recording())
        return;
    has_seen_init = true;
    lk_spool_notice("unseen", "MPI calls are not recorded: the program reached its MPI library without passing "
                              "through lekha, as a plugin that is loaded with RTLD_DEEPBIND does");
}

/* Without MPI_Init there is no world in which to number the ranks. */
LK_WRAPPER(int, MPI_Session_init, (uintptr_t info, uintptr_t handler, void *session))
{
    static bool has_noted;
    if (lk_is_recording() && !lk_mpi.ranks && !__atomic_exchange_n(&has_noted, true, __ATOMIC_RELAXED))
        lk_spool_notice("unseen", "the program opened an MPI session: only calls that follow MPI_Init are recorded");
    const struct link_map *next = binding_of("MPI_Session_init", (uintptr_t)__builtin_return_address(0), NULL).library;
    typeof(&lk_wrap_MPI_Session_init) real = next ? lk_symbol_in(next, "MPI_Session_init") : NULL;
    return real ? real(info, handler, session) : missing_function();
}
