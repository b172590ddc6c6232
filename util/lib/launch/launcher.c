#include "launch/launcher.h"

#include "base/output.h"
#include "base/system.h"
#include "job/claim.h"
#include "job/executable.h"
#include "launch/forwarding.h"
#include "launch/monitor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* In lib/ beside our own bin/, so that a tree works wherever it is put. */
static enum lekha_status find_runtime(struct lk_launcher *launcher)
{
    char own[PATH_MAX] = "", guess[PATH_MAX + 32], *library = launcher->library;
    char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : NULL;
    snprintf(guess, sizeof guess, "%.*s/../lib/liblekha.so", slash ? (int)(slash - own) : 0, own);
    if (!realpath(guess, library))
        return lk_fail(&launcher->error, LEKHA_IO_ERROR, "cannot find the runtime %s: %m", guess);
    if (strpbrk(library, " :"))
        return lk_fail(&launcher->error, LEKHA_INVALID,
                       "the loader cannot preload %s, as the path holds a space or a colon; install lekha in a folder "
                       "whose path has neither",
                       library);
    return LEKHA_OK;
}

/* Sets LD_PRELOAD to what the command can bear. A runtime that the user has named there is preferred to ours. */
static enum lekha_status preload_runtime(struct lk_launcher *launcher, const char *program)
{
    size_t length;
    const char *list = getenv("LD_PRELOAD"), *named = lk_preload_find(list, &length);
    if (named && *named == '/' && length < sizeof launcher->library)
        *(char *)mempcpy(launcher->library, named, length) = '\0';
    struct lk_preload preload = {.library = launcher->library};
    lk_executable_note_own_loader();
    lk_executable_check(
        &(struct lk_executable){program, NULL, lk_executable_search_path(), lk_with_private_descriptors}, &preload);
    launcher->unprofiled_cause = preload.cause;
    char *entry = malloc(lk_preload_size(list, preload.library));
    bool has_failed =
        !entry || (lk_preload_write(entry, list, &preload) ? setenv("LD_PRELOAD", entry + strlen("LD_PRELOAD="), true)
                                                           : unsetenv("LD_PRELOAD"));
    free(entry);
    return has_failed ? lk_no_memory(&launcher->error) : LEKHA_OK;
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

enum lekha_status lk_launcher_prepare(struct lk_launcher *launcher, char **own_words, char *const *command)
{
    struct lk_run *run = &launcher->run;
    lk_settings_load(&launcher->settings);
    if (launcher->settings.is_disabled)
        return LEKHA_OK;
    lk_inherited_save(&launcher->inherited);
    struct lk_command line;
    lk_command_from_words(&line, command);
    if (!lk_run_plan(run, &launcher->settings, &line, false)) {
        /* Through the environment, so that the command's processes agree with us. */
        if (setenv("LEKHA_LOGDIR", launcher->settings.log_folder = ".", true))
            return lk_no_memory(&launcher->error);
        lk_run_plan(run, &launcher->settings, &line, false);
    }
    if ((errno = lk_run_check_log(run)))
        return lk_fail(&launcher->error, LEKHA_IO_ERROR, "cannot write the log %s: %m", run->log_path);
    if (lk_run_would_replace_other_file(run, &launcher->settings))
        return lk_fail(&launcher->error, LEKHA_INVALID,
                       "%s exists and is not a log, so it will not be replaced; choose another name", run->log_path);
    enum lekha_status status = try_writing(launcher) ?: find_runtime(launcher) ?: preload_runtime(launcher, command[0]);
    if (status != LEKHA_OK)
        return status;
    lk_witness_start(&launcher->witness, own_words, command);
    if (lk_run_join(run, &launcher->settings))
        lk_launcher_image_begin(&launcher->image, run, &launcher->settings, &line);
    return putenv(run->variable) ? lk_no_memory(&launcher->error) : LEKHA_OK;
}

/* It waits for a byte on `socket`, and answers with an errno if the exec fails. */
__attribute__((noreturn)) static void become_command(const struct lk_launcher *launcher, char *const *command,
                                                     int socket)
{
    char go;
    recv(socket, &go, sizeof go, 0);
    lk_inherited_restore(&launcher->inherited);
    execvp(command[0], command);
    send(socket, &errno, sizeof errno, MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

/* Follows a stop of the command. If it has ended, returns true and leaves it a zombie, whose I/O counts remain. */
static bool has_ended(struct lk_forwarder *forwarder)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)forwarder->command, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) < 0)
        return true;
    if (info.si_pid && info.si_code == CLD_STOPPED)
        lk_stop_like_command(forwarder, info.si_status);
    return info.si_pid && info.si_code != CLD_STOPPED && info.si_code != CLD_TRAPPED;
}

