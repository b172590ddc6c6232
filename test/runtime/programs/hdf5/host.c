/* A program without HDF5. */
#include "../cases.h"

#include <dlfcn.h>

/* Has each plugin save 0.h5 with 10 bytes, 1.h5 with 20, and so on. */
static void use_plugins(int mode, int unloads)
{
    for (int i = 0; arguments[i]; i++) {
        void *plugin = dlopen(arguments[i], mode);
        CHECK(plugin);
        int (*save)(const char *, int) = dlsym(plugin, "save");
        char name[32];
        snprintf(name, sizeof name, "%d.h5", i);
        CHECK(save && save(name, 10 * (i + 1)) == 0);
        CHECK(!unloads || dlclose(plugin) == 0);
    }
}

CASE(now)
{
    use_plugins(RTLD_NOW, 0);
}

CASE(lazy)
{
    use_plugins(RTLD_LAZY, 0);
}

CASE(global)
{
    use_plugins(RTLD_NOW | RTLD_GLOBAL, 0);
}

CASE(lazy_global)
{
    use_plugins(RTLD_LAZY | RTLD_GLOBAL, 0);
}

CASE(unloading)
{
    use_plugins(RTLD_NOW, 1);
}

__attribute__((weak)) int H5Fflush(long file, int scope);

CASE(probe)
{
    CHECK(!H5Fflush);
    CHECK(!dlsym(RTLD_DEFAULT, "H5open") && !dlsym(RTLD_DEFAULT, "H5get_libversion"));
    CHECK(!dlsym(RTLD_DEFAULT, "H5Fclose") && dlerror());
}

/* Creates f.h5 through the library's handle, as Julia and ctypes do. */
CASE(by_handle)
{
    enum { TRUNCATE = 2 };
    void *library = dlopen(arguments[0], RTLD_LAZY);
    CHECK(library);
    long (*create_file)(const char *, unsigned, long, long) = dlsym(library, "H5Fcreate");
    int (*close_file)(long) = dlsym(library, "H5Fclose");
    CHECK(create_file && close_file && close_file(create_file("f.h5", TRUNCATE, 0, 0)) >= 0);
}
