/*
 * System calls that reach no wrapper, are no cancellation points and leave errno alone.
 * The runtime and the commands each define lk_system_call, as only the former has wrappers to avoid.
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

static inline int lk_sys_open(const char *path, int flags)
{
    return (int)LK_SYS(openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, 0600);
}

/* Read and write access; NULL on failure. */
void *lk_sys_map(void *address, size_t size, int flags, int fd, uint64_t offset);

/* Reads up to size - 1 bytes of a file and adds a NUL. Returns the length, or -errno with `text` empty. */
long lk_read_text(const char *path, char *text, size_t size);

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
