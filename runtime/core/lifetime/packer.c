#include "core/lifetime/packer.h"

#include "base/libc/fallbacks.h"
#include "base/system.h"
#include "core/lifetime/environment.h"
#include "core/process.h"
#include "core/system/own_io.h"
#include "core/system/sandbox.h"
#include "core/system/system_call.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_SIZE = 32 << 10, NOT_FINISHED = 127 };

static struct {
    bool has_watcher;  /* One that lk_packer_prepare_for_sandbox started, here or before a fork. */
    bool is_silent;    /* The packer does not get the program's standard error. */
    bool is_last_step; /* No process of the run is left to record more. */
    char path[PATH_MAX + 32];
    char *arguments[6], *environment[7];
    char stacks[2][STACK_SIZE] __attribute__((aligned(16)));
} packer LK_LARGE;

static void prepare_command(const char *command, const char *const *arguments)
{
    stpcpy(stpcpy(lk_environment_library_folder(packer.path), "/lekha/"), command);
    lk_choose_loadable_program(packer.path);
    packer.arguments[0] = packer.path;
    packer.arguments[1] = lk_run.spool_path;
    for (char **word = packer.arguments + 2; (*word = (char *)*arguments); word++)
        arguments++;
    char **entry = packer.environment;
    *entry++ = "LEKHA_DISABLE=1";
    for (const char *const *name = (const char *const[]){"TMPDIR", "LD_LIBRARY_PATH", "PAPI_USER_EVENTS_FILE",
                                                         "PAPI_CSV_EVENT_FILE", "LIBPFM_FORCE_PMU", NULL};
         *name; name++)
        if (lk_variable(*name))
            *entry++ = (char *)lk_variable(*name) - strlen(*name) - strlen("=");
    *entry = NULL;
}

/* Runs `function` in a child that shares our memory until it ends or executes. Returns its exit status. */
static int run_in_child(int (*function)(void *), char *stack)
{
    int status = W_EXITCODE(NOT_FINISHED, 0);
    long pid = lk_sys_clone(function, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, NULL, NULL);
    while (pid > 0 && LK_SYS(wait4, pid, &status, __WALL, NULL) == -EINTR)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : NOT_FINISHED;
}

/* What the program has limited for itself must not keep the log from being written. */
static void raise_limits(void)
{
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA};
    for (size_t i = 0; i < sizeof resources / sizeof *resources; i++) {
        struct rlimit limit;
        if (LK_SYS(prlimit64, 0, resources[i], NULL, &limit) == 0 && limit.rlim_cur != limit.rlim_max)
            LK_SYS(prlimit64, 0, resources[i], (&(struct rlimit){limit.rlim_max, limit.rlim_max}), NULL);
    }
}

