/*
 * What the headers of the oldest supported system lack: glibc 2.28 with Linux 4.18. The commands include this too.
 * A running kernel may still lack any of these system calls, and then fails it with ENOSYS.
 */
#ifndef LK_BASE_COMPAT_H
#define LK_BASE_COMPAT_H

#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Since Linux 5.1, a new system call has the same number on every processor that we run on. */
#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif

#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE (1U << 1)
#endif
#ifndef CLOSE_RANGE_CLOEXEC
#define CLOSE_RANGE_CLOEXEC (1U << 2)
#endif
#ifndef P_PIDFD
#define P_PIDFD 3
#endif
#ifndef SECCOMP_RET_USER_NOTIF
#define SECCOMP_RET_USER_NOTIF 0x7fc00000U
#endif
#ifndef SECCOMP_FILTER_FLAG_NEW_LISTENER
#define SECCOMP_FILTER_FLAG_NEW_LISTENER (1UL << 3)
#endif

/* closefrom, on any kernel and without the heap. `system_call` is libc's `syscall`. */
void lk_close_from(int first, long (*system_call)(long, ...));

#if !__GLIBC_PREREQ(2, 32)
/* In the runtime alone, where libc/imports.c defines it. */
const char *strerrordesc_np(int error);
#endif

#endif
