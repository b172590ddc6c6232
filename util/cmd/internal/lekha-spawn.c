/*
 * lekha-spawn [VARIABLES...] -- PROGRAM [ARGUMENT...]
 *
 * The runtime has MPI_Comm_spawn start this in place of a program. VARIABLES, joined, are the run's environment
 * entries, each ended by NUL, with bytes escaped as %XX; runtime/modules/mpi/spawn_command.c writes them.
 *
 * It sets them and executes itself again without VARIABLES, now under the preload. Only then does it execute the
 * program, so that the runtime checks whether that can load it, as it does before any exec.
 */
#include "base/buffer.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"

enum { EXIT_NOT_RUNNABLE = 126, EXIT_NOT_FOUND = 127 };

static char **first_environment, *displaced_entry;

/*
 * The launcher may have preloaded the runtime already, without naming the run. It would then begin another run here.
 * This function runs before any library's constructor and switches the runtime off; main undoes the change.
 */
static void disable_runtime(int argc, char **argv, char **environment)
{
    if (argc > 1 && strcmp(argv[1], "--") != 0 && *environment) {
        first_environment = environment;
        displaced_entry = *environment;
        *environment = "LEKHA_DISABLE=1";
    }
}

__attribute__((used, section(".preinit_array"))) static typeof(&disable_runtime) run_first = disable_runtime;

static int fail(const char *what)
{
    int error = errno;
    fprintf(stderr, "lekha-spawn: %s: %m\n", what);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
}

/* Returns the length of the result. */
static size_t unescape(char *text)
{
    char *out = text;
    for (const char *at = text; *at; at++) {
        bool is_escape = *at == '%' && at[1] && at[2];
        *out++ = (char)(is_escape ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    *out = '\0';
    return (size_t)(out - text);
}

/* What the launcher preloads stays, behind the runtime. */
static bool set_variable(char *entry)
{
    const char *others = strncmp(entry, PRELOAD "=", strlen(PRELOAD "=")) == 0 ? getenv(PRELOAD) : NULL;
    if (others && strstr(others, "liblekha.so"))
        return true;
    return (!others || asprintf(&entry, "%s:%s", entry, others) > 0) && putenv(entry) == 0;
}

static bool set_variables(char *const *first, char *const *end)
{
    static struct lk_buffer joined;
    for (char *const *word = first; word < end; word++)
        lk_buffer_add(&joined, *word, strlen(*word));
    if (!lk_buffer_add(&joined, "", 1) || joined.failed)
        return false;
    char *text = (char *)joined.bytes, *text_end = text + unescape(text);
    while (text < text_end && set_variable(text))
        text += strlen(text) + 1;
    return text >= text_end;
}

/* Open MPI 4 fills MPI_INFO_ENV from these two variables, which describe the command that it has started. */
static bool describe_command_to_open_mpi(const char *own_path, char *const *command)
{
    struct lk_buffer arguments = {0};
    if (strcmp(getenv("OMPI_COMMAND") ?: "", basename(own_path)) != 0)
        return true;
    for (char *const *word = command + 1; *word; word++) {
        lk_buffer_add(&arguments, " ", word > command + 1);
        lk_buffer_add(&arguments, *word, strlen(*word));
    }
    bool is_set = lk_buffer_add(&arguments, "", 1) && !arguments.failed &&
                  setenv("OMPI_COMMAND", basename(*command), true) == 0 &&
                  (command[1] ? setenv("OMPI_ARGV", (char *)arguments.bytes, true) : unsetenv("OMPI_ARGV")) == 0;
    lk_buffer_free(&arguments);
    return is_set;
}

/* Open MPI looks in the working directory after PATH. */
static int execute(char *const *command)
{
    char path[PATH_MAX];
    execvp(*command, command);
    if (errno == ENOENT && !strchr(*command, '/') && snprintf(path, sizeof path, "./%s", *command) < PATH_MAX)
        execvp(path, command);
    return fail(*command);
}

int main(int argc, char **argv)
{
    char **separator = argv + (argc > 0), own_path[PATH_MAX] = "";
    if (first_environment) {
        environ = first_environment;
        *environ = displaced_entry;
    }
    while (*separator && strcmp(*separator, "--") != 0)
        separator++;
    if (!*separator || !separator[1]) {
        fputs("usage: lekha-spawn [VARIABLES...] -- PROGRAM [ARGUMENT...]\n", stderr);
        return 2;
    }
    if (separator == argv + 1)
        return execute(separator + 1);
    if (!set_variables(argv + 1, separator) || !describe_command_to_open_mpi(*argv, separator + 1))
        return fail("cannot set the environment");
    separator[-1] = *argv;
    execv(readlink("/proc/self/exe", own_path, sizeof own_path - 1) > 0 ? own_path : *argv, separator - 1);
    return fail(*argv);
}
