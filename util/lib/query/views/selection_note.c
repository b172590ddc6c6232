#include "query/views/selection_note.h"

#include "base/order.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define OPTIONS_KEY "lekha_selection"    /* The options, as a user would type them. */
#define RANKS_KEY "lekha_selected_ranks" /* Pairs of a first and a last rank, all separated by blanks. */
#define TIME_KEY "lekha_selected_time"   /* Two numbers of seconds. */
#define FILES_KEY "lekha_selected_files" /* "some". */

static int by_first_rank(const void *left, const void *right)
{
    return LK_COMPARE(((const struct lk_rank_range *)left)->first, ((const struct lk_rank_range *)right)->first);
}

void lk_unite_rank_ranges(struct lk_buffer *ranges)
{
    LK_SORT(*ranges, struct lk_rank_range, by_first_rank);
    struct lk_rank_range *kept = LK_ITEMS(*ranges, struct lk_rank_range);
    size_t count = 0;
    LK_EACH(const struct lk_rank_range, range, *ranges) {
        struct lk_rank_range *last = count ? &kept[count - 1] : NULL;
        if (last && (range->first <= last->last || range->first - 1 == last->last))
            last->last = MAX(last->last, range->last);
        else if (range->first <= range->last)
            kept[count++] = *range;
    }
    ranges->size = count * sizeof *kept;
}

int64_t lk_count_ranks_in(const struct lk_buffer *united, int64_t first, int64_t last)
{
    const struct lk_rank_range *ranges = LK_ITEMS(*united, struct lk_rank_range);
    size_t end = LK_ITEM_COUNT(*united, struct lk_rank_range);
    int64_t count = 0;
    for (size_t at = LK_LOWER_BOUND(i, 0, end, ranges[i].last < first); at < end && ranges[at].first <= last; at++)
        count += MIN(ranges[at].last, last) - MAX(ranges[at].first, first) + 1;
    return count;
}

static void read_ranks(struct lk_selection_note *note, const char *text)
{
    note->has_ranks = true;
    for (char *middle, *end;; text = end) {
        struct lk_rank_range range = {.first = strtoll(text, &middle, 10)};
        range.last = strtoll(middle, &end, 10);
        if (end == middle)
            return;
        lk_buffer_add(&note->ranks, &range, sizeof range);
    }
}

static void read_time(struct lk_selection_note *note, const char *text)
{
    char *middle, *end;
    double from = strtod(text, &middle), until = strtod(middle, &end);
    if (end == middle || isnan(from) || isnan(until))
        return;
    note->from = note->has_times ? fmin(note->from, from) : from;
    note->until = note->has_times ? fmax(note->until, until) : until;
    note->has_times = true;
}

/* Returns whether the row is part of a note that a further selection replaces. */
static bool read_row(struct lk_selection_note *note, const struct lk_metadata_row *row)
{
    if (row->process >= 0 || !row->key || !row->value)
        return false;
    note->is_cut |= strcmp(row->key, LK_CUT_KEY) == 0;
    if (strcmp(row->key, OPTIONS_KEY) == 0)
        note->options = note->options ?: row->value;
    else if (strcmp(row->key, RANKS_KEY) == 0)
        read_ranks(note, row->value);
    else if (strcmp(row->key, TIME_KEY) == 0)
        read_time(note, row->value);
    else if (strcmp(row->key, FILES_KEY) == 0)
        note->lacks_files = true;
    else
        return false;
    return true;
}

struct lk_selection_note *lk_selection_notes_read(const struct lk_catalog *catalog)
{
    struct lk_selection_note *notes = calloc(LK_CATALOG_COUNT(catalog, jobs) + 1, sizeof *notes);
    LK_EACH_ROW(catalog, metadata, row) {
        ssize_t job = notes ? lk_index_find(&catalog->jobs, (uint64_t)row->job) : -1;
        if (job >= 0 && read_row(&notes[job], row) && notes[job].ranks.failed) {
            lk_selection_notes_free(notes, catalog);
            return NULL;
        }
    }
    for (size_t job = 0; notes && job < LK_CATALOG_COUNT(catalog, jobs); job++)
        lk_unite_rank_ranges(&notes[job].ranks);
    return notes;
}

void lk_selection_notes_free(struct lk_selection_note *notes, const struct lk_catalog *catalog)
{
    for (size_t job = 0; notes && job < LK_CATALOG_COUNT(catalog, jobs); job++)
        lk_buffer_free(&notes[job].ranks);
    free(notes);
}

const char *lk_selection_options_of(const struct lk_catalog *catalog)
{
    LK_EACH_ROW(catalog, metadata, row)
        if (row->process < 0 && strcmp(row->key ?: "", OPTIONS_KEY) == 0)
            return row->value;
    return NULL;
}

