#include "modules/mpi/library_files.h"

#include "core/hooks.h"
#include "format/hash.h"

#include <string.h>

__thread uint64_t lk_mpi_leaf;

/* Whether a name without its folder is like those of the files that MPI-IO libraries put beside the program's. */
static bool is_sidecar_name(const char *leaf)
{
    const char *suffix = strrchr(leaf, '.') ?: "";
    return strstr(leaf, ".locktest.") || strstr(leaf, ".shfp.") || strstr(leaf, ".data.") ||
           strstr(leaf, ".metadata.") || strcmp(suffix, ".lock") == 0 || strcmp(suffix, ".sm") == 0;
}

uint64_t lk_mpi_leaf_id(const char *name)
{
    const char *leaf = basename(name), *colon = strrchr(leaf, ':');
    return lk_name_id(colon ? colon + 1 : leaf);
}

static bool is_library_file(const char *name)
{
    return lk_mpi_leaf == LK_IN_MPI_INIT ||
           (lk_mpi_leaf && is_sidecar_name(basename(name)) && lk_mpi_leaf_id(name) != lk_mpi_leaf);
}

LK_HOOKS = {.is_library_file = is_library_file};
