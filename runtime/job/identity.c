#include "job/identity.h"

#include "format/hash.h"
#include "format/rows.h"
#include "job/job_id.h"
#include "job/launchers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Slurm numbers its batch, extern and interactive steps from here on. */
#define FIRST_SPECIAL_STEP INT64_C(0xfffffff0)

/* The innermost launcher comes first: torchrun or mpirun may itself run as a task of Slurm's. */
static const struct rank_source {
    const char *rank, *size;
} rank_sources[] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
    {"PALS_RANKID", NULL},
    {"PMIX_RANK", NULL},
};

/* These tell apart the launches within one job, and the tasks of an array that share a job id. */
static const char *const launch_variables[] = {"SLURM_STEP_ID",       "PMIX_NAMESPACE", "PALS_APID",
                                               "TORCHELASTIC_RUN_ID", "LSB_JOBINDEX",   "SGE_TASK_ID"};

struct rank {
    int64_t rank, size; /* -1 if unknown. */
    const struct rank_source *source;
};

static int64_t number_in(const char *variable)
{
    const char *text = variable ? lk_variable(variable) : NULL;
    int saved_errno = errno;
    int64_t number = text && *text >= '0' && *text <= '9' ? strtoll(text, NULL, 10) : -1;
    errno = saved_errno;
    return number;
}

/* A batch script and the shell of salloc have a SLURM_PROCID too, but are not tasks. */
static bool is_slurm_task(void)
{
    if (!lk_variable("SLURM_STEP_ID"))
        return !lk_variable("SLURM_JOB_NODELIST");
    int64_t step = number_in("SLURM_STEP_ID");
    return step >= 0 && step < FIRST_SPECIAL_STEP;
}

static struct rank find_rank(const struct rank_source *source)
{
    for (; source < rank_sources + LK_COUNT_OF(rank_sources); source++) {
        int64_t rank = number_in(source->rank);
        if (rank < 0 || rank >= INT32_MAX)
            continue;
        int64_t size = number_in(source->size);
        /* RANK is too common a name to be believed by itself. */
        if ((source == rank_sources && size < 0) || (strcmp(source->rank, "SLURM_PROCID") == 0 && !is_slurm_task()))
            continue;
        return (struct rank){rank, size > rank && size <= INT32_MAX ? size : -1, source};
    }
    return (struct rank){-1, -1, NULL};
}

struct lk_launched_rank lk_launched_rank(void)
{
    struct rank own = find_rank(rank_sources + 1);
    return (struct lk_launched_rank){own.rank, own.size};
}

/* RANK may have been set by hand and then inherited by all that mpirun or srun started, so their rank counts too. */
static int64_t root_rank_of(struct rank own)
{
    struct rank outer = own.source == rank_sources ? find_rank(own.source + 1) : (struct rank){-1, -1, NULL};
    if (own.size == 1 && (outer.rank < 0 || outer.size == 1))
        return -1;
    if (outer.rank <= 0 || own.size < 0 || (outer.rank == own.rank && outer.size == own.size))
        return own.rank;
    return (own.rank + own.size * outer.rank) % INT32_MAX;
}

static uint64_t mix_number(uint64_t hash, uint64_t number)
{
    return lk_hash(&number, sizeof number, hash);
}

static uint64_t mix_variable(uint64_t hash, const char *variable)
{
    const char *text = lk_variable(variable);
    /* "none" is what torchrun calls a run without a name. */
    return text && strcmp(text, "none") != 0 ? lk_hash(text, strlen(text), hash) : hash;
}

/* For launchers that give no name of their own. Flux's id is decoded, as its spelling depends on each node's locale. */
static uint64_t world_from_scheduler(const char *job)
{
    const char *flux_job = lk_variable("FLUX_JOB_ID");
    uint64_t world = job && job != flux_job ? lk_name_id(job) : 0;
    if (flux_job)
        world = mix_number(world, (uint64_t)lk_job_id_number(flux_job));
    for (size_t i = 0; i < LK_COUNT_OF(launch_variables); i++)
        world = mix_variable(world, launch_variables[i]);
    return world;
}

struct lk_identity lk_identity_read(const struct lk_settings *settings, const struct lk_ancestry *ancestry)
{
    const char *job = lk_job_id_text(settings);
    struct lk_identity identity = {.rank = -1, .ranks = -1, .job_id = lk_job_id_number(job), .root_rank = -1};
    struct rank own = find_rank(rank_sources);
    if (own.rank < 0)
        return identity;

    /* The scheduler's variables may differ between mpirun's own node and the others, so mpirun's name comes first. */
    uint64_t name = lk_launch_name();
    uint64_t world = name ? mix_variable(name, "TORCHELASTIC_RUN_ID") : world_from_scheduler(job);
    identity.variables_hash = mix_number(mix_number(world, (uint64_t)own.rank), (uint64_t)own.size);
    /* This is a helper of an mpirun, such as ssh, and has only inherited the rank of the shell that ran mpirun. */
    if (identity.variables_hash == ancestry->launcher_identity)
        return identity;

    identity.rank = own.rank;
    identity.ranks = own.size;
    identity.root_rank = root_rank_of(own);
    identity.world = name && ancestry->launch && lk_variable("PMI_RANK") ? mix_number(world, ancestry->launch) : world;
    identity.is_by_mpi = lk_variable("PMI_RANK") || lk_variable("PMIX_RANK") || lk_variable("PALS_RANKID") ||
                         lk_variable("OMPI_COMM_WORLD_RANK");
    identity.attempt = name ? (uint64_t)own.size : mix_variable((uint64_t)own.size, "SLURM_RESTART_COUNT");
    if (own.source == rank_sources)
        identity.attempt = mix_variable(identity.attempt, "MASTER_PORT");
    return identity;
}
