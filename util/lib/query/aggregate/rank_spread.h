/* How the work on one file is spread over ranks: the columns whose combine rule is OVER_RANKS. */
#ifndef LK_QUERY_AGGREGATE_RANK_SPREAD_H
#define LK_QUERY_AGGREGATE_RANK_SPREAD_H

#include "model/batch.h"
#include "model/roles.h"

/* What a file cost one rank: its bytes read and written, and its time in reads, writes and metadata calls. */
struct lk_rank_cost {
    int64_t rank, bytes;
    double time;
};

/* These read a row struct. An absent field, or column -1, counts as 0. */
static inline double lk_seconds_in(const union lk_cell *row, int column)
{
    return column < 0 || row[column].f == -1 ? 0 : row[column].f;
}

struct lk_rank_cost lk_rank_cost_of(const struct lk_role_columns *columns, const union lk_cell *row);

/* Starts zeroed. */
struct lk_rank_spread {
    int64_t ranks;
    struct lk_rank_cost fastest, slowest;
    double mean_time, mean_bytes, time_squares, bytes_squares;
};

/* Call it once for each rank. Of equally fast ranks, the lowest counts. */
void lk_rank_spread_add(struct lk_rank_spread *spread, struct lk_rank_cost cost);

/* Fills the OVER_RANKS columns of a row struct. */
void lk_rank_spread_store(const struct lk_rank_spread *spread, const struct lk_role_columns *columns,
                          union lk_cell *row);

#endif
