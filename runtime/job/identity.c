#include "job/identity.h"

#include "base/system.h"
#include "format/hash.h"
#include "format/rows.h"
#include "job/launchers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The innermost launcher first: torchrun or mpirun may itself run as a task of Slurm's. */
static const char *const rank_variables[][2] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
    {"PALS_RANKID", NULL},
    {"PMIX_RANK", NULL},
};

static const char *const job_variables[] = {"LEKHA_JOBID", "SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID",
                                            "LSB_JOBID",   "COBALT_JOBID", "FLUX_JOB_ID", "JOB_ID"};

/* These tell apart the launches within one job. */
static const char *const launch_variables[] = {"SLURM_STEP_ID", "PMIX_NAMESPACE", "PALS_APID", "TORCHELASTIC_RUN_ID"};

static int64_t number_in(const char *text)
{
    int saved_errno = errno;
    int64_t number = text && *text >= '0' && *text <= '9' ? strtoll(text, NULL, 10) : -1;
    errno = saved_errno;
    return number;
}

static void read_rank(struct lk_identity *identity)
{
    /* A batch script has a SLURM_PROCID too, but is no rank of anything. */
    bool is_batch_script = lk_variable("SLURM_JOB_NODELIST") && !lk_variable("SLURM_STEP_ID");
    for (size_t i = 0; i < LK_COUNT_OF(rank_variables); i++) {
        const char *rank_name = rank_variables[i][0], *size_name = rank_variables[i][1];
        int64_t rank = number_in(lk_variable(rank_name));
        int64_t ranks = rank >= 0 && size_name ? number_in(lk_variable(size_name)) : -1;
        bool is_doubtful = (i == 0 && ranks < 0) || (is_batch_script && strcmp(rank_name, "SLURM_PROCID") == 0);
        if (rank >= 0 && rank < INT32_MAX && !is_doubtful) {
            identity->rank = rank;
            identity->ranks = ranks > rank && ranks <= INT32_MAX ? ranks : -1;
            return;
        }
    }
}

static uint64_t mix_in(uint64_t world, const char *text)
{
    /* "none" is what torchrun calls a run without a name. */
    return text && strcmp(text, "none") != 0 ? lk_hash(text, strlen(text), world) : world;
}

struct lk_identity lk_identity_read(const struct lk_settings *settings)
{
    struct lk_identity identity = {-1, -1, -1, 0, false};
    const char *job = settings->job_id_variable ? lk_variable(settings->job_id_variable) : NULL;
    for (size_t i = 0; !job && i < LK_COUNT_OF(job_variables); i++)
        job = lk_variable(job_variables[i]);
    identity.job_id = number_in(job);
    read_rank(&identity);
    if (identity.rank < 0)
        return identity;
    identity.is_by_mpi = lk_variable("PMI_RANK") || lk_variable("PMIX_RANK") || lk_variable("PALS_RANKID") ||
                         lk_variable("OMPI_COMM_WORLD_RANK");
    /* The scheduler's variables may differ between mpirun's own node and the others. */
    if ((identity.world = lk_launch_name())) {
        identity.world = mix_in(identity.world, lk_variable("TORCHELASTIC_RUN_ID"));
        return identity;
    }
    identity.world = mix_in(0, job);
    for (size_t i = 0; i < LK_COUNT_OF(launch_variables); i++)
        identity.world = mix_in(identity.world, lk_variable(launch_variables[i]));
    return identity;
}
