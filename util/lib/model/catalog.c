#include "model/catalog.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static size_t row_size(const struct lekha_table *table)
{
    return (size_t)table->column_count * sizeof(union lk_cell);
}

size_t lk_catalog_count(const struct lk_catalog *catalog, const struct lekha_table *table)
{
    return catalog->rows[lk_table_index(table)].size / row_size(table);
}

const void *lk_catalog_row(const struct lk_catalog *catalog, const struct lekha_table *table, size_t index)
{
    return catalog->rows[lk_table_index(table)].bytes + index * row_size(table);
}

/* The position at which the row belongs: that of the row with the same key, or the end. -1 if memory ran out. */
static ssize_t place_row(struct lk_catalog *catalog, const struct lekha_table *table, const union lk_cell *fields)
{
    if (table == LK_TABLE(jobs))
        return lk_index_add(&catalog->jobs, fields[LK_COL(jobs, job)].u);
    if (table == LK_TABLE(names))
        return lk_index_add(&catalog->names, ((const struct lk_names_row *)fields)->id);
    if (table == LK_TABLE(processes))
        return lk_index_add(&catalog->processes, lk_key_pair(fields[LK_COL_JOB].u, fields[LK_COL_PROCESS].u));
    return (ssize_t)lk_catalog_count(catalog, table);
}

bool lk_catalog_add(struct lk_catalog *catalog, const struct lekha_table *table, const void *row)
{
    struct lk_buffer *rows = &catalog->rows[lk_table_index(table)];
    ssize_t place = !catalog->failed && lk_buffer_room(rows, row_size(table)) ? place_row(catalog, table, row) : -1;
    if ((catalog->failed = place < 0))
        return false;
    if ((size_t)place == lk_catalog_count(catalog, table)) {
        rows->size += row_size(table);
    } else {
        const char *name = table == LK_TABLE(names) ? LK_CATALOG_ROWS(catalog, names)[place].name : "kept";
        if (name && *name)
            return true;
    }
    union lk_cell *fields = memcpy(rows->bytes + (size_t)place * row_size(table), row, row_size(table));
    for (int c = 0; c < table->column_count; c++) {
        if (table->columns[c].type == LEKHA_TEXT && fields[c].text) {
            fields[c].text = lk_arena_text(&catalog->texts, fields[c].text, strlen(fields[c].text));
            catalog->failed |= !fields[c].text;
        }
    }
    return !catalog->failed;
}

void lk_catalog_add_batch(struct lk_catalog *catalog, const struct lekha_batch *batch)
{
    union lk_cell row[batch->table->column_count];
    for (size_t r = 0; r < batch->rows; r++) {
        lk_batch_get_row(batch, r, row);
        lk_catalog_add(catalog, batch->table, row);
    }
}

bool lk_catalog_add_metadata(struct lk_catalog *catalog, int64_t job, const char *key, const char *value)
{
    return lk_catalog_add(catalog, LK_TABLE(metadata), &(struct lk_metadata_row){job, -1, -1, key, value});
}

bool lk_catalog_add_name(struct lk_catalog *catalog, uint64_t id, const char *name)
{
    return lk_catalog_add(catalog, LK_TABLE(names), &(struct lk_names_row){id, name});
}

bool lk_catalog_notice(struct lk_catalog *catalog, int64_t job, int64_t process, const char *kind, const char *format,
                       ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    catalog->failed |= length < 0;
    lk_catalog_add(catalog, LK_TABLE(notices), &(struct lk_notices_row){job, process, kind, text});
    free(text);
    return !catalog->failed;
}

int lk_notice_rank(const char *kind)
{
    /* Lost data, then what is partial or unseen, then remarks on figures that are whole. "" is any other kind. */
    static const char *const gravest_first[] = {
        "damaged",    "lost",   "omitted",  "orphaned", "unprofiled", "dropped",    "incomplete",
        "impossible", "folded", "disabled", "unseen",   "unfinished", "excluded",   "",
        "clock",      "adios",  "overlap",  "helpers",  "estimated",  "annotation", "symbols"};
    int unlisted = 0;
    for (int rank = 0; rank < (int)LK_COUNT_OF(gravest_first); rank++) {
        if (strcmp(gravest_first[rank], kind) == 0)
            return rank;
        unlisted = *gravest_first[rank] ? unlisted : rank;
    }
    return unlisted;
}

int lk_loss_rank(const char *kind)
{
    return MIN(lk_notice_rank(kind), lk_notice_rank(""));
}

const struct lk_jobs_row *lk_catalog_job(const struct lk_catalog *catalog, int64_t job)
{
    ssize_t place = lk_index_find(&catalog->jobs, (uint64_t)job);
    return place < 0 ? NULL : &LK_CATALOG_ROWS(catalog, jobs)[place];
}

const struct lk_processes_row *lk_catalog_process(const struct lk_catalog *catalog, int64_t job, int64_t process)
{
    ssize_t place = lk_index_find(&catalog->processes, lk_key_pair((uint64_t)job, (uint64_t)process));
    return place < 0 ? NULL : &LK_CATALOG_ROWS(catalog, processes)[place];
}

const char *lk_catalog_name(const struct lk_catalog *catalog, uint64_t id)
{
    ssize_t place = lk_index_find(&catalog->names, id);
    return place < 0 ? NULL : LK_CATALOG_ROWS(catalog, names)[place].name;
}

void lk_catalog_free(struct lk_catalog *catalog)
{
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        lk_buffer_free(&catalog->rows[i]);
    lk_index_free(&catalog->jobs);
    lk_index_free(&catalog->processes);
    lk_index_free(&catalog->names);
    lk_arena_free(&catalog->texts);
}
