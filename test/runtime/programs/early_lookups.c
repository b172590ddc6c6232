/*
 * With LIBRARY: a library that calls getenv before the runtime is relocated, and that looks for the next definition of
 * a function. Else a program that prints what the library has found.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

const char *owner_of_next_open(void);

#ifdef LIBRARY
static const char *find_owner(void)
{
    Dl_info info;
    return dladdr(dlsym(RTLD_NEXT, "open"), &info) ? info.dli_fname : "";
}

static typeof(&find_owner) resolve(void)
{
    return getenv("NO_SUCH_VARIABLE") ? NULL : find_owner;
}

static const char *chosen_at_load(void) __attribute__((ifunc("resolve")));

const char *owner_of_next_open(void)
{
    return chosen_at_load();
}
#else
int main(void)
{
    printf("%s %s\n", owner_of_next_open(), getenv("GIVEN"));
    return 0;
}
#endif
