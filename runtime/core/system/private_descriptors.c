#include "core/system/private_descriptors.h"

#include "base/compat.h"
#include "base/system.h"
#include "core/lifetime/other_threads.h"
#include "core/system/sandbox.h"
#include "core/system/system_call.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

enum { STACK_SIZE = 128 << 10, FIRST_UNSHARED_FD = 3, SPARE_DESCRIPTORS = 8 };

/* Those of pthread_create, which are all that Valgrind, QEMU and some seccomp filters accept for a thread. */
#define THREAD_FLAGS                                                                                          \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_PARENT_SETTID | \
     CLONE_CHILD_CLEARTID)

/* A helper thread's stack and task. They are never freed, so the list needs no lock. */
struct helper {
    char stack[STACK_SIZE];
    struct helper *next;
    long (*work)(void *);
    void *argument;
    long result;
    int clone_flags;
    int tid; /* The kernel clears it when the thread ends. */
    bool is_taken, has_run, has_copied_table;
};

static struct helper *helpers;
static bool has_unseen_sharer, cannot_unshare;

void lk_note_shared_descriptor_table(void)
{
    __atomic_store_n(&has_unseen_sharer, true, __ATOMIC_RELAXED);
}

/* A true answer holds for as long as signals are blocked, since only the caller could start a thread. */
static bool has_table_to_itself(void)
{
    return !__atomic_load_n(&has_unseen_sharer, __ATOMIC_RELAXED) && lk_count_threads() == 1;
}

/* Told by the stack and not by a thread-local variable, which the children of clone(CLONE_VM) may share. */
static bool is_helper_thread(void)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    for (struct helper *helper = __atomic_load_n(&helpers, __ATOMIC_ACQUIRE); helper; helper = helper->next)
        if (frame - (uintptr_t)helper->stack < STACK_SIZE)
            return true;
    return false;
}

static struct helper *take_helper(void)
{
    struct helper *helper = __atomic_load_n(&helpers, __ATOMIC_ACQUIRE);
    for (; helper; helper = helper->next)
        if (!__atomic_exchange_n(&helper->is_taken, true, __ATOMIC_ACQUIRE))
            return helper;
    helper = lk_sys_map(NULL, sizeof *helper, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (!helper)
        return NULL;
    helper->is_taken = true;
    do
        helper->next = __atomic_load_n(&helpers, __ATOMIC_RELAXED);
    while (!__sync_bool_compare_and_swap(&helpers, helper->next, helper));
    return helper;
}

/*
 * close_range gives the thread a table without the program's files. Before Linux 5.9 it must make do with a copy, in
 * which it frees a few numbers. Neither releases the program's POSIX locks, which belong to the original table.
 */
static int helper_main(void *argument)
{
    struct helper *helper = argument;
    bool shares_table = helper->clone_flags & CLONE_FILES;
    bool were_optional = lk_sandbox_set_calls_optional(true);
    helper->has_copied_table =
        !shares_table || LK_SYS(close_range, FIRST_UNSHARED_FD, UINT32_MAX, CLOSE_RANGE_UNSHARE) != 0;
    shares_table = shares_table && helper->has_copied_table && LK_SYS(unshare, CLONE_FILES) != 0;
    lk_sandbox_set_calls_optional(were_optional);
    if (shares_table)
        return 0;
    for (int i = 0; helper->has_copied_table && i < SPARE_DESCRIPTORS; i++)
        LK_SYS(close, FIRST_UNSHARED_FD + i);
    helper->result = helper->work(helper->argument);
    helper->has_run = true;
    if (!helper->has_copied_table)
        LK_SYS(close_range, 0, UINT32_MAX);
    return 0;
}

/* Returns the id of the thread, which has ended, or -errno. */
static long run_thread(struct helper *helper, int flags)
{
    helper->clone_flags = flags;
    helper->has_run = false;
    long tid = lk_sys_clone(helper_main, helper->stack + STACK_SIZE, flags, helper, &helper->tid);
    while (tid > 0 && __atomic_load_n(&helper->tid, __ATOMIC_ACQUIRE))
        LK_SYS(futex, &helper->tid, FUTEX_WAIT, tid, NULL);
    return tid;
}

/* The kernel clears the id a moment before it closes the thread's files and stops counting it. */
static void wait_until_gone(long tid)
{
    enum { MAX_TRIES = 10000 }; /* A debugger may keep the thread from being reaped. */
    bool were_optional = lk_sandbox_set_calls_optional(true);
    long pid = LK_SYS(getpid, 0);
    for (int i = 0; i < MAX_TRIES && LK_SYS(tgkill, pid, tid, 0) == 0; i++)
        LK_SYS(sched_yield, 0);
    lk_sandbox_set_calls_optional(were_optional);
}

/* A program with one thread may rely on that as soon as we return, as unshare(CLONE_NEWUSER) does. */
static long run_in_helper(long (*work)(void *), void *argument, bool is_only_thread)
{
    struct helper *helper = take_helper();
    if (!helper)
        return -ENOMEM;
    helper->work = work;
    helper->argument = argument;
    bool tries_unsharing = !__atomic_load_n(&cannot_unshare, __ATOMIC_RELAXED);
    long tid = tries_unsharing ? run_thread(helper, THREAD_FLAGS) : 0;
    /* Containers forbid unshare, and old kernels lack close_range. clone itself can still copy the table. */
    if (!tries_unsharing || (tid > 0 && !helper->has_run)) {
        __atomic_store_n(&cannot_unshare, true, __ATOMIC_RELAXED);
        tid = run_thread(helper, THREAD_FLAGS & ~CLONE_FILES);
    }
    if (tid > 0 && (is_only_thread || helper->has_copied_table))
        wait_until_gone(tid);
    long result = tid < 0 ? tid : helper->result;
    __atomic_store_n(&helper->is_taken, false, __ATOMIC_RELEASE);
    return result;
}

static long run_privately(long (*work)(void *), void *argument, bool needs_helper)
{
    if (is_helper_thread())
        return work(argument);
    uint64_t all = UINT64_MAX, mask;
    long result = LK_SYS(rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof all);
    if (result < 0)
        return result;
    bool is_alone = has_table_to_itself(), runs_directly = is_alone && !needs_helper;
    if (runs_directly)
        result = work(argument);
    if (!runs_directly || result == -EMFILE)
        result = run_in_helper(work, argument, is_alone);
    /* The kernel never blocks these two. Under the lock, all others were blocked already. */
    if ((mask | 1ULL << (SIGKILL - 1) | 1ULL << (SIGSTOP - 1)) != all)
        LK_SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    return result;
}

long lk_with_private_descriptors(long (*work)(void *), void *argument)
{
    return run_privately(work, argument, false);
}

long lk_in_helper_thread(long (*work)(void *), void *argument)
{
    return run_privately(work, argument, true);
}
