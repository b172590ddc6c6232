/*
 * Handing the run down to programs that this one starts. Where their environment lacks our variables, they are added,
 * with a list (LEKHA_HIDE) by which the runtime in that program takes them out of its sight again.
 */
#ifndef LK_CORE_ENVIRONMENT_H
#define LK_CORE_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

bool lk_environment_preloads_us(void);

/* Keeps a copy of our variables, which the program may change or overwrite. */
void lk_environment_save(void);

/* Takes out of `environ` what our parent added. */
void lk_environment_hide(void);

/* How many pointers' worth of room lk_environment_extend needs; 0 if the environment needs nothing. */
size_t lk_environment_room(char *const environment[]);

/* Returns `environment` with our variables, built in `room`. */
char **lk_environment_extend(char *const environment[], char **room);

/* In mpirun: has it hand our variables to the ranks on other nodes. Allocates. */
void lk_environment_forward(const char *list_name);

/* Writes the folder that really holds this library to PATH_MAX bytes, and returns the end of the text. */
char *lk_environment_library_folder(char *folder);

#endif
