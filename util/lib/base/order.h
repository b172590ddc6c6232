/* Comparing, sorting and searching arrays. */
#ifndef LK_BASE_ORDER_H
#define LK_BASE_ORDER_H

#include "base/buffer.h"

#include <stdlib.h>

/* -1, 0 or 1; 0 too if either is NaN. Evaluates both twice. Chain keys with ?: and swap the two for a falling order. */
#define LK_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int lk_by_u64(const void *left, const void *right)
{
    return LK_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* qsort must not be given the null pointer of an empty buffer. */
static inline void lk_buffer_sort(struct lk_buffer *buffer, size_t size, int (*compare)(const void *, const void *))
{
    if (buffer->size)
        qsort(buffer->bytes, buffer->size / size, size, compare);
}

static inline void lk_buffer_sort_with(struct lk_buffer *buffer, size_t size,
                                       int (*compare)(const void *, const void *, void *), void *context)
{
    if (buffer->size)
        qsort_r(buffer->bytes, buffer->size / size, size, compare, context);
}

#define LK_SORT(buffer, type, compare) lk_buffer_sort(&(buffer), sizeof(type), compare)
#define LK_SORT_WITH(buffer, type, compare, context) lk_buffer_sort_with(&(buffer), sizeof(type), compare, context)

/*
 * A binary search from `first` up to `end`. Gives the first `index` at which the expression `is_before` is false, or
 * `end` if there is none. The expression must be true up to some index and false from there on.
 *     size_t at = LK_LOWER_BOUND(i, 0, count, times[i] < wanted);
 */
#define LK_LOWER_BOUND(index, first, end, is_before)  \
    ({                                                \
        size_t low_ = (first), high_ = (end);         \
        while (low_ < high_) {                        \
            size_t index = low_ + (high_ - low_) / 2; \
            if (is_before)                            \
                low_ = index + 1;                     \
            else                                      \
                high_ = index;                        \
        }                                             \
        low_;                                         \
    })

#endif
