/* The patterns are narrow on purpose: a user's file that only resembles one of these must still be recorded. */
#include "job/scratch_files.h"

#include "format/rows.h"

#include <string.h>

/* In a pattern, '#' stands for a decimal number, '?' for one character and '*' for any number of them. */
typedef char pattern[28];

/* Names directly in /dev/shm. Some libraries fall back to /tmp. */
static const pattern shared_memory[] = {
    /* Open MPI */
    "vader_segment.*",
    "sm_segment.*",
    "osc_sm.*",
    "osc_rdma.*",
    "open_mpi.#",
    "open_mpi_shmem_mmap.*",
    /* MPICH and MVAPICH */
    "mpich_shar_tmp??????",
    "mpich_s_shar_tmp??????",
    "mpich_shm_*_#",
    "mpich_vci_*_#",
    "ib_shmem*.tmp",
    "ib_pool-*.tmp",
    /* Intel MPI and Intel's OpenMP */
    "Intel_MPI_??????",
    "Intel_MPI_ipc_check_*",
    "__KMP_REGISTERED_LIB_#*",
    /* UCX, libfabric's shm and PSM providers, and NCCL */
    "ucx_shm_posix_*",
    "#:#:#",
    "fi_shm_*",
    "psm_shm.#*",
    "psm#_shm.#*",
    "psm#_*_affinity_shm*",
    "nccl-??????",
    /* PMIx's contact files */
    "pmix.sys.*",
    "pmix.*.tool",
    "pmix.*.tool.*",
    "pmix-#",
};

/* Session folders, which lie in TMPDIR and so may be anywhere; and our own spools. */
static const pattern anywhere[] = {
    "ompi.*.#",        "prte.*.#",     "prterun.*.#",    "openmpi-sessions-*",
    "pmix-gds-shmem*", "pmix_dstor_*", "spmix_appdir_*", "lekha-#-*-*.spool*",
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Whether the text from `at` to `end` matches. */
static bool matches(const char *rule, const char *at, const char *end)
{
    for (; *rule; rule++) {
        if (*rule == '*') {
            while (!matches(rule + 1, at, end))
                if (at++ == end)
                    return false;
            return true;
        }
        if (at == end || (*rule == '#' ? !is_digit(*at) : *rule != '?' && *rule != *at))
            return false;
        at++;
        while (*rule == '#' && at < end && is_digit(*at))
            at++;
    }
    return at == end;
}

static bool matches_any(const pattern *rules, size_t count, const char *at, const char *end)
{
    for (size_t i = 0; i < count; i++)
        if ((*rules[i] == *at || *rules[i] == '#') && matches(rules[i], at, end))
            return true;
    return false;
}

static const char *after(const char *path, const char *prefix)
{
    return strncmp(path, prefix, strlen(prefix)) == 0 ? path + strlen(prefix) : NULL;
}

bool lk_is_scratch_file(const char *path)
{
    const char *leaf = after(path, "/dev/shm/") ?: after(path, "/tmp/");
    if (leaf && !strchr(leaf, '/') && matches_any(shared_memory, LK_COUNT_OF(shared_memory), leaf, leaf + strlen(leaf)))
        return true;
    for (const char *slash = path, *end; *slash == '/'; slash = end) {
        end = strchrnul(slash + 1, '/');
        if (matches_any(anywhere, LK_COUNT_OF(anywhere), slash + 1, end))
            return true;
    }
    return false;
}
