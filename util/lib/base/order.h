/* For qsort and its comparison functions. */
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

#define LK_SORT(buffer, type, compare) lk_buffer_sort(&(buffer), sizeof(type), compare)

#endif
