/* Who sent how much to whom. */
#include "report/charts/parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct sending {
    int64_t job, sender, receiver;
    double bytes, messages;
};

static bool add_sending(struct lk_charts *charts, struct lk_seat *seat, struct sending sending)
{
    struct lk_grid *grid = &charts->messages;
    if (!lk_seat_take(charts, sending.job, sending.sender, seat) || sending.receiver < 0 ||
        sending.receiver >= seat->ranks || !(sending.bytes >= 0 && sending.messages >= 0) ||
        !isfinite(sending.bytes + sending.messages)) {
        charts->impossible_rows++;
        return true;
    }
    if (!grid->cells && !lk_grid_open(grid, LK_CHART_CELLS, LK_CHART_CELLS))
        return false;
    /* The matrix is square, and holds every rank of a job that sent anything. */
    struct lk_stretch all = {seat->first_rank, seat->first_rank + (double)seat->ranks};
    if ((all.from < (double)grid->x.first * grid->x.step || all.to > (double)grid->x.end * grid->x.step) &&
        !lk_grid_add(grid, all, all, 0, 0))
        return false;
    struct lk_stretch x = lk_rank_at(seat, sending.receiver), y = lk_rank_at(seat, sending.sender);
    return lk_grid_add(grid, x, y, 0, sending.bytes) && lk_grid_add(grid, x, y, 1, sending.messages);
}

/* A receiver outside MPI_COMM_WORLD has no rank. */
static bool add_messages(struct lk_charts *charts, const struct lekha_batch *batch, void *seat)
{
    for (size_t i = 0; i < batch->rows; i++) {
        struct lk_mpi_messages_row row;
        lk_batch_get_row(batch, i, &row);
        struct sending sending = {row.job, row.rank, row.destination, (double)row.bytes, (double)row.messages};
        if (row.destination != -1 && !add_sending(charts, seat, sending))
            return false;
    }
    return true;
}

static bool add_tau_events(struct lk_charts *charts, const struct lekha_batch *batch, void *seat)
{
    static const char prefix[] = "Message size sent to node ";
    for (size_t i = 0; i < batch->rows; i++) {
        struct lk_tau_events_row row;
        lk_batch_get_row(batch, i, &row);
        const char *name = lekha_name(charts->log, row.id) ?: "";
        if (row.kind != LEKHA_EVENT_PLAIN || row.samples == 0 || strncmp(name, prefix, strlen(prefix)) != 0)
            continue;
        char *end;
        struct sending sending = {row.job, row.rank, strtol(name + strlen(prefix), &end, 10), row.sum, row.samples};
        if (!*end && !add_sending(charts, seat, sending))
            return false;
    }
    return true;
}

enum lekha_status lk_chart_messages(struct lk_charts *charts)
{
    struct lk_seat seat = {0};
    return lk_charts_scan(charts, LK_TABLE(mpi_messages), add_messages, &seat)
               ?: lk_charts_scan(charts, LK_TABLE(tau_events), add_tau_events, &seat);
}