/* Returns 0 or the errno of the exec. The command may be slow to load, or be stopped on its way there. */
static int wait_for_exec(struct lk_forwarder *forwarder, int socket)
{
    enum { PAUSE_MS = 20 };
    int error = 0;
    while (poll(&(struct pollfd){socket, POLLIN, 0}, 1, PAUSE_MS) == 0 && !has_ended(forwarder))
        lk_forward_next_signal(forwarder, 0);
    recv(socket, &error, sizeof error, MSG_DONTWAIT);
    return error;
}

static void wait_for_end(struct lk_launcher *launcher, struct lk_forwarder *forwarder)
{
    struct lk_sampler sampler = {.image = &launcher->image, .command = forwarder->command};
    struct lk_monitor monitor = {.sampler = &sampler};
    while (!has_ended(forwarder)) {
        uint64_t until_sample = lk_sampler_poll(&sampler), until_check = lk_monitor_poll(&monitor);
        uint64_t until_look = lk_inherited_follow_stderr(&launcher->inherited, forwarder->command);
        lk_forward_next_signal(forwarder, MIN(MIN(until_sample, until_check), until_look));
    }
    lk_monitor_finish(&monitor);
}

static enum lekha_status cannot_execute(struct lk_launcher *launcher, const char *program, int error)
{
    errno = launcher->exec_error = error;
    return lk_fail(&launcher->error, LEKHA_IO_ERROR, "%s: %m", program);
}

/* For want of a spool, a descriptor or a process, the command takes our place and runs as under plain LD_PRELOAD. */
static enum lekha_status execute_in_place(struct lk_launcher *launcher, char *const *command)
{
    lk_witness_end(&launcher->witness);
    lk_inherited_restore(&launcher->inherited);
    execvp(command[0], command);
    return cannot_execute(launcher, command[0], errno);
}

enum lekha_status lk_launcher_run(struct lk_launcher *launcher, char *const *command)
{
    int ends[2];
    if (!launcher->run.header || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return execute_in_place(launcher, command);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    lk_inherited_take_timers(&launcher->inherited);
    uint64_t started = lk_launcher_image_now(&launcher->image);
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        become_command(launcher, command, ends[1]);
    }
    if (child < 0)
        return execute_in_place(launcher, command);
    close(ends[1]);
    struct lk_forwarder forwarder = {.witness = &launcher->witness, .command = child};
    lk_forward_early_signals(&forwarder);
    lk_inherited_close_descriptors(&launcher->inherited, launcher->run.log_path);
    send(ends[0], "", 1, MSG_NOSIGNAL);
    int error = wait_for_exec(&forwarder, ends[0]);
    close(ends[0]);
    if (error) {
        waitpid(child, NULL, 0);
        return cannot_execute(launcher, command[0], error);
    }
    lk_launcher_image_note_start(&launcher->image, child, started, command[0], launcher->unprofiled_cause);
    wait_for_end(launcher, &forwarder);
    launcher->wait_status = lk_launcher_image_reap(&launcher->image);
    return LEKHA_OK;
}

void lk_launcher_finish(struct lk_launcher *launcher, lk_pack_listener *listener)
{
    signal(SIGPIPE, SIG_IGN);
    lk_inherited_regain_stderr(&launcher->inherited);
    lk_witness_end(&launcher->witness);
    if (launcher->run.header)
        lk_launcher_image_finish(&launcher->image, listener);
}
