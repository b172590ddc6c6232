/* Defining wrappers, and reaching the functions that they wrap. */
#ifndef LK_BASE_SYMBOLS_H
#define LK_BASE_SYMBOLS_H

#include "format/compiler.h"

#define LK_EXPORT __attribute__((visibility("default")))

/* Begins the definition of a wrapper. Its symbol is set by hand, since libc's headers rename some functions. */
#define LK_WRAPPER(type, name, params)                   \
    LK_EXPORT type lk_wrap_##name params __asm__(#name); \
    type lk_wrap_##name params

/*
 * The same for a name such as `error`, which a program's libraries may use for something of their own. The wrapper gets
 * libc's symbol version, and not as the default: only calls that were linked against libc's function can bind to it.
 */
#ifdef __x86_64__
#define LK_OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define LK_OLDEST_GLIBC "GLIBC_2.17"
#endif
#define LK_LIBC_WRAPPER(type, name, params)                           \
    __asm__(".symver lk_wrap_" #name ", " #name "@" LK_OLDEST_GLIBC); \
    LK_EXPORT type lk_wrap_##name params
#define LK_REAL_IN_LIBC(name) ((typeof(&lk_wrap_##name))lk_find_libc_symbol(#name))

/* The next definition of `symbol`, as a pointer of the type of `like`. */
#define LK_NEXT_AS(like, symbol)                                                \
    ({                                                                          \
        static void *cache;                                                     \
        void *found = __atomic_load_n(&cache, __ATOMIC_RELAXED);                \
        (typeof(&like))(LK_LIKELY(found) ? found : lk_resolve(&cache, symbol)); \
    })

/* The function that a wrapper of this file hides; and the same for one that libc's headers declare. */
#define LK_REAL(name) LK_NEXT_AS(lk_wrap_##name, #name)
#define LK_LIBC(name) LK_NEXT_AS(name, #name)

/*
 * The default version of `symbol` in the objects loaded after this one, or NULL. Unlike dlsym it takes no lock,
 * allocates nothing, leaves dlerror alone and sees libraries that were loaded with RTLD_LOCAL.
 */
void *lk_find_symbol(const char *symbol);

/* The same, but only libc's own definition. */
void *lk_find_libc_symbol(const char *symbol);

/* The same among all loaded objects, as the loader would bind a call. For a function that we do not wrap. */
void *lk_find_global_symbol(const char *symbol);

/* An address of an object's dynamic section. The loader relocates these in place, unless the section is read-only. */
static inline const void *lk_dynamic_address(unsigned long base, unsigned long stored)
{
    return (const void *)(stored + (stored < base ? base : 0));
}

/* Where one loaded object defines a symbol, or NULL. Only its `l_addr` and `l_ld` are used. */
struct link_map;
void *lk_symbol_in(const struct link_map *object, const char *name);

/*
 * lk_find_symbol, stored in `cache`. For a function that the running libc lacks it gives one of libc/fallbacks.c, and
 * for any other missing symbol a function that fails.
 */
void *lk_resolve(void **cache, const char *symbol);

/* This library's entry in the loader's list. */
const struct link_map *lk_own_object(void);

/* The path by which this library was loaded. */
const char *lk_library_name(void);

#endif
