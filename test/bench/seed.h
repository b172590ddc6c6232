/* A real log held in memory, from which made-up ones take their rows. */
#ifndef LK_BENCH_SEED_H
#define LK_BENCH_SEED_H

#include "dataset/inputs.h"
#include "log_maker.h"

#include <string.h>

/* In a name, the six digits after this are the number of a task or a rank. */
#define OWN_MARK "own-"

struct seed {
    struct lekha_log *log;
    struct lekha_batch tables[LK_TABLE_COUNT];
};

static inline bool seed_load(struct seed *seed, const char *path)
{
    bool is_well = lk_open_with(path, (struct lk_read_options){0}, &seed->log) == LEKHA_OK;
    for (size_t i = 0; is_well && i < LK_TABLE_COUNT; i++) {
        seed->tables[i].table = &lk_tables[i];
        if (lk_tables[i].kind < LK_CATALOG || &lk_tables[i] == LK_TABLE(names))
            continue;
        struct lekha_scan *scan = lekha_scan_open(seed->log, &lk_tables[i]);
        for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan));)
            is_well &= lk_batch_add_rows(&seed->tables[i], batch, 0, batch->rows);
        is_well &= lekha_scan_close(scan) == LEKHA_OK;
    }
    return is_well;
}

/* Adds a row of the seed, changed or not, with its names. Marked names get `number`. */
static inline void seed_add(const struct seed *seed, struct log_maker *maker, const struct lekha_table *table,
                            union lk_cell *row, int64_t number)
{
    for (int c = 0; c < table->column_count; c++) {
        const char *name = table->columns[c].unit == LK_UNIT_NAME ? lekha_name(seed->log, row[c].u) : NULL;
        const char *mark = name ? strstr(name, OWN_MARK) : NULL;
        if (mark)
            row[c].u = maker_name(maker, "%.*s" OWN_MARK "%06d%s", (int)(mark - name), name, (int)number,
                                  mark + strlen(OWN_MARK "000000"));
        else if (name)
            maker_add_name(maker, row[c].u, name);
    }
    maker_add(maker, table, row);
}

#endif
