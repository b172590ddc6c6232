/*
 * A table is first read as a stream, which needs no memory. If the same loop of a statement comes to it again, as the
 * inner one of a join does, the columns in use are kept, in a hash table by those that the loop compares for equality.
 * SQLite checks each comparison itself, so a lookup may give too many rows.
 */
#include "database/sql/virtual_tables.h"

#include "format/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))
#define NO_ROW SIZE_MAX

enum { MAX_KEYS = 4, BITS_OF_USED_COLUMNS = 64, ASSUMED_ROWS = 100000 };

/* A column as SQL sees it: one of the table's, or the name behind its ids. */
struct sql_column {
    int column;
    bool is_name;
};

/* What one loop of a statement needs. */
struct scan_plan {
    uint64_t used_columns; /* The last bit stands for all from there on. */
    int keys[MAX_KEYS], key_count;
    bool has_run, is_kept;

    /* Of each kept row, the cells of the columns in `places`. An absent one is as in a row struct. */
    int *places, width;
    struct lk_buffer cells, next_rows; /* size_t: the next row with the same hash. */
    struct lk_map first_rows;          /* size_t, by hash. */
    struct lk_arena texts;
};

struct virtual_table {
    sqlite3_vtab base;
    struct lekha_log **log;
    const struct lekha_table *table;
    struct lk_buffer plans; /* struct scan_plan, numbered as SQLite is told. */
    int column_count;
    struct sql_column columns[];
};

struct virtual_cursor {
    sqlite3_vtab_cursor base;
    int plan;
    struct lekha_scan *scan; /* NULL if the rows are kept ones. */
    const struct lekha_batch *batch;
    size_t row, earlier_rows;
    bool is_lookup, is_at_end;
};

/* SQLite has no unsigned numbers, so ids are decimal text. */
static bool is_text(const struct virtual_table *table, int column)
{
    const struct lk_column_schema *schema = &table->table->columns[table->columns[column].column];
    return schema->type == LEKHA_TEXT ||
           (schema->type == LEKHA_U64 && schema->unit != LK_UNIT_COUNT && schema->unit != LK_UNIT_BYTES);
}

static int connect_table(sqlite3 *connection, void *log, int count, const char *const *words, sqlite3_vtab **made,
                         char **message UNUSED)
{
    const struct lekha_table *schema = count > 2 ? lekha_table_find(words[2]) : NULL;
    struct virtual_table *table =
        schema ? calloc(1, sizeof *table + 2 * (size_t)schema->column_count * sizeof *table->columns) : NULL;
    if (!table)
        return SQLITE_NOMEM;
    table->log = log;
    table->table = schema;
    sqlite3_str *sql = sqlite3_str_new(NULL);
    for (int c = 0; c < schema->column_count; c++) {
        const struct lk_column_schema *column = &schema->columns[c];
        table->columns[table->column_count] = (struct sql_column){c, false};
        const char *type = is_text(table, table->column_count++) ? "TEXT"
                           : column->type == LEKHA_F64           ? "REAL"
                                                                 : "INTEGER";
        sqlite3_str_appendf(sql, "%s\"%w\" %s", c ? ", " : "CREATE TABLE x (", column->name, type);
        if (lk_shows_name(schema, c)) {
            table->columns[table->column_count++] = (struct sql_column){c, true};
            sqlite3_str_appendf(sql, ", \"%w_name\" TEXT", column->name);
        }
    }
    sqlite3_str_appendall(sql, ")");
    char *text = sqlite3_str_finish(sql);
    int result = text ? sqlite3_declare_vtab(connection, text) : SQLITE_NOMEM;
    sqlite3_free(text);
    if (result != SQLITE_OK)
        free(table);
    *made = result == SQLITE_OK ? &table->base : NULL;
    return result;
}

static int disconnect_table(sqlite3_vtab *base)
{
    struct virtual_table *table = (struct virtual_table *)base;
    LK_EACH(struct scan_plan, plan, table->plans) {
        free(plan->places);
        lk_buffer_free(&plan->cells);
        lk_buffer_free(&plan->next_rows);
        lk_map_free(&plan->first_rows);
        lk_arena_free(&plan->texts);
    }
    lk_buffer_free(&table->plans);
    free(table);
    return SQLITE_OK;
}

