/*
 * Preloaded into a packer, to disturb the calls that change names in a folder. FAULT chooses how:
 *   kill N    the process is killed before its Nth such call
 *   stop      it stops once, just before it moves a finished log into place
 *   no links  link fails, as on a file system without hard links
 * In every case flock succeeds at once, as it does between the nodes of GPFS.
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(name) ((typeof(&name))dlsym(RTLD_NEXT, #name))

static const char *fault(void)
{
    return getenv("FAULT") ?: "";
}

static void count_call(void)
{
    static long calls;
    if (strncmp(fault(), "kill ", strlen("kill ")) == 0 && ++calls == strtol(fault() + strlen("kill "), NULL, 10))
        raise(SIGKILL);
}

int flock(int fd __attribute__((unused)), int operation __attribute__((unused)))
{
    return 0;
}

int mkdir(const char *path, unsigned mode)
{
    count_call();
    return NEXT(mkdir)(path, mode);
}

int rmdir(const char *path)
{
    count_call();
    return NEXT(rmdir)(path);
}

int unlink(const char *path)
{
    count_call();
    return NEXT(unlink)(path);
}

int link(const char *from, const char *to)
{
    count_call();
    errno = EPERM;
    return strcmp(fault(), "no links") == 0 ? -1 : NEXT(link)(from, to);
}

int rename(const char *from, const char *to)
{
    static bool has_stopped;
    count_call();
    if (strcmp(fault(), "stop") == 0 && strncmp(basename(to), "run.", strlen("run.")) == 0 && !has_stopped) {
        has_stopped = true;
        raise(SIGSTOP);
    }
    return NEXT(rename)(from, to);
}
