/* Who sent how much to whom. */
#include "format/prefix.h"
#include "report/charts/axes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The sender is the rank of the current row. */
static bool add_messages(struct lk_charts *charts, int64_t receiver, double bytes, double messages)
{
    const struct lk_job_axes *axes = lk_current_axes(charts);
    struct lk_grid *grid = &charts->messages;
    if (!lk_axes_have_rank(axes, charts->records.rank) || !lk_axes_have_rank(axes, receiver) ||
        !(bytes >= 0 && messages >= 0) || !isfinite(bytes + messages)) {
        charts->impossible_rows++;
        return true;
    }
    if (!grid->cells && !lk_grid_open(grid, LK_CHART_CELLS, LK_CHART_CELLS))
        return false;
    /* Both axes hold every selected rank of a job that sent anything. Receivers may lie outside the selection. */
    double first = (double)axes->first_rank;
    struct lk_stretch columns = {first + axes->selected_ranks.from, first + axes->selected_ranks.to};
    struct lk_stretch rows = {first + axes->rows.from, first + axes->rows.to}, filled = lk_axis_extent(&grid->y);
    if (rows.from < rows.to && (rows.from < filled.from || rows.to > filled.to) &&
        !lk_grid_add(grid, columns, rows, 0, 0))
        return false;
    struct lk_stretch x = {first + (double)receiver, first + (double)receiver};
    struct lk_stretch y = lk_row_in(charts->maps, axes, charts->records.rank);
    return lk_grid_add(grid, x, y, 0, bytes) && lk_grid_add(grid, x, y, 1, messages);
}

void lk_chart_messages(struct lk_charts *charts)
{
    static const char prefix[] = "Message size sent to node ";
    struct lk_records *records = &charts->records;
    for (lk_records_start(records, LK_TABLE(mpi_messages)); lk_records_next(records);) {
        int64_t receiver = LK_CELL(records, mpi_messages, destination).i;
        if (receiver != -1) /* A receiver outside MPI_COMM_WORLD has no rank. */
            lk_records_check(records, add_messages(charts, receiver, (double)LK_CELL(records, mpi_messages, bytes).i,
                                                   (double)LK_CELL(records, mpi_messages, messages).i));
    }
    for (lk_records_start(records, LK_TABLE(tau_events)); lk_records_next(records);) {
        const char *name = lekha_name(records->log, LK_CELL(records, tau_events, id).u) ?: "";
        double samples = LK_CELL(records, tau_events, samples).f;
        if (LK_CELL(records, tau_events, kind).i != LEKHA_EVENT_PLAIN || samples == 0 || !lk_starts_with(name, prefix))
            continue;
        char *end;
        int64_t receiver = strtol(name + strlen(prefix), &end, 10);
        lk_records_check(records, *end || add_messages(charts, receiver, LK_CELL(records, tau_events, sum).f, samples));
    }
}
