#include "job/launchers.h"

#include "base/system.h"
#include "format/hash.h"
#include "format/rows.h"
#include "job/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_ANCESTORS = 32, NAME_SIZE = 20 };

static bool has_name(const char *path, const char (*names)[NAME_SIZE], size_t count)
{
    const char *name = basename(path);
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

bool lk_is_mpirun(const char *path)
{
    const char *name = basename(path);
    size_t length = strncmp(name, "mpirun", strlen("mpirun")) == 0     ? strlen("mpirun")
                    : strncmp(name, "mpiexec", strlen("mpiexec")) == 0 ? strlen("mpiexec")
                                                                       : 0;
    static const char suffixes[][NAME_SIZE] = {"", ".hydra", ".mpich", ".openmpi", ".impi", "_mpt", "_rsh"};
    return length && has_name(name + length, suffixes, LK_COUNT_OF(suffixes));
}

bool lk_starts_ranks(const char *executable)
{
    static const char names[][NAME_SIZE] = {"orterun", "orted", "prterun",         "prte",
                                            "prted",   "srun",  "hydra_pmi_proxy", "hydra_bstrap_proxy",
                                            "jsrun",   "ibrun"};
    return lk_is_mpirun(executable) || has_name(executable, names, LK_COUNT_OF(names));
}

/* Versions such as python3.11 count too. */
static bool is_interpreter(const char *executable)
{
    static const char shells[][NAME_SIZE] = {"sh", "bash", "dash", "ksh", "ksh93", "zsh", "csh", "tcsh", "busybox"};
    const char *name = basename(executable);
    return has_name(name, shells, LK_COUNT_OF(shells)) || strncmp(name, "python", strlen("python")) == 0 ||
           strncmp(name, "perl", strlen("perl")) == 0;
}

static const char *next_word(const struct lk_command *command, const char *word)
{
    word += strlen(word) + 1;
    return word < command->words + command->length ? word : NULL;
}

/* The word that names a launcher, or NULL. */
static const char *launcher_word(const struct lk_command *command)
{
    const char *word = command->words;
    if (lk_starts_ranks(*command->executable ? command->executable : word))
        return word;
    if (!is_interpreter(command->executable))
        return NULL;
    /* The script is the first word that is not an option, unless -c makes that word a command. */
    while ((word = next_word(command, word)) && *word == '-')
        if (word[1] != '-' && strchr(word, 'c'))
            return NULL;
    return word && lk_starts_ranks(word) ? word : NULL;
}

bool lk_command_starts_ranks(const struct lk_command *command)
{
    return launcher_word(command);
}

static bool is_program_in(const char *folder, size_t length, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    return (size_t)snprintf(path, sizeof path, "%.*s%s%s", (int)length, folder, length ? "/" : "", name) <
               sizeof path &&
           LK_SYS(newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR);
}

/* mpirun also looks in the working directory. */
static bool is_program(const char *word)
{
    const char *folder = strchr(word, '/') ? "" : lk_variable("PATH") ?: "";
    for (size_t length; *folder; folder += length + (folder[length] == ':'))
        if (is_program_in(folder, length = strcspn(folder, ":"), word))
            return true;
    return is_program_in("", 0, word);
}

/*
 * Which options take a value differs between launchers, and a value may be a program's name, as in `srun -p test`. So a
 * word that may be a value counts only if the next word that cannot be one is no program.
 */
const char *lk_command_program(const struct lk_command *command)
{
    const char *previous = launcher_word(command), *found = NULL;
    for (const char *word; previous && (word = next_word(command, previous)); previous = word) {
        if (*word == '-')
            continue;
        bool may_be_value = *previous == '-' && !strchr(previous, '=');
        if (!is_program(word)) {
            if (found && !may_be_value)
                break;
        } else if (!may_be_value) {
            return word;
        } else {
            found = found ?: word;
        }
    }
    return found ?: command->words;
}

/* The task inherits the prologue's variable. They differ in that the task's pid is still slurmstepd's in the prologue.
 */
bool lk_is_task_hook(void)
{
    char path[48], name[16];
    const char *context = lk_variable("SLURM_SCRIPT_CONTEXT") ?: "";
    if (strcmp(context, "prolog_task") != 0)
        return strcmp(context, "epilog_task") == 0;
    snprintf(path, sizeof path, "/proc/%.20s/comm", lk_variable("SLURM_TASK_PID") ?: "0");
    lk_read_text(path, name, sizeof name);
    return strcmp(name, "slurmstepd\n") == 0;
}

static long parent_of(long pid)
{
    char path[40], text[128];
    snprintf(path, sizeof path, "/proc/%ld/stat", pid);
    lk_read_text(path, text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > strlen(") S ") ? strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

/*
 * MPICH's Hydra gives the ranks no name for the launch. But the command line of the proxy above them has the address of
 * mpiexec, and a group number that tells spawned ranks from the first ones.
 */
static uint64_t hydra_name(void)
{
    uint64_t name = 0;
    long pid = LK_SYS(getppid, 0);
    for (int step = 0; !name && pid > 0 && step < MAX_ANCESTORS; step++, pid = parent_of(pid)) {
        char path[40], words[1024];
        snprintf(path, sizeof path, "/proc/%ld/cmdline", pid);
        long length = lk_read_text(path, words, sizeof words);
        if (!lk_starts_ranks(words))
            continue;
        for (const char *word = words, *next; (next = word + strlen(word) + 1) < words + length; word = next)
            if (strcmp(word, "--control-port") == 0 || strcmp(word, "--pgid") == 0)
                name = lk_hash(next, strlen(next), name);
    }
    return name;
}

uint64_t lk_launch_name(void)
{
    /* Open MPI's name for a launch has 16 bits, so its random key is added. */
    const char *name = lk_variable("PMIX_NAMESPACE"), *key = lk_variable("OMPI_MCA_orte_precondition_transports") ?: "";
    if (name && lk_variable("OMPI_COMM_WORLD_RANK"))
        return lk_hash(key, strlen(key), lk_name_id(name));
    if (!lk_variable("PMI_RANK"))
        return 0;
    const char *intel_name = lk_variable("I_MPI_HYDRA_UUID"), *group = lk_variable("HYDRA_BSTRAP_PGID") ?: "";
    return intel_name ? lk_hash(group, strlen(group), lk_name_id(intel_name)) : hydra_name();
}

/*
 * Open MPI up to version 4 fails if the public list is set and the user also gives -x, so there the internal list is
 * used. From version 5 on, mpirun executes prterun or prte, which reads only the public list.
 */
const char *lk_forwarding_list(const char *executable)
{
    return strncmp(basename(executable), "prte", strlen("prte")) == 0 ? "OMPI_MCA_mca_base_env_list"
                                                                      : "OMPI_MCA_mca_base_env_list_internal";
}
