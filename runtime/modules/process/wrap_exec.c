/* Wrappers of the exec family. */
#include "base/system.h"
#include "core/lifetime/image.h"
#include "core/lifetime/packer.h"
#include "core/process.h"
#include "core/system/sandbox.h"
#include "modules/process/children.h"
#include "modules/process/new_program.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

struct exec {
    struct lk_new_program program;
    const struct lk_exec_call *call;
};

/* The note comes first, since a successful exec does not return. */
static int execute(struct lk_new_program *program, char *const *environment, const char *cause)
{
    const struct lk_exec_call *call = ((struct exec *)program)->call;
    struct lk_spool_start *start = NULL;
    if (program->exists && lk_is_recording()) {
        lk_recording_tidy();
        start = lk_image_note_start(LK_SYS(getpid, 0), lk_now(), program->name, cause);
    }
    if (start && cause)
        lk_packer_prepare_for_unrecorded_program();
    lk_filter_set filters = lk_sandbox_swap_vfork_filters(0);
    switch (call->function) {
    case LK_EXECVE: LK_LIBC(execve)(call->path, call->words, environment); break;
    case LK_EXECVPE: LK_LIBC(execvpe)(call->path, call->words, environment); break;
    case LK_FEXECVE: LK_LIBC(fexecve)(call->fd, call->words, environment); break;
    case LK_EXECVEAT:
        LK_LIBC(syscall)(SYS_execveat, call->fd, call->path, call->words, environment, call->flags);
        break;
    }
    int error = errno;
    lk_sandbox_swap_vfork_filters(filters);
    lk_image_cancel_start(start);
    return error;
}

int lk_exec(const struct lk_exec_call *call, char *const *environment)
{
    char folder[32];
    struct exec exec = {{call->path, call->path, .searches = call->function == LK_EXECVPE, .start = execute}, call};
    if (call->fd != AT_FDCWD) {
        snprintf(folder, sizeof folder, "/proc/self/fd/%d", call->fd);
        exec.program.folder = folder;
    }
    if (call->path && !*call->path && call->words && call->words[0])
        exec.program.name = call->words[0];
    errno = lk_start_program(&exec.program, environment);
    return -1;
}

LK_WRAPPER(int, execve, (const char *path, char *const *words, char *const *environment))
{
    return lk_exec(&(struct lk_exec_call){LK_EXECVE, AT_FDCWD, path, words, 0}, environment);
}

LK_WRAPPER(int, execvpe, (const char *path, char *const *words, char *const *environment))
{
    return lk_exec(&(struct lk_exec_call){LK_EXECVPE, AT_FDCWD, path, words, 0}, environment);
}

LK_WRAPPER(int, execveat, (int fd, const char *path, char *const *words, char *const *environment, int flags))
{
    return lk_exec(&(struct lk_exec_call){LK_EXECVEAT, fd, path, words, flags}, environment);
}

/* libc refuses a NULL environment here, which a copy would hide. */
LK_WRAPPER(int, fexecve, (int fd, char *const *words, char *const *environment))
{
    if (!environment)
        return LK_REAL(fexecve)(fd, words, environment);
    return lk_exec(&(struct lk_exec_call){LK_FEXECVE, fd, "", words, 0}, environment);
}

LK_WRAPPER(int, execv, (const char *path, char *const *words))
{
    return lk_wrap_execve(path, words, environ);
}

LK_WRAPPER(int, execvp, (const char *path, char *const *words))
{
    return lk_wrap_execvpe(path, words, environ);
}

static int exec_list(typeof(lk_wrap_execve) *exec, const char *path, const char *first, va_list rest,
                     bool has_environment)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    char *const *environment = has_environment ? va_arg(counting, char *const *) : environ;
    va_end(counting);
    char *words[count + 1];
    for (size_t i = 0; i <= count; i++)
        words[i] = i ? va_arg(rest, char *) : (char *)first;
    return exec(path, words, environment);
}

#define LK_EXEC_LIST(name, exec, has_environment)                         \
    LK_WRAPPER(int, name, (const char *path, const char *first, ...))     \
    {                                                                     \
        va_list rest;                                                     \
        va_start(rest, first);                                            \
        int result = exec_list(exec, path, first, rest, has_environment); \
        va_end(rest);                                                     \
        return result;                                                    \
    }

LK_EXEC_LIST(execl, lk_wrap_execve, false)
LK_EXEC_LIST(execle, lk_wrap_execve, true)
LK_EXEC_LIST(execlp, lk_wrap_execvpe, false)
