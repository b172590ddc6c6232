/*
 * For the static forms of the internal commands, which run where the C library is older than ours. A static program can
 * load libraries only with the very libc that it was linked with, so these load none. The linker's --wrap routes here.
 */
#include <stddef.h>

void *__wrap_dlopen(const char *path __attribute__((unused)), int flags __attribute__((unused)))
{
    return NULL;
}
