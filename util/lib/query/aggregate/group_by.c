#include "query/aggregate/group_by.h"

#include "format/varint.h"

#include <stdlib.h>
#include <string.h>

/* How often one value occurred in one top-four list of one group. It is encoded as an array of words. */
struct top_count {
    uint64_t group, list;
    uint64_t was_in_full_list; /* Such a list may have left out a value that another row lists. */
    struct lk_top_entry entry;
};

enum { TOP_COUNT_WORDS = sizeof(struct top_count) / sizeof(uint64_t) };

static size_t row_size(const struct lk_groups *groups)
{
    return (size_t)groups->table->column_count * sizeof(union lk_cell);
}

static void inspect_columns(struct lk_groups *groups)
{
    for (int c = 0; c < groups->table->column_count; c++) {
        const struct lk_column_schema *column = &groups->table->columns[c];
        groups->has_text |= column->type == LEKHA_TEXT;
        if (column->rule == LK_TOP_VALUE || column->rule == LK_TOP_COUNT) {
            struct lk_top_columns *list = &groups->top_lists[column->argument];
            *list = (struct lk_top_columns){list->end ? list->first : c, c + 1,
                                            list->words + (column->rule == LK_TOP_VALUE && column->place == 0)};
        }
    }
}

/* Combines all but the top-four lists. */
static union lk_cell *combine_row(struct lk_groups *groups, uint64_t key, const union lk_cell *row)
{
    size_t known = groups->rows.keys.count;
    union lk_cell *total = lk_map_entry(&groups->rows, key, row, row_size(groups));
    if (!total)
        return NULL;
    if (!known)
        inspect_columns(groups);
    if (groups->rows.keys.count == known)
        lk_combine_but_top(groups->table, total, row);
    for (int c = 0; groups->has_text && c < groups->table->column_count; c++)
        if (groups->table->columns[c].type == LEKHA_TEXT && row[c].text && total[c].text == row[c].text &&
            !(total[c].text = lk_arena_text(&groups->texts, row[c].text, strlen(row[c].text))))
            return NULL;
    return total;
}

static bool add_top_count(struct lk_groups *groups, const struct top_count *count)
{
    uint64_t key = lk_key_pair(count->group, count->list);
    for (int word = 0; word < groups->top_lists[count->list].words; word++)
        key = lk_key_pair(key, (uint64_t)count->entry.words[word]);
    size_t known = groups->top_counts.keys.count;
    struct top_count *total = lk_map_entry(&groups->top_counts, key, count, sizeof *count);
    if (total && groups->top_counts.keys.count == known) {
        __builtin_add_overflow(total->entry.count, count->entry.count, &total->entry.count);
        total->was_in_full_list |= count->was_in_full_list;
    }
    return total;
}

static bool count_top_list(struct lk_groups *groups, uint64_t key, unsigned list, const union lk_cell *row)
{
    struct lk_top_entry entries[LK_TOP_PLACES] = {0};
    struct lk_top_columns span = groups->top_lists[list];
    struct lekha_table part = {.columns = groups->table->columns + span.first, .column_count = span.end - span.first};
    lk_top_load(&part, list, row + span.first, entries);
    for (const struct lk_top_entry *entry = entries; entry < entries + LK_TOP_PLACES; entry++)
        if (entry->words[0] > 0 && entry->count > 0 &&
            !add_top_count(groups, &(struct top_count){key, list, entries[LK_TOP_PLACES - 1].count > 0, *entry}))
            return false;
    return true;
}

void *lk_groups_add_under(struct lk_groups *groups, uint64_t key, const void *row)
{
    void *total = combine_row(groups, key, row);
    for (unsigned list = 0; total && list < LK_TOP_LISTS; list++)
        if (groups->top_lists[list].end && !count_top_list(groups, key, list, row))
            return NULL;
    return total;
}

