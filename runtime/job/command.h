/* A process's executable and command line, as a log records them. */
#ifndef LK_JOB_COMMAND_H
#define LK_JOB_COMMAND_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct lk_command {
    char executable[PATH_MAX];
    char words[4096]; /* Each is ended by NUL. */
    size_t length;    /* Of `words`, without the last NUL. */
    bool is_cut;      /* The command line is longer than `words`. */
};

/* Reads this process's own. */
void lk_command_read(struct lk_command *command);

/* Takes the words from a list that ends with NULL. The executable is left empty. */
void lk_command_from_words(struct lk_command *command, char *const *words);

/* Turns the words into the line that is recorded: secrets are masked, and a line that was cut ends in "...". */
void lk_command_join(struct lk_command *command);

#endif
