/* What is known of the programs that start MPI ranks. */
#ifndef LK_JOB_LAUNCHERS_H
#define LK_JOB_LAUNCHERS_H

#include "job/command.h"

#include <stdbool.h>
#include <stdint.h>

/* Whether a path names mpirun or mpiexec itself, and not one of their daemons. */
bool lk_is_mpirun(const char *path);

/* Whether an executable is mpirun, one of its daemons, or another parallel launcher. */
bool lk_starts_ranks(const char *executable);

/* The same for a command that has not been joined yet. It also knows launchers that are scripts, as Intel MPI's is. */
bool lk_command_starts_ranks(const struct lk_command *command);

/* The word after which a log is named: the first, or for a launcher the program that it will start. */
const char *lk_command_program(const struct lk_command *command);

/* Whether this is a site's script that Slurm runs before or after each task, in the task's environment. */
bool lk_is_task_hook(void);

/* A hash that is equal in all ranks of one mpirun, on every node, and differs between launches; 0 if there is none. */
uint64_t lk_launch_name(void);

/* The variable that lists the variables that Open MPI forwards to remote ranks. Hydra and srun forward them all. */
const char *lk_forwarding_list(const char *executable);

#endif