static int plan_scan(sqlite3_vtab *base, sqlite3_index_info *request)
{
    struct virtual_table *table = (struct virtual_table *)base;
    struct scan_plan plan = {.used_columns = request->colUsed};
    double rows = ASSUMED_ROWS;
    for (int i = 0; i < request->nConstraint && plan.key_count < MAX_KEYS; i++) {
        const struct sqlite3_index_constraint *constraint = &request->aConstraint[i];
        if (!constraint->usable || constraint->op != SQLITE_INDEX_CONSTRAINT_EQ || constraint->iColumn < 0 ||
            sqlite3_stricmp(sqlite3_vtab_collation(request, i), "BINARY") != 0)
            continue;
        plan.keys[plan.key_count++] = constraint->iColumn;
        request->aConstraintUsage[i].argvIndex = plan.key_count;
        rows /= table->columns[constraint->iColumn].column == LK_COL_JOB ? 4 : 1000;
    }
    request->idxNum = (int)LK_ITEM_COUNT(table->plans, struct scan_plan);
    request->estimatedCost = rows + 1;
    request->estimatedRows = (sqlite3_int64)rows + 1;
    return lk_buffer_add(&table->plans, &plan, sizeof plan) ? SQLITE_OK : SQLITE_NOMEM;
}

static struct virtual_table *table_of(const struct virtual_cursor *cursor)
{
    return (struct virtual_table *)cursor->base.pVtab;
}

static struct scan_plan *plan_of(const struct virtual_cursor *cursor)
{
    return &LK_ITEMS(table_of(cursor)->plans, struct scan_plan)[cursor->plan];
}

static bool is_used(const struct scan_plan *plan, int column)
{
    return plan->used_columns >> (column < BITS_OF_USED_COLUMNS ? column : BITS_OF_USED_COLUMNS - 1) & 1;
}

static struct lekha_scan *open_scan(const struct virtual_table *table, const struct scan_plan *plan)
{
    struct lekha_scan *scan = lekha_scan_open(*table->log, table->table);
    lk_scan_choose(scan, -1);
    for (int c = 0; c < table->column_count; c++)
        if (is_used(plan, c))
            lk_scan_choose(scan, table->columns[c].column);
    return scan;
}

static int fail_as_log(struct virtual_table *table)
{
    sqlite3_free(table->base.zErrMsg);
    table->base.zErrMsg = sqlite3_mprintf("%s", lekha_message(*table->log));
    return SQLITE_ERROR;
}

/* The text of a column for which is_text holds; NULL if it is absent. */
static const char *text_of(const struct virtual_table *table, int column, union lk_cell cell, char digits[24])
{
    struct sql_column place = table->columns[column];
    if (table->table->columns[place.column].type == LEKHA_TEXT)
        return cell.text;
    if (cell.u == UINT64_MAX)
        return NULL;
    if (place.is_name)
        return lekha_name(*table->log, cell.u);
    sprintf(digits, "%" PRIu64, cell.u);
    return digits;
}

/* SQL takes 1 and 1.0 for equal, so every number is hashed as a double. */
static uint64_t hash_number(uint64_t hash, double number)
{
    return lk_key_pair(hash, (union lk_cell){.f = number ?: 0}.u);
}

static uint64_t hash_row(const struct virtual_table *table, const struct scan_plan *plan, const union lk_cell *row)
{
    uint64_t hash = 0;
    for (const int *key = plan->keys; key < plan->keys + plan->key_count; key++) {
        char digits[24];
        int column = table->columns[*key].column;
        union lk_cell cell = row[plan->places[column]];
        hash = is_text(table, *key)
                   ? lk_key_pair(hash, lk_name_id(text_of(table, *key, cell, digits) ?: ""))
                   : hash_number(hash, table->table->columns[column].type == LEKHA_F64 ? cell.f : (double)cell.i);
    }
    return hash;
}

