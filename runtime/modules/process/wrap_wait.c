/* Wrappers of the calls that wait for a child. Only its parent learns which signal ended it. */
#include "core/files/descriptors.h"
#include "core/lifetime/image.h"
#include "modules/process/children.h"

#include <sys/wait.h>

void lk_after_wait(pid_t child, int status)
{
    if (child <= 0 || !(WIFEXITED(status) || WIFSIGNALED(status)))
        return;
    lk_descriptors_return();
    lk_image_note_child(child, status);
}

void lk_after_waitid(const siginfo_t *info, int options)
{
    if (options & WNOWAIT)
        return;
    if (info->si_code == CLD_EXITED)
        lk_after_wait(info->si_pid, W_EXITCODE(info->si_status, 0));
    else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        lk_after_wait(info->si_pid, W_EXITCODE(0, info->si_status));
}

#define LK_WAIT(name, params, args, pid, options)      \
    LK_WRAPPER(pid_t, name, params)                    \
    {                                                  \
        int unwanted;                                  \
        status = status ?: &unwanted;                  \
        uint64_t start = lk_wait_mark(pid, options);   \
        pid_t child = LK_REAL(name) args;              \
        lk_system_call_end(start, 0);                  \
        lk_after_wait(child, child > 0 ? *status : 0); \
        return child;                                  \
    }

LK_WAIT(wait, (int *status), (status), -1, 0)
LK_WAIT(waitpid, (pid_t pid, int *status, int options), (pid, status, options), pid, options)
LK_WAIT(wait3, (int *status, int options, void *usage), (status, options, usage), -1, options)
LK_WAIT(wait4, (pid_t pid, int *status, int options, void *usage), (pid, status, options, usage), pid, options)

/* This is also how a program waits by a pidfd. */
LK_WRAPPER(int, waitid, (int kind, unsigned id, siginfo_t *info, int options))
{
    siginfo_t unwanted;
    info = info ?: &unwanted;
    uint64_t start = lk_wait_mark(kind == P_PID ? (pid_t)id : kind == P_ALL ? -1 : 0, options);
    int result = LK_REAL(waitid)(kind, id, info, options);
    lk_system_call_end(start, 0);
    if (result == 0)
        lk_after_waitid(info, options);
    return result;
}
