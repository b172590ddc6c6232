/* Runs the main function of a library, which brings MPI with it out of the sight of the rest of the process. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*its_main)(int, char **) = library ? dlsym(library, "main") : 0;
    return its_main ? its_main(argc - 1, argv + 1) : 9;
}
