#include "model/schema.h"

#include <string.h>

#define RULE_NONE .rule = LK_NONE
#define RULE_KEY .rule = LK_KEY
#define RULE_OWNER .rule = LK_OWNER
#define RULE_SUM .rule = LK_SUM
#define RULE_MAX .rule = LK_MAX
#define RULE_MIN .rule = LK_MIN
#define RULE_MIN_NONZERO .rule = LK_MIN_NONZERO
#define RULE_SAME .rule = LK_SAME
#define RULE_OR .rule = LK_OR
#define RULE_OVER_RANKS .rule = LK_OVER_RANKS
#define RULE_WITH(id) .rule = LK_WITH, .argument = id
#define RULE_TOP_VALUE(list, at) .rule = LK_TOP_VALUE, .argument = list, .place = at
#define RULE_TOP_COUNT(list, at) .rule = LK_TOP_COUNT, .argument = list, .place = at

#define COLUMN(id, name, type, unit, rule, meaning) {#name, meaning, id, LEKHA_##type, LK_UNIT_##unit, RULE_##rule},
#define COLUMNS_OF(id, name, COLUMNS, version, kind, module, meaning)          \
    static const struct lk_column_schema name##_columns[] = {COLUMNS(COLUMN)}; \
    _Static_assert(sizeof(struct lk_##name##_row) == sizeof(struct lk_##name##_cells), "a field is 8 bytes");
#define TABLE(id, name, COLUMNS, version, kind, module, meaning) \
    {#name, module, meaning, name##_columns, LK_COLUMNS(name), id, version, LK_##kind},

LEKHA_TABLES(COLUMNS_OF)

const struct lekha_table lk_tables[LK_TABLE_COUNT] = {LEKHA_TABLES(TABLE)};

const struct lekha_table *lk_table_by_id(uint64_t id)
{
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        if (lk_tables[i].id == id)
            return &lk_tables[i];
    return NULL;
}

int lk_column_by_id(const struct lekha_table *table, uint64_t id)
{
    if (id - 1 < (uint64_t)table->column_count && table->columns[id - 1].id == id)
        return (int)id - 1;
    for (int c = 0; c < table->column_count; c++)
        if (table->columns[c].id == id)
            return c;
    return -1;
}

const char *lk_type_name(enum lekha_type type)
{
    static const char *const names[] = {"i64", "u64", "f64", "text"};
    return names[type];
}

const char *lk_unit_name(enum lk_unit unit)
{
    static const char *const names[] = {"", "", "count", "bytes", "seconds", "time", "timestamp", "name"};
    return names[unit];
}

const char *lk_rule_name(enum lk_rule rule)
{
    static const char *const names[] = {"none", "key", "owner", "sum",       "max",       "min",       "min-nonzero",
                                        "same", "or",  "with",  "top-value", "top-count", "over-ranks"};
    return names[rule];
}

const struct lekha_table *lekha_table_at(size_t index)
{
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        if (lk_tables[i].kind != LK_STORAGE && index-- == 0)
            return &lk_tables[i];
    return NULL;
}

const struct lekha_table *lekha_table_find(const char *name)
{
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        if (lk_tables[i].kind != LK_STORAGE && strcmp(lk_tables[i].name, name) == 0)
            return &lk_tables[i];
    return NULL;
}

const char *lekha_table_name(const struct lekha_table *table)
{
    return table->name;
}

const char *lekha_table_meaning(const struct lekha_table *table)
{
    return table->meaning;
}

unsigned lekha_table_version(const struct lekha_table *table)
{
    return table->version;
}

int lekha_column_count(const struct lekha_table *table)
{
    return table->column_count;
}

int lekha_column_find(const struct lekha_table *table, const char *name)
{
    for (int c = 0; c < table->column_count; c++)
        if (strcmp(table->columns[c].name, name) == 0)
            return c;
    return -1;
}

const char *lekha_column_name(const struct lekha_table *table, int column)
{
    return table->columns[column].name;
}

const char *lekha_column_unit(const struct lekha_table *table, int column)
{
    return lk_unit_name(table->columns[column].unit);
}

const char *lekha_column_meaning(const struct lekha_table *table, int column)
{
    return table->columns[column].meaning;
}

enum lekha_type lekha_column_type(const struct lekha_table *table, int column)
{
    return table->columns[column].type;
}
