/* Ending. Nothing needs saving, as all is in the spool already; but the last process of a run has the log written. */
#include "core/finish.h"
#include "base/system.h"

#include "core/environment.h"
#include "core/image.h"
#include "core/process.h"
#include "format/rows.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { STACK_SIZE = 32 << 10, NOT_STARTED = 127 };

static struct {
    char path[PATH_MAX + 32];
    char *arguments[6], *environment[4];
    char stacks[2][STACK_SIZE] __attribute__((aligned(16)));
} packer;

/* Runs `function` in a process that shares our memory, until that ends or executes. Returns its exit status. */
static int run_apart(int (*function)(void *), char *stack)
{
    int status = W_EXITCODE(NOT_STARTED, 0);
    int pid = LK_LIBC(clone)(function, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, NULL);
    while (pid > 0 && LK_SYS(wait4, pid, &status, __WALL, NULL) == -EINTR)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : NOT_STARTED;
}

/* What the program has limited for itself must not keep the log from being written. */
static int execute_packer(void *unused __attribute__((unused)))
{
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA};
    for (size_t i = 0; i < LK_COUNT_OF(resources); i++) {
        struct rlimit limit;
        if (LK_SYS(prlimit64, 0, resources[i], NULL, &limit) == 0)
            LK_SYS(prlimit64, 0, resources[i], (&(struct rlimit){limit.rlim_max, limit.rlim_max}), NULL);
    }
    LK_SYS(execve, packer.path, packer.arguments, packer.environment);
    return NOT_STARTED;
}

/* An exec makes a process signal its parent when it ends. This one stands between, so that no signal reaches ours. */
static int stand_between(void *unused __attribute__((unused)))
{
    uint64_t default_action[4] = {0};
    LK_SYS(rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
    return run_apart(execute_packer, packer.stacks[1]);
}

/* In a program of its own, so that no compressor enters the profiled one, and a signal handler can get here. */
int lk_run_packer(const char *const *arguments)
{
    uint64_t all = UINT64_MAX, mask;
    LK_SYS(rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof all);
    stpcpy(lk_environment_library_folder(packer.path), "/lekha/lekha-pack");
    for (char **word = packer.arguments + 2; (*word = (char *)*arguments); word++)
        arguments++;
    packer.arguments[0] = packer.path;
    packer.arguments[1] = lk_run.spool_path;
    char **entry = packer.environment;
    *entry++ = "LEKHA_DISABLE=1";
    for (const char *const *name = (const char *const[]){"TMPDIR", "LD_LIBRARY_PATH", NULL}; *name; name++)
        if (lk_variable(*name))
            *entry++ = (char *)lk_variable(*name) - strlen(*name) - 1;
    int status = run_apart(stand_between, packer.stacks[0]);
    LK_SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    return status;
}

static void pack(void)
{
    if (lk_run_packer((const char *[]){NULL}) == NOT_STARTED) {
        snprintf(lk_run.scratch, sizeof lk_run.scratch, "%s did not run to its end; " LK_KEPT_SPOOL_FORMAT, packer.path,
                 lk_run.spool_path);
        lk_say(lk_run.scratch);
    }
}

void lk_finish(int exit_status, bool flushes_streams)
{
    static int finished_pid;
    int pid = (int)LK_SYS(getpid, 0), saved_errno = errno;
    bool has_image = lk_process.unforked->epoch;
    if (!lk_run.header || (has_image && pid != lk_process.pid) ||
        __atomic_exchange_n(&finished_pid, pid, __ATOMIC_RELAXED) == pid)
        return;
    if (has_image)
        lk_image_end(exit_status < 0 && !flushes_streams ? -1 : exit_status & 0xff, lk_recording_end(flushes_streams));
    if (lk_run_leave(&lk_run)) {
        /*
         * Without us the process would be gone by now, so no late signal may change how it ends. What exit would do
         * next comes first, since it may block or earn a signal of its own.
         */
        uint64_t all = UINT64_MAX;
        if (flushes_streams)
            fcloseall();
        LK_SYS(rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
        pack();
    }
    errno = saved_errno;
}

#define LK_EXIT(name)                    \
    LK_WRAPPER(void, name, (int status)) \
    {                                    \
        lk_finish(status & 0xff, false); \
        LK_REAL(name)(status);           \
    }

LK_EXIT(_exit)
LK_EXIT(_Exit)