bool lk_groups_finish(struct lk_groups *groups)
{
    if (!groups->top_counts.keys.count)
        return true;
    struct ranking {
        struct lk_top_entry best[LK_TOP_PLACES];
        size_t values;
        bool had_full_list;
    } *rankings = calloc(groups->rows.keys.count * LK_TOP_LISTS, sizeof *rankings);
    if (!rankings)
        return false;
    LK_EACH(const struct top_count, count, groups->top_counts.items) {
        struct ranking *ranking =
            &rankings[(size_t)lk_index_find(&groups->rows.keys, count->group) * LK_TOP_LISTS + count->list];
        lk_top_offer(ranking->best, &count->entry);
        ranking->values++;
        ranking->had_full_list |= count->was_in_full_list;
    }
    int inexact = lekha_column_find(groups->table, "top_four_inexact");
    for (size_t i = 0; i < groups->rows.keys.count * LK_TOP_LISTS; i++) {
        union lk_cell *row = (void *)(groups->rows.items.bytes + i / LK_TOP_LISTS * row_size(groups));
        if (rankings[i].values)
            lk_top_store(groups->table, i % LK_TOP_LISTS, rankings[i].best, row);
        if (inexact >= 0 && rankings[i].values > LK_TOP_PLACES && rankings[i].had_full_list)
            row[inexact].i = 1;
    }
    free(rankings);
    return true;
}

void *lk_groups_find(const struct lk_groups *groups, uint64_t key)
{
    return groups->rows.keys.count ? lk_map_find(&groups->rows, key, row_size(groups)) : NULL;
}

void lk_groups_sort(struct lk_groups *groups, int (*compare)(const void *, const void *, void *), void *context)
{
    if (groups->rows.keys.count)
        qsort_r(groups->rows.items.bytes, groups->rows.keys.count, row_size(groups), compare, context);
}

void lk_groups_free(struct lk_groups *groups)
{
    lk_map_free(&groups->rows);
    lk_map_free(&groups->top_counts);
    lk_arena_free(&groups->texts);
    *groups = (struct lk_groups){0};
}

bool lk_groups_prepare(struct lk_groups *groups, const struct lk_group_query *query)
{
    static const struct lk_column_schema row_count = {"rows", "", .type = LEKHA_I64, .unit = LK_UNIT_COUNT};
    struct lekha_table *table = lk_arena_alloc(&groups->texts, sizeof *table);
    struct lk_column_schema *columns = lk_arena_alloc(&groups->texts, (size_t)query->field_count * sizeof *columns);
    if (!table || !columns)
        return false;
    for (int i = 0; i < query->field_count; i++) {
        const struct lk_field *field = &query->fields[i];
        columns[i] = field->column == LK_ROW_COUNT ? row_count : query->table->columns[field->column];
        columns[i].rule = field->rule;
    }
    *table = (struct lekha_table){.name = query->table->name, .columns = columns, .column_count = query->field_count};
    groups->table = table;
    return true;
}

enum lekha_status lk_group_by(struct lekha_log *log, const struct lk_group_query *query, struct lk_groups *groups)
{
    bool has_memory = groups->table || lk_groups_prepare(groups, query);
    struct lekha_scan *scan = lekha_scan_open(log, query->table);
    for (int i = 0; i < query->field_count; i++)
        lk_scan_choose(scan, query->fields[i].column);
    union lk_cell row[LK_MAX_FIELDS] = {0};
    for (const struct lekha_batch *batch; has_memory && (batch = lekha_scan_next(scan));) {
        for (size_t at = 0; has_memory && at < batch->rows; at++) {
            for (int i = 0; i < query->field_count; i++) {
                int c = query->fields[i].column;
                row[i] = c == LK_ROW_COUNT ? (union lk_cell){.i = 1} : lk_batch_field(batch, c, at);
            }
            has_memory = lk_groups_add(groups, row);
        }
    }
    return lekha_scan_close(scan) ?: has_memory && lk_groups_finish(groups) ? LEKHA_OK : lk_no_memory(&log->error);
}