static bool keep_row(const struct virtual_table *table, struct scan_plan *plan, const struct lekha_batch *batch,
                     size_t row)
{
    union lk_cell cells[plan->width + 1];
    for (int c = 0; c < batch->table->column_count; c++) {
        union lk_cell *cell = plan->places[c] < 0 ? NULL : &cells[plan->places[c]];
        if (cell)
            *cell = lk_batch_field(batch, c, row);
        if (cell && batch->table->columns[c].type == LEKHA_TEXT && cell->text &&
            !(cell->text = lk_arena_text(&plan->texts, cell->text, strlen(cell->text))))
            return false;
    }
    size_t none = NO_ROW, number = LK_ITEM_COUNT(plan->next_rows, size_t);
    size_t *first = lk_map_entry(&plan->first_rows, hash_row(table, plan, cells), &none, sizeof none);
    if (!first || !lk_buffer_add(&plan->next_rows, first, sizeof *first))
        return false;
    *first = number;
    return !plan->width || lk_buffer_add(&plan->cells, cells, (size_t)plan->width * sizeof *cells);
}

static int keep_rows(struct virtual_table *table, struct scan_plan *plan)
{
    size_t size = (size_t)table->table->column_count * sizeof *plan->places;
    if (!(plan->places = malloc(size)))
        return SQLITE_NOMEM;
    memset(plan->places, -1, size);
    for (int c = 0; c < table->column_count; c++)
        if (is_used(plan, c) && plan->places[table->columns[c].column] < 0)
            plan->places[table->columns[c].column] = plan->width++;
    struct lekha_scan *scan = open_scan(table, plan);
    bool has_memory = true;
    for (const struct lekha_batch *batch; has_memory && (batch = lekha_scan_next(scan));)
        for (size_t row = 0; has_memory && row < batch->rows; row++)
            has_memory = keep_row(table, plan, batch, row);
    plan->is_kept = true;
    return lekha_scan_close(scan) ? fail_as_log(table) : has_memory ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_cursor(sqlite3_vtab *table UNUSED, sqlite3_vtab_cursor **made)
{
    struct virtual_cursor *cursor = calloc(1, sizeof *cursor);
    *made = cursor ? &cursor->base : NULL;
    return cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    lekha_scan_close(((struct virtual_cursor *)base)->scan);
    free(base);
    return SQLITE_OK;
}

static int next_batch(struct virtual_cursor *cursor)
{
    cursor->earlier_rows += cursor->row;
    cursor->row = 0;
    cursor->is_at_end = !(cursor->batch = lekha_scan_next(cursor->scan));
    return cursor->scan->status ? fail_as_log(table_of(cursor)) : SQLITE_OK;
}

/* Where SQLite would convert a value before it compares, the hash does not hold, and every row is given. */
static void start_lookup(struct virtual_cursor *cursor, const struct scan_plan *plan, sqlite3_value **values)
{
    uint64_t hash = 0;
    cursor->is_lookup = plan->key_count;
    for (int i = 0; i < plan->key_count; i++) {
        int type = sqlite3_value_type(values[i]);
        bool is_number = type == SQLITE_INTEGER || type == SQLITE_FLOAT,
             wants_text = is_text(table_of(cursor), plan->keys[i]);
        cursor->is_at_end |= type == SQLITE_NULL;
        cursor->is_lookup &= wants_text ? type == SQLITE_TEXT : is_number;
        hash = type == SQLITE_TEXT ? lk_key_pair(hash, lk_name_id((const char *)sqlite3_value_text(values[i]) ?: ""))
                                   : hash_number(hash, sqlite3_value_double(values[i]));
    }
    const size_t *first = cursor->is_lookup ? LK_MAP_FIND(plan->first_rows, size_t, hash) : NULL;
    cursor->row = first ? *first : cursor->is_lookup ? NO_ROW : 0;
    cursor->is_at_end |= cursor->row >= LK_ITEM_COUNT(plan->next_rows, size_t);
}

static int start_cursor(sqlite3_vtab_cursor *base, int number, const char *text UNUSED, int count UNUSED,
                        sqlite3_value **values)
{
    struct virtual_cursor *cursor = (struct virtual_cursor *)base;
    lekha_scan_close(cursor->scan);
    *cursor = (struct virtual_cursor){*base, .plan = number};
    struct scan_plan *plan = plan_of(cursor);
    if (!plan->has_run) {
        plan->has_run = true;
        return (cursor->scan = open_scan(table_of(cursor), plan)) ? next_batch(cursor) : SQLITE_NOMEM;
    }
    int result = plan->is_kept ? SQLITE_OK : keep_rows(table_of(cursor), plan);
    if (result == SQLITE_OK)
        start_lookup(cursor, plan, values);
    return result;
}

static int advance_cursor(sqlite3_vtab_cursor *base)
{
    struct virtual_cursor *cursor = (struct virtual_cursor *)base;
    if (cursor->scan)
        return ++cursor->row < cursor->batch->rows ? SQLITE_OK : next_batch(cursor);
    const struct scan_plan *plan = plan_of(cursor);
    cursor->row = cursor->is_lookup ? LK_ITEMS(plan->next_rows, size_t)[cursor->row] : cursor->row + 1;
    cursor->is_at_end = cursor->row >= LK_ITEM_COUNT(plan->next_rows, size_t);
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return ((struct virtual_cursor *)base)->is_at_end;
}

static int give_value(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct virtual_cursor *cursor = (struct virtual_cursor *)base;
    const struct virtual_table *table = table_of(cursor);
    const struct scan_plan *plan = plan_of(cursor);
    int place = table->columns[column].column;
    const struct lk_column_schema *schema = &table->table->columns[place];
    if (!is_used(plan, column))
        return SQLITE_OK;
    union lk_cell cell =
        cursor->scan
            ? lk_batch_field(cursor->batch, place, cursor->row)
            : LK_ITEMS(plan->cells, union lk_cell)[cursor->row * (size_t)plan->width + (size_t)plan->places[place]];
    char digits[24];
    if (lk_row_lacks(schema, cell))
        sqlite3_result_null(result);
    else if (is_text(table, column))
        sqlite3_result_text(result, text_of(table, column, cell, digits), -1, SQLITE_TRANSIENT);
    else if (schema->type == LEKHA_F64)
        sqlite3_result_double(result, cell.f);
    else
        sqlite3_result_int64(result, cell.i);
    return SQLITE_OK;
}

static int give_row_number(sqlite3_vtab_cursor *base, sqlite3_int64 *number)
{
    const struct virtual_cursor *cursor = (struct virtual_cursor *)base;
    *number = (sqlite3_int64)cursor->earlier_rows + (sqlite3_int64)cursor->row + 1;
    return SQLITE_OK;
}

/* SQLite would take a module whose two constructors are one function for a table, too. */
static int create_table(sqlite3 *connection, void *log, int count, const char *const *words, sqlite3_vtab **made,
                        char **message)
{
    return connect_table(connection, log, count, words, made, message);
}

int lk_create_virtual_tables(sqlite3 *connection, struct lekha_log **log)
{
    static const sqlite3_module module = {
        .xCreate = create_table,
        .xConnect = connect_table,
        .xBestIndex = plan_scan,
        .xDisconnect = disconnect_table,
        .xDestroy = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_cursor,
        .xNext = advance_cursor,
        .xEof = is_at_end,
        .xColumn = give_value,
        .xRowid = give_row_number,
    };
    int result = sqlite3_create_module(connection, "lekha", &module, log);
    const struct lekha_table *table;
    for (size_t i = 0; result == SQLITE_OK && (table = lekha_table_at(i)); i++) {
        char sql[128];
        snprintf(sql, sizeof sql, "CREATE VIRTUAL TABLE %s USING lekha", table->name);
        result = sqlite3_exec(connection, sql, NULL, NULL, NULL);
    }
    return result;
}
