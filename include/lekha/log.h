/*
 * Reads a log of any format that lekha knows, as typed tables in batches of columns. Link with -llekha-log.
 * docs/exporting.md has an example, docs/tables.md the tables.
 *
 * A log and its scans belong to one thread at a time; different logs are independent.
 */
#ifndef LEKHA_LOG_H
#define LEKHA_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum lekha_status {
    LEKHA_OK,
    LEKHA_DAMAGED,   /* Some of the input is cut off or altered. */
    LEKHA_NOT_A_LOG, /* No reader knows the content. */
    LEKHA_TOO_NEW,   /* The format's major version is above ours. */
    LEKHA_TOO_LARGE, /* A stated limit is exceeded. */
    LEKHA_INVALID,   /* The request or the input makes no sense. */
    LEKHA_IO_ERROR,
    LEKHA_NO_MEMORY,
};

enum lekha_type { LEKHA_I64, LEKHA_U64, LEKHA_F64, LEKHA_TEXT };

struct lekha_log;
struct lekha_table;
struct lekha_scan;
struct lekha_batch;

/*
 * Opens `path`, told apart by content. Returns LEKHA_OK if anything can be read, even from a damaged log.
 * *log is set on failure too, so that lekha_message can say why, unless memory ran out. Always close it.
 */
enum lekha_status lekha_open(const char *path, struct lekha_log **log);
void lekha_close(struct lekha_log *log);

/*
 * The same for a part of several inputs, which are merged. Both lists end with NULL, and `options` may be NULL itself.
 * An option is NAME=VALUE. The names module, path, rank, time and component select as the commands' options do.
 * table=NAME promises that only that table is scanned; the derived tables of many logs then need no merge.
 */
enum lekha_status lekha_open_selected(const char *const *paths, const char *const *options, struct lekha_log **log);

/* Writes what `lekha-report --json --top all` would to a descriptor. *log is set as above, for messages and damage. */
enum lekha_status lekha_write_report(const char *const *paths, const char *const *options, int fd,
                                     struct lekha_log **log);

/* One line about the latest failure, naming the file. Valid until the log is used again. `log` may be NULL. */
const char *lekha_message(const struct lekha_log *log);

/* The damaged regions met so far, a line for each; NULL past the last. Scans find more as they go. */
const char *lekha_damage(const struct lekha_log *log, size_t index);

/* The text behind an id, valid until the log is closed; NULL if the log has none. */
const char *lekha_name(const struct lekha_log *log, uint64_t id);

/* The tables of the model, which are the same for every log. NULL past the last, or for an unknown name. */
const struct lekha_table *lekha_table_at(size_t index);
const struct lekha_table *lekha_table_find(const char *name);
const char *lekha_table_name(const struct lekha_table *table);
const char *lekha_table_meaning(const struct lekha_table *table);
unsigned lekha_table_version(const struct lekha_table *table);
bool lekha_has_rows(const struct lekha_log *log, const struct lekha_table *table);

/* Columns are numbered from 0. Later releases may add some, so find them by name; -1 if there is none. */
int lekha_column_count(const struct lekha_table *table);
int lekha_column_find(const struct lekha_table *table, const char *name);
const char *lekha_column_name(const struct lekha_table *table, int column);
const char *lekha_column_unit(const struct lekha_table *table, int column);
const char *lekha_column_meaning(const struct lekha_table *table, int column);
enum lekha_type lekha_column_type(const struct lekha_table *table, int column);

/* Starts a pass over a table; several may be open. Returns NULL if memory ran out, which the next two accept. */
struct lekha_scan *lekha_scan_open(struct lekha_log *log, const struct lekha_table *table);

/* The next rows, valid until the next call; NULL at the end or on failure. Damaged rows are passed over. */
const struct lekha_batch *lekha_scan_next(struct lekha_scan *scan);

/* Ends the pass. Returns LEKHA_OK, or the failure that stopped it. Damage is no failure: see lekha_damage. */
enum lekha_status lekha_scan_close(struct lekha_scan *scan);

size_t lekha_batch_rows(const struct lekha_batch *batch);

/* A column's values, or NULL if it has another type. A field that was not recorded reads as -1, or as "" if text. */
const int64_t *lekha_batch_i64(const struct lekha_batch *batch, int column);
const uint64_t *lekha_batch_u64(const struct lekha_batch *batch, int column);
const double *lekha_batch_f64(const struct lekha_batch *batch, int column);
const char *const *lekha_batch_text(const struct lekha_batch *batch, int column);

/* Tells a field that was not recorded from a true -1. */
bool lekha_batch_recorded(const struct lekha_batch *batch, int column, size_t row);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
