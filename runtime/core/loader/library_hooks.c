/*
 * The wrappers of dlsym, dlclose and getenv. Sanitizers and allocators call the first and the last before libc is
 * ready, so for a name that is none of ours they use no function of libc's but the one that they wrap.
 */
#include "core/loader/library_hooks.h"

#include "core/files/descriptors.h"
#include "core/loader/binding.h"
#include "core/loader/loaded_objects.h"
#include "core/process.h"
#include "core/spool/spool.h"
#include "core/unwind/unwinder.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

static struct lk_library_hooks *registered;

void lk_library_hooks_register(struct lk_library_hooks *hooks)
{
    hooks->next = registered;
    __atomic_store_n(&registered, hooks, __ATOMIC_RELEASE);
}

LK_INLINE struct lk_library_hooks *first_hooks(void)
{
    return __atomic_load_n(&registered, __ATOMIC_ACQUIRE);
}

/* False while the loader runs the IFUNC resolvers of libraries that it relocates before this one. */
static bool is_relocated(void)
{
    static const volatile void *const volatile self = &self;
    return self == &self;
}

/* The rest of `text` after `prefix`, or NULL if it does not begin so. */
LK_INLINE const char *after_prefix(const char *text, const char *prefix)
{
    if (!*prefix)
        return NULL;
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return *prefix ? NULL : text;
}

struct lk_library_hooks *lk_library_hooks_for(const char *name)
{
    for (struct lk_library_hooks *hooks = first_hooks(); hooks; hooks = hooks->next)
        for (int i = 0; i < LK_HOOK_NAMES; i++)
            if (after_prefix(name, hooks->prefixes[i]))
                return lk_symbol_in(lk_own_object(), name) ? hooks : NULL;
    return NULL;
}

/* Adds a notice, unless `has_noted` says that this process has already. */
static void note_unseen(const struct lk_library_hooks *hooks, bool *has_noted, const char *how)
{
    int saved_errno = errno;
    char text[200];
    if (lk_is_recording() && !__atomic_exchange_n(has_noted, true, __ATOMIC_RELAXED)) {
        snprintf(text, sizeof text, "%s calls are not recorded, as %s; their file I/O is still recorded", hooks->name,
                 how);
        lk_spool_notice("unseen", text);
    }
    errno = saved_errno;
}

static __attribute__((noinline)) void library_starts(struct lk_library_hooks *hooks, uintptr_t caller)
{
    if (lk_object_at(caller) == _r_debug.r_map || !lk_find_symbol(hooks->marker))
        note_unseen(hooks, &hooks->has_noted_static_copy, "the library is linked statically");
    else if (hooks->has_missed_call && hooks->has_missed_call())
        note_unseen(hooks, &hooks->has_noted_static_copy,
                    "a library makes them internally (it may be linked with -Bsymbolic)");
}

LK_WRAPPER(char *, getenv, (const char *name))
{
    /* So early, libc has no environment either. */
    if (LK_UNLIKELY(!is_relocated()))
        return NULL;
    for (struct lk_library_hooks *hooks = first_hooks(); hooks; hooks = hooks->next) {
        for (int i = 0; i < LK_HOOK_NAMES; i++) {
            const char *rest = after_prefix(name, hooks->start_variables[i]);
            if (LK_UNLIKELY(rest && !*rest))
                library_starts(hooks, (uintptr_t)__builtin_return_address(0));
        }
    }
    return LK_REAL(getenv)(name);
}

static int read_change_count(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *count)
{
    *(uint64_t *)count = info->dlpi_adds + info->dlpi_subs;
    return 1;
}

/* dlopen cannot be wrapped, as its search path depends on its caller. But a new library's use begins with a dlsym. */
static void check_for_changes(void)
{
    for (struct lk_library_hooks *hooks = first_hooks(); hooks; hooks = hooks->next) {
        uint64_t count = 0;
        if (!LK_LOAD_RELAXED(hooks->has_bindings))
            continue;
        dl_iterate_phdr(read_change_count, &count);
        if (count != __atomic_load_n(&hooks->known_changes, __ATOMIC_ACQUIRE)) {
            hooks->forget_bindings();
            __atomic_store_n(&hooks->known_changes, count, __ATOMIC_RELEASE);
        }
    }
}

static void announce_unloading(void *unused __attribute__((unused)))
{
    for (struct lk_library_hooks *hooks = first_hooks(); hooks; hooks = hooks->next)
        if (hooks->before_unloading)
            hooks->before_unloading();
}

LK_WRAPPER(int, dlclose, (void *handle))
{
    /* The hooks read the loaded libraries, which another thread may be unloading too. */
    lk_with_objects_locked(announce_unloading, NULL);
    lk_unloading_begins();
    int result = LK_REAL(dlclose)(handle);
    lk_unloading_ends();
    check_for_changes();
    return result;
}

/* A sanitizer calls dlsym before code that it has instrumented can run. */
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define IS_SANITIZED
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define IS_SANITIZED
#endif
#endif

#if !defined(IS_SANITIZED) && \
    (defined(__x86_64__) || defined(__aarch64__) || (defined(__powerpc64__) && _CALL_ELF == 2))

/* Searches the global scope behind us. If that fails, dlerror has a message, as after any dlsym that fails. */
static void *look_behind_us(void *handle __attribute__((unused)), const char *name)
{
    /* Volatile, since after a tail call RTLD_NEXT would start from our caller. */
    void *volatile found = LK_LIBC(dlsym)(RTLD_NEXT, name);
    return found;
}

static bool is_only_definition(const struct link_map *library, const char *symbol)
{
    struct lk_binding binding = lk_binding_of(&(struct lk_binding_query){.symbol = symbol});
    return binding.reason == LK_BINDING_ONLY && binding.library == library;
}

