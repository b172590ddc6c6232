#include "dataset/inputs/libarchive.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

static struct lk_libarchive functions;
static bool is_loaded;

static void *find(void *library, const char *name)
{
    void *function = library ? dlsym(library, name) : NULL;
    is_loaded &= function != NULL;
    return function;
}

#define FIND(name) functions.name = find(library, "archive_" #name);

static void load(void)
{
    void *library = dlopen(LK_LIBARCHIVE_SONAME, RTLD_LAZY);
    is_loaded = true;
    LK_LIBARCHIVE_FUNCTIONS(FIND)
}

const struct lk_libarchive *lk_libarchive(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded ? &functions : NULL;
}
