/* Finds the name that a user probably meant. */
#ifndef LK_BASE_SPELLING_H
#define LK_BASE_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as {.word = what the user wrote}. */
struct lk_nearest {
    const char *word;
    size_t distance; /* The best name's edit distance plus 1; 0 until a name is accepted. */
};

/*
 * Returns true if `name` is the best guess so far: nearer to the word than any name offered before, and different from
 * it only by a few typing errors or by its ending. Letter case does not matter. Only the first 63 bytes are compared.
 */
bool lk_nearest_offer(struct lk_nearest *nearest, const char *name);

#endif
