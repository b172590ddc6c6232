/* The runtime starts this with the path of a spool when the last process of a run ends. */
#include "job/system.h"
#include "launch/pack.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The notices are in the log; the program's standard error gets only what is not. */
static void tell(const char *kind, const char *text)
{
    if (!kind)
        lk_say(text);
}

/* What the program closed or limited for itself must not keep the log from being written. */
static void make_room(void)
{
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA};
    for (size_t i = 0; i < LK_COUNT_OF(resources); i++) {
        struct rlimit limit;
        if (getrlimit(resources[i], &limit) == 0)
            setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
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
    make_room();
    return lk_pack(argv[1], tell) != LEKHA_OK;
}
