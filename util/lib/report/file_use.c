#include "report/file_use.h"

#include "base/map.h"

#include <math.h>
#include <string.h>

/* MPI-IO moves its bytes through system calls. The C library's streams do too, but out of any profiler's sight. */
enum layer { SYSTEM, MPIIO, STREAM, LAYERS };

enum field { READS, WRITES, BYTES_READ, BYTES_WRITTEN, SECONDS, FIRST_WRITE, LAST_READ, MAPS, RENAMED_AWAY, FIELDS };

static const struct {
    const char *column;
    enum field field;
} sources[] = {
    {"reads", READS},
    {"indep_reads", READS},
    {"coll_reads", READS},
    {"split_reads", READS},
    {"nb_reads", READS},
    {"readxs", READS},
    {"freads", READS},
    {"writes", WRITES},
    {"indep_writes", WRITES},
    {"coll_writes", WRITES},
    {"split_writes", WRITES},
    {"nb_writes", WRITES},
    {"writexs", WRITES},
    {"fwrites", WRITES},
    {"bytes_read", BYTES_READ},
    {"bytes_written", BYTES_WRITTEN},
    {"f_read_time", SECONDS},
    {"f_write_time", SECONDS},
    {"f_meta_time", SECONDS},
    {"f_write_start_timestamp", FIRST_WRITE},
    {"f_read_end_timestamp", LAST_READ},
    {"mmaps", MAPS},
    {"rename_sources", RENAMED_AWAY},
};

struct layered {
    double fields[LAYERS][SECONDS + 1];
};

struct survey {
    struct lk_file_uses *files;
    struct lk_map layers;  /* struct layered, beside files->uses. */
    struct lk_map renames; /* struct lk_rename. */
};

static ssize_t number_of(struct survey *survey, int64_t job, uint64_t id)
{
    size_t known = survey->layers.keys.count;
    const struct layered *layered =
        lk_map_entry(&survey->layers, lk_key_pair((uint64_t)job, id), NULL, sizeof *layered);
    if (!layered ||
        (survey->layers.keys.count > known &&
         !lk_buffer_add(&survey->files->uses, &(struct lk_file_use){.job = job, .id = id}, sizeof(struct lk_file_use))))
        return -1;
    return layered - LK_MAP_ITEMS(survey->layers, struct layered);
}

static bool add_rename(struct survey *survey, struct lk_rename rename)
{
    uint64_t key = lk_key_pair(lk_key_pair((uint64_t)rename.job, rename.from), rename.to);
    return lk_map_entry(&survey->renames, key, &rename, sizeof rename);
}

static void add_value(struct lk_file_use *use, double *layer, enum field field, double value)
{
    if (!(value > 0 && isfinite(value)))
        return;
    if (field <= SECONDS)
        layer[field] += value;
    else if (field == FIRST_WRITE)
        use->first_write = use->first_write ? fmin(use->first_write, value) : value;
    else if (field == LAST_READ)
        use->last_read = fmax(use->last_read, value);
    else
        *(field == MAPS ? &use->is_mapped : &use->is_renamed_away) = true;
}

/* DFS counts its nonblocking calls among its other calls too. */
static int column_of(const struct lekha_table *table, const char *name)
{
    return table == LK_TABLE(dfs) && strncmp(name, "nb_", strlen("nb_")) == 0 ? -1 : lekha_column_find(table, name);
}

static bool add_batch(struct survey *survey, const struct lekha_batch *batch, enum layer layer)
{
    const struct lekha_table *table = batch->table;
    int id = lekha_column_find(table, "id"), from = lekha_column_find(table, "renamed_from");
    int columns[LK_COUNT_OF(sources)];
    for (size_t s = 0; s < LK_COUNT_OF(sources); s++)
        columns[s] = column_of(table, sources[s].column);
    for (size_t row = 0; row < batch->rows; row++) {
        ssize_t number = number_of(survey, batch->columns[LK_COL_JOB].cells[row].i, batch->columns[id].cells[row].u);
        if (number < 0)
            return false;
        struct lk_file_use *use = &LK_ITEMS(survey->files->uses, struct lk_file_use)[number];
        for (size_t s = 0; s < LK_COUNT_OF(sources); s++) {
            if (columns[s] < 0)
                continue;
            union lk_cell cell = batch->columns[columns[s]].cells[row];
            add_value(use, LK_MAP_ITEMS(survey->layers, struct layered)[number].fields[layer], sources[s].field,
                      table->columns[columns[s]].type == LEKHA_F64 ? cell.f : (double)cell.i);
        }
        uint64_t source = lekha_batch_recorded(batch, from, row) ? batch->columns[from].cells[row].u : 0;
        if (source && !add_rename(survey, (struct lk_rename){use->job, source, use->id}))
            return false;
    }
    return true;
}

static struct lk_transfers count_once(const struct layered *layered, enum field calls, enum field bytes)
{
    const double *stream = layered->fields[STREAM];
    const double *lowest =
        layered->fields[layered->fields[SYSTEM][bytes] || !layered->fields[MPIIO][bytes] ? SYSTEM : MPIIO];
    return (struct lk_transfers){lowest[calls] + stream[calls], lowest[bytes] + stream[bytes]};
}

static enum lekha_status add_table(struct survey *survey, struct lekha_log *log, const struct lekha_table *table,
                                   enum layer layer)
{
    struct lekha_scan *scan = lekha_scan_open(log, table);
    bool added = true;
    for (const struct lekha_batch *batch; added && (batch = lekha_scan_next(scan));)
        added = add_batch(survey, batch, layer);
    return lekha_scan_close(scan) ?: added ? LEKHA_OK : lk_no_memory(&log->error);
}

enum lekha_status lk_file_uses_read(struct lekha_log *log, struct lk_file_uses *files)
{
    const struct {
        const struct lekha_table *table;
        enum layer layer;
    } tables[] = {{LK_TABLE(posix), SYSTEM},
                  {LK_TABLE(dfs), SYSTEM},
                  {LK_TABLE(mpiio), MPIIO},
                  {LK_TABLE(stdio), STREAM},
                  {LK_TABLE(posix_streams), STREAM}};
    struct survey survey = {.files = files};
    enum lekha_status status = LEKHA_OK;
    for (size_t i = 0; i < LK_COUNT_OF(tables) && status == LEKHA_OK; i++)
        status = add_table(&survey, log, tables[i].table, tables[i].layer);
    for (size_t i = 0; status == LEKHA_OK && i < LK_ITEM_COUNT(survey.layers.items, struct layered); i++) {
        const struct layered *layered = &LK_MAP_ITEMS(survey.layers, struct layered)[i];
        struct lk_file_use *use = &LK_ITEMS(files->uses, struct lk_file_use)[i];
        use->read = count_once(layered, READS, BYTES_READ);
        use->written = count_once(layered, WRITES, BYTES_WRITTEN);
        use->seconds =
            fmax(layered->fields[SYSTEM][SECONDS], layered->fields[MPIIO][SECONDS]) + layered->fields[STREAM][SECONDS];
    }
    files->renames = survey.renames.items;
    lk_index_free(&survey.renames.keys);
    lk_map_free(&survey.layers);
    return status;
}

void lk_file_uses_free(struct lk_file_uses *files)
{
    lk_buffer_free(&files->uses);
    lk_buffer_free(&files->renames);
}
