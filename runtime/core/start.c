/* What a new program does once: read the settings, join the run, and arrange to be told of its exit. */
#include "core/start.h"

#include "base/system.h"
#include "core/environment.h"
#include "core/finish.h"
#include "core/image.h"
#include "core/recorder.h"
#include "job/launchers.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct lk_command command;

bool lk_join_run(void)
{
    lk_settings_load(&lk_settings);
    lk_command_read(&command);
    if (lk_settings.is_disabled)
        return false;
    if (!lk_run_plan(&lk_run, &lk_settings, command.words, true)) {
        for (size_t i = 0; i < lk_settings.complaint_count; i++)
            lk_say(lk_settings.complaints[i]);
        struct winsize *unused = (void *)lk_run.scratch;
        if (lk_environment_preloads_us() && LK_SYS(ioctl, STDERR_FILENO, TIOCGWINSZ, unused) == 0)
            lk_say("nothing is recorded: set LEKHA_LOGFILE or LEKHA_LOGDIR, or use lekha-run");
        return false;
    }
    if (!lk_run_join(&lk_run, &lk_settings))
        return false;
    lk_process.uses_tsc = lk_run.header->flags & LK_SPOOL_TSC;
    lk_process.origin = lk_run.header->origin;
    uint32_t flags = 0;
    if (lk_starts_ranks(command.executable)) {
        flags = LK_IMAGE_LEFT_OUT | LK_IMAGE_STARTS_RANKS;
        __atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_WATCHED, __ATOMIC_RELAXED);
    }
    if (lk_is_task_hook() || lk_settings_exclude_process(&lk_settings, command.words, lk_run.identity.rank))
        flags |= LK_IMAGE_LEFT_OUT;
    if (flags)
        lk_settings.modules = 0;
    lk_command_join(&command);
    lk_image_describe(&command, flags);
    lk_environment_save();
    return lk_process.has_joined = true;
}

static void at_exit(int status, void *unused __attribute__((unused)))
{
    lk_finish(status, true);
}

static void at_quick(void)
{
    lk_finish(-1, false);
}

/*
 * Only what may allocate waits for the constructor. Exit handlers run last first, and these are registered before
 * the one by which libc runs all destructors.
 */
__attribute__((constructor)) static void start(void)
{
    lk_recorders_watch_threads();
    lk_attach();
    if (!lk_process.has_joined)
        return;
    lk_environment_hide();
    if (lk_starts_ranks(command.executable))
        lk_environment_forward(lk_forwarding_list(command.executable));
    lk_watch_forks();
    on_exit(at_exit, NULL);
    at_quick_exit(at_quick);
}

/* AddressSanitizer refuses to start behind a preloaded library unless it is told this. A program's own options win. */
LK_WRAPPER(const char *, __asan_default_options, (void))
{
    const char *(*theirs)(void) = lk_find_symbol("__asan_default_options");
    return theirs && *theirs() ? theirs() : "verify_asan_link_order=0";
}
