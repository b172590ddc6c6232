#include "query/aggregate/rank_spread.h"

static uint64_t bytes_in(const union lk_cell *row, int column)
{
    return column < 0 || row[column].i == -1 ? 0 : row[column].u;
}

struct lk_rank_cost lk_rank_cost_of(const struct lk_role_columns *columns, const union lk_cell *row)
{
    const int *of = columns->of;
    return (struct lk_rank_cost){
        .rank = row[LK_COL_RANK].i,
        .bytes = (int64_t)(bytes_in(row, of[LK_ROLE_BYTES_READ]) + bytes_in(row, of[LK_ROLE_BYTES_WRITTEN])),
        .time = lk_seconds_in(row, of[LK_ROLE_METADATA_TIME]) + lk_seconds_in(row, of[LK_ROLE_READ_TIME]) +
                lk_seconds_in(row, of[LK_ROLE_WRITE_TIME]),
    };
}

/* Welford's method, which does not lose the variance in the difference of two large sums. */
static void add_sample(double sample, int64_t count, double *mean, double *squares)
{
    double distance = sample - *mean;
    *mean += distance / (double)count;
    *squares += distance * (sample - *mean);
}

void lk_rank_spread_add(struct lk_rank_spread *spread, struct lk_rank_cost cost)
{
    const struct lk_rank_cost *fastest = &spread->fastest, *slowest = &spread->slowest;
    if (!spread->ranks || cost.time < fastest->time || (cost.time == fastest->time && cost.rank < fastest->rank))
        spread->fastest = cost;
    if (!spread->ranks || cost.time > slowest->time || (cost.time == slowest->time && cost.rank < slowest->rank))
        spread->slowest = cost;
    spread->ranks++;
    add_sample(cost.time, spread->ranks, &spread->mean_time, &spread->time_squares);
    add_sample((double)cost.bytes, spread->ranks, &spread->mean_bytes, &spread->bytes_squares);
}

void lk_rank_spread_store(const struct lk_rank_spread *spread, const struct lk_role_columns *columns,
                          union lk_cell *row)
{
    double ranks = (double)(spread->ranks ?: 1);
    const struct {
        enum lk_role role;
        union lk_cell value;
    } fields[] = {
        {LK_ROLE_FASTEST_RANK, {.i = spread->fastest.rank}},
        {LK_ROLE_FASTEST_BYTES, {.i = spread->fastest.bytes}},
        {LK_ROLE_FASTEST_TIME, {.f = spread->fastest.time}},
        {LK_ROLE_SLOWEST_RANK, {.i = spread->slowest.rank}},
        {LK_ROLE_SLOWEST_BYTES, {.i = spread->slowest.bytes}},
        {LK_ROLE_SLOWEST_TIME, {.f = spread->slowest.time}},
        {LK_ROLE_TIME_VARIANCE, {.f = spread->time_squares / ranks}},
        {LK_ROLE_BYTES_VARIANCE, {.f = spread->bytes_squares / ranks}},
    };
    for (size_t i = 0; i < LK_COUNT_OF(fields); i++)
        if (columns->of[fields[i].role] >= 0)
            row[columns->of[fields[i].role]] = fields[i].value;
}
