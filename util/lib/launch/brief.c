/* The brief report at the end of lekha-run. */
#include "launch/launcher.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The rest of the environment would make it a member of the run. */
static const char *const passed_on[] = {"TERM=", "NO_COLOR=", "TMPDIR=", "LD_LIBRARY_PATH="};

enum { PASSED_ON = sizeof passed_on / sizeof *passed_on };

/* As short as the user would type it. */
static const char *from_here(const char *path)
{
    char folder[PATH_MAX];
    size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
    if (!length || strncmp(path, folder, length) != 0 || path[length] != '/')
        return path;
    path += length + 1;
    return strncmp(path, "./", 2) == 0 && path[2] != '/' && path[2] != '-' ? path + 2 : path;
}

__attribute__((noreturn)) static void become_report(const char *log_path)
{
    char own[PATH_MAX] = "", program[PATH_MAX + 16], *environment[PASSED_ON + 1] = {0};
    char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : NULL;
    snprintf(program, sizeof program, "%.*s/lekha-report", slash ? (int)(slash - own) : 0, own);
    size_t count = 0;
    for (char **entry = environ; *entry; entry++)
        for (size_t i = 0; i < PASSED_ON && count < PASSED_ON; i++)
            if (strncmp(*entry, passed_on[i], strlen(passed_on[i])) == 0)
                environment[count++] = *entry;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        execle(program, program, "--brief", "--", from_here(log_path), (char *)NULL, environment);
    _exit(EXIT_FAILURE);
}

bool lk_show_brief(const char *log_path)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        become_report(log_path);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}
