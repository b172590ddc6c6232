/* How Darshan stores each version of each module, as data that its reader and its writer share. */
#ifndef LK_FORMATS_DARSHAN_LAYOUT_H
#define LK_FORMATS_DARSHAN_LAYOUT_H

#include "model/batch.h"

#include <string.h>

enum {
    LK_DARSHAN_MAGIC = 6567223,
    LK_DARSHAN_SLOTS = 64,
    LK_DARSHAN_HEADER_SIZE = 1328,
    LK_DARSHAN_JOB_SIZE = 4096, /* At most. */
    LK_DARSHAN_METADATA_SIZE = 1024,
    LK_DARSHAN_TEXT_CAPACITY = 160, /* For all the text of one decoded row. */
    LK_DARSHAN_COL_ID = LK_OWNER_COLUMNS,
};

/* As log version 3.41 numbers them. */
enum lk_slot {
    LK_SLOT_POSIX = 1,
    LK_SLOT_MPIIO,
    LK_SLOT_H5F,
    LK_SLOT_H5D,
    LK_SLOT_PNETCDF_FILE,
    LK_SLOT_PNETCDF_VAR,
    LK_SLOT_BGQ,
    LK_SLOT_LUSTRE,
    LK_SLOT_STDIO,
    LK_SLOT_DXT_POSIX,
    LK_SLOT_DXT_MPIIO,
    LK_SLOT_MDHIM,
    LK_SLOT_APXC,
    LK_SLOT_APMPI,
    LK_SLOT_HEATMAP,
    LK_SLOT_DFS,
    LK_SLOT_DAOS,
    LK_SLOT_COUNT,
};

enum lk_span_kind {
    LK_SPAN_END,
    LK_SPAN_WORDS, /* Eight bytes for each of some adjacent columns. */
    LK_SPAN_SUM,   /* Words that are added up in one column. */
    LK_SPAN_I32,
    LK_SPAN_TEXT,
    LK_SPAN_UUID,
    LK_SPAN_SKIP, /* A negative size steps back. */
};

enum { LK_SPAN_ANY_TABLE = LK_TABLE_COUNT };

/* A run of stored fields. In a version that lacks it, its columns stay absent unless it is `zero_if_lacking`. */
struct lk_span {
    enum lk_span_kind kind;
    int table, column; /* The table's index. */
    int size;
    unsigned since, until; /* The versions that have it; 0 leaves that end open. */
    bool zero_if_lacking;
};

/* An array that follows a record, whose length is word number `word` of the record. */
struct lk_tail {
    unsigned word, item_size, least_items;
    unsigned since, until;
};

struct lk_darshan_module {
    const char *name;
    unsigned oldest, newest;
    unsigned written; /* The version that we write: the newest that a release reads. */
    const struct lekha_table *table;
    const struct lk_span *record;
    struct lk_tail tails[4];

    /* A record of another shape at the start of the module, known by `lead_magic` in its third word. */
    const struct lekha_table *lead_table;
    const struct lk_span *lead;
    uint64_t lead_magic;
};

extern const struct lk_darshan_module lk_darshan_modules[LK_SLOT_COUNT];

/* The one record of 1.x and 2.x logs. Its versions are those of the log: 121 for 1.21, 206 for 2.06. */
extern const struct lk_darshan_module lk_darshan_cp;

/* One component of a LUSTRE record of version 2. */
extern const struct lk_span lk_darshan_component[];

/* What decides how bytes are read. */
struct lk_dialect {
    unsigned version;
    bool swapped; /* The byte order is not this host's. */
};

static inline bool lk_version_has(unsigned version, unsigned since, unsigned until)
{
    return version >= since && (!until || version <= until);
}

static inline uint64_t lk_darshan_word(const uint8_t *bytes, size_t index, bool swapped)
{
    uint64_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return swapped ? __builtin_bswap64(word) : word;
}

static inline uint32_t lk_darshan_u32(const uint8_t *bytes, bool swapped)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return swapped ? __builtin_bswap32(value) : value;
}

size_t lk_spans_size(const struct lk_span *spans, unsigned version);

/*
 * Sets the fields of a row struct that the spans hold for `table`, with their text in `room`. Returns whether any
 * counter among them is other than 0.
 */
bool lk_spans_decode(const struct lk_span *spans, struct lk_dialect dialect, const uint8_t *bytes,
                     const struct lekha_table *table, void *row, char room[LK_DARSHAN_TEXT_CAPACITY]);

/* The reverse, into zeroed bytes and in this host's order. Text that does not fit is cut. */
void lk_spans_encode(const struct lk_span *spans, unsigned version, const void *row, uint8_t *bytes);

#endif
