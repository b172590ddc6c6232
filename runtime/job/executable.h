/*
 * Finding out, before an exec, whether the new program can load the runtime. A loader that cannot would print an error,
 * or refuse to start the program. Nothing here allocates, and all is safe in a signal handler and after vfork.
 */
#ifndef LK_JOB_EXECUTABLE_H
#define LK_JOB_EXECUTABLE_H

#include "job/preload.h"

#include <stdbool.h>

#define LK_CAUSE_SANDBOX "a seccomp filter forbids the runtime's system calls"

struct lk_executable {
    const char *path;
    const char *folder;      /* Where a relative path starts; NULL for the working directory. */
    const char *search_path; /* The folders in which a path without a slash is sought; NULL for no search. */
    /* Runs the work that opens the file: lk_with_private_descriptors, or a function with the same contract. */
    long (*run_privately)(long (*work)(void *), void *argument);
};

/* Notes which loader started this process, as one that can load the runtime. Call it before the root can change. */
void lk_executable_note_own_loader(void);

/* The search path of execvp and posix_spawnp. */
const char *lk_executable_search_path(void);

/*
 * Given preload->library, sets the form in which it can be offered to the program without harm, and the cause if the
 * program will not load it. Returns false if there is no such program.
 */
bool lk_executable_check(const struct lk_executable *executable, struct lk_preload *preload);

#endif
