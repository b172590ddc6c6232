/*
 * Orders a list so that, wherever it is cut, it keeps its leaders: the items with the most of each of several
 * measures, such as time and bytes.
 */
#ifndef LK_BASE_LEADERS_H
#define LK_BASE_LEADERS_H

#include <stddef.h>

/* A measure of 0 or less gives the item no place by that measure. */
typedef double lk_measure_of(const void *item, int measure);

/*
 * Returns the numbers of all `count` items: the first by each measure, then the second by each, and so on, each item
 * once. Equal items keep their order. The caller frees the result, which is NULL if memory ran out.
 */
size_t *lk_order_leaders(const void *items, size_t count, size_t size, lk_measure_of *measure_of, int measures);

#endif
