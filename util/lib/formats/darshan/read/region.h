/* A range of a file that holds compressed streams back to back, read as one run of bytes. */
#ifndef LK_FORMATS_DARSHAN_READ_REGION_H
#define LK_FORMATS_DARSHAN_READ_REGION_H

#include "model/log.h"

/* The first three are Darshan's codes. */
enum lk_packing { LK_PACKED_ZLIB, LK_PACKED_BZIP2, LK_PACKED_NOT, LK_PACKED_GZIP };

enum { LK_REGION_MAX_CACHED = 12 << 20 };

/* Adjacent streams that passed their checks. */
struct lk_extent {
    uint64_t at, size;
    uint64_t raw_size; /* The bytes to read of it. */
};

struct lk_region {
    char name[32]; /* As in "the POSIX module". */
    uint64_t at, size;
    enum lk_packing packing;
    bool is_cut; /* The file ends before the region does; `size` is what is left. */

    /* The first reading fills these. */
    bool is_checked, is_damaged;
    struct lk_buffer extents;
    struct lk_buffer cache; /* All its bytes, if it is intact and small. */
    struct lk_ahead *ahead;
};

struct lk_region_cursor {
    struct lekha_log *log;
    enum lekha_status status; /* Not of damage, which merely ends the bytes. */
    const uint8_t *next;
    size_t available;
    uint64_t left; /* Bytes that may still be unpacked. */
    struct lk_unpacker *unpacker;
    struct lk_buffer window;
    bool keeps_all;
};

/*
 * Starts the first reading of a region. Its bytes are not checked yet: nothing made of them counts unless
 * lk_region_finish then leaves `is_damaged` clear.
 */
void lk_region_begin(struct lk_region_cursor *cursor, struct lekha_log *log, const struct lk_region *region);

/* Reads the rest and closes the cursor. Notes any damage, and finds the intact streams around it. */
enum lekha_status lk_region_finish(struct lk_region_cursor *cursor, struct lk_region *region);

/* Both of the above. */
enum lekha_status lk_region_check(struct lekha_log *log, struct lk_region *region);

void lk_region_free(struct lk_region *region);

static inline size_t lk_extent_count(const struct lk_region *region)
{
    return LK_ITEM_COUNT(region->extents, struct lk_extent);
}

static inline struct lk_extent *lk_extent_at(const struct lk_region *region, size_t index)
{
    return &LK_ITEMS(region->extents, struct lk_extent)[index];
}

/* Starts on one extent of a checked region. */
void lk_cursor_open(struct lk_region_cursor *cursor, struct lekha_log *log, const struct lk_region *region,
                    size_t extent);

/* Makes `size` bytes available at cursor->next; false if fewer are left, which then are all available. */
bool lk_cursor_need(struct lk_region_cursor *cursor, size_t size);

/* The next `size` bytes, valid until the cursor is used again; NULL if fewer are left. */
const uint8_t *lk_cursor_take(struct lk_region_cursor *cursor, size_t size);

/* False if fewer are left. */
bool lk_cursor_skip(struct lk_region_cursor *cursor, uint64_t size);

/* Returns cursor->status. Fits a zeroed cursor. */
enum lekha_status lk_cursor_close(struct lk_region_cursor *cursor);

#endif
