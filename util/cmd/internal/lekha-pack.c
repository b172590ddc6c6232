/* The runtime starts this with the path of a spool when the last process of a run ends. */
#include "job/system.h"
#include "launch/pack.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The notices are in the log; the program's standard error gets only what is not. */
static void tell(const char *kind, const char *text)
{
    if (!kind)
        lk_say(text);
}

/* Else the spool or the log could take the place of a standard error that the program has closed. */
static void fill_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

int main(int argc, char **argv)
{
    if (argc != 2 || strncmp(argv[1], "--", 2) == 0) {
        fputs("lekha-pack is started by liblekha.so. To turn a spool into a log, use lekha-merge.\n", stderr);
        return 2;
    }
    fill_standard_descriptors();
    return lk_pack(argv[1], tell) != LEKHA_OK;
}
