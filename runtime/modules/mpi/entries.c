/* The exported MPI_ and PMPI_ names. In any ABI, each of their arguments is an integer or a pointer that fits a word.
 */
#include "core/loader/loaded_objects.h"
#include "core/unwind/readable.h"
#include "modules/mpi/call.h"
#include "modules/mpi/library.h"

enum { LONGEST_NAME = sizeof "PMPI_Reduce_scatter_block_init_c" + 4 };

struct lk_mpi lk_mpi;
__thread struct lk_mpi_dispatch lk_mpi_dispatch __attribute__((tls_model("initial-exec")));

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

/*
 * Whether this thread is inside a wrapped call. An error handler may have left that call by longjmp or an exception;
 * its frame then lies below the caller's, or has been overwritten.
 */
LK_INLINE bool is_nested(const uintptr_t *frame)
{
    const struct lk_mpi_call *outer = lk_mpi_current;
    return (uintptr_t)outer >= (uintptr_t)frame && lk_canary_is_intact(&outer->canary);
}

LK_INLINE struct lk_mpi_recent_site *recent_site(struct lk_mpi_thread *thread, uintptr_t address)
{
    return &thread->recent[address / 4 % LK_RECENT_SITES];
}

/* Returns the function that is to get the arguments: a wrapper, which reads lk_mpi_dispatch, or the library's. */
static __attribute__((noinline)) void *dispatch_slowly(unsigned entry)
{
    enum lk_mpi_function function = entry / 2;
    uintptr_t address = lk_mpi_dispatch.address;
    const uintptr_t *frame = lk_mpi_dispatch.frame;
    bool is_inner_call = is_nested(frame);
    if (LK_UNLIKELY(function < LK_MPI_Finalize) && !is_inner_call)
        lk_mpi_choose_library(entry, address);
    uintptr_t destination = lk_mpi_destination(entry, address);
    void *next = (void *)(destination & ~(LK_MPI_UNPROFILED | LK_MPI_GUESSED));
    void *wrapper = lk_mpi.wrappers[function];
    /* MPI_Abort is not counted, so it needs no site. An error handler calls it from inside another call. */
    bool is_abort = function == LK_MPI_Abort;
    if (!wrapper || (is_inner_call && !is_abort) || (destination & LK_MPI_UNPROFILED))
        return next;
    struct lk_mpi_site *site = NULL;
    if (!is_abort && lk_is_recording())
        site = lk_mpi_site_find(entry, address, frame) ?: lk_mpi_site_identify(entry, address, frame);
    if (LK_UNLIKELY(site && site->is_ignored)) {
        if (function > LK_MPI_LAST_ALWAYS_WRAPPED)
            return next;
        site = NULL;
    }
    if (site && site->key == lk_mpi_site_key(entry, address) && !(destination & LK_MPI_GUESSED)) {
        struct lk_mpi_recent_site *recent = recent_site(site->thread, address);
        recent->target = (struct lk_mpi_target){next, site};
        LK_STORE_RELAXED(recent->key, site->key);
    }
    lk_mpi_dispatch.target = (struct lk_mpi_target){next, site};
    return wrapper;
}

/* The same, with a short way for the library's own calls and for those that come through a language binding. */
static __attribute__((noinline)) void *dispatch(unsigned entry)
{
    uintptr_t destination = LK_LOAD_RELAXED(lk_mpi_destinations[entry]), address = lk_mpi_dispatch.address;
    if (LK_UNLIKELY(!destination || (destination & LK_MPI_UNPROFILED) || entry / 2 <= LK_MPI_LAST_ALWAYS_WRAPPED))
        return dispatch_slowly(entry);
    void *wrapper = lk_mpi.wrappers[entry / 2];
    if (!wrapper || is_nested(lk_mpi_dispatch.frame))
        return (void *)destination;
    struct lk_mpi_site *site = lk_is_attached() ? lk_mpi_site_find(entry, address, lk_mpi_dispatch.frame) : NULL;
    if (site && site->is_ignored)
        return (void *)destination;
    if (!site || (entry % 2 == 0 && site->key == lk_mpi_site_key(entry, address)))
        return dispatch_slowly(entry);
    lk_mpi_dispatch.target = (struct lk_mpi_target){(void *)destination, site};
    return wrapper;
}

/* The shortest way, which needs no stack frame. Returns NULL unless the site is among the recent ones. */
LK_INLINE void *dispatch_recent(unsigned entry, uintptr_t address)
{
    struct lk_mpi_thread *thread = lk_is_attached() && !lk_mpi_current ? lk_thread.recorder->call_sites : NULL;
    if (LK_UNLIKELY(!thread))
        return NULL;
    const struct lk_mpi_recent_site *recent = recent_site(thread, address);
    /* An atomic load would cost every call a register, and only lk_mpi_forget_recent_sites races with this one. */
    if (LK_UNLIKELY(recent->key != lk_mpi_site_key(entry, address)))
        return NULL;
    lk_mpi_dispatch.target = recent->target;
    return lk_mpi.wrappers[entry / 2];
}

/* clang-format off */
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
    FOURTEENTH(__VA_ARGS__, WORDS_13, WORDS_12, WORDS_11, WORDS_10, WORDS_9, WORDS_8, WORDS_7, WORDS_6, WORDS_5, \
               WORDS_4, WORDS_3, WORDS_2, WORDS_1, )(__VA_ARGS__)
/* clang-format on */

/* Both functions end in a tail call, so the arguments stay where they are and an MPI call has one frame of ours. */
#define ENTRY(symbol, entry, has_fast_path, ...)                                                   \
    static __attribute__((noinline)) int dispatch_##symbol(WORDS(__VA_ARGS__))                     \
    {                                                                                              \
        return ((typeof(&dispatch_##symbol))dispatch(entry))(__VA_ARGS__);                         \
    }                                                                                              \
    LK_EXPORT int symbol(WORDS(__VA_ARGS__))                                                       \
    {                                                                                              \
        typeof(&symbol) wrapper =                                                                  \
            has_fast_path ? dispatch_recent(entry, (uintptr_t)__builtin_return_address(0)) : NULL; \
        if (LK_LIKELY(wrapper))                                                                    \
            return wrapper(__VA_ARGS__);                                                           \
        lk_mpi_dispatch.address = (uintptr_t)__builtin_return_address(0);                          \
        lk_mpi_dispatch.frame = __builtin_dwarf_cfa();                                             \
        return dispatch_##symbol(__VA_ARGS__);                                                     \
    }
#define BOTH_ENTRIES(name, ...)                             \
    ENTRY(MPI_##name, 2 * LK_MPI_##name, true, __VA_ARGS__) \
    ENTRY(PMPI_##name, 2 * LK_MPI_##name + 1, false, __VA_ARGS__)
#define ENTRIES(name, params, args, ...) BOTH_ENTRIES(name, LK_UNWRAP args)

LK_MPI_FUNCTIONS(ENTRIES)
