#include "core/lifetime/other_threads.h"

#include "base/symbols.h"
#include "base/system.h"
#include "core/system/sandbox.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>

/* glibc reserves this signal for making all threads change user, so it lets no thread block it. */
enum { STOP_SIGNAL = 33 };

/* glibc has this variable since 2.32. If the executable has a copy of it, that is the one in use. */
static bool has_never_started_a_thread(void)
{
    static const char *cache;
    const char *flag = __atomic_load_n(&cache, __ATOMIC_RELAXED);
    if (!flag) {
        flag = lk_find_global_symbol("__libc_single_threaded") ?: "";
        __atomic_store_n(&cache, flag, __ATOMIC_RELAXED);
    }
    return __atomic_load_n(flag, __ATOMIC_RELAXED);
}

long lk_count_threads(void)
{
    enum { LINKS_OF_EMPTY_FOLDER = 2 };
    struct stat folder;
    if (has_never_started_a_thread())
        return 1;
    bool were_optional = lk_sandbox_set_calls_optional(true);
    long result = LK_SYS(newfstatat, AT_FDCWD, "/proc/self/task", &folder, 0);
    lk_sandbox_set_calls_optional(were_optional);
    return result < 0 ? 0 : MAX((long)folder.st_nlink - LINKS_OF_EMPTY_FOLDER, 0);
}

/* The kernel gives a signal for the process to a thread that does not block it, so to one that has not yet stopped. */
static void stop_one_more(void)
{
    long pid = LK_SYS(getpid, 0);
    if (pid > 0)
        LK_SYS(kill, pid, STOP_SIGNAL);
}

/* Passing the signal on catches the threads that were started after the count. */
static void stop_this_thread(void)
{
    uint64_t all = UINT64_MAX;
    stop_one_more();
    for (;;)
        LK_SYS(rt_sigsuspend, &all, sizeof all);
}

void lk_stop_other_threads(void)
{
    enum { HAS_RESTORER = 0x04000000 };
    /* The kernel's struct sigaction. x86-64 demands a function to return through, though this handler never does. */
    const struct {
        void (*handler)(void);
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {stop_this_thread, SA_ONSTACK | HAS_RESTORER, stop_this_thread, UINT64_MAX};
    long others = MAX(lk_count_threads() - 1, 1);
    if (LK_SYS(rt_sigaction, STOP_SIGNAL, &action, NULL, sizeof action.mask) == 0)
        while (others-- > 0)
            stop_one_more();
}