static void put_patterns(FILE *text, const char *option, const struct lk_buffer *patterns)
{
    LK_EACH(typeof(const char *), pattern, *patterns)
        fprintf(text, strpbrk(*pattern, " *?[") ? " %s '%s'" : " %s %s", option, *pattern);
}

static void put_seconds(FILE *text, double seconds)
{
    if (isfinite(seconds))
        fprintf(text, "%.12g", seconds);
}

/* Each option has a blank before it. */
static void put_options(FILE *text, const struct lk_selection *selection)
{
    put_patterns(text, "--component", &selection->components);
    put_patterns(text, "--module", &selection->module_lists);
    put_patterns(text, "--path", &selection->paths);
    LK_EACH(const struct lk_rank_range, range, selection->ranks) {
        bool is_first = range == LK_ITEMS(selection->ranks, struct lk_rank_range);
        fprintf(text, "%s%jd%s", is_first ? " --rank " : ",", (intmax_t)range->first,
                range->last > range->first ? "-" : "");
        if (range->last > range->first && range->last < INT64_MAX)
            fprintf(text, "%jd", (intmax_t)range->last);
    }
    if (selection->has_times) {
        fputs(" --time ", text);
        put_seconds(text, selection->from);
        fputc(':', text);
        put_seconds(text, selection->until);
    }
}

static void put_common_ranks(FILE *text, const struct lk_selection_note *note, const struct lk_selection *selection)
{
    struct lk_rank_range all = {-1, INT64_MAX};
    const struct lk_buffer everything = {(uint8_t *)&all, .size = sizeof all};
    const struct lk_buffer *before = note->has_ranks ? &note->ranks : &everything;
    const struct lk_buffer *now = selection->ranks.size ? &selection->ranks : &everything;
    LK_EACH(const struct lk_rank_range, a, *before)
        LK_EACH(const struct lk_rank_range, b, *now)
            if (MAX(a->first, b->first) <= MIN(a->last, b->last))
                fprintf(text, " %jd %jd", (intmax_t)MAX(a->first, b->first), (intmax_t)MIN(a->last, b->last));
}

/* Writes keys and values, each with a NUL after it. A value has a blank before it. */
static void put_note(FILE *text, const struct lk_selection_note *note, const struct lk_selection *selection)
{
    fprintf(text, OPTIONS_KEY "%c%s%s", 0, note->options ? " " : "", note->options ?: "");
    put_options(text, selection);
    if (note->has_ranks || selection->ranks.size) {
        fprintf(text, "%c" RANKS_KEY "%c", 0, 0);
        put_common_ranks(text, note, selection);
    }
    if (note->has_times || selection->has_times)
        fprintf(text, "%c" TIME_KEY "%c %.17g %.17g", 0, 0,
                fmax(note->has_times ? note->from : -INFINITY, selection->has_times ? selection->from : -INFINITY),
                fmin(note->has_times ? note->until : INFINITY, selection->has_times ? selection->until : INFINITY));
    if (note->lacks_files || selection->paths.size || selection->module_lists.size)
        fprintf(text, "%c" FILES_KEY "%c some", 0, 0);
    fputc(0, text);
}

static void add_note(struct lk_catalog *catalog, int64_t job, const struct lk_selection_note *note,
                     const struct lk_selection *selection)
{
    char *entries = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&entries, &size);
    if (text)
        put_note(text, note, selection);
    catalog->failed |= !text || fclose(text) != 0;
    for (const char *key = entries; !catalog->failed && key < entries + size;) {
        const char *value = strchr(key, 0) + 1;
        lk_catalog_add_metadata(catalog, job, key, *value ? value + 1 : "none");
        key = strchr(value, 0) + 1;
    }
    free(entries);
}

void lk_selection_notes_add(struct lk_catalog *catalog, const struct lk_selection *selection)
{
    if (!selection->components.size && !selection->module_lists.size && !selection->paths.size &&
        !selection->ranks.size && !selection->has_times)
        return;
    struct lk_selection_note *notes = lk_selection_notes_read(catalog), replaced = {0};
    catalog->failed |= !notes;
    struct lk_metadata_row *kept = LK_CATALOG_ROWS(catalog, metadata);
    size_t count = 0;
    LK_EACH_ROW(catalog, metadata, row)
        if (!read_row(&replaced, row))
            kept[count++] = *row;
    catalog->rows[LK_TABLE_INDEX_metadata].size = count * sizeof *kept;
    lk_buffer_free(&replaced.ranks);
    for (size_t job = 0; notes && job < LK_CATALOG_COUNT(catalog, jobs); job++)
        add_note(catalog, LK_CATALOG_ROWS(catalog, jobs)[job].job, &notes[job], selection);
    lk_selection_notes_free(notes, catalog);
}
