/* Inputs as users give them: IN or NAME=IN, as operands or as the lines of a file. A zeroed list is empty. */
#ifndef LK_CMD_INPUT_LIST_H
#define LK_CMD_INPUT_LIST_H

#include "cmd/cli.h"

struct lk_named_input {
    const char *name; /* Of the component, or NULL. */
    const char *path;
    const char *list; /* The file that lists it, or NULL. */
    size_t line;
};

struct lk_input_list {
    struct lk_buffer entries; /* struct lk_named_input */
    struct lk_arena texts;
};

/* A word that names an existing file is a path, even with a "=" in it. Exits if memory runs out. */
void lk_input_list_add(struct lk_input_list *inputs, const char *word, const char *list, size_t line);

/* Adds each line of a file, or of standard input for "-", but for blank lines and those that start with "#". */
enum lekha_status lk_input_list_read(struct lk_input_list *inputs, const char *path, struct lk_error *error);

void lk_input_list_free(struct lk_input_list *inputs);

#endif
