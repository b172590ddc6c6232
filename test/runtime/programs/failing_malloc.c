/* A preload that fails the program's own allocation number FAIL_AT, counted from 0, and says so. */
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

extern void *libc_malloc(size_t) __asm__("__libc_malloc");
extern void *libc_calloc(size_t, size_t) __asm__("__libc_calloc");
extern void *libc_realloc(void *, size_t) __asm__("__libc_realloc");

static long countdown;
static uintptr_t code_start, code_size;

/* The first object is the program. */
static int find_code(struct dl_phdr_info *object, size_t size __attribute__((unused)),
                     void *data __attribute__((unused)))
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            code_start = object->dlpi_addr + segment->p_vaddr;
            code_size = segment->p_memsz;
        }
    }
    return 1;
}

__attribute__((constructor)) static void start(void)
{
    countdown = strtol(getenv("FAIL_AT") ?: "-1", NULL, 10);
    dl_iterate_phdr(find_code, NULL);
}

static bool fails(const void *caller)
{
    if ((uintptr_t)caller - code_start >= code_size || __atomic_fetch_sub(&countdown, 1, __ATOMIC_RELAXED))
        return false;
    fputs("FAILING\n", stderr);
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : libc_realloc(old, size);
}
