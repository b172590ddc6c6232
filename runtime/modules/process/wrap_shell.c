/*
 * system and popen, made anew over posix_spawn. libc's own take the environment from `environ`, where we cannot add to
 * it or take from it without the program's other threads noticing.
 */
#include "base/libc/fallbacks.h"
#include "core/files/descriptors.h"
#include "core/lifetime/environment.h"
#include "core/lifetime/image.h"
#include "core/spool/spool_access.h"
#include "modules/process/children.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

enum { SHELL_NOT_STARTED = 127 };

/* glibc's older form of pthread_cleanup_push, which base/libc/imports.c provides on every system. */
void push_cleanup(struct _pthread_cleanup_buffer *, void (*)(void *), void *) __asm__("_pthread_cleanup_push");
void pop_cleanup(struct _pthread_cleanup_buffer *, int executes) __asm__("_pthread_cleanup_pop");

/* A command of popen, and our end of the pipe to it. */
struct piped_command {
    struct piped_command *next;
    int fd;
    pid_t pid;
    char buffer[];
};

static struct {
    pthread_mutex_t lock;
    int waiting_threads; /* In system. While there are any, the process ignores SIGINT and SIGQUIT. */
    struct sigaction on_interrupt, on_quit;
    struct piped_command *piped_commands;
} shells = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Another thread may have held the lock at the fork. */
static void reset_lock(void)
{
    shells.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void lock_shells(void)
{
    static bool watches_forks;
    if (!__atomic_exchange_n(&watches_forks, true, __ATOMIC_RELAXED))
        pthread_atfork(NULL, NULL, reset_lock);
    pthread_mutex_lock(&shells.lock);
}

static void unlock_shells(void)
{
    pthread_mutex_unlock(&shells.lock);
}

/* With the arguments that this version of glibc would give it. */
static int spawn_shell(pid_t *pid, const char *command, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes)
{
    bool ends_options = !lk_glibc_is_before(38);
    const char *words[] = {"sh", "-c", ends_options ? "--" : command, ends_options ? command : NULL, NULL};
    return lk_spawn(pid, _PATH_BSHELL, actions, attributes, (char *const *)words);
}

/* The wait status, or -1. */
static int wait_for(pid_t pid)
{
    int status;
    uint64_t start = lk_wait_mark(pid, 0);
    long child = TEMP_FAILURE_RETRY(LK_LIBC(waitpid)(pid, &status, 0));
    lk_system_call_end(start, 0);
    if (child != pid)
        return -1;
    lk_image_note_child(pid, status);
    return status;
}

static int wait_without_cancelling(pid_t pid)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    int status = wait_for(pid);
    pthread_setcancelstate(state, NULL);
    return status;
}

/* Fills in those of the two signals that the shell should not ignore. */
static void ignore_terminal_signals(sigset_t *not_ignored)
{
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    lock_shells();
    if (shells.waiting_threads++ == 0) {
        sigaction(SIGINT, &ignore, &shells.on_interrupt);
        sigaction(SIGQUIT, &ignore, &shells.on_quit);
    }
    sigemptyset(not_ignored);
    if (shells.on_interrupt.sa_handler != SIG_IGN)
        sigaddset(not_ignored, SIGINT);
    if (shells.on_quit.sa_handler != SIG_IGN)
        sigaddset(not_ignored, SIGQUIT);
    unlock_shells();
}

static void restore_terminal_signals(void)
{
    lock_shells();
    if (--shells.waiting_threads == 0) {
        sigaction(SIGINT, &shells.on_interrupt, NULL);
        sigaction(SIGQUIT, &shells.on_quit, NULL);
    }
    unlock_shells();
}

static void kill_shell(void *pid)
{
    kill(*(pid_t *)pid, SIGKILL);
    wait_without_cancelling(*(pid_t *)pid);
    lk_descriptors_return();
    restore_terminal_signals();
}

static int wait_or_kill_if_cancelled(pid_t pid)
{
    struct _pthread_cleanup_buffer cleanup;
    push_cleanup(&cleanup, kill_shell, &pid);
    int status = wait_for(pid);
    pop_cleanup(&cleanup, false);
    lk_descriptors_return();
    return status;
}

static int run_shell(const char *command)
{
    sigset_t not_ignored, child_signal, mask;
    ignore_terminal_signals(&not_ignored);
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, &mask);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setsigdefault(&attributes, &not_ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    pid_t pid;
    int error = spawn_shell(&pid, command, NULL, &attributes);
    posix_spawnattr_destroy(&attributes);
    int status = error ? W_EXITCODE(SHELL_NOT_STARTED, 0) : wait_or_kill_if_cancelled(pid);

    restore_terminal_signals();
    sigprocmask(SIG_SETMASK, &mask, NULL);
    errno = error ?: errno;
    return status;
}

LK_WRAPPER(int, system, (const char *command))
{
    return command ? run_shell(command) : run_shell("exit 0") == 0;
}

/* These reach libc past our wrappers, since the stream's calls are counted already. */
static ssize_t read_pipe(void *piped, char *bytes, size_t size)
{
    return LK_LIBC(read)(((struct piped_command *)piped)->fd, bytes, size);
}

