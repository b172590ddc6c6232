/* Orders a list so that, wherever it is cut, it keeps the items that lead by each of several measures. */
#ifndef LK_BASE_LEADERS_H
#define LK_BASE_LEADERS_H

#include <stddef.h>

/* An item leads by nothing in which it has 0 or less. */
typedef double lk_measure_of(const void *item, int measure);

/*
 * Returns the numbers of all `count` items: the first by each measure, then the second by each, and so on, each item
 * once. Equal items keep their order. The caller frees the result, which is NULL if memory ran out.
 */
size_t *lk_order_leaders(const void *items, size_t count, size_t size, lk_measure_of *measure_of, int measures);

#endif
