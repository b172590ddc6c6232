/* When the main files were read and written, by their counters: all that a log without heatmap or trace tells. */
#include "report/charts/axes.h"

#include <math.h>

static void extend_span(struct lk_charts *charts, struct lk_stretch *span, double start, double end)
{
    const struct lk_job_axes *axes = lk_current_axes(charts);
    if (start == 0 || start == -1 || end == -1)
        return;
    if (axes->ranks && start > 0 && start <= end && end <= axes->latest)
        *span = (struct lk_stretch){fmin(span->to ? span->from : INFINITY, axes->delay + start),
                                    fmax(span->to, axes->delay + end)};
    else
        charts->impossible_rows++;
}

static void read_table(struct lk_charts *charts, const struct lekha_table *table, const struct lk_index *files)
{
    struct lk_records *records = &charts->records;
    struct lk_role_columns columns = lk_role_columns(table);
    if (columns.of[LK_ROLE_READ_START] < 0 || columns.of[LK_ROLE_PARENT_FILE] >= 0)
        return;
    lk_records_start(records, table);
    lk_scan_choose(records->scan, columns.of[LK_ROLE_ID]);
    for (enum lk_role role = LK_ROLE_READ_START; role <= LK_ROLE_WRITE_END; role++)
        lk_scan_choose(records->scan, columns.of[role]);
    while (lk_records_next(records)) {
        ssize_t file = lk_index_find(files, lk_records_cell(records, columns.of[LK_ROLE_ID]).u);
        for (int direction = 0; file >= 0 && direction < LK_DIRECTIONS; direction++)
            extend_span(charts, &charts->spans[file].directions[direction],
                        lk_records_cell(records, columns.of[LK_ROLE_READ_START + direction]).f,
                        lk_records_cell(records, columns.of[LK_ROLE_READ_END + direction]).f);
    }
}

void lk_chart_spans(struct lk_charts *charts)
{
    struct lk_index files = {0};
    lk_choose_files(charts, LK_MAX_SPANS, &(struct lk_index){0}, &files);
    for (size_t i = 0; i < files.count; i++)
        charts->spans[i].id = files.keys[i];
    for (size_t i = 0; files.count && i < LK_FILE_TABLE_COUNT; i++)
        read_table(charts, lk_file_tables[i].table, &files);
    lk_index_free(&files);
}
