#include "job/launchers.h"

#include "base/system.h"
#include "format/hash.h"
#include "format/rows.h"
#include "job/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ANCESTORS = 32 };

bool lk_starts_ranks(const char *executable)
{
    static const char names[][20] = {"mpirun", "mpiexec", "orterun",       "orted",           "prterun",
                                     "prte",   "prted",   "mpiexec.hydra", "hydra_pmi_proxy", "hydra_bstrap_proxy",
                                     "srun",   "jsrun"};
    const char *name = basename(executable);
    for (size_t i = 0; i < LK_COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* The task inherits the context of its prologue, but is no longer Slurm's daemon by then. */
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

/* Hydra tells the ranks no name, but each of its proxies is told the address of mpiexec, and a number for spawns. */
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
    return lk_variable("PMI_RANK") ? hydra_name() : 0;
}

/*
 * Open MPI up to 4 refuses its public list beside the user's -x, so it gets the one that it fills from its own files of
 * parameters. From 5 on, mpirun becomes prterun or prte, which heeds only the public one.
 */
const char *lk_forwarding_list(const char *executable)
{
    return strncmp(basename(executable), "prte", strlen("prte")) == 0 ? "OMPI_MCA_mca_base_env_list"
                                                                      : "OMPI_MCA_mca_base_env_list_internal";
}

/* The folders are called ompi.HOST.UID and prte.HOST.PID.UID, or have names too plain to tell. */
bool lk_is_session_file(const char *path)
{
    if (strstr(path, "/pmix-gds-shmem"))
        return true;
    const char *folder = strstr(path, "/ompi.") ?: strstr(path, "/prte.");
    if (!folder)
        return false;
    char ending[24];
    size_t length = 1 + strcspn(folder + 1, "/"), ending_length = (size_t)sprintf(ending, ".%ld", LK_SYS(geteuid, 0));
    return length > strlen("/ompi.") + ending_length &&
           memcmp(folder + length - ending_length, ending, ending_length) == 0;
}

bool lk_is_sidecar_name(const char *leaf)
{
    const char *suffix = strrchr(leaf, '.') ?: "";
    return strstr(leaf, ".locktest.") || strstr(leaf, ".shfp.") || strstr(leaf, ".data.") ||
           strstr(leaf, ".metadata.") || strcmp(suffix, ".lock") == 0 || strcmp(suffix, ".sm") == 0;
}

uint64_t lk_leaf_id(const char *name)
{
    const char *leaf = basename(name), *colon = strrchr(leaf, ':');
    return lk_name_id(colon ? colon + 1 : leaf);
}
