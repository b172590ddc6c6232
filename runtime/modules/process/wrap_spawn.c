/* Wrappers of posix_spawn and pidfd_spawn. */
#include "base/system.h"
#include "core/files/descriptors.h"
#include "core/lifetime/image.h"
#include "core/system/sandbox.h"
#include "modules/process/children.h"
#include "modules/process/new_program.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* glibc's struct __spawn_action, which its headers leave opaque. It has been so since these actions came, in 2.29. */
struct file_action {
    enum { CHDIR = 3, FCHDIR } kind;
    union {
        const char *path;
        int fd;
        long largest[3];
    };
};

struct spawn {
    struct lk_new_program program;
    typeof(posix_spawn) *real;
    bool gives_pidfd;
    int *result; /* The pid or the pidfd; may be NULL. */
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    char *const *words;
};

/*
 * The folder in which the child will seek the program, after its file actions. Works like snprintf, and gives an empty
 * text if that is our own working directory.
 */
static size_t write_child_folder(char *folder, size_t size, const posix_spawn_file_actions_t *actions)
{
    const struct file_action *list = actions ? (const struct file_action *)actions->__actions : NULL;
    int count = actions ? actions->__used : 0, first = 0;
    for (int i = 0; i < count; i++)
        if (list[i].kind == FCHDIR || (list[i].kind == CHDIR && *list[i].path == '/'))
            first = i;
    size_t length = 0;
    for (int i = first; i < count; i++) {
        char *end = length < size ? folder + length : NULL;
        if (list[i].kind == FCHDIR)
            length += (size_t)snprintf(end, end ? size - length : 0, "/proc/self/fd/%d/", list[i].fd);
        else if (list[i].kind == CHDIR)
            length += (size_t)snprintf(end, end ? size - length : 0, "%s/", list[i].path);
    }
    return length;
}

static long pid_of_pidfd(int pidfd)
{
    char path[48], text[256];
    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", pidfd);
    lk_read_text(path, text, sizeof text);
    const char *line = strstr(text, "\nPid:");
    return line ? strtol(line + strlen("\nPid:"), NULL, 10) : 0;
}

static int start_child(struct lk_new_program *program, char *const *environment, const char *cause)
{
    const struct spawn *spawn = (const struct spawn *)program;
    /* libc closes a pidfd that the caller does not want. */
    int unwanted = -1, *result = spawn->result || spawn->gives_pidfd ? spawn->result : &unwanted;
    uint64_t ticks = lk_is_recording() ? lk_now() : 0;
    lk_descriptors_lend();
    int error = spawn->real(result, program->path, spawn->actions, spawn->attributes, spawn->words, environment);
    if (error) {
        lk_descriptors_return();
    } else if (result && lk_is_recording()) {
        int saved_errno = errno;
        long pid = spawn->gives_pidfd ? pid_of_pidfd(*result) : *result;
        if (pid > 0)
            lk_image_note_start(pid, ticks, program->name, cause);
        errno = saved_errno;
    }
    return error;
}

static int spawn_program(struct spawn *spawn, const char *path, bool searches, char *const *environment)
{
    size_t length = write_child_folder(NULL, 0, spawn->actions);
    char folder[(length < PATH_MAX ? length : 0) + 1];
    write_child_folder(folder, sizeof folder, spawn->actions);
    spawn->program = (struct lk_new_program){
        path, path, length ? folder : NULL, searches, .is_spawned = true, .start = start_child,
    };
    return lk_start_program(&spawn->program, environment);
}

#define LK_SPAWN(name, searches, is_by_pidfd)                                                          \
    LK_WRAPPER(int, name,                                                                              \
               (int *result, const char *path, const posix_spawn_file_actions_t *actions,              \
                const posix_spawnattr_t *attributes, char *const *words, char *const *environment))    \
    {                                                                                                  \
        struct spawn spawn = {.real = LK_REAL(name), is_by_pidfd, result, actions, attributes, words}; \
        return spawn_program(&spawn, path, searches, environment);                                     \
    }

LK_SPAWN(posix_spawn, false, false)
LK_SPAWN(posix_spawnp, true, false)
LK_SPAWN(pidfd_spawn, false, true)
LK_SPAWN(pidfd_spawnp, true, true)

int lk_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
             const posix_spawnattr_t *attributes, char *const *words)
{
    return lk_wrap_posix_spawn(pid, path, actions, attributes, words, environ);
}
