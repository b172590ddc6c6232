/* Wrappers of the calls that make a process, where the handlers of pthread_atfork do not run or are not enough. */
#include "core/files/descriptors.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

LK_WRAPPER(pid_t, _Fork, (void))
{
    lk_before_clone(0);
    pid_t child = LK_REAL(_Fork)();
    if (child == 0)
        lk_after_fork_in_child();
    return child;
}

LK_WRAPPER(int, clone, (int (*function)(void *), void *stack, int flags, void *argument, void *a, void *b, void *c))
{
    lk_before_clone((unsigned)flags);
    return LK_REAL(clone)(function, stack, flags, argument, a, b, c);
}

/* libc's own would end the parent, and change the child's folder and descriptors, by calls that have no wrapper. */
LK_WRAPPER(int, daemon, (int keeps_folder, int keeps_streams))
{
    pid_t child = fork();
    if (child > 0)
        _exit(0);
    if (child < 0 || setsid() < 0)
        return -1;
    if (!keeps_folder)
        (void)!chdir("/");
    if (keeps_streams)
        return 0;
    int null = open("/dev/null", O_RDWR);
    if (null < 0)
        return -1;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
    return 0;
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
