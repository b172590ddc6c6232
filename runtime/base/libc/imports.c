/*
 * The functions that the runtime calls and that a newer glibc gives a symbol version above 2.28. A reference to such a
 * version would keep the runtime from loading on an older system, and the program from starting.
 *
 * Each has a hidden definition here, to which the linker binds the runtime's own calls. It finds the real function when
 * it is first called. test/packaging/test_old_systems.py names any function that must be added.
 */
#include "base/compat.h"
#include "base/symbols.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>

/* Weak, so that a tool which lists our symbols does not take them for part of our interface. */
#define HIDDEN(type, name, params)                                                        \
    __attribute__((weak, visibility("hidden"))) type import_##name params __asm__(#name); \
    type import_##name params

/* The function, or NULL. Its absence is not remembered, since its library may be loaded later. */
#define REAL(name)                                               \
    ({                                                           \
        static void *cache;                                      \
        void *found = __atomic_load_n(&cache, __ATOMIC_RELAXED); \
        if (!found && (found = lk_find_global_symbol(#name)))    \
            __atomic_store_n(&cache, found, __ATOMIC_RELAXED);   \
        (typeof(&import_##name))found;                           \
    })

/* `otherwise` is the result in a process that lacks the function. */
#define IMPORT(type, name, params, args, otherwise) \
    HIDDEN(type, name, params)                      \
    {                                               \
        typeof(&import_##name) real = REAL(name);   \
        return real ? real args : (otherwise);      \
    }

/* Before glibc 2.32, libc exports its table of messages. */
static const char *listed_message(int error)
{
    const char *const *messages = lk_find_global_symbol("_sys_errlist");
    const int *count = lk_find_global_symbol("_sys_nerr");
    return messages && count && error >= 0 && error < *count ? messages[error] : NULL;
}

IMPORT(const char *, strerrordesc_np, (int error), (error), listed_message(error))

/*
 * glibc 2.34 moved libpthread and libdl into libc. On an older one, a process that has not loaded them has one thread
 * and no plugins. Loading them for it would cost every process time, and switch on the locks of its other libraries.
 */
#if __GLIBC_PREREQ(2, 34)
static int run_once(pthread_once_t *once, void (*function)(void))
{
    enum { DONE = 2 }; /* As libpthread marks it. */
    if (*once != DONE)
        function();
    *once = DONE;
    return 0;
}

static void note_cleanup(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument)
{
    *buffer = (struct _pthread_cleanup_buffer){.__routine = routine, .__arg = argument};
}

static void run_cleanup(const struct _pthread_cleanup_buffer *buffer, int executes)
{
    if (executes)
        buffer->__routine(buffer->__arg);
}

/* clang-format off */
IMPORT(int,    pthread_once,        (pthread_once_t *once, void (*function)(void)), (once, function), run_once(once, function))
IMPORT(int,    pthread_key_create,  (pthread_key_t *key, void (*release)(void *)),  (key, release),   ENOSYS)
IMPORT(int,    pthread_setspecific, (pthread_key_t key, const void *value),         (key, value),     ENOSYS)
IMPORT(void *, dlopen,              (const char *path, int flags),                  (path, flags),    NULL)
IMPORT(int,    dladdr,              (const void *address, void *info),              (address, info),  0)
IMPORT(char *, dlerror,             (void),                                         (),               NULL)
IMPORT(void, _pthread_cleanup_push, (struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument),
       (buffer, routine, argument), note_cleanup(buffer, routine, argument))
IMPORT(void, _pthread_cleanup_pop, (struct _pthread_cleanup_buffer *buffer, int executes),
       (buffer, executes), run_cleanup(buffer, executes))
/* clang-format on */
#endif

/* Since glibc 2.38, the headers rename these to forms that also read "0b" as a prefix. We have no use for that. */
#if __GLIBC_PREREQ(2, 38)
#define WITHOUT_BINARY(type, name)                                          \
    type classic_##name(const char *, char **, int) __asm__(#name);         \
    HIDDEN(type, __isoc23_##name, (const char *text, char **end, int base)) \
    {                                                                       \
        return classic_##name(text, end, base);                             \
    }

WITHOUT_BINARY(long, strtol)
WITHOUT_BINARY(long long, strtoll)
WITHOUT_BINARY(unsigned long, strtoul)
WITHOUT_BINARY(unsigned long long, strtoull)
#endif
