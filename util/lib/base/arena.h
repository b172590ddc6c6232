/* Many small allocations that never move and are freed together. A zeroed arena is empty. */
#ifndef LK_BASE_ARENA_H
#define LK_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

struct lk_arena {
    struct lk_arena_block *newest;
    size_t total; /* Bytes handed out. */
};

/* Uninitialised and aligned for any cell; NULL if memory ran out. */
void *lk_arena_alloc(struct lk_arena *arena, size_t size);

/* A copy of `length` bytes with a NUL after them; NULL if memory ran out. */
char *lk_arena_text(struct lk_arena *arena, const char *text, size_t length);

/* Formatted text; NULL if memory ran out. */
char *lk_arena_format(struct lk_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *lk_arena_vformat(struct lk_arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

void lk_arena_free(struct lk_arena *arena);

#endif
