#include "core/lifetime/finish.h"

#include "base/system.h"
#include "core/lifetime/image.h"
#include "core/lifetime/other_threads.h"
#include "core/process.h"
#include "core/system/sandbox.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { UNKNOWN_STATUS = -1 };

enum ending {
    BY_EXIT,      /* libc will yet run the handlers that were registered before ours, and flush the streams. */
    AT_ONCE,      /* Nothing more will run. */
    BY_SANITIZER, /* It has reported an error, and will end the process in its own way. */
};

extern void run_remaining_exit_handlers(void *all_if_null) __asm__("__cxa_finalize");

static int quick_exit_status = UNKNOWN_STATUS;

/* False in the child of a vfork, and the second time. */
static bool claim_finish(void)
{
    static long finished_pid;
    long pid = lk_process.has_joined ? LK_SYS(getpid, 0) : -1;
    return pid > 0 && (!lk_process.unforked->epoch || pid == lk_process.pid) &&
           __atomic_exchange_n(&finished_pid, pid, __ATOMIC_RELAXED) != pid;
}

/*
 * Without us the process would be gone by now, so no late signal may change how it ends. The flush that exit would do
 * next comes first, since it may block or earn a signal of its own.
 */
static void flush_and_block_signals(enum ending ending)
{
    uint64_t all = UINT64_MAX;
    if (ending == BY_EXIT)
        LK_LIBC(fcloseall)();
    LK_SYS(rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
}

static bool should_stop_threads(enum ending ending)
{
    if (ending == BY_SANITIZER || lk_count_threads() == 1)
        return false;
    /* If dlopen has loaded the runtime, libc comes first, and our handlers run before the others and the destructors.
     */
    bool runs_last = lk_find_global_symbol("on_exit") != lk_find_libc_symbol("on_exit");
    /* ThreadSanitizer reports in a last handler of its own, and lets the threads run for a second more in any case. */
    return runs_last && !lk_find_global_symbol("__tsan_init");
}

/*
 * The program's other threads must not go on while we work, least of all after the destructors have run. Once they are
 * stopped, libc's locks cannot be taken, so all that exit has left to do is done before, and we end the process.
 */
static void finish(int status, enum ending ending)
{
    int saved_errno = errno;
    bool were_optional = lk_sandbox_set_calls_optional(true), is_ours = claim_finish();
    bool stops_threads = is_ours && should_stop_threads(ending);
    lk_sandbox_set_calls_optional(were_optional);
    if (!is_ours)
        return;
    if (stops_threads && ending == BY_EXIT)
        run_remaining_exit_handlers(NULL);
    lk_attach_if_busy_fork();
    bool has_image = lk_process.unforked->epoch;
    uint64_t unflushed_bytes = has_image ? lk_recording_end(ending == BY_EXIT) : 0;
    lk_sandbox_set_calls_optional(true);
    if (lk_process.is_off) /* The program may have disabled the counter, without which the packer could not start. */
        LK_SYS(prctl, PR_SET_TSC, PR_TSC_ENABLE);
    if (stops_threads) {
        flush_and_block_signals(ending);
        unflushed_bytes = 0;
        lk_stop_other_threads();
    }
    if (has_image)
        lk_image_end(status == UNKNOWN_STATUS ? status : status & 0xff, unflushed_bytes);
    if (lk_run_leave(&lk_run)) {
        if (!stops_threads)
            flush_and_block_signals(ending);
        lk_pack_at_exit();
    }
    if (stops_threads && status != UNKNOWN_STATUS)
        LK_SYS(exit_group, status);
    errno = saved_errno;
}

void lk_finish_at_once(int exit_status)
{
    finish(exit_status & 0xff, AT_ONCE);
    lk_sandbox_swap_vfork_filters(0);
}

static void at_exit(int status, void *unused __attribute__((unused)))
{
    finish(status & 0xff, BY_EXIT);
}

static void at_quick(void)
{
    finish(quick_exit_status, AT_ONCE);
}

static void at_sanitizer_error(void)
{
    finish(UNKNOWN_STATUS, BY_SANITIZER);
}

/*
 * Exit handlers run last first. Ours are registered before the one by which libc runs all destructors, and the two
 * wrappers below put them before those that the constructors of earlier libraries register.
 */
void lk_watch_exit(void)
{
    static bool is_watching;
    if (__atomic_exchange_n(&is_watching, true, __ATOMIC_RELAXED))
        return;
    on_exit(at_exit, NULL);
    at_quick_exit(at_quick);
    void (*call_on_error)(void (*)(void)) = lk_find_global_symbol("__sanitizer_set_death_callback");
    if (call_on_error)
        call_on_error(at_sanitizer_error);
}

LK_WRAPPER(int, on_exit, (void (*handler)(int, void *), void *argument))
{
    lk_watch_exit();
    return LK_REAL(on_exit)(handler, argument);
}

LK_WRAPPER(int, __cxa_at_quick_exit, (void (*handler)(void *), void *library))
{
    lk_watch_exit();
    return LK_REAL(__cxa_at_quick_exit)(handler, library);
}

LK_WRAPPER(void, quick_exit, (int status))
{
    quick_exit_status = status & 0xff;
    LK_REAL(quick_exit)(status);
}

#define LK_EXIT(name)                    \
    LK_WRAPPER(void, name, (int status)) \
    {                                    \
        lk_finish_at_once(status);       \
        LK_REAL(name)(status);           \
    }

LK_EXIT(_exit)
LK_EXIT(_Exit)
