/* The exported MPI_ and PMPI_ names. Every argument of theirs is an integer or a pointer in any ABI, and fits a word.
 */
#include "core/loaded_objects.h"
#include "modules/mpi/call.h"

enum { LONGEST_NAME = sizeof "PMPI_Reduce_scatter_block_init_c" + 4, SOME_ERROR_CLASS = 15 };

struct lk_mpi lk_mpi;
__thread struct lk_mpi_route lk_mpi_route __attribute__((tls_model("initial-exec")));

static void *next_functions[2 * LK_MPI_FUNCTION_COUNT];

#define NAME(name, ...) "PMPI_" #name,

const char *lk_mpi_entry_name(unsigned entry)
{
    /* No pointers, which every process would have to relocate as it starts. */
    static const char names[][LONGEST_NAME] = {LK_MPI_FUNCTIONS(NAME)};
    return names[entry / 2] + !(entry % 2);
}

bool lk_mpi_is_behind_tool(enum lk_mpi_function function)
{
    return lk_is_defined_before_us(lk_mpi_entry_name(2 * function));
}

static int missing_function(void)
{
    return SOME_ERROR_CLASS;
}

static __attribute__((noinline)) void *find_next(unsigned entry)
{
    void *next = lk_find_symbol(lk_mpi_entry_name(entry));
    LK_STORE_RELAXED(next_functions[entry], next);
    return next ?: (void *)missing_function;
}

/* An error handler may leave a call by longjmp or an exception. Its frame then lies below this one, or is overwritten.
 */
LK_INLINE bool is_nested(const uintptr_t *frame)
{
    const struct lk_mpi_call *outer = lk_mpi_current;
    return (uintptr_t)outer >= (uintptr_t)frame && outer->seal == ~(uintptr_t)outer;
}

LK_INLINE struct lk_mpi_recent_site *recent_site(struct lk_mpi_thread *thread, uintptr_t address)
{
    return &thread->recent[address / 4 % LK_RECENT_SITES];
}

/* Returns the function that is to get the arguments: a wrapper, which takes lk_mpi_route, or the next definition. */
static __attribute__((noinline)) void *route(unsigned entry)
{
    enum lk_mpi_function function = entry / 2;
    uintptr_t address = lk_mpi_route.address;
    const uintptr_t *frame = lk_mpi_route.frame;
    void *next = LK_LOAD_RELAXED(next_functions[entry]) ?: find_next(entry);
    if (is_nested(frame))
        return next;
    if (LK_UNLIKELY(function < LK_MPI_Finalize))
        lk_mpi_choose();
    void *wrapper = lk_mpi.wrappers[function];
    if (!wrapper)
        return next;
    struct lk_mpi_site *site = lk_is_recording() ? lk_mpi_site_find(entry, address, frame) : NULL;
    if (LK_UNLIKELY(site && site->is_ignored)) {
        if (function > LK_MPI_Finalize)
            return next;
        site = NULL;
    }
    if (site && site->key == lk_mpi_site_key(entry, address))
        *recent_site(site->thread, address) = (struct lk_mpi_recent_site){site->key, {next, site}};
    lk_mpi_route.target = (struct lk_mpi_target){next, site};
    return wrapper;
}

/* The same for a place in the program that made a call lately; else NULL. It needs no frame and few registers. */
LK_INLINE void *route_again(unsigned entry, uintptr_t address)
{
    struct lk_mpi_thread *thread = lk_is_attached() && !lk_mpi_current ? lk_thread.recorder->mpi : NULL;
    if (LK_UNLIKELY(!thread || recent_site(thread, address)->key != lk_mpi_site_key(entry, address)))
        return NULL;
    lk_mpi_route.target = recent_site(thread, address)->target;
    return lk_mpi.wrappers[entry / 2];
}

/* clang-format off */
#define WORDS_0() void
#define WORDS_1(a) uintptr_t a
#define WORDS_2(a, ...) uintptr_t a, WORDS_1(__VA_ARGS__)
#define WORDS_3(a, ...) uintptr_t a, WORDS_2(__VA_ARGS__)
#define WORDS_4(a, ...) uintptr_t a, WORDS_3(__VA_ARGS__)
#define WORDS_5(a, ...) uintptr_t a, WORDS_4(__VA_ARGS__)
#define WORDS_6(a, ...) uintptr_t a, WORDS_5(__VA_ARGS__)
#define WORDS_7(a, ...) uintptr_t a, WORDS_6(__VA_ARGS__)
#define WORDS_8(a, ...) uintptr_t a, WORDS_7(__VA_ARGS__)
#define WORDS_9(a, ...) uintptr_t a, WORDS_8(__VA_ARGS__)
#define WORDS_10(a, ...) uintptr_t a, WORDS_9(__VA_ARGS__)
#define WORDS_11(a, ...) uintptr_t a, WORDS_10(__VA_ARGS__)
#define WORDS_12(a, ...) uintptr_t a, WORDS_11(__VA_ARGS__)
#define WORDS_13(a, ...) uintptr_t a, WORDS_12(__VA_ARGS__)
#define FOURTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, chosen, ...) chosen
#define WORDS(...) \
    FOURTEENTH(__VA_ARGS__ __VA_OPT__(,) WORDS_13, WORDS_12, WORDS_11, WORDS_10, WORDS_9, WORDS_8, WORDS_7, WORDS_6, \
               WORDS_5, WORDS_4, WORDS_3, WORDS_2, WORDS_1, WORDS_0, )(__VA_ARGS__)
/* clang-format on */

/* Each of these ends in a jump, so that the arguments stay where they are. */
#define ENTRY(symbol, entry, shortcut, ...)                                                                     \
    static __attribute__((noinline)) int route_##symbol(WORDS(__VA_ARGS__))                                     \
    {                                                                                                           \
        return ((typeof(&route_##symbol))route(entry))(__VA_ARGS__);                                            \
    }                                                                                                           \
    LK_EXPORT int symbol(WORDS(__VA_ARGS__))                                                                    \
    {                                                                                                           \
        typeof(&symbol) wrapper = shortcut ? route_again(entry, (uintptr_t)__builtin_return_address(0)) : NULL; \
        if (LK_LIKELY(wrapper))                                                                                 \
            return wrapper(__VA_ARGS__);                                                                        \
        lk_mpi_route.address = (uintptr_t)__builtin_return_address(0);                                          \
        lk_mpi_route.frame = __builtin_dwarf_cfa();                                                             \
        return route_##symbol(__VA_ARGS__);                                                                     \
    }
#define BOTH_ENTRIES(name, ...)                             \
    ENTRY(MPI_##name, 2 * LK_MPI_##name, true, __VA_ARGS__) \
    ENTRY(PMPI_##name, 2 * LK_MPI_##name + 1, false, __VA_ARGS__)
#define ENTRIES(name, params, args, ...) BOTH_ENTRIES(name, LK_UNWRAP args)

LK_MPI_FUNCTIONS(ENTRIES)
