/* What the wrappers of this module share with the wrapper of syscall(), and with one another. */
#ifndef LK_MODULES_PROCESS_CHILDREN_H
#define LK_MODULES_PROCESS_CHILDREN_H

#include "core/calls/current_call.h"

#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/wait.h>

struct lk_exec_call {
    enum { LK_EXECVE, LK_EXECVPE, LK_EXECVEAT, LK_FEXECVE } function;
    int fd; /* AT_FDCWD if the function takes none. */
    const char *path;
    char *const *words;
    int flags;
};

/* Does what the function does: it returns only on failure, with -1 and errno. */
int lk_exec(const struct lk_exec_call *call, char *const *environment);

/* Does what posix_spawn does, with `environ`. */
int lk_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
             const posix_spawnattr_t *attributes, char *const *words);

/* Marks a wait for children. `pid` is as for waitpid. Returns what lk_system_call_end takes. */
LK_INLINE uint64_t lk_wait_mark(pid_t pid, int options)
{
    uint64_t start = !(options & WNOHANG) && lk_is_recording() ? lk_now() : 0;
    lk_system_call_begin(lk_untimed_call_label(LK_CALL_WAIT, 0), (uint64_t)pid, start);
    return start;
}

/* Call these with the results of a wait. */
void lk_after_wait(pid_t child, int status);
void lk_after_waitid(const siginfo_t *info, int options);

#endif
