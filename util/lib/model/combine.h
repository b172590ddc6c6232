/* Folding rows into one by the combine rules of their schema. */
#ifndef LK_MODEL_COMBINE_H
#define LK_MODEL_COMBINE_H

#include "model/batch.h"

enum { LK_TOP_PLACES = 4, LK_TOP_LISTS = 2, LK_TOP_WORDS = 11 };

/* An entry of a list of the four most common values. In some tables a value is a tuple of several words. */
struct lk_top_entry {
    int64_t words[LK_TOP_WORDS];
    int64_t count;
};

/*
 * Folds row struct `row` into `total`. A field stays absent only if both lack it, or if its rule is WITH and
 * the row with the maximum lacks it. Text is not copied. Top-four lists keep the best four of the eight; OVER_RANKS
 * columns are left alone.
 */
void lk_combine(const struct lekha_table *table, void *total, const void *row);

/* The same, but leaves the top-four lists alone. Returns a bit for each list that the table has. */
unsigned lk_combine_but_top(const struct lekha_table *table, void *total, const void *row);

/* A hash of a row struct's KEY columns. */
uint64_t lk_row_key(const struct lekha_table *table, const void *row);

/* Puts an entry in its place among the best four, by count and then by value. Value 0 is never listed. */
void lk_top_offer(struct lk_top_entry best[LK_TOP_PLACES], const struct lk_top_entry *entry);

/* Fills four zeroed entries from list number `list`; false if the row does not record it. */
bool lk_top_load(const struct lekha_table *table, unsigned list, const void *row,
                 struct lk_top_entry entries[LK_TOP_PLACES]);

/* Writes the four entries to the columns of list number `list`. */
void lk_top_store(const struct lekha_table *table, unsigned list, const struct lk_top_entry best[LK_TOP_PLACES],
                  void *row);

#endif
