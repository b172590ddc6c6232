/* This process's executable and command line, as a log records them. */
#ifndef LK_JOB_COMMAND_H
#define LK_JOB_COMMAND_H

#include <limits.h>
#include <stddef.h>

struct lk_command {
    char executable[PATH_MAX];
    char words[4096]; /* Each is ended by NUL. A longer command line is cut, and ends in "...". */
    size_t length;    /* Of `words`, without the last NUL. */
};

void lk_command_read(struct lk_command *command);

/* Turns the words into one line. */
void lk_command_join(struct lk_command *command);

#endif
