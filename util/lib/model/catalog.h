/* The catalog tables of an open log, held as arrays of row structs. A zeroed catalog is empty. */
#ifndef LK_MODEL_CATALOG_H
#define LK_MODEL_CATALOG_H

#include "base/buffer.h"
#include "base/map.h"
#include "model/batch.h"

struct lk_catalog {
    struct lk_buffer rows[LK_TABLE_COUNT];
    struct lk_index jobs, processes, names;
    struct lk_arena texts;
    bool failed; /* Memory ran out, so that one check can follow many additions. Nothing more is added then. */
};

/* LK_CATALOG_ROWS(&log->catalog, jobs)[0].command. The arrays move when rows are added; their text does not. */
#define LK_CATALOG_ROWS(catalog, table) LK_ITEMS((catalog)->rows[LK_TABLE_INDEX_##table], struct lk_##table##_row)
#define LK_CATALOG_COUNT(catalog, table) LK_ITEM_COUNT((catalog)->rows[LK_TABLE_INDEX_##table], struct lk_##table##_row)
#define LK_EACH_ROW(catalog, table, row) \
    LK_EACH(const struct lk_##table##_row, row, (catalog)->rows[LK_TABLE_INDEX_##table])

/*
 * Adds a row struct and copies its text; false if memory ran out. A job, process or name that is already there stays
 * as it is, except that a name replaces an empty one.
 */
bool lk_catalog_add(struct lk_catalog *catalog, const struct lekha_table *table, const void *row);
void lk_catalog_add_batch(struct lk_catalog *catalog, const struct lekha_batch *batch);
bool lk_catalog_add_name(struct lk_catalog *catalog, uint64_t id, const char *name);

/* Adds an entry of the metadata of a whole job. */
bool lk_catalog_add_metadata(struct lk_catalog *catalog, int64_t job, const char *key, const char *value);

/* Adds a notice. `process` is -1 if it concerns the whole job. */
bool lk_catalog_notice(struct lk_catalog *catalog, int64_t job, int64_t process, const char *kind, const char *format,
                       ...) __attribute__((format(printf, 5, 6)));

/* The place of a kind of notice or caveat in the order of gravity; 0 is the gravest. */
int lk_notice_rank(const char *kind);

/* The same, but all kinds that say nothing of missing data share the last place. */
int lk_loss_rank(const char *kind);

size_t lk_catalog_count(const struct lk_catalog *catalog, const struct lekha_table *table);
const void *lk_catalog_row(const struct lk_catalog *catalog, const struct lekha_table *table, size_t index);

/* NULL if the catalog has none, as after damage. */
const struct lk_jobs_row *lk_catalog_job(const struct lk_catalog *catalog, int64_t job);
const struct lk_processes_row *lk_catalog_process(const struct lk_catalog *catalog, int64_t job, int64_t process);
const char *lk_catalog_name(const struct lk_catalog *catalog, uint64_t id);

void lk_catalog_free(struct lk_catalog *catalog);

#endif
