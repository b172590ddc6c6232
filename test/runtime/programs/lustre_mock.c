/*
 * lustre_mock lustre|plain COMMAND...: runs a command to which, with `lustre`, all but LEKHA_SPOOL looks like Lustre.
 *
 * The attribute lustre.lov of a file is the content of FILE.lov, or of FILE.grown once the file is no longer empty.
 * Each request for it adds a line to `requests`. The runtime makes its own system calls, so the mock answers them
 * through seccomp's notifications.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static int listener;
static bool is_lustre;

static long copy_out(const struct seccomp_notif *call, uint64_t address, void *bytes, size_t size)
{
    struct iovec from = {bytes, size}, to = {(void *)(uintptr_t)address, size};
    return process_vm_writev((pid_t)call->pid, &from, 1, &to, 1, 0) == (ssize_t)size ? (long)size : -EFAULT;
}

static bool begins_with(const struct seccomp_notif *call, uint64_t address, const char *text, size_t size)
{
    char found[PATH_MAX];
    struct iovec to = {found, size}, from = {(void *)(uintptr_t)address, size};
    return process_vm_readv((pid_t)call->pid, &to, 1, &from, 1, 0) == (ssize_t)size && memcmp(found, text, size) == 0;
}

static long get_attribute(const struct seccomp_notif *call)
{
    static char bytes[1 << 17];
    char link[64], path[PATH_MAX + 8] = "";
    struct stat status;
    snprintf(link, sizeof link, "/proc/%u/fd/%d", call->pid, (int)call->data.args[0]);
    if (readlink(link, path, PATH_MAX) < 0 || stat(link, &status) ||
        !begins_with(call, call->data.args[1], "lustre.lov", sizeof "lustre.lov"))
        return -ENODATA;
    int requests = open("requests", O_WRONLY | O_CREAT | O_APPEND, 0644);
    dprintf(requests, "%s\n", path);
    close(requests);
    char *suffix = path + strlen(path);
    stpcpy(suffix, ".grown");
    if (!status.st_size || access(path, F_OK))
        stpcpy(suffix, ".lov");
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return -ENODATA;
    size_t size = (size_t)read(fd, bytes, sizeof bytes);
    close(fd);
    return size > call->data.args[3] ? -ERANGE : copy_out(call, call->data.args[2], bytes, size);
}

static void *serve(void *unused)
{
    const char *spools = getenv("LEKHA_SPOOL") ?: "/dev/shm";
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
            continue;
        struct statfs system = {
            .f_type = 0x0bd00bd0, .f_bsize = 4096, .f_blocks = 1 << 30, .f_bfree = 1 << 30, .f_bavail = 1 << 30};
        struct seccomp_notif_resp answer = {.id = call.id};
        if (call.data.nr == SYS_fgetxattr)
            answer.val = get_attribute(&call);
        else if (is_lustre && !begins_with(&call, call.data.args[0], spools, strlen(spools)))
            answer.val = copy_out(&call, call.data.args[1], &system, sizeof system) < 0 ? -EFAULT : 0;
        else
            answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        answer.error = answer.val < 0 ? (int)answer.val : 0;
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
    return unused;
}

int main(int argc, char **argv)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_statfs, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fgetxattr, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    pthread_t server;
    int status;
    if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        (listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter)) <
            0) {
        perror("lustre_mock");
        return 2;
    }
    is_lustre = strcmp(argv[1], "lustre") == 0;
    pid_t child = fork();
    if (!child) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    if (pthread_create(&server, NULL, serve, NULL) || waitpid(child, &status, 0) != child)
        return 2;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 2;
}