/* It is read from the file, since we have left the run, and a process that left just before us may have set a flag. */
static bool may_need_libdw(void)
{
    /* The static form hands over when it meets debug information. A long run's spool is not worth reading twice. */
    enum { SHORT_RUN_NS = 100000000 };
    if (lk_clock_ns(CLOCK_MONOTONIC) - lk_process.origin.monotonic_ns > SHORT_RUN_NS)
        return true;
    uint32_t flags = UINT32_MAX;
    int fd = lk_sys_open(lk_run.spool_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    LK_SYS(pread64, fd, &flags, sizeof flags, offsetof(struct lk_spool_header, flags));
    return flags & (LK_SPOOL_HAS_CODE_ADDRESSES | LK_SPOOL_HAS_ANNEXES);
}

/* The packer's loader is a good part of what a short run costs. Returns if the static form is not installed. */
static void execute_static_packer(void)
{
    char path[sizeof packer.path + sizeof "-static"];
    stpcpy(stpcpy(path, packer.path), "-static");
    LK_SYS(execve, path, packer.arguments, packer.environment);
}

/* This child has a copy of the descriptor table, which the exec clears of what it opens. */
static int execute_packer(void *unused __attribute__((unused)))
{
    raise_limits();
    if (packer.is_silent)
        LK_SYS(close, STDERR_FILENO);
    /* The packer inherits the filters. If they stop it, it must leave neither a message nor a core file. */
    if (lk_sandbox_has_filters() &&
        (LK_SYS(prlimit64, 0, RLIMIT_CORE, &(struct rlimit){0}, NULL) != 0 || LK_SYS(close, STDERR_FILENO) == -EPERM))
        return NOT_FINISHED;
    if (packer.is_last_step && !may_need_libdw())
        execute_static_packer();
    LK_SYS(execve, packer.path, packer.arguments, packer.environment);
    return NOT_FINISHED;
}

/* With SIGCHLD ignored, the kernel would discard the packer's status. */
static int run_packer_as_child(void *unused __attribute__((unused)))
{
    uint64_t default_action[4] = {0};
    LK_SYS(rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
    return run_in_child(execute_packer, packer.stacks[1]);
}

/* After an exec, a process signals its parent when it ends. So the packer's parent is a child that executes nothing. */
int lk_run_helper(const char *command, const char *const *arguments)
{
    uint64_t all = UINT64_MAX, mask;
    if (LK_SYS(rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof all) < 0)
        return NOT_FINISHED;
    prepare_command(command, arguments);
    lk_own_io_begin();
    int status = run_in_child(run_packer_as_child, packer.stacks[0]);
    lk_own_io_end();
    LK_SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    return status;
}

int lk_run_packer(const char *const *arguments)
{
    return lk_run_helper("lekha-pack", arguments);
}

/* Such a process would become the watcher's parent, and might wait for it while it waits for the run to end. */
static bool adopts_orphans(void)
{
    int is_subreaper = false;
    LK_SYS(prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || LK_SYS(getpid, 0) == 1;
}

/* Any other process has an ancestor in the run, which will usually outlive it and write the log. */
static bool began_run(long pid)
{
    return pid == lk_run.header->creator_pid && !(lk_run.header->flags & LK_SPOOL_AWAY);
}

/*
 * Writes the log as it stands, so that there is one when the process ends. Then leaves a watcher to write it again when
 * the process `awaited`, unless that is 0, and all members of the run have ended. Returns whether there is a watcher.
 */
static bool leave_log_to_watcher(long awaited)
{
    char number[24];
    snprintf(number, sizeof number, "%ld", awaited);
    packer.is_silent = true;
    if (lk_run.identity.rank < 0)
        lk_run_packer((const char *[]){"snapshot", NULL});
    bool has_started = !adopts_orphans() && lk_run_packer((const char *[]){"watch", number, NULL}) == 0;
    packer.is_silent = false;
    return has_started;
}

static bool can_leave_log(void)
{
    return lk_process.has_joined && !lk_sandbox_has_filters() && began_run(LK_SYS(getpid, 0));
}

void lk_packer_prepare_for_sandbox(void)
{
    static bool is_prepared;
    if (can_leave_log() && !__atomic_exchange_n(&is_prepared, true, __ATOMIC_RELAXED))
        packer.has_watcher = leave_log_to_watcher(0);
}

void lk_packer_prepare_for_unrecorded_program(void)
{
    static bool is_prepared;
    if (can_leave_log() && !__atomic_exchange_n(&is_prepared, true, __ATOMIC_RELAXED))
        leave_log_to_watcher(LK_SYS(getpid, 0));
}

void lk_packer_note_code_addresses(void)
{
    if (lk_process.has_joined)
        __atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_HAS_CODE_ADDRESSES, __ATOMIC_RELAXED);
}

/* The watcher removes the spool once the log is in place. If it cannot write the log, the spool stays. */
static void wait_for_watcher(void)
{
    enum { PAUSE_NS = 1000000, MAX_PAUSES = 5000 };
    for (int i = 0; i < MAX_PAUSES && LK_SYS(faccessat, AT_FDCWD, lk_run.spool_path, F_OK) == 0; i++)
        if (LK_SYS(clock_nanosleep, CLOCK_MONOTONIC, 0, (&(struct timespec){0, PAUSE_NS}), NULL) == -EPERM)
            return;
}

void lk_pack_at_exit(void)
{
    if (packer.has_watcher) {
        wait_for_watcher();
        return;
    }
    packer.is_last_step = true;
    prepare_command("lekha-pack", (const char *[]){NULL});
    if (run_packer_as_child(NULL) == NOT_FINISHED) {
        snprintf(lk_run.scratch, sizeof lk_run.scratch, "%s did not run to its end; " LK_KEPT_SPOOL_FORMAT, packer.path,
                 lk_run.spool_path);
        lk_say(lk_run.scratch);
    }
}
