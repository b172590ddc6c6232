/*
 * A program without MPI. Each argument is a step. The words now, lazy, global and deep set the mode of dlopen, and a
 * path loads a plugin. start:0 calls that function of the first plugin; close:0 unloads it.
 */
#include "check.h"

#include <dlfcn.h>
#include <string.h>

int main(UNUSED int argc, char **argv)
{
    void *plugins[8];
    int count = 0, mode = RTLD_NOW;
    for (char **step = argv + 1; *step; step++) {
        char *colon = strchr(*step, ':');
        if (**step == '/') {
            CHECK((plugins[count++] = dlopen(*step, mode)));
        } else if (!colon) {
            mode = (**step == 'l' ? RTLD_LAZY : RTLD_NOW) | (**step == 'g' ? RTLD_GLOBAL : 0) |
                   (**step == 'd' ? RTLD_DEEPBIND : 0);
        } else {
            int index = colon[1] - '0';
            CHECK(index >= 0 && index < count);
            *colon = '\0';
            int (*function)(void) = strcmp(*step, "close") ? dlsym(plugins[index], *step) : NULL;
            CHECK((function ? function() : dlclose(plugins[index])) == 0);
        }
    }
    return 0;
}
