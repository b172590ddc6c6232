/* When the main files were read and written, by their counters: all that a log without heatmap or trace tells. */
#include "report/charts/parts.h"

#include <math.h>
#include <sys/param.h>

static const char *const column_names[][2] = {[LEKHA_READ] = {"f_read_start_timestamp", "f_read_end_timestamp"},
                                              [LEKHA_WRITE] = {"f_write_start_timestamp", "f_write_end_timestamp"}};

static bool add_records(struct lk_charts *charts, const struct lekha_batch *batch, void *files)
{
    const union lk_cell *ids = batch->columns[lekha_column_find(batch->table, "id")].cells;
    struct lk_seat seat = {0};
    for (int side = LEKHA_READ; side <= LEKHA_WRITE; side++) {
        const double *starts = lekha_batch_f64(batch, lekha_column_find(batch->table, column_names[side][0]));
        const double *ends = lekha_batch_f64(batch, lekha_column_find(batch->table, column_names[side][1]));
        for (size_t row = 0; starts && ends && row < batch->rows; row++) {
            ssize_t file = lk_index_find(files, ids[row].u);
            if (file < 0 || starts[row] == 0 || starts[row] == -1 || ends[row] == -1)
                continue;
            if (!lk_seat_take(charts, batch->columns[LK_COL_JOB].cells[row].i, 0, &seat) ||
                !(starts[row] > 0 && starts[row] <= ends[row] && ends[row] <= seat.latest)) {
                charts->impossible_rows++;
                continue;
            }
            struct lk_stretch *span = &charts->spans[file].sides[side];
            span->from = fmin(span->to ? span->from : INFINITY, seat.delay + starts[row]);
            span->to = fmax(span->to, seat.delay + ends[row]);
            charts->spans[file].id = ids[row].u;
        }
    }
    return true;
}

enum lekha_status lk_chart_spans(struct lk_charts *charts, const uint64_t *files, size_t file_count)
{
    const struct lekha_table *tables[] = {LK_TABLE(posix), LK_TABLE(stdio), LK_TABLE(mpiio), LK_TABLE(dfs),
                                          LK_TABLE(posix_streams)};
    struct lk_index chosen = {0};
    enum lekha_status status = LEKHA_OK;
    for (size_t i = 0; status == LEKHA_OK && i < MIN(file_count, LK_MAX_SPANS); i++)
        if (lk_index_add(&chosen, files[i]) < 0)
            status = lk_no_memory(&charts->log->error);
    for (size_t i = 0; status == LEKHA_OK && chosen.count && i < LK_COUNT_OF(tables); i++)
        status = lk_charts_scan(charts, tables[i], add_records, &chosen);
    lk_index_free(&chosen);
    return status;
}
