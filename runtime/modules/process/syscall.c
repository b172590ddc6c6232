#include "modules/process/syscall.h"

#include "base/symbols.h"
#include "core/lifetime/finish.h"
#include "core/process.h"
#include "modules/process/children.h"
#include "modules/process/confinement.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

static long pass_on(long number, const long *a)
{
    return LK_LIBC(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static long wait_by_pid(const long *a)
{
    int unwanted, *status = (int *)a[1] ?: &unwanted;
    uint64_t start = lk_wait_mark((pid_t)a[0], (int)a[2]);
    long child = LK_LIBC(syscall)(SYS_wait4, a[0], status, a[2], a[3]);
    lk_system_call_end(start, 0);
    lk_after_wait((pid_t)child, child > 0 ? *status : 0);
    return child;
}

static long wait_by_id(const long *a)
{
    siginfo_t unwanted, *info = (siginfo_t *)a[2] ?: &unwanted;
    uint64_t start = lk_wait_mark(a[0] == P_PID ? (pid_t)a[1] : a[0] == P_ALL ? -1 : 0, (int)a[3]);
    long result = LK_LIBC(syscall)(SYS_waitid, a[0], a[1], info, a[3], a[4]);
    lk_system_call_end(start, 0);
    if (result == 0)
        lk_after_waitid(info, (int)a[3]);
    return result;
}

long lk_process_syscall(long number, const long *a)
{
    switch (number) {
    case SYS_execve:
        return lk_exec(&(struct lk_exec_call){LK_EXECVE, AT_FDCWD, (char *)a[0], (char **)a[1], 0}, (char **)a[2]);
    case SYS_execveat:
        return lk_exec(&(struct lk_exec_call){LK_EXECVEAT, (int)a[0], (char *)a[1], (char **)a[2], (int)a[4]},
                       (char **)a[3]);
    case SYS_wait4: return wait_by_pid(a);
    case SYS_waitid: return wait_by_id(a);
    case SYS_prctl:
    case SYS_seccomp: return lk_confine(number, a, pass_on);
    case SYS_exit_group: lk_finish_at_once((int)a[0]); break;
    case SYS_clone: lk_before_clone((uint64_t)a[0]); break;
    case SYS_clone3:
        /* Its structure begins with the flags. Programs pass a size of 0 to learn whether the call exists. */
        if (a[0] && a[1])
            lk_before_clone(*(const uint64_t *)a[0]);
        break;
    default: lk_before_clone(0); break;
    }
    return pass_on(number, a);
}
