/*
 * Finds MPICH's functions in the library's handle, as Julia does, and makes ten barriers. The arguments are the
 * library, what to do (load, run or kill), and any libraries to load beforehand.
 */
#include "check.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>

enum { MPICH_WORLD = 0x44000000 };

int main(int argc, char **argv)
{
    for (int i = 3; i < argc; i++)
        CHECK(dlopen(argv[i], RTLD_LAZY));
    void *library = dlopen(argv[1], RTLD_LAZY);
    CHECK(library);
    /* No library is global, and the caller's own lookups must still start from the caller. */
    CHECK(!dlsym(RTLD_DEFAULT, "MPI_Init") && dlerror() && !dlsym(RTLD_NEXT, "PMPI_Send") && dlerror());
    CHECK(!dlsym(dlopen(NULL, RTLD_LAZY), "MPI_Send") && dlerror() && !dlsym(library, "MPI_Sned") && dlerror());
    CHECK(dlsym(RTLD_NEXT, "fopen") == dlsym(RTLD_DEFAULT, "fopen") && !dlerror());
    /* Benchmarks rely on this one being the library's own. */
    Dl_info owner;
    CHECK(dladdr(dlsym(library, "PMPI_Barrier"), &owner) && strstr(owner.dli_fname, argv[1]));
    int (*init)(int *, char ***) = dlsym(library, "MPI_Init"), (*barrier)(int) = dlsym(library, "MPI_Barrier");
    int (*finalize)(void) = dlsym(library, "MPI_Finalize");
    CHECK(init && barrier && finalize && !dlerror());
    if (strcmp(argv[2], "load") == 0)
        return 0;
    CHECK(init(NULL, NULL) == 0);
    for (int i = 0; i < 10; i++)
        CHECK(barrier(MPICH_WORLD) == 0); /* the barrier */
    if (strcmp(argv[2], "kill") == 0)
        raise(SIGKILL);
    return finalize();
}
