/*
 * A program as it was compiled against the first release of liblekha-log.so.0. It includes no header of ours: the
 * declarations below are that release's, and must never be updated. It calls every function that the release had.
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

enum lekha_status {
    LEKHA_OK,
    LEKHA_DAMAGED,
    LEKHA_NOT_A_LOG,
    LEKHA_TOO_NEW,
    LEKHA_TOO_LARGE,
    LEKHA_INVALID,
    LEKHA_IO_ERROR,
    LEKHA_NO_MEMORY,
};
enum lekha_type { LEKHA_I64, LEKHA_U64, LEKHA_F64, LEKHA_TEXT };

struct lekha_log;
struct lekha_table;
struct lekha_scan;
struct lekha_batch;

enum lekha_status lekha_open(const char *path, struct lekha_log **log);
void lekha_close(struct lekha_log *log);
const char *lekha_message(const struct lekha_log *log);
const char *lekha_damage(const struct lekha_log *log, size_t index);
const char *lekha_name(const struct lekha_log *log, uint64_t id);
const struct lekha_table *lekha_table_at(size_t index);
const struct lekha_table *lekha_table_find(const char *name);
const char *lekha_table_name(const struct lekha_table *table);
const char *lekha_table_meaning(const struct lekha_table *table);
unsigned lekha_table_version(const struct lekha_table *table);
bool lekha_has_rows(const struct lekha_log *log, const struct lekha_table *table);
int lekha_column_count(const struct lekha_table *table);
int lekha_column_find(const struct lekha_table *table, const char *name);
const char *lekha_column_name(const struct lekha_table *table, int column);
const char *lekha_column_unit(const struct lekha_table *table, int column);
const char *lekha_column_meaning(const struct lekha_table *table, int column);
enum lekha_type lekha_column_type(const struct lekha_table *table, int column);
struct lekha_scan *lekha_scan_open(struct lekha_log *log, const struct lekha_table *table);
const struct lekha_batch *lekha_scan_next(struct lekha_scan *scan);
enum lekha_status lekha_scan_close(struct lekha_scan *scan);
size_t lekha_batch_rows(const struct lekha_batch *batch);
const int64_t *lekha_batch_i64(const struct lekha_batch *batch, int column);
const uint64_t *lekha_batch_u64(const struct lekha_batch *batch, int column);
const double *lekha_batch_f64(const struct lekha_batch *batch, int column);
const char *const *lekha_batch_text(const struct lekha_batch *batch, int column);
bool lekha_batch_recorded(const struct lekha_batch *batch, int column, size_t row);

/* Prints "table.column unit value" for a field that was recorded, with the name in place of an id that has one. */
static void print_field(const struct lekha_log *log, const struct lekha_table *table, const struct lekha_batch *batch,
                        int column, size_t row)
{
    if (!lekha_batch_recorded(batch, column, row))
        return;
    printf("%s.%s\t%s\t", lekha_table_name(table), lekha_column_name(table, column), lekha_column_unit(table, column));
    switch (lekha_column_type(table, column)) {
    case LEKHA_I64: printf("%" PRId64 "\n", lekha_batch_i64(batch, column)[row]); break;
    case LEKHA_U64: puts(lekha_name(log, lekha_batch_u64(batch, column)[row]) ?: "no name"); break;
    case LEKHA_F64: printf("%g\n", lekha_batch_f64(batch, column)[row]); break;
    case LEKHA_TEXT: puts(lekha_batch_text(batch, column)[row]); break;
    }
}

static bool is_described(const struct lekha_table *table)
{
    bool is_right = lekha_table_find(lekha_table_name(table)) == table && *lekha_table_meaning(table) &&
                    lekha_table_version(table) >= 1;
    for (int c = 0; c < lekha_column_count(table); c++)
        is_right &= lekha_column_find(table, lekha_column_name(table, c)) == c && lekha_column_meaning(table, c);
    return is_right;
}

/* Exits with the status of the first failure, or with LEKHA_DAMAGED. */
int main(int argc, char **argv)
{
    struct lekha_log *log;
    const struct lekha_table *table;
    enum lekha_status status = lekha_open(argv[argc - 1], &log);
    for (size_t i = 0; status == LEKHA_OK && (table = lekha_table_at(i)); i++) {
        if (!is_described(table))
            return 99;
        if (!lekha_has_rows(log, table))
            continue;
        struct lekha_scan *scan = lekha_scan_open(log, table);
        for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan));)
            for (size_t row = 0; row < lekha_batch_rows(batch); row++)
                for (int c = 0; c < lekha_column_count(table); c++)
                    print_field(log, table, batch, c, row);
        status = lekha_scan_close(scan);
    }
    if (status != LEKHA_OK || lekha_damage(log, 0))
        fprintf(stderr, "%s\n", status != LEKHA_OK ? lekha_message(log) : lekha_damage(log, 0));
    if (status == LEKHA_OK && lekha_damage(log, 0))
        status = LEKHA_DAMAGED;
    lekha_close(log);
    return (int)status;
}
