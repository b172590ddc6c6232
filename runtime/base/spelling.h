/* Finds the name that a user probably meant. */
#ifndef LK_BASE_SPELLING_H
#define LK_BASE_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as {.word = what the user wrote}. */
struct lk_nearest {
    const char *word;
    size_t distance; /* Of the best name so far, plus 1. */
};

/*
 * Whether a name is nearer to the word than any before it, and near enough to be a slip of typing. Letter case does not
 * matter. Only the first 63 bytes of either are compared.
 */
bool lk_nearest_offer(struct lk_nearest *nearest, const char *name);

#endif
