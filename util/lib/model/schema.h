/* The schema lists as data, and as a typed struct for each table's rows. */
#ifndef LK_MODEL_SCHEMA_H
#define LK_MODEL_SCHEMA_H

#include "format/rows.h"

#include <lekha/log.h>

enum lk_unit {
    LK_UNIT_NUMBER, /* No unit. Text has this one too. */
    LK_UNIT_SIGNED, /* No unit, and -1 is a value like any other. */
    LK_UNIT_COUNT,
    LK_UNIT_BYTES,
    LK_UNIT_SECONDS,   /* A duration. */
    LK_UNIT_TIME,      /* Seconds since the job's start. */
    LK_UNIT_TIMESTAMP, /* The same, but 0 means never. */
    LK_UNIT_NAME,      /* An id of the `names` table. */
};

static inline bool lk_unit_is_time(enum lk_unit unit)
{
    return unit == LK_UNIT_TIME || unit == LK_UNIT_TIMESTAMP;
}

/* What a column holds once rows with equal keys are combined. An absent field never takes part. */
enum lk_rule {
    LK_NONE,  /* The first row's value. */
    LK_KEY,   /* Rows combine only if they agree here. */
    LK_OWNER, /* The common value, or -1 if the rows differ. */
    LK_SUM,
    LK_MAX,
    LK_MIN,
    LK_MIN_NONZERO,
    LK_SAME, /* The first value that is not 0. */
    LK_OR,
    LK_WITH,       /* From the row that has the maximum in the column whose id is `argument`. */
    LK_TOP_VALUE,  /* A word of the value at `place` in the top-four list number `argument`. */
    LK_TOP_COUNT,  /* How often that value occurred. */
    LK_OVER_RANKS, /* A statistic of the ranks' totals, which no pair of rows can give. */
};

enum lk_table_kind {
    LK_STORAGE, /* Describes a native file; not part of the model that readers deliver. */
    LK_DERIVED, /* Computed from the others by a view, and never stored in a log. Starts with the job. */
    LK_CATALOG, /* Held in memory by an open log. */
    LK_RECORDS, /* Starts with LEKHA_OWNER_COLUMNS. */
    LK_EVENTS,  /* Starts with LEKHA_EVENT_COLUMNS. Rows come in no promised order. */
};

struct lk_column_schema {
    const char *name, *meaning;
    unsigned id;
    enum lekha_type type;
    enum lk_unit unit;
    enum lk_rule rule;
    unsigned argument, place;
};

struct lekha_table {
    const char *name, *module, *meaning;
    const struct lk_column_schema *columns;
    int column_count;
    unsigned id, version;
    enum lk_table_kind kind;
};

#define LK_TYPE_I64 int64_t
#define LK_TYPE_U64 uint64_t
#define LK_TYPE_F64 double
#define LK_TYPE_TEXT const char *
#define LK_ROW_FIELD(id, name, type, unit, rule, meaning) LK_TYPE_##type name;
#define LK_ROW_STRUCT(id, name, COLUMNS, version, kind, module, meaning) \
    struct lk_##name##_row {                                             \
        COLUMNS(LK_ROW_FIELD)                                            \
    };
#define LK_TABLE_INDEX_ENTRY(id, name, COLUMNS, version, kind, module, meaning) LK_TABLE_INDEX_##name,

/* struct lk_posix_row and its like. A field that is absent holds -1, or NULL if it is text. */
LEKHA_TABLES(LK_ROW_STRUCT)

enum { LEKHA_TABLES(LK_TABLE_INDEX_ENTRY) LK_TABLE_COUNT };

extern const struct lekha_table lk_tables[LK_TABLE_COUNT];

#define LK_TABLE(name) (&lk_tables[LK_TABLE_INDEX_##name])

static inline size_t lk_table_index(const struct lekha_table *table)
{
    return (size_t)(table - lk_tables);
}

/* Whether exports and SQL follow a column with another, COLUMN_name, with the text behind its ids. */
static inline bool lk_shows_name(const struct lekha_table *table, int column)
{
    return table->columns[column].unit == LK_UNIT_NAME && table->kind != LK_CATALOG;
}

/* NULL and -1 for ids that this release does not know. */
const struct lekha_table *lk_table_by_id(uint64_t id);
int lk_column_by_id(const struct lekha_table *table, uint64_t id);

const char *lk_type_name(enum lekha_type type);
const char *lk_unit_name(enum lk_unit unit);
const char *lk_rule_name(enum lk_rule rule);

#endif