static ssize_t write_pipe(void *piped, const char *bytes, size_t size)
{
    size_t done = 0;
    for (ssize_t count; done < size; done += (size_t)count)
        if ((count = LK_LIBC(write)(((struct piped_command *)piped)->fd, bytes + done, size - done)) < 0)
            break;
    return (ssize_t)done;
}

static int seek_pipe(void *piped __attribute__((unused)), off64_t *offset __attribute__((unused)),
                     int whence __attribute__((unused)))
{
    errno = ESPIPE;
    return -1;
}

/* Its result is that of pclose, and of fclose, which glibc lets stand for pclose. */
static int close_pipe(void *argument)
{
    struct piped_command *piped = argument;
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    lock_shells();
    for (struct piped_command **link = &shells.piped_commands; *link; link = &(*link)->next) {
        if (*link == piped) {
            *link = piped->next;
            break;
        }
    }
    int status = LK_LIBC(close)(piped->fd);
    unlock_shells();
    if (status == 0 && piped->pid)
        status = wait_for(piped->pid);
    pthread_setcancelstate(state, NULL);
    free(piped);
    return status;
}

/* A stream that behaves as glibc's popen makes it: with a descriptor, and a buffer of one page. NULL on failure. */
static FILE *open_pipe_stream(int fd, bool reads, struct piped_command **piped)
{
    size_t size = MIN((size_t)getpagesize(), BUFSIZ);
    if (!(*piped = malloc(sizeof **piped + size)))
        return NULL;
    **piped = (struct piped_command){.fd = fd};
    FILE *stream =
        fopencookie(*piped, reads ? "r" : "w", (cookie_io_functions_t){read_pipe, write_pipe, seek_pipe, close_pipe});
    if (!stream) {
        free(*piped);
        return NULL;
    }
    LK_LIBC(setvbuf)(stream, (*piped)->buffer, _IOFBF, size);
    stream->_fileno = fd;
    return stream;
}

/* The shell gets `child_end` as `target`, and none of the pipes to earlier commands. Returns 0 or an errno value. */
static int spawn_piped(struct piped_command *piped, const char *command, int child_end, int target, bool is_inherited)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    lock_shells();
    /* Before glibc 2.29, a dup2 onto itself would leave the descriptor to be closed by the exec. */
    int error = child_end == target ? (LK_LIBC(fcntl)(child_end, F_SETFD, 0) < 0 ? errno : 0)
                                    : posix_spawn_file_actions_adddup2(&actions, child_end, target);
    for (const struct piped_command *other = shells.piped_commands; other && !error; other = other->next)
        error = other->fd == target ? 0 : posix_spawn_file_actions_addclose(&actions, other->fd);
    pid_t pid;
    if (!error && !(error = spawn_shell(&pid, command, &actions, NULL))) {
        if (is_inherited)
            LK_LIBC(fcntl)(piped->fd, F_SETFD, 0);
        piped->pid = pid;
        piped->next = shells.piped_commands;
        shells.piped_commands = piped;
    }
    unlock_shells();
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static FILE *open_piped_command(const char *command, bool reads, bool is_inherited)
{
    int ends[2];
    if (LK_LIBC(pipe2)(ends, O_CLOEXEC) < 0)
        return NULL;
    int own_end = ends[!reads], child_end = ends[reads];
    struct piped_command *piped;
    FILE *stream = open_pipe_stream(own_end, reads, &piped);
    int error =
        stream ? spawn_piped(piped, command, child_end, reads ? STDOUT_FILENO : STDIN_FILENO, is_inherited) : ENOMEM;
    LK_LIBC(close)(child_end);
    if (!error) {
        if (lk_tracks_descriptors())
            lk_descriptor_open(own_end, &lk_nameless_file, 0, 0);
        return stream;
    }
    if (stream)
        LK_LIBC(fclose)(stream);
    else
        LK_LIBC(close)(own_end);
    errno = error;
    return NULL;
}

LK_WRAPPER(FILE *, popen, (const char *command, const char *mode))
{
    bool reads = strchr(mode, 'r'), writes = strchr(mode, 'w');
    if (reads == writes || mode[strspn(mode, "rwe")]) {
        errno = EINVAL;
        return NULL;
    }
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    FILE *stream = open_piped_command(command, reads, !strchr(mode, 'e'));
    pthread_setcancelstate(state, NULL);
    return stream;
}

/* It gives its shells `environ` itself. Since it may also set variables, no other thread can rely on those meanwhile.
 */
LK_WRAPPER(int, wordexp, (const char *words, wordexp_t *found, int flags))
{
    if ((flags & WRDE_NOCMD) || !(strchr(words, '`') || strstr(words, "$(")) || !lk_is_recording())
        return LK_REAL(wordexp)(words, found, flags);
    lk_spool_before_start(false);
    lk_descriptors_lend();
    bool is_shown = lk_environment_show_run();
    int result = LK_REAL(wordexp)(words, found, flags);
    if (is_shown)
        lk_environment_hide_run();
    lk_descriptors_return();
    return result;
}
