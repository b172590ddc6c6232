#include "query/totals.h"

#include <stdlib.h>
#include <string.h>

struct tally {
    size_t set;
    unsigned list;
    struct lk_top_entry entry;
};

struct ranking {
    struct lk_top_entry best[LK_TOP_PLACES];
    size_t values;
};

static union lk_cell *row_at(const struct lk_totals *totals, size_t set)
{
    return LK_MAP_ITEMS(totals->sets, union lk_cell) + set * (size_t)totals->table->column_count;
}

static bool tally_list(struct lk_totals *totals, size_t set, unsigned list, const void *row)
{
    struct lk_top_entry entries[LK_TOP_PLACES] = {0};
    struct lk_top_columns span = totals->lists[list];
    struct lekha_table part = {.columns = totals->table->columns + span.first, .column_count = span.end - span.first};
    lk_top_load(&part, list, (const union lk_cell *)row + span.first, entries);
    totals->has_full_list.bytes[set] |= (entries[LK_TOP_PLACES - 1].count > 0) << list;
    for (int place = 0; place < LK_TOP_PLACES; place++) {
        const struct lk_top_entry *entry = &entries[place];
        if (entry->words[0] <= 0 || entry->count <= 0)
            continue;
        uint64_t key = set * LK_TOP_LISTS + list;
        for (int word = 0; word < span.words; word++)
            key = lk_key_pair(key, (uint64_t)entry->words[word]);
        size_t known = totals->tallies.keys.count;
        struct tally *tally = lk_map_entry(&totals->tallies, key, &(struct tally){set, list, *entry}, sizeof *tally);
        if (!tally)
            return false;
        if (totals->tallies.keys.count == known)
            __builtin_add_overflow(tally->entry.count, entry->count, &tally->entry.count);
    }
    return true;
}

static void study_table(struct lk_totals *totals)
{
    for (int c = 0; c < totals->table->column_count; c++) {
        const struct lk_column_schema *column = &totals->table->columns[c];
        totals->has_text |= column->type == LEKHA_TEXT;
        if (column->rule == LK_TOP_VALUE || column->rule == LK_TOP_COUNT) {
            struct lk_top_columns *span = &totals->lists[column->argument];
            *span = (struct lk_top_columns){span->end ? span->first : c, c + 1,
                                            span->words + (column->rule == LK_TOP_VALUE && column->place == 0)};
        }
    }
}

static bool own_texts(struct lk_totals *totals, union lk_cell *total, const union lk_cell *row)
{
    for (int c = 0; c < totals->table->column_count; c++)
        if (totals->table->columns[c].type == LEKHA_TEXT && row[c].text && total[c].text == row[c].text &&
            !(total[c].text = lk_arena_text(&totals->texts, row[c].text, strlen(row[c].text))))
            return false;
    return true;
}

bool lk_totals_add(struct lk_totals *totals, uint64_t key, const void *row)
{
    size_t known = totals->sets.keys.count, size = (size_t)totals->table->column_count * sizeof(union lk_cell);
    union lk_cell *total =
        lk_buffer_room(&totals->has_full_list, 1) ? lk_map_entry(&totals->sets, key, row, size) : NULL;
    if (!total)
        return false;
    if (!known)
        study_table(totals);
    size_t set = (size_t)((uint8_t *)total - totals->sets.items.bytes) / size;
    if (set < known)
        lk_combine_but_top(totals->table, total, row);
    else
        lk_buffer_add(&totals->has_full_list, NULL, 1);
    for (unsigned list = 0; list < LK_TOP_LISTS; list++)
        if (totals->lists[list].end && !tally_list(totals, set, list, row))
            return false;
    return !totals->has_text || own_texts(totals, total, row);
}

bool lk_totals_finish(struct lk_totals *totals)
{
    if (!totals->tallies.keys.count)
        return true;
    struct ranking(*rankings)[LK_TOP_LISTS] = calloc(totals->sets.keys.count, sizeof *rankings);
    if (!rankings)
        return false;
    LK_EACH(const struct tally, tally, totals->tallies.items) {
        lk_top_offer(rankings[tally->set][tally->list].best, &tally->entry);
        rankings[tally->set][tally->list].values++;
    }
    int inexact = lekha_column_find(totals->table, "top_four_inexact");
    for (size_t set = 0; set < totals->sets.keys.count; set++) {
        for (unsigned list = 0; list < LK_TOP_LISTS; list++) {
            const struct ranking *ranking = &rankings[set][list];
            if (ranking->values)
                lk_top_store(totals->table, list, ranking->best, row_at(totals, set));
            /* A full list may have left out a value that another row lists. */
            if (inexact >= 0 && ranking->values > LK_TOP_PLACES && totals->has_full_list.bytes[set] >> list & 1)
                row_at(totals, set)[inexact].i = 1;
        }
    }
    free(rankings);
    return true;
}

