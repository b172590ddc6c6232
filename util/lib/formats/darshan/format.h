/* Describes how Darshan stores each version of each module. The reader and the writer both follow it. */
#ifndef LK_FORMATS_DARSHAN_FORMAT_H
#define LK_FORMATS_DARSHAN_FORMAT_H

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
    LK_HEADER_MAGIC_WORD = 2, /* Where a module's header record has its magic number. */
};

/* As log version 3.41 numbers them. */
enum lk_darshan_slot {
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

enum lk_field_kind {
    LK_FIELD_END,
    LK_FIELD_WORDS, /* Eight bytes for each of some adjacent columns. */
    LK_FIELD_SUM,   /* Words that are added up in one column. */
    LK_FIELD_I32,
    LK_FIELD_TEXT,
    LK_FIELD_UUID,
    LK_FIELD_SKIP, /* A negative size steps back. */
};

enum { LK_FIELD_ANY_TABLE = LK_TABLE_COUNT };

/* One stored field, or several adjacent ones. In a version without it, its columns read as absent or as zero. */
struct lk_darshan_field {
    enum lk_field_kind kind;
    int table, column; /* The table's index. */
    int size;
    unsigned since, until; /* The versions that have it; 0 leaves that end open. */
    bool is_zero_if_missing;
};

/* An array that follows a record, whose length is word number `word` of the record. */
struct lk_record_array {
    unsigned word, item_size, min_items;
    unsigned since, until;
};

struct lk_darshan_module {
    const char *name;
    unsigned newest;  /* Versions count from 1. */
    unsigned written; /* The version that we write: the newest that a Darshan release reads. */
    const struct lekha_table *table;
    const struct lk_darshan_field *record;
    struct lk_record_array arrays[4];

    /* Some modules begin with one header record, which has another layout and is recognised by its magic number. */
    const struct lekha_table *header_table;
    const struct lk_darshan_field *header;
    uint64_t header_magic;
};

extern const struct lk_darshan_module lk_darshan_modules[LK_SLOT_COUNT];

/* The one record of 1.x and 2.x logs. Its versions are those of the log: 121 for 1.21, 206 for 2.06. */
extern const struct lk_darshan_module lk_darshan_cp;

/* One component of a LUSTRE record of version 2. */
extern const struct lk_darshan_field lk_darshan_component[];

/* With a list of fields, this determines how a record is decoded. */
struct lk_record_format {
    unsigned version;
    bool swapped; /* The byte order is not this host's. */
};

static inline bool lk_version_in(unsigned version, unsigned since, unsigned until)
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

size_t lk_fields_size(const struct lk_darshan_field *fields, unsigned version);

/*
 * Decodes the fields that belong to `table` into a row struct, and their text into `room`. Returns whether any counter
 * among them is other than 0.
 */
bool lk_fields_decode(const struct lk_darshan_field *fields, struct lk_record_format format, const uint8_t *bytes,
                      const struct lekha_table *table, void *row, char room[LK_DARSHAN_TEXT_CAPACITY]);

/*
 * For each column of the table, sets the number of the record's word that holds it, or -1 if none does. Returns false
 * if some column is more than a copy of a word.
 */
bool lk_fields_locate(const struct lk_darshan_field *fields, unsigned version, const struct lekha_table *table,
                      int *words);

/* Encodes a row struct into zeroed bytes, in this host's byte order. Text that does not fit is cut. */
void lk_fields_encode(const struct lk_darshan_field *fields, unsigned version, const void *row, uint8_t *bytes);

#endif