/*
 * The bytes of groups are varints: a hash of the columns' types and rules, the number of groups, each group's key and
 * fields, the number of top counts, and their words. Text is its size with the NUL, or 0 if absent, and its bytes.
 */
static uint64_t columns_hash(const struct lekha_table *table)
{
    uint64_t hash = 0;
    for (const struct lk_column_schema *column = table->columns; column < table->columns + table->column_count;
         column++)
        hash = lk_key_pair(hash, (uint64_t)column->id << 32 | column->type << 16 | column->rule);
    return hash;
}

bool lk_groups_encode(const struct lk_groups *groups, struct lk_buffer *bytes)
{
    lk_buffer_add_varint(bytes, columns_hash(groups->table));
    lk_buffer_add_varint(bytes, groups->rows.keys.count);
    const union lk_cell *cell = LK_MAP_ITEMS(groups->rows, union lk_cell);
    for (size_t group = 0; group < groups->rows.keys.count; group++) {
        lk_buffer_add_varint(bytes, groups->rows.keys.keys[group]);
        for (int c = 0; c < groups->table->column_count; c++, cell++) {
            bool is_text = groups->table->columns[c].type == LEKHA_TEXT;
            size_t size = is_text && cell->text ? strlen(cell->text) + 1 : 0;
            lk_buffer_add_varint(bytes, is_text ? size : lk_zigzag(cell->u));
            if (size)
                lk_buffer_add(bytes, cell->text, size);
        }
    }
    lk_buffer_add_varint(bytes, groups->top_counts.keys.count);
    LK_EACH(const union lk_cell, word, groups->top_counts.items)
        lk_buffer_add_varint(bytes, word->u);
    return !bytes->failed;
}

static union lk_cell take_field(struct lk_cursor *in, enum lekha_type type)
{
    uint64_t code = lk_varint_take(in);
    if (type != LEKHA_TEXT)
        return (union lk_cell){.u = lk_unzigzag(code)};
    const char *text = code ? (const char *)lk_bytes_take(in, code) : NULL;
    in->overrun |= text && text[code - 1];
    return (union lk_cell){.text = text};
}

enum lekha_status lk_groups_merge_bytes(struct lk_groups *groups, const uint8_t *bytes, size_t size)
{
    struct lk_cursor in = {bytes, bytes + size, false};
    if (lk_varint_take(&in) != columns_hash(groups->table))
        return LEKHA_INVALID;
    union lk_cell row[groups->table->column_count];
    for (uint64_t left = lk_varint_take(&in); left && !in.overrun; left--) {
        uint64_t key = lk_varint_take(&in);
        for (int c = 0; c < groups->table->column_count; c++)
            row[c] = take_field(&in, groups->table->columns[c].type);
        if (!in.overrun && !combine_row(groups, key, row))
            return LEKHA_NO_MEMORY;
    }
    for (uint64_t left = lk_varint_take(&in); left && !in.overrun; left--) {
        struct top_count count = {0};
        for (int word = 0; word < TOP_COUNT_WORDS; word++)
            ((union lk_cell *)&count)[word].u = lk_varint_take(&in);
        in.overrun |= count.list >= LK_TOP_LISTS || !lk_groups_find(groups, count.group);
        if (!in.overrun && !add_top_count(groups, &count))
            return LEKHA_NO_MEMORY;
    }
    return in.overrun || in.at != in.end ? LEKHA_INVALID : LEKHA_OK;
}

enum lekha_status lk_groups_merge(struct lk_groups *groups, const struct lk_groups *other)
{
    struct lk_buffer bytes = {0};
    enum lekha_status status =
        lk_groups_encode(other, &bytes) ? lk_groups_merge_bytes(groups, bytes.bytes, bytes.size) : LEKHA_NO_MEMORY;
    lk_buffer_free(&bytes);
    return status;
}
