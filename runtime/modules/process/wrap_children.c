/* Wrappers of the calls that start programs and wait for them. */
#include "base/system.h"
#include "core/descriptors.h"
#include "core/environment.h"
#include "core/image.h"
#include "core/private_descriptors.h"

#include <alloca.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* `environment`, or a copy in the caller's frame that lets the new program find the run. */
#define WITH_RUN(environment)                                                                            \
    ({                                                                                                   \
        size_t room = lk_is_recording() ? lk_environment_room(environment) : 0;                          \
        room ? lk_environment_extend(environment, alloca(room * sizeof(char *))) : (char **)environment; \
    })

#define LK_EXEC(name, params, args)                                                                  \
    LK_WRAPPER(int, name, params)                                                                    \
    {                                                                                                \
        environment = WITH_RUN(environment);                                                         \
        struct lk_spool_start *start = lk_image_note_start(LK_SYS(getpid, 0), lk_now(), path, NULL); \
        int result = LK_REAL(name) args;                                                             \
        if (start)                                                                                   \
            start->pid = 0;                                                                          \
        return result;                                                                               \
    }

LK_EXEC(execve, (const char *path, char *const *words, char *const *environment), (path, words, environment))
LK_EXEC(execvpe, (const char *path, char *const *words, char *const *environment), (path, words, environment))
LK_EXEC(execveat, (int fd, const char *path, char *const *words, char *const *environment, int flags),
        (fd, path, words, environment, flags))
#define path (words ? words[0] : NULL)
LK_EXEC(fexecve, (int fd, char *const *words, char *const *environment), (fd, words, environment))
#undef path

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

static int spawn(typeof(posix_spawn) *real, pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const *words, char *const *environment)
{
    environment = WITH_RUN(environment);
    pid_t unwanted;
    pid = pid ?: &unwanted;
    uint64_t ticks = lk_now();
    lk_descriptors_lend();
    int error = real(pid, path, actions, attributes, words, environment);
    if (error)
        lk_descriptors_return();
    else
        lk_image_note_start(*pid, ticks, path, NULL);
    return error;
}

#define LK_SPAWN(name)                                                                              \
    LK_WRAPPER(int, name,                                                                           \
               (pid_t * pid, const char *path, const posix_spawn_file_actions_t *actions,           \
                const posix_spawnattr_t *attributes, char *const *words, char *const *environment)) \
    {                                                                                               \
        return spawn(LK_REAL(name), pid, path, actions, attributes, words, environment);            \
    }

LK_SPAWN(posix_spawn)
LK_SPAWN(posix_spawnp)

/*
 * system and popen take `environ`, so it is swapped for the call. The copy is never freed, since another thread may be
 * reading it; it is used again as long as it is large enough.
 */
static char **lend_environment(char ***original)
{
    static char **copy;
    static size_t copy_room;
    *original = environ;
    bool is_recording = lk_is_recording();
    lk_descriptors_lend();
    if (!is_recording)
        return NULL;
    lk_lock();
    size_t room = lk_environment_room(environ);
    if (room > copy_room)
        copy_room = (copy = lk_heap_alloc(2 * room * sizeof *copy)) ? 2 * room : 0;
    char **lent = room &&copy ? environ = lk_environment_extend(environ, copy) : NULL;
    lk_unlock();
    return lent;
}

static void restore_environment(char **lent, char **original)
{
    if (lent)
        __sync_bool_compare_and_swap(&environ, lent, original);
}

LK_WRAPPER(int, system, (const char *command))
{
    char **original, **lent = lend_environment(&original);
    int status = LK_REAL(system)(command);
    restore_environment(lent, original);
    lk_descriptors_return();
    return status;
}

LK_WRAPPER(FILE *, popen, (const char *command, const char *mode))
{
    char **original, **lent = lend_environment(&original);
    FILE *stream = LK_REAL(popen)(command, mode);
    restore_environment(lent, original);
    if (stream && lk_tracks_descriptors())
        lk_descriptor_open(stream->_fileno, &lk_nameless_file, 0, 0);
    return stream;
}

