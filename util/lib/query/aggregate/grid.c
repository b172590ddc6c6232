/* Cells are stored at their numbers modulo the capacity, so that the range in use can grow either way in place. */
#include "query/aggregate/grid.h"

#include <stdlib.h>
#include <sys/param.h>

bool lk_grid_open(struct lk_grid *grid, int64_t columns, int64_t rows)
{
    *grid = (struct lk_grid){.x = {.capacity = columns, .step = 1, .cells_per_unit = 1},
                             .y = {.capacity = rows, .step = 1, .cells_per_unit = 1},
                             .cells = calloc((size_t)(columns * rows), sizeof *grid->cells)};
    return grid->cells != NULL;
}

void lk_grid_free(struct lk_grid *grid)
{
    free(grid->cells);
    grid->cells = NULL;
}

/* A stretch in units of cells, and the first and last cell that it touches. */
struct cell_range {
    double from, to;
    int64_t first, last;
};

static inline struct cell_range range_of(const struct lk_axis *axis, struct lk_stretch stretch)
{
    struct cell_range range = {.from = stretch.from * axis->cells_per_unit, .to = stretch.to * axis->cells_per_unit};
    range.first = (int64_t)range.from;
    range.last = (int64_t)range.to;
    range.last -= range.last > range.first && (double)range.last == range.to;
    return range;
}

/* Returns how often the step had to double. */
static int extend(struct lk_axis *axis, struct cell_range range)
{
    int64_t first = axis->end ? MIN(axis->first, range.first) : range.first, last = MAX(axis->end - 1, range.last);
    int shift = 0;
    while ((last >> shift) - (first >> shift) >= axis->capacity)
        shift++;
    axis->first = first >> shift;
    axis->end = (last >> shift) + 1;
    axis->step *= (double)(INT64_C(1) << shift);
    axis->cells_per_unit = 1 / axis->step;
    return shift;
}

static bool make_room(struct lk_grid *grid, struct cell_range x, struct cell_range y)
{
    struct lk_grid old = *grid;
    int x_shift = extend(&grid->x, x), y_shift = extend(&grid->y, y);
    if (!old.x.end || (!x_shift && !y_shift))
        return true;
    if (!(grid->cells = calloc((size_t)(old.x.capacity * old.y.capacity), sizeof *grid->cells))) {
        *grid = old;
        return false;
    }
    for (int64_t row = old.y.first; row < old.y.end; row++) {
        for (int64_t column = old.x.first; column < old.x.end; column++) {
            const double *from = lk_grid_cell(&old, column, row);
            if (!from[0] && !from[1])
                continue;
            double *to = lk_grid_cell(grid, column >> x_shift, row >> y_shift);
            to[0] += from[0];
            to[1] += from[1];
        }
    }
    free(old.cells);
    return true;
}

/* The part of a stretch that lies before the end of a cell. */
static double part_through(const struct cell_range *range, int64_t cell)
{
    return cell < range->last ? ((double)(cell + 1) - range->from) / (range->to - range->from) : 1;
}

static void follow_line(struct lk_grid *grid, const struct cell_range *x, const struct cell_range *y, int which,
                        double amount)
{
    int64_t column = x->first, row = y->first;
    for (double done = 0; done < 1;) {
        double to_column = part_through(x, column), to_row = part_through(y, row);
        double next = MIN(1, MIN(to_column, to_row));
        lk_grid_cell(grid, column, row)[which] += amount * (next - done);
        column += to_column == next;
        row += to_row == next;
        done = next;
    }
}

bool lk_grid_add(struct lk_grid *grid, struct lk_stretch x, struct lk_stretch y, int which, double amount)
{
    struct cell_range across = range_of(&grid->x, x), up = range_of(&grid->y, y);
    if (across.first < grid->x.first || across.last >= grid->x.end || up.first < grid->y.first ||
        up.last >= grid->y.end) {
        if (!make_room(grid, across, up))
            return false;
        across = range_of(&grid->x, x);
        up = range_of(&grid->y, y);
    }
    if (across.first == across.last && up.first == up.last)
        lk_grid_cell(grid, across.first, up.first)[which] += amount;
    else
        follow_line(grid, &across, &up, which, amount);
    return true;
}

static bool complete(struct lk_grid_addition *addition)
{
    struct lk_grid *grid = addition->grid;
    addition->grid = NULL;
    return !grid || lk_grid_add(grid, addition->x, addition->y, addition->which, addition->amount);
}

bool lk_grid_queue_add(struct lk_grid_queue *queue, struct lk_grid *grid, struct lk_stretch x, struct lk_stretch y,
                       int which, double amount)
{
    struct lk_grid_addition *place = &queue->pending[queue->next++ % LK_GRID_QUEUE_LENGTH];
    __builtin_prefetch(lk_grid_cell(grid, range_of(&grid->x, x).first, range_of(&grid->y, y).first), 1);
    bool has_memory = complete(place);
    *place = (struct lk_grid_addition){grid, x, y, which, amount};
    return has_memory;
}

bool lk_grid_queue_flush(struct lk_grid_queue *queue)
{
    bool has_memory = true;
    for (int i = 0; i < LK_GRID_QUEUE_LENGTH; i++)
        has_memory &= complete(&queue->pending[queue->next++ % LK_GRID_QUEUE_LENGTH]);
    return has_memory;
}
