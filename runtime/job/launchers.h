/* What is known of the programs that start MPI ranks. */
#ifndef LK_JOB_LAUNCHERS_H
#define LK_JOB_LAUNCHERS_H

#include <stdbool.h>
#include <stdint.h>

/* Whether an executable is mpirun, one of its daemons, or the like. */
bool lk_starts_ranks(const char *executable);

/* Whether this is a site's script that Slurm runs before or after each task, in the task's environment. */
bool lk_is_task_hook(void);

/* A hash that is equal in all ranks of one mpirun, on every node, and differs between launches; 0 if there is none. */
uint64_t lk_launch_name(void);

/* The variable that tells Open MPI's launcher which others to hand to remote ranks. Hydra and srun hand on all. */
const char *lk_forwarding_list(const char *executable);

/* Whether a path lies in a session folder of Open MPI's. */
bool lk_is_session_file(const char *path);

/* Whether a file's name, without its folder, is like those of the files that MPI-IO libraries put beside a program's.
 */
bool lk_is_sidecar_name(const char *leaf);

/* A hash of a file's name without its folder or a prefix such as "ufs:". */
uint64_t lk_leaf_id(const char *name);

#endif
