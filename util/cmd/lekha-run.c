#include "base/compress.h"
#include "base/own_stack.h"
#include "base/time_namespace.h"
#include "cmd/cli.h"
#include "cmd/progress.h"
#include "launch/launcher.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_NOTICES = 3, EXIT_NOT_RUNNABLE = 126, EXIT_NOT_FOUND = 127 };

/* The gravest of the log's notices, in that order, and the number of all. */
static struct {
    bool has_named_log; /* Its usual name was taken, and the user has been told the one that it got. */
    size_t count;
    struct {
        int rank;
        char *text;
    } gravest[MAX_NOTICES + 1];
} notices;

/*
 * A failure has no kind, and is printed at once. Ordinary runs have I/O that is not seen, and programs that are gone
 * before their call sites are named, so those are left for whoever reads the log.
 */
static void keep_notice(const char *kind, const char *text)
{
    bool names_log = strstr(text, ", so the log is ");
    notices.has_named_log |= names_log;
    if (!kind || names_log)
        lk_cli_say("%s", text);
    if (!kind || names_log || strcmp(kind, "unseen") == 0 || strcmp(kind, "symbols") == 0)
        return;
    int rank = lk_loss_rank(kind);
    size_t place = MIN(notices.count, MAX_NOTICES);
    for (; place > 0 && notices.gravest[place - 1].rank > rank; place--)
        notices.gravest[place] = notices.gravest[place - 1];
    notices.gravest[place].rank = rank;
    notices.gravest[place].text = strdup(text);
    if (notices.count++ >= MAX_NOTICES)
        free(notices.gravest[MAX_NOTICES].text);
}

static void print_notices(void)
{
    for (size_t i = 0; i < MIN(notices.count, MAX_NOTICES); i++)
        lk_cli_say("%s", notices.gravest[i].text ?: "out of memory");
    if (notices.count > MAX_NOTICES)
        lk_cli_say("the log has more notices; lekha-parser prints them all");
}

static void ignore_notice(const char *kind __attribute__((unused)), const char *text __attribute__((unused)))
{
}

/* What to do about a command that could not be started, if the mistake is a common one. */
static const char *remedy_for(const char *program, int error)
{
    if (error != ENOENT)
        return "";
    if (!strchr(program, '/') && access(program, F_OK) == 0)
        return access(program, X_OK) == 0 ? " on PATH; to run the program in this folder, write ./ before its name"
                                          : " on PATH, and the file of that name here is not executable";
    if (program[strcspn(program, "=/ ")] == '=')
        return "; set variables before lekha-run, or start the command with env";
    return strchr(program, ' ') ? "; give the command without quotes around it, or pass it to sh -c" : "";
}

static int cannot_start(const struct lk_launcher *launcher, const char *program, int error)
{
    lk_cli_say("%s%s", launcher->error.message, remedy_for(program, error));
    return !error ? LK_EXIT_FAILED : error == ENOENT || error == ENOTDIR ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
}

/* 0 unless it is a regular file. A log appears by rename, so a new one has a new inode. */
static ino_t inode_of(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) ? file.st_ino : 0;
}

/* On a terminal, shows the brief report of a new log. One of several ranks cannot know that the log is complete. */
static bool summarize(const struct lk_run *run, ino_t earlier_log)
{
    lk_progress_erase();
    if (!isatty(STDERR_FILENO) || (run->identity.rank >= 0 && run->identity.ranks != 1))
        return false;
    ino_t log = inode_of(run->log_path);
    return log && log != earlier_log && lk_show_brief(run->log_path);
}

/* Dies of the signal that killed the command, or returns its exit status. */
static int end_as(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, WTERMSIG(status));
    prctl(PR_SET_DUMPABLE, 0); /* A core of ours would replace the command's. */
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}

static int launch(int argc, char **argv)
{
    static struct lk_launcher launcher;
    const char *output = NULL, *component = NULL, *codec = NULL;
    bool traces = false;
    const struct lk_option options[] = {
        {"output", 'o', "LOG", "The log to write; in Darshan's format if it ends in .darshan", .value = &output},
        {"trace", 0, NULL, "Also record each call with its time, for timelines; the log gets larger", .flag = &traces},
        {"component", 0, "NAME", "The name under which reports on a workflow show this command", .value = &component},
        {"codec", 0, "CODEC", "How to compress the log: zstd (the default), zlib, bzip2 or none", .value = &codec},
        {0},
    };
    const struct lk_cli_command command = {
        "lekha-run",
        "[OPTION...] [--] COMMAND [ARGUMENT...]",
        "Runs a command and records the I/O and MPI calls of all its processes in one log, which lekha-report "
        "explains.\n"
        "Without -o, the log gets a new name in the folder LEKHA_LOGDIR, or else in the current folder. lekha-run "
        "exits\n"
        "with the command's exit status.",
        "lekha-run --trace -o run.lekha -- dd if=in of=out bs=30000",
        options,
        .stops_at_operand = true,
    };
    char **words = argv + lk_cli_parse(&command, argc, argv);
    if (!*words)
        lk_cli_wrong_usage(
            "no command is given; write the program to run after the options, as in lekha-run -o run.lekha ./app");
    if (output && (!*output || strcmp(output, "-") == 0))
        lk_cli_wrong_usage("the log must be a file, not '%s'", output);
    if (codec && lk_codec_find(codec) == LK_CODEC_COUNT)
        lk_cli_wrong_usage("--codec takes zstd, zlib, bzip2 or none, not '%s'", codec);
    const char *const variables[][2] = {{"LEKHA_LOGFILE", output},
                                        {"LEKHA_TRACE", traces ? "1" : NULL},
                                        {"LEKHA_COMPONENT", component},
                                        {"LEKHA_CODEC", codec}};
    for (size_t i = 0; i < LK_COUNT_OF(variables); i++)
        if (variables[i][1] && setenv(variables[i][0], variables[i][1], true) && lk_no_memory(&launcher.error))
            return cannot_start(&launcher, words[0], 0);

    if (lk_launcher_prepare(&launcher, argv, words) != LEKHA_OK)
        return cannot_start(&launcher, words[0], 0);
    if (launcher.settings.is_disabled) {
        lk_cli_say("nothing is recorded, as LEKHA_DISABLE or DARSHAN_DISABLE is set");
        execvp(words[0], words);
        int error = errno;
        lk_fail(&launcher.error, LEKHA_IO_ERROR, "%s: %m", words[0]);
        return cannot_start(&launcher, words[0], error);
    }
    ino_t earlier_log = inode_of(launcher.run.log_path);
    enum lekha_status status = lk_launcher_run(&launcher, words);
    lk_launcher_finish(&launcher, status == LEKHA_OK ? keep_notice : ignore_notice);
    print_notices();
    if (status != LEKHA_OK)
        return cannot_start(&launcher, words[0], launcher.exec_error);
    bool has_chosen_name = output || launcher.settings.log_file || launcher.settings.darshan_log_file;
    if (!notices.has_named_log && !summarize(&launcher.run, earlier_log) && !has_chosen_name &&
        launcher.run.identity.rank <= 0)
        lk_cli_say("the log is %s", launcher.run.log_path);
    return end_as(launcher.wait_status);
}

int main(int argc, char **argv)
{
    lk_time_offsets_update();
    return lk_main_with_stack(launch, argc, argv);
}