/* fork runs the handlers of pthread_atfork; these two do not. */
LK_WRAPPER(pid_t, _Fork, (void))
{
    lk_descriptors_lend();
    return LK_REAL(_Fork)();
}

LK_WRAPPER(int, clone, (int (*function)(void *), void *stack, int flags, void *argument, void *a, void *b, void *c))
{
    if (flags & CLONE_FILES)
        lk_note_shared_descriptor_table();
    if ((flags & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS)) == (CLONE_VM | CLONE_VFORK))
        lk_before_vfork();
    else if (!(flags & CLONE_THREAD))
        lk_descriptors_lend();
    return LK_REAL(clone)(function, stack, flags, argument, a, b, c);
}

#if defined(__x86_64__) || defined(__aarch64__) || (defined(__powerpc64__) && _CALL_ELF == 2)
/* The child returns through the caller's frame, so the wrapper may have none: it jumps to the real function. */
__attribute__((used)) static void *prepare_vfork(void)
{
    lk_before_vfork();
    return (void *)LK_LIBC(vfork);
}

__asm__(".pushsection .text\n.globl vfork\n.type vfork, %function\nvfork:\n.cfi_startproc\n"
#ifdef __x86_64__
        "endbr64\nsub $8, %rsp\n.cfi_adjust_cfa_offset 8\ncall prepare_vfork\nadd $8, %rsp\n.cfi_adjust_cfa_offset "
        "-8\njmp *%rax\n"
#elif defined(__powerpc64__)
        "addis 2, 12, .TOC. - vfork@ha\naddi 2, 2, .TOC. - vfork@l\n.localentry vfork, . - vfork\n"
        "mflr 0\nstd 0, 16(1)\nstdu 1, -32(1)\nbl prepare_vfork\nnop\naddi 1, 1, 32\nld 0, 16(1)\nmtlr 0\n"
        "mr 12, 3\nmtctr 3\nbctr\n"
#else
        "hint 34\nstp x29, x30, [sp, -16]!\nbl prepare_vfork\nldp x29, x30, [sp], 16\nmov x16, x0\nbr x16\n"
#endif
        ".cfi_endproc\n.size vfork, . - vfork\n.popsection\n");
#else
/* POSIX allows this, and C can express nothing else safely. */
LK_WRAPPER(pid_t, vfork, (void))
{
    return fork();
}
#endif

static void note_child(pid_t pid, int status)
{
    if (pid <= 0 || !(WIFEXITED(status) || WIFSIGNALED(status)))
        return;
    lk_descriptors_return();
    lk_image_note_child(pid, status);
}

#define LK_WAIT(name, params, args)                 \
    LK_WRAPPER(pid_t, name, params)                 \
    {                                               \
        int unwanted;                               \
        status = status ?: &unwanted;               \
        pid_t child = LK_REAL(name) args;           \
        note_child(child, child > 0 ? *status : 0); \
        return child;                               \
    }

LK_WAIT(wait, (int *status), (status))
LK_WAIT(waitpid, (pid_t pid, int *status, int options), (pid, status, options))
LK_WAIT(wait3, (int *status, int options, void *usage), (status, options, usage))
LK_WAIT(wait4, (pid_t pid, int *status, int options, void *usage), (pid, status, options, usage))

LK_WRAPPER(int, waitid, (int kind, unsigned id, siginfo_t *info, int options))
{
    int result = LK_REAL(waitid)(kind, id, info, options);
    if (result || !info || (options & WNOWAIT))
        return result;
    if (info->si_code == CLD_EXITED)
        note_child(info->si_pid, W_EXITCODE(info->si_status, 0));
    else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        note_child(info->si_pid, W_EXITCODE(0, info->si_status));
    return result;
}
