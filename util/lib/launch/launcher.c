#include "launch/launcher.h"

#include "base/clock.h"
#include "base/output.h"
#include "base/system.h"
#include "format/hash.h"
#include "launch/sampler.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXTENT_SIZE = 16 << 10, COMMAND_SIZE = 4096, COMPONENT_SIZE = 256, STRAGGLER_WAIT_MS = 300 };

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

static void add_image(struct lk_launcher *launcher, char *const *command)
{
    struct lk_run *run = &launcher->run;
    size_t size = roundup(EXTENT_SIZE, (size_t)getpagesize());
    launcher->extent =
        lk_extent_in_file(run, &launcher->settings, size, LK_NEED_DETAIL) ?: lk_extent_in_memory(run, size);
    if (!launcher->extent)
        return;
    struct lk_spool_image *image = lk_extent_alloc(launcher->extent, sizeof *image + 1 + COMMAND_SIZE + COMPONENT_SIZE);
    image->flags = LK_IMAGE_LAUNCHER;
    image->pid = getpid();
    image->ranking = run->identity.rank < 0 ? LEKHA_RANKED_BY_START : LEKHA_RANKED_BY_ENVIRONMENT;
    image->rank = run->identity.rank;
    image->ranks = run->identity.ranks;
    image->world = run->identity.world;
    image->start = lk_clock_anchor(run->header->flags & LK_SPOOL_TSC);
    char *text = image->texts + 1;
    size_t length = 0;
    for (char *const *word = command; *word && length < COMMAND_SIZE; word++)
        length += (size_t)snprintf(text + length, COMMAND_SIZE - length, "%s%s", word == command ? "" : " ", *word);
    if (length >= COMMAND_SIZE)
        stpcpy(text + COMMAND_SIZE - sizeof "...", "...");
    snprintf(text + strlen(text) + 1, COMPONENT_SIZE, "%s", launcher->settings.component ?: "");
    lk_object_publish(&image->object, LK_OBJECT_IMAGE);
    lk_extent_publish(run, launcher->extent, lk_hash(&image->start, sizeof image->start, (uint64_t)image->pid), 0);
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
    add_image(launcher, command);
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
    struct lk_sampler sampler = {.launcher = launcher, .command = child};
    for (siginfo_t info = {0}; waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid;
         info.si_pid = 0) {
        int number = lk_sampler_wait(&sampler, awaited, &info);
        /* The terminal's go to the whole group, so the command has had those. */
        if (number > 0 && number != SIGCHLD && info.si_pid != child &&
            (info.si_code <= 0 || (number == SIGHUP && getsid(0) == getpid())))
            kill(child, number);
    }
}

static void *add_object(const struct lk_launcher *launcher, size_t size)
{
    return launcher->extent ? lk_extent_alloc(launcher->extent, size) : NULL;
}

static void follow(struct lk_launcher *launcher, pid_t child, uint64_t started, const char *program,
                   const sigset_t *awaited)
{
    bool uses_tsc = launcher->run.header->flags & LK_SPOOL_TSC;
    struct lk_spool_start *start = add_object(launcher, sizeof *start + strlen(program) + 1);
    if (start) {
        *start = (struct lk_spool_start){start->object, child, started};
        stpcpy(start->program, program);
        lk_object_publish(&start->object, LK_OBJECT_START);
    }
    /* Now, as only root may open it once the child has ended. */
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/io", child);
    int counts = open(path, O_RDONLY | O_CLOEXEC);
    await_end(launcher, child, awaited);

    struct lk_spool_child ending = {.pid = child, .ticks = lk_clock_ticks(uses_tsc)};
    lk_read_kernel_bytes(counts, &ending.kernel_bytes_read, &ending.kernel_bytes_written);
    if (counts >= 0)
        close(counts);
    waitpid(child, &launcher->wait_status, 0);
    struct lk_spool_child *record = add_object(launcher, sizeof *record);
    if (record) {
        ending.object = record->object;
        ending.wait_status = launcher->wait_status;
        *record = ending;
        lk_object_publish(&record->object, LK_OBJECT_CHILD);
        struct lk_spool_image *image = (void *)(launcher->extent + 1);
        image->end = lk_clock_anchor(uses_tsc);
        __atomic_fetch_or(&image->flags, LK_IMAGE_EXITED, __ATOMIC_RELEASE);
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
    uint64_t started = lk_clock_ticks(launcher->run.header->flags & LK_SPOOL_TSC);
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
    follow(launcher, child, started, command[0], &awaited);
    return LEKHA_OK;
}

void lk_launcher_finish(struct lk_launcher *launcher, lk_pack_listener *listener)
{
    struct lk_run *run = &launcher->run;
    signal(SIGPIPE, SIG_IGN);
    /* A second lock keeps our place while we ask whether we are alone. Among ranks, the last launcher packs for all. */
    int fd = open(run->spool_path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) {
        listener(NULL,
                 "there is no log, because the spool was removed during the run; set LEKHA_SPOOL to a safer folder");
        return;
    }
    lk_lock_byte(fd, F_OFD_SETLKW, F_RDLCK, LK_MEMBERS_BYTE);
    lk_run_leave(run);
    int patience = run->identity.rank < 0 ? STRAGGLER_WAIT_MS : -1;
    for (; patience > 0 && lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE) == F_RDLCK; patience--)
        usleep(1000);
    if (patience == 0)
        lk_pack_snapshot(run->spool_path, listener);
    close(fd);
    lk_pack(run->spool_path, listener);
}