union lk_cell *lk_totals_row(const struct lk_totals *totals, uint64_t key)
{
    ssize_t set = lk_index_find(&totals->sets.keys, key);
    return set < 0 ? NULL : row_at(totals, (size_t)set);
}

void lk_totals_free(struct lk_totals *totals)
{
    lk_map_free(&totals->sets);
    lk_map_free(&totals->tallies);
    lk_buffer_free(&totals->has_full_list);
    lk_arena_free(&totals->texts);
}

struct lk_effort_columns lk_effort_columns(const struct lekha_table *table)
{
    return (struct lk_effort_columns){
        lekha_column_find(table, "f_read_time"),   lekha_column_find(table, "f_write_time"),
        lekha_column_find(table, "f_meta_time"),   lekha_column_find(table, "bytes_read"),
        lekha_column_find(table, "bytes_written"),
    };
}

static double time_in(const union lk_cell *row, int column)
{
    return column < 0 || row[column].f == -1 ? 0 : row[column].f;
}

static uint64_t bytes_in(const union lk_cell *row, int column)
{
    return column < 0 || row[column].i == -1 ? 0 : row[column].u;
}

struct lk_effort lk_effort_of(const struct lk_effort_columns *columns, const union lk_cell *row)
{
    return (struct lk_effort){
        .rank = row[LK_COL_RANK].i,
        .bytes = (int64_t)(bytes_in(row, columns->bytes_read) + bytes_in(row, columns->bytes_written)),
        .time = time_in(row, columns->meta_time) + time_in(row, columns->read_time) + time_in(row, columns->write_time),
    };
}

/* Welford's method, which does not lose the variance in the difference of two large sums. */
static void add_sample(double sample, int64_t count, double *mean, double *squares)
{
    double distance = sample - *mean;
    *mean += distance / (double)count;
    *squares += distance * (sample - *mean);
}

void lk_spread_add(struct lk_spread *spread, struct lk_effort effort)
{
    const struct lk_effort *fastest = &spread->fastest, *slowest = &spread->slowest;
    if (!spread->ranks || effort.time < fastest->time || (effort.time == fastest->time && effort.rank < fastest->rank))
        spread->fastest = effort;
    if (!spread->ranks || effort.time > slowest->time || (effort.time == slowest->time && effort.rank < slowest->rank))
        spread->slowest = effort;
    spread->ranks++;
    add_sample(effort.time, spread->ranks, &spread->mean_time, &spread->time_squares);
    add_sample((double)effort.bytes, spread->ranks, &spread->mean_bytes, &spread->bytes_squares);
}

void lk_spread_store(const struct lk_spread *spread, const struct lekha_table *table, union lk_cell *row)
{
    double ranks = (double)(spread->ranks ?: 1);
    const struct {
        const char *name;
        union lk_cell value;
    } fields[] = {
        {"fastest_rank", {.i = spread->fastest.rank}},
        {"fastest_rank_bytes", {.i = spread->fastest.bytes}},
        {"f_fastest_rank_time", {.f = spread->fastest.time}},
        {"slowest_rank", {.i = spread->slowest.rank}},
        {"slowest_rank_bytes", {.i = spread->slowest.bytes}},
        {"f_slowest_rank_time", {.f = spread->slowest.time}},
        {"f_variance_rank_time", {.f = spread->time_squares / ranks}},
        {"f_variance_rank_bytes", {.f = spread->bytes_squares / ranks}},
    };
    for (int c = 0; c < table->column_count; c++)
        for (size_t i = 0; table->columns[c].rule == LK_OVER_RANKS && i < LK_COUNT_OF(fields); i++)
            if (strcmp(table->columns[c].name, fields[i].name) == 0)
                row[c] = fields[i].value;
}
