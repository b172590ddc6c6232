#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { SMALLEST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20 };

struct lk_arena_block {
    struct lk_arena_block *older;
    size_t used, capacity;
    uint8_t bytes[];
};

void *lk_arena_alloc(struct lk_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = roundup(size, sizeof(uint64_t));
    struct lk_arena_block *block = arena->newest;
    if (!block || size > block->capacity - block->used) {
        size_t capacity = MAX(size, MIN(arena->total + SMALLEST_BLOCK, LARGEST_BLOCK));
        block = malloc(sizeof *block + capacity);
        if (!block)
            return NULL;
        *block = (struct lk_arena_block){arena->newest, 0, capacity};
        arena->newest = block;
    }
    block->used += size;
    arena->total += size;
    return block->bytes + block->used - size;
}

char *lk_arena_text(struct lk_arena *arena, const char *text, size_t length)
{
    char *copy = lk_arena_alloc(arena, length + 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *lk_arena_vformat(struct lk_arena *arena, const char *format, va_list arguments)
{
    char *text;
    int length = vasprintf(&text, format, arguments);
    if (length < 0)
        return NULL;
    char *copy = lk_arena_text(arena, text, (size_t)length);
    free(text);
    return copy;
}

char *lk_arena_format(struct lk_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = lk_arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void lk_arena_free(struct lk_arena *arena)
{
    while (arena->newest) {
        struct lk_arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    arena->total = 0;
}
