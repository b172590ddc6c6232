#include "base/output.h"

#include "base/progress.h"
#include "base/temp_cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static enum lekha_status fail(struct lk_output *output, const char *path)
{
    return lk_fail_about(output->error, strcmp(path, "-") == 0 ? "standard output" : path,
                         errno == ENOMEM ? LEKHA_NO_MEMORY : LEKHA_IO_ERROR, "cannot write: %m");
}

enum { FD_PATH_SIZE = sizeof "/proc/self/fd/2147483647" };

static const char *path_of_fd(int fd, char path[FD_PATH_SIZE])
{
    snprintf(path, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
    return path;
}

int lk_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/*
 * Opens a file without a name, which not even SIGKILL can leave behind. Returns -1 if /proc is missing, without which
 * it could not be named later, or if the kernel ignored the umask, as Linux before 6.0 may.
 */
static int open_nameless(const char *target, mode_t mode)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%.*s.", lk_folder_length(target), target);
    int fd = open(path, O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
    if (fd < 0 || (stat(path_of_fd(fd, path), &status) == 0 && !(status.st_mode & S_IWOTH)))
        return fd;
    close(fd);
    return -1;
}

/* Beside the target, so that the rename stays within one file system. */
static int open_temporary(struct lk_output *output, mode_t mode)
{
    unsigned long long unique;
    char *temporary;
    if (getrandom(&unique, sizeof unique, 0) < 0 ||
        asprintf(&temporary, "%.*s.lekha-%016llx.partial", lk_folder_length(output->target), output->target, unique) <
            0)
        return -1;
    lk_temp_register(output->temporary = temporary);
    int fd = open_nameless(output->target, mode);
    output->is_nameless = fd >= 0;
    return fd >= 0 ? fd : open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

enum lekha_status lk_output_give_name(struct lk_output *output)
{
    char path[FD_PATH_SIZE];
    if (output->is_nameless &&
        linkat(AT_FDCWD, path_of_fd(output->fd, path), AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW))
        return fail(output, output->path);
    output->is_nameless = false;
    return LEKHA_OK;
}

enum lekha_status lk_output_open(struct lk_output *output, const char *path, struct lk_error *error)
{
    return lk_output_open_mode(output, path, 0666, error);
}

enum lekha_status lk_output_open_mode(struct lk_output *output, const char *path, mode_t mode, struct lk_error *error)
{
    *output = (struct lk_output){.fd = -1, .path = strdup(path), .error = error};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!output->path || (!exists && (errno != ENOENT || !*path)))
        return fail(output, path);
    if (strcmp(path, "-") == 0)
        output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else if (exists && !S_ISREG(status.st_mode))
        output->fd = open(path, O_WRONLY | O_CLOEXEC);
    else if ((output->target = exists ? realpath(path, NULL) : strdup(path)))
        output->fd = open_temporary(output, mode);
    return output->fd < 0 ? fail(output, path) : LEKHA_OK;
}

enum lekha_status lk_output_write(struct lk_output *output, const void *bytes, size_t size)
{
    if (lk_progress_listener && !output->temporary && isatty(output->fd))
        lk_progress(LK_WORK_ON_TERMINAL, size);
    for (size_t done = 0; done < size;) {
        ssize_t taken = write(output->fd, (const char *)bytes + done, size - done);
        if (taken < 0 && errno != EINTR)
            return fail(output, output->path);
        done += taken > 0 ? (size_t)taken : 0;
    }
    output->size += size;
    lk_progress(LK_WORK_BYTES_WRITTEN, size);
    return LEKHA_OK;
}

enum lekha_status lk_output_close(struct lk_output *output, enum lekha_status status)
{
    status = status ?: lk_output_give_name(output);
    if (output->fd >= 0 && close(output->fd) && status == LEKHA_OK)
        status = fail(output, output->path);
    if (output->temporary && status == LEKHA_OK && rename(output->temporary, output->target))
        status = fail(output, output->path);
    if (output->temporary && status != LEKHA_OK)
        unlink(output->temporary);
    if (output->temporary)
        lk_temp_unregister(output->temporary);
    free(output->path);
    free(output->target);
    free(output->temporary);
    *output = (struct lk_output){.fd = -1};
    return status;
}
