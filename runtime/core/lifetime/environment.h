/*
 * Handing the run down to the programs that this one starts. Where their environment lacks our variables, they are
 * added, with a list (LEKHA_HIDE) by which the runtime in that program takes them out of its sight again.
 */
#ifndef LK_CORE_LIFETIME_ENVIRONMENT_H
#define LK_CORE_LIFETIME_ENVIRONMENT_H

#include "job/preload.h"

#include <stdbool.h>
#include <stddef.h>

/* Keeps a copy of our variables and of this library's path, before the program changes them. Only the first call acts.
 */
void lk_environment_save(void);

/* Whether this program was started with the runtime in LD_PRELOAD. */
bool lk_environment_preloads_us(void);

/* Takes out of `environ` what our parent added. */
void lk_environment_hide(void);

/* Writes the folder that really holds this library to PATH_MAX bytes, and returns the end of the text. */
char *lk_environment_library_folder(char *folder);

/*
 * The runtime that a program started with `environment` should preload: a path, which is not ended by NUL, and its
 * length. NULL if the program is to have none.
 */
const char *lk_environment_library_for(char *const environment[], size_t *length);

/* Why `environment` keeps a program out of this run, as a clause for the log's notice; or NULL. */
const char *lk_environment_exclusion(char *const environment[]);

/* How many pointers' worth of room the next two functions need. */
size_t lk_environment_room(char *const environment[]);

/*
 * Returns a copy of `environment`, with our variables and with the runtime as `preload` says. It is built in `room`, of
 * `capacity` pointers. preload->library is NULL if lk_environment_library_for gave none.
 */
char **lk_environment_rewrite(char *const environment[], const struct lk_preload *preload, char **room,
                              size_t capacity);

/* The same for a program that is sure to be able to load this library. */
char **lk_environment_extend(char *const environment[], char **room);

/*
 * For a function of libc that starts a program out of our sight: puts LEKHA_RUN into `environ`. If it returns true,
 * call the second function afterwards.
 */
bool lk_environment_show_run(void);
void lk_environment_hide_run(void);

/* In mpirun: has it hand our variables to the ranks on other nodes. Allocates. */
void lk_environment_forward(const char *list_name);

#endif
