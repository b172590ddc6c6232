#include "launch/launcher.h"

#include "base/output.h"
#include "base/system.h"
#include "launch/sampler.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* In lib/ beside our own bin/, so that a tree works wherever it is put. */
static enum lekha_status preload_runtime(struct lk_launcher *launcher)
{
    char own[PATH_MAX] = "", guess[PATH_MAX + 32], library[PATH_MAX], *value;
    char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : NULL;
    snprintf(guess, sizeof guess, "%.*s/../lib/liblekha.so", slash ? (int)(slash - own) : 0, own);
    if (!realpath(guess, library))
        return lk_fail(&launcher->error, LEKHA_IO_ERROR, "cannot find the runtime %s: %m", guess);
    if (strpbrk(library, " :"))
        return lk_fail(&launcher->error, LEKHA_INVALID,
                       "the loader cannot preload %s, as the path holds a space or a colon", library);
    const char *others = getenv("LD_PRELOAD") ?: "";
    if (strstr(others, "liblekha.so"))
        return LEKHA_OK;
    if (asprintf(&value, "%s%s%s", library, *others ? ":" : "", others) < 0)
        return lk_no_memory(&launcher->error);
    int failed = setenv("LD_PRELOAD", value, true);
    free(value);
    return failed ? lk_no_memory(&launcher->error) : LEKHA_OK;
}

/* Permissions do not tell all. A pipe or a device is left alone, as its reader would take this for the log. */
static enum lekha_status try_writing(struct lk_launcher *launcher)
{
    struct stat file;
    struct lk_output output;
    if (launcher->run.identity.rank > 0 || (stat(launcher->run.log_path, &file) == 0 && !S_ISREG(file.st_mode)))
        return LEKHA_OK;
    enum lekha_status status = lk_output_open(&output, launcher->run.log_path, &launcher->error);
    lk_output_close(&output, LEKHA_INVALID);
    return status;
}

enum lekha_status lk_launcher_prepare(struct lk_launcher *launcher, char *const *command)
{
    struct lk_run *run = &launcher->run;
    lk_settings_load(&launcher->settings);
    if (launcher->settings.is_disabled)
        return LEKHA_OK;
    if (!lk_run_plan(run, &launcher->settings, command[0], false)) {
        /* Through the environment, so that the command's processes agree with us. */
        if (setenv("LEKHA_LOGDIR", launcher->settings.log_folder = ".", true))
            return lk_no_memory(&launcher->error);
        lk_run_plan(run, &launcher->settings, command[0], false);
    }
    if ((errno = lk_run_check_log(run)))
        return lk_fail(&launcher->error, LEKHA_IO_ERROR, "cannot write the log %s: %m", run->log_path);
    enum lekha_status status = try_writing(launcher);
    if (status == LEKHA_OK)
        status = preload_runtime(launcher);
    if (status != LEKHA_OK)
        return status;
    if (!lk_run_join(run, &launcher->settings))
        return lk_fail(&launcher->error, LEKHA_IO_ERROR, "the command was not started");
    lk_launcher_image_begin(&launcher->image, run, &launcher->settings, command);
    return putenv(run->variable) ? lk_no_memory(&launcher->error) : LEKHA_OK;
}

/* Those that a user or a scheduler sends. */
static sigset_t signals_to_await(void)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGXCPU, SIGURG,  SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < LK_COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

/* Leaves the child a zombie, whose counts the kernel still has. */
static void await_end(struct lk_launcher *launcher, pid_t child, const sigset_t *awaited)
{
    struct lk_sampler sampler = {.image = &launcher->image, .command = child};
    for (siginfo_t info = {0}; waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid;
         info.si_pid = 0) {
        int number = lk_sampler_wait(&sampler, awaited, &info);
        /* The terminal's go to the whole group, so the command has had those. */
        if (number > 0 && number != SIGCHLD && info.si_pid != child &&
            (info.si_code <= 0 || (number == SIGHUP && getsid(0) == getpid())))
            kill(child, number);
    }
}

enum lekha_status lk_launcher_run(struct lk_launcher *launcher, char *const *command)
{
    int failure[2];
    sigset_t awaited = signals_to_await(), original_mask;
    if (pipe2(failure, O_CLOEXEC))
        return lk_fail(&launcher->error, LEKHA_IO_ERROR, "cannot start %s: %m", command[0]);
    sighandler_t original_action = signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &original_mask);
    uint64_t started = lk_launcher_image_now(&launcher->image);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGCHLD, original_action);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        execvp(command[0], command);
        _exit(write(failure[1], &errno, sizeof errno) > 0 ? 0 : 127);
    }
    launcher->exec_error = child < 0 ? errno : 0;
    close(failure[1]);
    if (child > 0 && read(failure[0], &launcher->exec_error, sizeof launcher->exec_error) > 0)
        waitpid(child, NULL, 0);
    close(failure[0]);
    if ((errno = launcher->exec_error))
        return lk_fail(&launcher->error, LEKHA_IO_ERROR, "%s: %m", command[0]);
    lk_launcher_image_note_start(&launcher->image, child, started, command[0], NULL);
    await_end(launcher, child, &awaited);
    launcher->wait_status = lk_launcher_image_reap(&launcher->image);
    return LEKHA_OK;
}

void lk_launcher_finish(struct lk_launcher *launcher, lk_pack_listener *listener)
{
    signal(SIGPIPE, SIG_IGN);
    lk_launcher_image_finish(&launcher->image, listener);
}
