/* Folding rows into one by the combine rules of their schema. */
#ifndef LK_MODEL_COMBINE_H
#define LK_MODEL_COMBINE_H

#include "base/map.h"
#include "format/hash.h"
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

/* These extend a hash by a text, which may be NULL, or by a field of a row struct. */
static inline uint64_t lk_key_text(uint64_t key, const char *text)
{
    return lk_key_pair(key, text ? lk_name_id(text) : 0);
}

static inline uint64_t lk_key_cell(uint64_t key, const struct lk_column_schema *column, union lk_cell cell)
{
    return column->type == LEKHA_TEXT ? lk_key_text(key, cell.text) : lk_key_pair(key, cell.u);
}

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
