#include "modules/mpi/spawn_command.h"

#include "base/libc/fallbacks.h"
#include "base/system.h"
#include "core/lifetime/environment.h"
#include "core/process.h"
#include "job/plan.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HELPER "/lekha/lekha-spawn"

/* Hydra passes each argument in a line of 1,024 bytes, and takes at most 1,000 of them. */
enum { MAX_WORD_LENGTH = 900, MAX_WORDS = 990, ESCAPE_LENGTH = 3 };

/* Whether FOLDER/NAME is an executable file. An empty folder and an absolute name stand for NAME alone. */
static bool is_program(const char *folder, size_t folder_length, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    int length = *name == '/' ? 0 : (int)folder_length;
    return snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", name) < PATH_MAX &&
           LK_SYS(newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
           LK_SYS(faccessat, AT_FDCWD, path, X_OK) == 0;
}

static bool is_in_path(const char *name)
{
    const char *folders = lk_variable("PATH") ?: "";
    for (size_t length; *folders; folders += length + (folders[length] == ':'))
        if (is_program(folders, length = strcspn(folders, ":"), name))
            return true;
    return false;
}

static bool will_be_found(const struct lk_spawn_request *request, const char *program)
{
    bool has_folder = strchr(program, '/');
    if (!has_folder && is_in_path(program))
        return true;
    if (!has_folder && !request->searches_working_folder)
        return false;
    if (request->working_folder)
        return is_program(request->working_folder, strlen(request->working_folder), program);
    /* Open MPI starts the program in this process's working directory, and Hydra in its own. */
    const char *folder = request->searches_working_folder ? "" : lk_variable("PWD") ?: "";
    return is_program(folder, strlen(folder), program) || is_program("", 0, program);
}

/* Launchers split or cut arguments at characters such as '=' and ' ', so all but the plainest are written as %XX. */
static char *escape(char *out, const char *text, size_t size)
{
    for (const unsigned char *at = (const unsigned char *)text; size--; at++) {
        bool is_plain = ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') || (*at >= '.' && *at <= '9') || *at == '_';
        out += sprintf(out, is_plain ? "%c" : "%%%02x", *at);
    }
    return out;
}

/* The entries that this run adds to an environment, each with its NUL, escaped as one text. The caller frees it. */
static char *escaped_variables(uint64_t launch)
{
    char *const nothing[] = {NULL};
    struct lk_run *run = malloc(sizeof *run + lk_environment_room(nothing) * sizeof(char *));
    if (!run)
        return NULL;
    *run = lk_run;
    run->ancestry.launch = launch;
    lk_run_set_variable(run);
    char **entries = lk_environment_extend(nothing, (char **)(run + 1));
    size_t size = 0;
    for (char **entry = entries; *entry; entry++) {
        *entry = strcmp(*entry, lk_run.variable) == 0 ? run->variable : *entry;
        size += strlen(*entry) + 1;
    }
    char *text = size ? malloc(ESCAPE_LENGTH * size + 1) : NULL, *end = text;
    for (char **entry = entries; text && *entry; entry++)
        end = escape(end, *entry, strlen(*entry) + 1);
    free(run);
    return text;
}

/* HELPER VARIABLES... -- PROGRAM ARGUMENT... */
static char **build_words(const char *helper, const char *variables, const char *program, char *const *arguments)
{
    size_t argument_count = 0, left = strlen(variables), pieces = left / MAX_WORD_LENGTH + 1;
    while (arguments[argument_count])
        argument_count++;
    size_t count = 1 + pieces + 2 + argument_count;
    size_t text_size = strlen(helper) + 1 + left + pieces + strlen(program) + 1;
    char **words = count <= MAX_WORDS ? malloc((count + 1) * sizeof *words + text_size) : NULL, **word = words;
    if (!words)
        return NULL;
    char *text = stpcpy(*word++ = (char *)(words + count + 1), helper) + 1;
    for (size_t length; left; left -= length, variables += length) {
        length = left < MAX_WORD_LENGTH ? left : MAX_WORD_LENGTH;
        text = stpcpy(mempcpy(*word++ = text, variables, length), "") + 1;
    }
    *word++ = "--";
    stpcpy(*word++ = text, program);
    memcpy(word, arguments, (argument_count + 1) * sizeof *word);
    return words;
}

char **lk_spawn_command(const struct lk_spawn_request *request)
{
    char helper[PATH_MAX + sizeof HELPER "-static"], program[PATH_MAX];
    stpcpy(lk_environment_library_folder(helper), HELPER);
    lk_choose_loadable_program(helper);
    const char *folder = request->program_folder;
    int length = snprintf(program, sizeof program, "%s%s%s", folder ?: "", folder ? "/" : "", request->program);
    if (length > MAX_WORD_LENGTH || !is_program("", 0, helper) || !will_be_found(request, program))
        return NULL;
    char *variables = escaped_variables(request->launch);
    char **words = variables ? build_words(helper, variables, program, request->arguments) : NULL;
    free(variables);
    return words;
}
