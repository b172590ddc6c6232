#include "base/buffer.h"

#include "format/varint.h"

#include <stdlib.h>
#include <string.h>

void *lk_buffer_room(struct lk_buffer *buffer, size_t size)
{
    if (buffer->bytes && size <= buffer->capacity - buffer->size)
        return buffer->bytes + buffer->size;
    size_t capacity = buffer->size + (size > buffer->size ? size : buffer->size) + 64;
    uint8_t *bytes = size < SIZE_MAX / 4 ? realloc(buffer->bytes, capacity) : NULL;
    if (!bytes) {
        buffer->failed = true;
        return NULL;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return bytes + buffer->size;
}

void *lk_buffer_add(struct lk_buffer *buffer, const void *bytes, size_t size)
{
    void *room = lk_buffer_room(buffer, size);
    if (!room)
        return NULL;
    buffer->size += size;
    return bytes ? memcpy(room, bytes, size) : memset(room, 0, size);
}

void lk_buffer_add_varint(struct lk_buffer *buffer, uint64_t value)
{
    uint8_t *room = lk_buffer_room(buffer, LK_VARINT_MAX);
    if (room)
        buffer->size += (size_t)(lk_varint_put(room, value) - room);
}

void lk_buffer_free(struct lk_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct lk_buffer){0};
}
