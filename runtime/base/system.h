/*
 * System calls that reach no wrapper, are no cancellation points and leave errno alone.
 * The runtime and the commands each define lk_system_call and lk_with_private_descriptors, because only the runtime
 * shares its process with a program that it must not disturb.
 */
#ifndef LK_BASE_SYSTEM_H
#define LK_BASE_SYSTEM_H

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Returns the result, or -errno. */
long lk_system_call(long number, long a, long b, long c, long d, long e, long f);

#define LK_SIX_LONGS(a, b, c, d, e, f, ...) (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define LK_SYS(name, ...) lk_system_call(SYS_##name, LK_SIX_LONGS(__VA_ARGS__, 0, 0, 0, 0, 0, 0))

/*
 * Runs `work` and returns its result. No descriptor that `work` opens is visible to the program or takes a number from
 * it. All signals are blocked meanwhile. Calls may nest, and are safe in a signal handler.
 *
 * If another thread or process shares the descriptor table, `work` runs in a helper thread with a table of its own,
 * and with the caller's memory and thread-local variables. So `work` must
 * - close what it opens; mappings, and the OFD locks that they hold, stay;
 * - use no descriptor of the program's above 2. "/proc/self/fd/N" names the program's descriptor N, and
 *   "/proc/thread-self/fd/N" one of its own;
 * - need less than 128 KiB of stack, and not depend on its thread id.
 *
 * If `work` returns -EMFILE because the program's table is full, it is run once more, in a helper thread. If a helper
 * is needed and cannot be started, `work` is not run and the result is -errno.
 */
long lk_with_private_descriptors(long (*work)(void *), void *argument);

/* Call it only within lk_with_private_descriptors. */
static inline int lk_sys_open(const char *path, int flags)
{
    return (int)LK_SYS(openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, 0600);
}

/* Read and write access; NULL on failure. */
void *lk_sys_map(void *address, size_t size, int flags, int fd, uint64_t offset);

/* Reads up to size - 1 bytes of a file and adds a NUL. Returns the length, or -errno with `text` empty. */
long lk_read_text(const char *path, char *text, size_t size);

/*
 * Copies `path` to the PATH_MAX bytes of `target`, and follows it there for as long as it names a symbolic link.
 * Returns where the last component of the result begins.
 */
char *lk_follow_links(const char *path, char *target);

/* The kernel's start time of a process, which with its pid identifies it; 0 if it is gone or dying.
 * `pid` 0 is this process. */
uint64_t lk_process_birth(int64_t pid);

/* From an open /proc/PID/io: the bytes that a process and the children it has waited for have moved; else -1. */
void lk_read_kernel_bytes(int fd, int64_t *bytes_read, int64_t *bytes_written);

/* Writes "lekha: text" as a line to standard error, whatever state that is in. */
void lk_say(const char *text);

/* English text for an errno value. Unlike strerror it takes no lock. */
const char *lk_error_text(int error);

#endif
