/* Decides which run a process belongs to. docs/reference/runtime.md has the rules. */
#include "job/plan.h"

#include "base/clock.h"
#include "base/system.h"
#include "format/hash.h"
#include "format/rows.h"
#include "job/launchers.h"
#include "job/log_path.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/* LEKHA_RUN holds these numbers in hexadecimal, each followed by a colon, then the spool's path and the log's. */
union run_numbers {
    struct {
        uint64_t id, destination, spool_path_length;
        struct lk_ancestry ancestry;
    };
    uint64_t all[3 + sizeof(struct lk_ancestry) / sizeof(uint64_t)];
};

_Static_assert(sizeof((struct lk_run *)0)->variable >=
                   sizeof "LEKHA_RUN=" + 17 * LK_COUNT_OF(((union run_numbers *)0)->all) +
                       2 * (size_t)LK_SPOOL_PATH_MAX,
               "LEKHA_RUN must have room for its numbers and two paths");

static uint64_t destination_of(const struct lk_settings *settings)
{
    const char *const choices[] = {settings->log_file, settings->darshan_log_file, settings->log_folder,
                                   settings->dated_log_root};
    for (size_t i = 0; i < LK_COUNT_OF(choices); i++)
        if (choices[i])
            return lk_hash(choices[i], strlen(choices[i]), i);
    return 0;
}

void lk_run_set_variable(struct lk_run *run)
{
    const union run_numbers numbers = {{run->id, run->destination, strlen(run->spool_path), run->ancestry}};
    char *at = stpcpy(run->variable, "LEKHA_RUN=");
    for (size_t i = 0; i < LK_COUNT_OF(numbers.all); i++)
        at += sprintf(at, "%" PRIx64 ":", numbers.all[i]);
    stpcpy(stpcpy(at, run->spool_path), run->log_path);
}

static bool inherit(struct lk_run *run)
{
    char *at = (char *)lk_variable("LEKHA_RUN");
    union run_numbers numbers;
    for (size_t i = 0; at && i < LK_COUNT_OF(numbers.all); i++) {
        numbers.all[i] = strtoull(at, &at, 16);
        at = *at == ':' ? at + 1 : NULL;
    }
    /* A process that asks for another log starts a run of its own. */
    if (!at || (run->destination && run->destination != numbers.destination))
        return false;
    size_t length = numbers.spool_path_length;
    if (length >= LK_SPOOL_PATH_MAX || length >= strlen(at) || strlen(at) - length >= LK_SPOOL_PATH_MAX)
        return false;
    run->id = numbers.id;
    run->destination = numbers.destination;
    run->ancestry = numbers.ancestry;
    *(char *)mempcpy(run->spool_path, at, length) = '\0';
    stpcpy(run->log_path, at + length);
    return true;
}

uint64_t lk_run_unique_number(const struct lk_run *run)
{
    /* The address of the stack is random, which tells apart containers that share a host name and pids. */
    const uint64_t words[] = {(uint64_t)LK_SYS(getpid, 0), lk_clock_ns(CLOCK_REALTIME), lk_name_id(run->host),
                              (uintptr_t)&run};
    return lk_hash(words, sizeof words, 0) ?: 1;
}

void lk_run_begin_launch(struct lk_run *run, const char *executable)
{
    /* The daemons must all keep the number of mpirun, which is either an executable of that name or a script. */
    if (lk_is_mpirun(executable) || !lk_starts_ranks(executable))
        run->ancestry.launch = lk_run_unique_number(run);
    run->ancestry.launcher_identity = run->identity.variables_hash;
    lk_run_set_variable(run);
}

/* Ranks that no recorded process has started must each arrive at the same id, without messages. */
static uint64_t id_of_launch(const struct lk_run *run)
{
    long parent = run->identity.world ? 0 : LK_SYS(getppid, 0);
    const uint64_t words[] = {run->destination,    (uint64_t)LK_SYS(geteuid, 0),
                              run->identity.world, run->identity.attempt,
                              (uint64_t)parent,    parent ? lk_process_birth(parent) : 0};
    return lk_hash(words, sizeof words, 0);
}

/* sbatch and qsub -V hand the environment of one job to the next. Where each job names its log, that is a new run. */
static bool is_another_job(const struct lk_run *run)
{
    return !run->ancestry.is_log_named && run->identity.rank < 0 && run->identity.job_id >= 0 && run->ancestry.job_id &&
           run->ancestry.job_id != (uint64_t)run->identity.job_id + 1;
}

bool lk_run_plan(struct lk_run *run, const struct lk_settings *settings, const struct lk_command *command,
                 bool inherits)
{
    int saved_errno = errno;
    bool asks_for_log = (run->destination = destination_of(settings));
    run->is_inherited = inherits && inherit(run);
    errno = saved_errno;
    if (!run->destination)
        return false;
    struct utsname system;
    snprintf(run->host, sizeof run->host, "%s", LK_SYS(uname, &system) ? "" : system.nodename);
    run->identity = lk_identity_read(settings, &run->ancestry);
    run->is_inherited &= !(asks_for_log && is_another_job(run));
    if (run->is_inherited)
        return true;
    /* Slurm's task prologue has the task's rank, and must not be taken for an earlier run of the task. */
    bool has_peers = run->identity.root_rank >= 0 && !lk_is_task_hook();
    run->id = has_peers ? id_of_launch(run) : lk_run_unique_number(run);
    lk_run_name_log(run, settings, command);
    struct stat file;
    bool is_named = settings->log_file || settings->darshan_log_file;
    run->ancestry = (struct lk_ancestry){
        .spool_key = run->id,
        .root_rank = has_peers ? (uint64_t)run->identity.root_rank + 1 : 0,
        .root_start_ns = lk_clock_ns(CLOCK_REALTIME),
        .earlier_file =
            is_named && LK_SYS(newfstatat, AT_FDCWD, run->log_path, &file, 0) == 0 ? lk_file_version(&file) : 0,
        .is_log_named = is_named,
        .includes_launcher = !run->identity.is_by_mpi,
        .job_id = (uint64_t)run->identity.job_id + 1,
    };
    return true;
}
