/* A growing run of bytes, which also serves as an array of any struct. A zeroed one is empty. */
#ifndef LK_BASE_BUFFER_H
#define LK_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lk_buffer {
    uint8_t *bytes;
    size_t size, capacity;
    bool failed; /* Memory ran out at some point, so that one check can follow many appends. */
};

/* Returns space for `size` more bytes at the end, without counting them as used; NULL if memory ran out. */
void *lk_buffer_room(struct lk_buffer *buffer, size_t size);

/* Appends a copy of `bytes`, or zeros if that is NULL, and returns where; NULL if memory ran out. */
void *lk_buffer_add(struct lk_buffer *buffer, const void *bytes, size_t size);

void lk_buffer_add_varint(struct lk_buffer *buffer, uint64_t value);
void lk_buffer_free(struct lk_buffer *buffer);

#define LK_ITEMS(buffer, type) ((type *)(void *)(buffer).bytes)
#define LK_ITEM_COUNT(buffer, type) ((buffer).size / sizeof(type))

#define LK_EACH(type, item, buffer)                                                                           \
    for (type *item = LK_ITEMS(buffer, type), *item##_end = item ? item + LK_ITEM_COUNT(buffer, type) : NULL; \
         item && item < item##_end; item++)

#endif
