/* Starting a program, by an exec or a spawn, with the environment that lets it run and, if it can, join the run. */
#ifndef LK_MODULES_PROCESS_NEW_PROGRAM_H
#define LK_MODULES_PROCESS_NEW_PROGRAM_H

#include <stdbool.h>

struct lk_new_program {
    const char *name;   /* For the log. */
    const char *path;   /* Empty if `folder` names the file itself. */
    const char *folder; /* Where a relative path starts; NULL for the working directory. */
    bool searches;      /* In the folders of PATH. */
    bool is_spawned;    /* This process goes on. */
    bool exists;        /* Set before `start` is called. */
    /* Makes the real call, and returns 0 or an errno value. `cause` is as for lk_image_note_start. */
    int (*start)(struct lk_new_program *program, char *const *environment, const char *cause);
};

/*
 * Checks the program and starts it, also if this process is not recorded. Returns 0 or an errno value.
 * Safe in a signal handler and in the child of a vfork.
 */
int lk_start_program(struct lk_new_program *program, char *const *environment);

#endif
