/*
 * Two amounts summed over a plane in fixed memory. The cells grow, by powers of two, to hold whatever is added, so
 * one pass is enough and no amount is ever lost. Coordinates are at least 0 and below LK_GRID_LIMIT.
 */
#ifndef LK_QUERY_AGGREGATE_GRID_H
#define LK_QUERY_AGGREGATE_GRID_H

#include <stdbool.h>
#include <stdint.h>

#define LK_GRID_LIMIT 0x1p62

/* Cell n spans from n * step to (n + 1) * step. Those from `first` up to, but without, `end` are in use. */
struct lk_axis {
    int64_t first, end;
    int64_t capacity; /* A power of two. */
    double step, cells_per_unit;
};

struct lk_grid {
    struct lk_axis x, y;
    double (*cells)[2]; /* NULL if the grid was never opened. */
};

/* From `from` up to `to`; a point if they are equal. */
struct lk_stretch {
    double from, to;
};

/* The steps start at 1. Functions that return bool give false if memory ran out. */
bool lk_grid_open(struct lk_grid *grid, int64_t columns, int64_t rows);
void lk_grid_free(struct lk_grid *grid);

/* Spreads an amount evenly along the line from (x.from, y.from) to (x.to, y.to). `which` is 0 or 1. */
bool lk_grid_add(struct lk_grid *grid, struct lk_stretch x, struct lk_stretch y, int which, double amount);

/*
 * Scattered additions mostly wait for memory. A queue asks for each one's cell at once, and adds to it some calls
 * later. A zeroed queue is empty. Its grids must not move, and are complete only after the flush.
 */
enum { LK_GRID_QUEUE_LENGTH = 8 };
struct lk_grid_queue {
    struct lk_grid_addition {
        struct lk_grid *grid; /* NULL in a free place. */
        struct lk_stretch x, y;
        int which;
        double amount;
    } pending[LK_GRID_QUEUE_LENGTH];
    unsigned next;
};

bool lk_grid_queue_add(struct lk_grid_queue *queue, struct lk_grid *grid, struct lk_stretch x, struct lk_stretch y,
                       int which, double amount);
bool lk_grid_queue_flush(struct lk_grid_queue *queue);

/* The two amounts of a cell that is in use. */
static inline double *lk_grid_cell(const struct lk_grid *grid, int64_t column, int64_t row)
{
    return grid->cells[(row & (grid->y.capacity - 1)) * grid->x.capacity + (column & (grid->x.capacity - 1))];
}

#endif
