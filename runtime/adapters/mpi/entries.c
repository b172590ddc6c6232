/* The exported MPI_ and PMPI_ names. Every argument of theirs is an integer or a pointer in any ABI, and fits a word.
 */
#include "adapters/mpi/call.h"
#include "adapters/objects.h"

enum { LONGEST_NAME = sizeof "PMPI_Reduce_scatter_block_init_c" + 4, SOME_ERROR_CLASS = 15 };

struct lk_mpi lk_mpi;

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
    __atomic_store_n(&next_functions[entry], next, __ATOMIC_RELAXED);
    return next ?: (void *)missing_function;
}

/* An error handler may leave a call by longjmp or an exception. Its frame then lies below this one, or is overwritten.
 */
static bool is_nested(const struct lk_mpi_call *call)
{
    const struct lk_mpi_call *outer = lk_mpi_current;
    return (uintptr_t)outer > (uintptr_t)call && outer->seal == ~(uintptr_t)outer;
}

/* Fills in `call`, and returns its wrapper, or NULL to let it pass. */
static __attribute__((noinline)) void *route(struct lk_mpi_call *call, unsigned entry, void *address, void *frame)
{
    enum lk_mpi_function function = entry / 2;
    call->next = __atomic_load_n(&next_functions[entry], __ATOMIC_RELAXED) ?: find_next(entry);
    if (is_nested(call))
        return NULL;
    if (LK_UNLIKELY(function < LK_MPI_Finalize))
        lk_mpi_choose();
    void *wrapper = lk_mpi.wrappers[function];
    if (!wrapper)
        return NULL;
    call->site = lk_is_recording() ? lk_mpi_site_find(entry, (uintptr_t)address, frame) : NULL;
    if (LK_UNLIKELY(call->site && call->site->is_ignored)) {
        if (function > LK_MPI_Finalize)
            return NULL;
        call->site = NULL;
    }
    call->seal = ~(uintptr_t)call;
    lk_mpi_current = call;
    return wrapper;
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

#define ENTRY(symbol, entry, ...)                                                                   \
    LK_EXPORT int symbol(WORDS(__VA_ARGS__))                                                        \
    {                                                                                               \
        struct lk_mpi_call call;                                                                    \
        int (*wrapper)() = route(&call, entry, __builtin_return_address(0), __builtin_dwarf_cfa()); \
        if (!wrapper)                                                                               \
            return ((typeof(&symbol))call.next)(__VA_ARGS__);                                       \
        int result = wrapper(__VA_ARGS__ __VA_OPT__(, ) & call);                                    \
        lk_mpi_current = NULL;                                                                      \
        return result;                                                                              \
    }
#define BOTH_ENTRIES(name, ...) \
    ENTRY(MPI_##name, 2 * LK_MPI_##name, __VA_ARGS__) ENTRY(PMPI_##name, 2 * LK_MPI_##name + 1, __VA_ARGS__)
#define ENTRIES(name, params, args, ...) BOTH_ENTRIES(name, LK_UNWRAP args)

LK_MPI_FUNCTIONS(ENTRIES)
