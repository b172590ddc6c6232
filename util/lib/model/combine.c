#include "model/combine.h"

#include <string.h>

static bool in_list(const struct lk_column_schema *column, unsigned list)
{
    return (column->rule == LK_TOP_VALUE || column->rule == LK_TOP_COUNT) && column->argument == list;
}

static bool outranks(const struct lk_top_entry *a, const struct lk_top_entry *b)
{
    if (a->count != b->count)
        return a->count > b->count;
    for (int w = 0; w < LK_TOP_WORDS; w++)
        if (a->words[w] != b->words[w])
            return a->words[w] > b->words[w];
    return false;
}

void lk_top_offer(struct lk_top_entry best[LK_TOP_PLACES], const struct lk_top_entry *entry)
{
    if (entry->words[0] <= 0 || entry->count <= 0)
        return;
    for (int place = 0; place < LK_TOP_PLACES; place++) {
        if (outranks(entry, &best[place])) {
            memmove(&best[place + 1], &best[place], (size_t)(LK_TOP_PLACES - 1 - place) * sizeof *best);
            best[place] = *entry;
            return;
        }
    }
}

void lk_top_store(const struct lekha_table *table, unsigned list, const struct lk_top_entry best[LK_TOP_PLACES],
                  void *row)
{
    union lk_cell *fields = row;
    int words[LK_TOP_PLACES] = {0};
    for (int c = 0; c < table->column_count; c++) {
        const struct lk_column_schema *column = &table->columns[c];
        if (!in_list(column, list))
            continue;
        const struct lk_top_entry *entry = &best[column->place];
        fields[c].i = column->rule == LK_TOP_COUNT ? entry->count : entry->words[words[column->place]++];
    }
}

bool lk_top_load(const struct lekha_table *table, unsigned list, const void *row,
                 struct lk_top_entry entries[LK_TOP_PLACES])
{
    const union lk_cell *fields = row;
    int words[LK_TOP_PLACES] = {0};
    bool recorded = false;
    for (int c = 0; c < table->column_count; c++) {
        const struct lk_column_schema *column = &table->columns[c];
        if (!in_list(column, list))
            continue;
        struct lk_top_entry *entry = &entries[column->place];
        *(column->rule == LK_TOP_COUNT ? &entry->count : &entry->words[words[column->place]++]) = fields[c].i;
        recorded |= fields[c].i != -1;
    }
    return recorded;
}

static void combine_top(const struct lekha_table *table, unsigned list, union lk_cell *total, const union lk_cell *row)
{
    struct lk_top_entry ours[LK_TOP_PLACES] = {0}, theirs[LK_TOP_PLACES] = {0}, best[LK_TOP_PLACES] = {0};
    if (!lk_top_load(table, list, row, theirs))
        return;
    lk_top_load(table, list, total, ours);
    for (int t = 0; t < LK_TOP_PLACES; t++) {
        for (int o = 0; o < LK_TOP_PLACES; o++) {
            if (ours[o].count > 0 && memcmp(ours[o].words, theirs[t].words, sizeof ours[o].words) == 0) {
                theirs[t].count = (int64_t)((uint64_t)theirs[t].count + (uint64_t)ours[o].count);
                ours[o].count = 0;
            }
        }
        lk_top_offer(best, &theirs[t]);
    }
    for (int o = 0; o < LK_TOP_PLACES; o++)
        lk_top_offer(best, &ours[o]);
    lk_top_store(table, list, best, total);
}

static bool exceeds(const struct lk_column_schema *column, union lk_cell a, union lk_cell b)
{
    return column->type == LEKHA_F64 ? a.f > b.f : column->type == LEKHA_U64 ? a.u > b.u : a.i > b.i;
}

/* Both cells are recorded. */
static union lk_cell combine_cells(const struct lk_column_schema *column, union lk_cell total, union lk_cell cell)
{
    static const union lk_cell zero;
    switch (column->rule) {
    case LK_SUM:
        return column->type == LEKHA_F64 ? (union lk_cell){.f = total.f + cell.f}
                                         : (union lk_cell){.u = total.u + cell.u};
    case LK_MAX: return exceeds(column, cell, total) ? cell : total;
    case LK_MIN: return exceeds(column, total, cell) ? cell : total;
    case LK_MIN_NONZERO:
        return exceeds(column, cell, zero) && (!exceeds(column, total, zero) || exceeds(column, total, cell)) ? cell
                                                                                                              : total;
    case LK_SAME: return total.u ? total : cell;
    case LK_OR: return (union lk_cell){.i = total.i | cell.i};
    default: return total;
    }
}

unsigned lk_combine_but_top(const struct lekha_table *table, void *total_row, const void *row)
{
    union lk_cell *total = total_row;
    const union lk_cell *fields = row;
    unsigned lists = 0;
    const struct lk_column_schema *columns = table->columns;
    int count = table->column_count;

    /* WITH columns come first, because they compare the maximum before this row changes it. */
    for (int c = 0; c < count; c++) {
        if (columns[c].rule != LK_WITH)
            continue;
        int leader = lk_column_by_id(table, columns[c].argument);
        if (exceeds(&columns[leader], fields[leader], total[leader]) ||
            (fields[leader].u == total[leader].u && lk_row_lacks(&columns[c], total[c])))
            total[c] = fields[c];
    }
    for (int c = 0; c < count; c++) {
        const struct lk_column_schema *column = &columns[c];
        union lk_cell ours = total[c], theirs = fields[c];
        if (column->rule == LK_SUM && column->type != LEKHA_F64 && (ours.i | theirs.i) >= 0)
            total[c].u = ours.u + theirs.u;
        else if (column->rule == LK_SUM && (ours.i | theirs.i) >= 0)
            total[c].f = ours.f + theirs.f;
        else if (column->rule == LK_TOP_VALUE || column->rule == LK_TOP_COUNT)
            lists |= 1u << column->argument;
        else if (ours.u == theirs.u && column->rule != LK_SUM && column->rule != LK_OR)
            continue;
        else if (column->rule == LK_OWNER)
            total[c].i = -1;
        else if (column->rule != LK_OVER_RANKS && column->rule != LK_WITH && !lk_row_lacks(column, theirs))
            total[c] = lk_row_lacks(column, ours) ? theirs : combine_cells(column, ours, theirs);
    }
    return lists;
}

void lk_combine(const struct lekha_table *table, void *total, const void *row)
{
    unsigned lists = lk_combine_but_top(table, total, row);
    for (unsigned list = 0; list < LK_TOP_LISTS; list++)
        if (lists >> list & 1)
            combine_top(table, list, total, row);
}

uint64_t lk_row_key(const struct lekha_table *table, const void *row)
{
    const union lk_cell *fields = row;
    uint64_t key = 0;
    for (int c = 0; c < table->column_count; c++)
        if (table->columns[c].rule == LK_KEY)
            key = lk_key_cell(key, &table->columns[c], fields[c]);
    return key;
}
