/*
 * What lets a program link with -llekha and still get every other function from the library that it meant.
 *
 * A linker takes a symbol from the first library that offers it, so our wrappers would keep those of a static HDF5, MPI
 * or liburing out of the program. The loader must see the wrappers, and the linker must not. maint/hide-wrappers.c
 * arranges that after the runtime is linked, and leaves the linker only the annotations and __libc_start_main.
 */
#include "base/libc/fallbacks.h"
#include "base/symbols.h"
#include "base/system.h"

/* Room for the table that hide-wrappers writes. It is part of the loaded image only so that `strip` keeps it. */
__attribute__((used, section(".lekha.link_versions"))) const uint16_t lk_link_versions[4096] = {0};

/*
 * Many compilers link with --as-needed, which drops a library that provides nothing. Every program calls this function,
 * so offering it keeps the runtime in one that has no annotations. Its hidden version binds only such a linked program.
 */
__asm__(".symver lk_wrap___libc_start_main, __libc_start_main@LEKHA_FIRST");

LK_EXPORT int lk_wrap___libc_start_main(void *a, void *b, void *c, void *d, void *e, void *f, void *g)
{
    /*
     * A program linked for glibc 2.34 passes no function that runs its constructors, and an older libc would skip them.
     * The loader refuses such a program by the version of this symbol, which linking with us has taken away.
     */
#ifdef __powerpc64__
    const void *runs_constructors = ((void **)f)[2];
#else
    const void *runs_constructors = d;
#endif
    if (!runs_constructors && lk_glibc_is_before(34)) {
        lk_say("this program was linked for glibc 2.34 or later, and cannot start on this system");
        LK_SYS(exit_group, 127);
    }
    return LK_REAL(__libc_start_main)(a, b, c, d, e, f, g);
}
