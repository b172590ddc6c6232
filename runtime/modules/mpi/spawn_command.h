/* The command line that starts a spawned program through lekha-spawn, with this run's environment variables. */
#ifndef LK_MODULES_MPI_SPAWN_COMMAND_H
#define LK_MODULES_MPI_SPAWN_COMMAND_H

#include <stdbool.h>
#include <stdint.h>

/* A command of MPI_Comm_spawn, and how the launcher would look for its program. The folders may be NULL. */
struct lk_spawn_request {
    const char *program;
    char *const *arguments; /* Without the program; NULL ends them. */
    const char *working_folder;
    const char *program_folder;   /* The launcher puts this before the program's name. */
    bool searches_working_folder; /* For a name without a slash, after PATH. */
    uint64_t launch;              /* The new world's lk_ancestry.launch, which is the same for all its commands. */
};

/*
 * Returns the program and its arguments, ended by NULL, in one block that the caller frees. The block points into
 * request->arguments. Returns NULL if the request must stay as it is: if the program is not found, the spawn has to
 * fail in the launcher's own way.
 */
char **lk_spawn_command(const struct lk_spawn_request *request);

#endif
