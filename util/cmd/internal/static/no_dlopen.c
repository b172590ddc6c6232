/*
 * For the static forms of the internal commands. A static program can load libraries only with the very libc that it
 * was linked with, so these load none. The linker's --wrap routes here.
 *
 * A static form runs where the C library is older than ours, or else because it starts sooner. In that case its first
 * argument names the dynamic form, which then takes over and begins anew.
 */
#include <string.h>
#include <unistd.h>

static char **arguments;

__attribute__((constructor)) static void keep_arguments(int count __attribute__((unused)), char **all)
{
    arguments = all;
}

void *__wrap_dlopen(const char *path __attribute__((unused)), int flags __attribute__((unused)))
{
    if (strcmp(basename(arguments[0]), "lekha-pack") == 0)
        execv(arguments[0], arguments);
    return NULL;
}