static void *look_in_handle(void *handle, const char *name)
{
    void *found = LK_LIBC(dlsym)(handle, name), *wrapper = lk_symbol_in(lk_own_object(), name);
    if (found == wrapper)
        return look_behind_us(handle, name) ? wrapper : NULL;
    struct lk_library_hooks *hooks = lk_library_hooks_for(name);
    if (hooks->is_unprofiled_name && hooks->is_unprofiled_name(name))
        return found;
    const struct link_map *library = found ? lk_object_at((uintptr_t)found) : NULL;
    const struct link_map *caller = lk_object_at((uintptr_t)__builtin_return_address(0));
    /* A caller that defines the name itself is another tool, in search of the function that it wraps. */
    if (!library || !lk_symbol_in(library, hooks->marker) || (caller && lk_symbol_in(caller, name)))
        return found;
    /* One set of wrappers can stand for one library only, and must not lead through a tool that the caller avoids. */
    if (is_only_definition(library, name) && is_only_definition(library, hooks->marker)) {
        __atomic_store_n(&hooks->by_handle, library->l_ld, __ATOMIC_RELAXED);
        return wrapper;
    }
    note_unseen(hooks, &hooks->has_noted_lookup, "the program finds them with dlsym and several libraries define them");
    return found;
}

static void *find_nothing(void *handle __attribute__((unused)), const char *name __attribute__((unused)))
{
    return NULL;
}

/*
 * Open MPI, UCX and libfabric overwrite the code of these functions, to learn when registered memory goes away. They
 * must get libc's, which free() calls too. With our wrapper they would miss that, and send stale data.
 */
static bool is_patched_by_libraries(const char *name)
{
    static const char names[][sizeof "munmap"] = {"mmap", "mmap64", "munmap", "mremap"};
    for (size_t i = 0; i < LK_COUNT_OF(names); i++) {
        const char *rest = after_prefix(name, names[i]);
        if (rest && !*rest)
            return true;
    }
    return false;
}

/* If something before us defines the name, a search finds that, or is that wrapper's way to reach ours. */
static bool may_find_our_wrapper(void *handle, const char *name, uintptr_t caller)
{
    return !lk_is_defined_before_us(name) && (handle == RTLD_DEFAULT || lk_object_holding(caller) == _r_debug.r_map);
}

/* Returns the function that is to do the work of this call of dlsym. */
__attribute__((used, visibility("hidden"))) void *lk_choose_dlsym(void *handle, const char *name, uintptr_t caller);

void *lk_choose_dlsym(void *handle, const char *name, uintptr_t caller)
{
    if (!is_relocated())
        return find_nothing;
    bool has_handle = handle != RTLD_DEFAULT && handle != RTLD_NEXT;
    /* The library may have been opened with RTLD_DEEPBIND. */
    if (has_handle && lk_process.has_joined)
        lk_renew_checks();
    if (has_handle && first_hooks()) {
        lk_last_searched_handle = handle;
        check_for_changes();
    }
    if (!has_handle && name && is_patched_by_libraries(name) && may_find_our_wrapper(handle, name, caller))
        return look_behind_us;
    if (!name || !lk_library_hooks_for(name))
        return LK_LIBC(dlsym);
    if (has_handle)
        return look_in_handle;
    bool exists = lk_is_defined_before_us(name) || lk_library_in_scope(caller, name);
    return exists ? LK_LIBC(dlsym) : look_behind_us;
}

/*
 * RTLD_DEFAULT and RTLD_NEXT depend on the return address, so the real dlsym must be reached by a jump.
 * C cannot promise one.
 */
__asm__(".pushsection .text\n.globl dlsym\n.type dlsym, %function\n.p2align 4\ndlsym:\n.cfi_startproc\n"
#ifdef __x86_64__
        "endbr64\n"
        "mov (%rsp), %rdx\n"
        "sub $24, %rsp\n.cfi_adjust_cfa_offset 24\n"
        "mov %rdi, (%rsp)\nmov %rsi, 8(%rsp)\n"
        "call lk_choose_dlsym\n"
        "mov (%rsp), %rdi\nmov 8(%rsp), %rsi\n"
        "add $24, %rsp\n.cfi_adjust_cfa_offset -24\n"
        "jmp *%rax\n"
#elif defined(__powerpc64__)
        "addis 2, 12, .TOC. - dlsym@ha\naddi 2, 2, .TOC. - dlsym@l\n.localentry dlsym, . - dlsym\n"
        "mflr 5\nstd 5, 16(1)\n.cfi_offset 65, 16\n"
        "stdu 1, -48(1)\n.cfi_def_cfa_offset 48\n"
        "std 3, 32(1)\nstd 4, 40(1)\n"
        "bl lk_choose_dlsym\nnop\n"
        "mr 12, 3\nmtctr 3\n"
        "ld 3, 32(1)\nld 4, 40(1)\n"
        "addi 1, 1, 48\n.cfi_def_cfa_offset 0\n"
        "ld 0, 16(1)\nmtlr 0\n"
        "bctr\n"
#else
        "hint 34\n"
        "mov x2, x30\n"
        "stp x29, x30, [sp, -32]!\n.cfi_def_cfa_offset 32\n.cfi_offset 29, -32\n.cfi_offset 30, -24\n"
        "stp x0, x1, [sp, 16]\n"
        "bl lk_choose_dlsym\n"
        "mov x16, x0\n"
        "ldp x0, x1, [sp, 16]\n"
        "ldp x29, x30, [sp], 32\n.cfi_def_cfa_offset 0\n.cfi_restore 29\n.cfi_restore 30\n"
        "br x16\n"
#endif
        ".cfi_endproc\n.size dlsym, . - dlsym\n.popsection\n");
#endif
