/* The system calls that start, end, await or confine processes, when a program makes them through syscall(). */
#ifndef LK_MODULES_PROCESS_SYSCALL_H
#define LK_MODULES_PROCESS_SYSCALL_H

#include "base/compat.h"

#include <stdbool.h>
#include <sys/syscall.h>

static inline bool lk_process_handles_syscall(long number)
{
    switch (number) {
#ifdef SYS_fork
    case SYS_fork:
#endif
    case SYS_clone:
    case SYS_clone3:
    case SYS_execve:
    case SYS_execveat:
    case SYS_exit_group:
    case SYS_prctl:
    case SYS_seccomp:
    case SYS_wait4:
    case SYS_waitid: return true;
    default: return false;
    }
}

/* Does what syscall() does, for such a call with six arguments. */
long lk_process_syscall(long number, const long *arguments);

#endif
