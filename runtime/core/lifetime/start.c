/* What a new program does once: read the settings, join the run, and arrange to be told of its exit. */
#include "core/lifetime/start.h"

#include "base/system.h"
#include "core/calls/recorder.h"
#include "core/lifetime/environment.h"
#include "core/lifetime/finish.h"
#include "core/lifetime/image.h"
#include "core/system/sandbox.h"
#include "job/claim.h"
#include "job/launchers.h"

#include <sys/ioctl.h>
#include <unistd.h>

static struct lk_command command LK_LARGE;

bool lk_join_run(void)
{
    lk_environment_save();
    if (!lk_sandbox_allows_recording())
        return false;
    lk_settings_load(&lk_settings);
    lk_command_read(&command);
    if (lk_settings.is_disabled)
        return false;
    lk_time_offsets_update();
    if (!lk_run_plan(&lk_run, &lk_settings, &command, true)) {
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
    if (lk_command_starts_ranks(&command)) {
        lk_run_begin_launch(&lk_run, command.executable);
        flags = LK_IMAGE_LEFT_OUT | LK_IMAGE_STARTS_RANKS;
        __atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_WATCHED, __ATOMIC_RELAXED);
    }
    if (lk_is_task_hook() || lk_settings_exclude_process(&lk_settings, command.words, lk_run.identity.rank))
        flags |= LK_IMAGE_LEFT_OUT;
    if (flags)
        lk_settings.modules = 0;
    lk_command_join(&command);
    lk_image_describe(&command, flags);
    return lk_process.has_joined = true;
}

/* A program's first recorded call may come earlier. Only what may allocate waits for the constructor. */
__attribute__((constructor)) static void start(void)
{
    lk_recorders_watch_threads();
    lk_attach();
    lk_environment_save();
    lk_environment_hide();
    if (!lk_process.has_joined)
        return;
    if (lk_starts_ranks(command.executable))
        lk_environment_forward(lk_forwarding_list(command.executable));
    lk_watch_forks();
    lk_watch_exit();
    lk_image_note_loaded();
}
